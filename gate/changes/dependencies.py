"""The packages whose wanted version a pull request changes."""

import json
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from gate.files.tree import Tree, matching

# Where pip, uv, Poetry and PDM read them from.
FILES = ("**/*{requirements,constraints}*{,/*}.{txt,in,lock}", "**/{pyproject,pylock*}.toml")
LOCKS = ("**/{uv,poetry,pdm}.lock",)


class Wanted(NamedTuple):
    """What one side's copy of a file asks of a package. A lock file may allow several versions."""

    file: str
    package: str
    choices: frozenset[Requirement]


def changed_requirements(own: Tree, other: Tree, files: Sequence[str]) -> Iterator[Wanted]:
    """Those that `own` has and `other` lacks, or has in another version."""
    for file in matching(files, (*FILES, *LOCKS)):
        others = _by_package(other, file)
        for package, choices in _by_package(own, file).items():
            if choices != others.get(package):
                yield Wanted(file, package, frozenset(choices))


def changed_node_projects(base: Tree, head: Tree, files: Sequence[str]) -> list[str]:
    """Each package.json among the files whose dependencies differ."""
    return [
        file for file in matching(files, ["**/package.json"]) if _needed(base, file) != _needed(head, file)
    ]


def _needed(tree: Tree, file: str) -> object:
    with suppress(ValueError, RecursionError, AttributeError):
        return [json.loads(tree.text_or_empty(file)).get(key) for key in ("dependencies", "devDependencies")]
    return None


def _by_package(tree: Tree, file: str) -> dict[str, set[Requirement]]:
    text, found = tree.text_or_empty(file), defaultdict(set)
    try:
        lines = [*_listed(tomllib.loads(text))]
    except (ValueError, RecursionError):
        lines = [line.partition(" #")[0].partition(" --")[0].strip("\\ ") for line in text.splitlines()]
    for line in lines:
        with suppress(InvalidRequirement):  # a comment, or an option of pip's
            requirement = Requirement(line)
            found[str(canonicalize_name(requirement.name))].add(requirement)
    return found


def _listed(data: dict[str, Any]) -> Iterator[str]:
    """The requirements in a pyproject.toml or a lock file."""
    with suppress(AttributeError, TypeError):  # its installer will say what is wrong with it
        project = data.get("project", {})
        groups = {**project.get("optional-dependencies", {}), **data.get("dependency-groups", {})}
        for listed in (project.get("dependencies", ()), *groups.values()):
            yield from map(str, listed)
        for locked in (*data.get("package", ()), *data.get("packages", ())):
            if "editable" not in locked.get("source", ()):  # the project itself, whose version may lag there
                yield f"{locked.get('name')}=={locked.get('version')}"
