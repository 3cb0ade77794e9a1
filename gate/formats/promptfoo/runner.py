"""The suite that runs a config on promptfoo itself, for one that the built-in reader refuses."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from gate.core.errors import GateError
from gate.core.target import RESULTS
from gate.files.documents import parse
from gate.files.tree import Tree, join, matching
from gate.formats.installs import glob_for, has_node_package, nearest, node_install, python_install

VERSION = "0.126.0"  # whose output the gate is tested on
_OWN_FOLDER = ".promptfoo"
_UNDER_TEST = ("prompts", "providers", "targets")


def runner_for(tree: Tree, path: str) -> dict[str, Any]:
    """The suite's keys, for a config at the repository's root."""
    document, program = document_at(tree, path), "npx promptfoo"
    tests = _grading_files(tree, path, document)
    python = [each for each in (*tests, *files_named(tree, path, document)) if each.endswith(".py")]
    setup = node_install(tree, [path]) + (python_install(tree, [path, *python]) if python else [])
    if not has_node_package(tree, path, "promptfoo"):
        setup.append(f"npm install --ignore-scripts --prefix {_OWN_FOLDER} promptfoo@{VERSION}")
        program = f"{_OWN_FOLDER}/node_modules/.bin/promptfoo"
    elif folder := nearest(tree, path, ("package.json",)):
        program = f"npx --prefix {shlex.quote(folder)} promptfoo"
    runner = f"{program} eval -c {shlex.quote(path)} --no-cache --no-share -o {RESULTS}/promptfoo.json"
    return {"setup": " && ".join(setup), "runner": runner} | ({"tests": tests} if tests else {})


def document_at(tree: Tree, path: str) -> Any:
    """None for code, and for a file that doesn't parse."""
    with suppress(GateError):
        return parse(tree.text_or_empty(path), path) if path.endswith((".yaml", ".yml", ".json")) else None
    return None


def files_named(tree: Tree, path: str, part: Any) -> Iterator[str]:
    """A glob for each file, or set of files, that a part of the config at `path` names."""
    if isinstance(part, dict | list):
        for each in part.values() if isinstance(part, dict) else part:
            yield from files_named(tree, path, each)
    elif isinstance(part, str) and (
        named := re.fullmatch(r"(?:file://|python:)?([^:#\n]+\.[\w*]+)([:#].*)?", part)
    ):
        with suppress(GateError):
            pattern = join(glob_for(posixpath.dirname(path)), named[1])
            yield from [pattern] * bool(matching(tree.paths, [pattern]))


def _grading_files(tree: Tree, path: str, document: Any) -> list[str]:
    """What the tests name, at any depth, and the config itself unless it holds a prompt."""
    if not isinstance(document, dict):
        return []
    parts = {key: value for key, value in document.items() if key not in _UNDER_TEST}
    if isinstance(default := parts.get("defaultTest"), dict):  # shared vars, such as a system prompt
        parts["defaultTest"] = {key: value for key, value in default.items() if key != "vars"}
    found = [*dict.fromkeys(files_named(tree, path, parts))]
    for pattern in found:
        for file in matching(tree.paths, [pattern]):
            named = (each for at in (path, file) for each in files_named(tree, at, document_at(tree, file)))
            found += [each for each in dict.fromkeys(named) if each not in found]
    prompts = document.get("prompts", [])
    is_apart = all(
        [*files_named(tree, path, each)] for each in (prompts if isinstance(prompts, list) else [prompts])
    )
    under_test = {*files_named(tree, path, [document.get(key) for key in _UNDER_TEST])}
    return [glob_for(path)] * is_apart + [each for each in found if each not in under_test]
