"""The shell commands that install a repository's packages, going by the files that it has."""

import posixpath
import re
import shlex
import tomllib
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from wcmatch.glob import escape

from gate.files.tree import Tree, matching

PYTHON_FILES = ("pyproject.toml", "requirements.txt", "requirements-dev.txt", "setup.py")
_REQUIREMENTS = "{requirements,requirements[-_/]{dev,test,tests,eval,evals},{dev,test}[-_]requirements}.txt"
_NODE_LOCKS = {
    "package-lock.json": "npm ci",
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install",
    "bun.lock": "bun install",
}


def nearest(tree: Tree, path: str, names: tuple[str, ...]) -> str | None:
    """The closest folder above `path` that has one of these files."""
    folders = ("/".join(folder.parts) for folder in PurePosixPath(path).parents)
    return next((at for at in folders if any(posixpath.join(at, name) in tree.paths for name in names)), None)


def within(folder: str, command: str) -> str:
    return f"(cd {shlex.quote(folder)} && {command})" if folder else command


def node_install(tree: Tree, path: str) -> list[str]:
    """For the package that the file `path` belongs to. A workspace's lock file is further up."""
    if (folder := nearest(tree, path, (*_NODE_LOCKS,))) is not None:
        lock = next(name for name in _NODE_LOCKS if posixpath.join(folder, name) in tree.paths)
        return [within(folder, _NODE_LOCKS[lock])]
    folder = nearest(tree, path, ("package.json",))
    return [] if folder is None else [within(folder, "npm install")]


def has_node_package(tree: Tree, path: str, package: str) -> bool:
    manifests = (f"{folder}/package.json".removeprefix("./") for folder in PurePosixPath(path).parents)
    return any(re.search(rf'"{package}"\s*:', tree.text_or_empty(manifest)) for manifest in manifests)


def python_install(tree: Tree, path: str, needed: tuple[str, ...] = ()) -> list[str]:
    """For the project that the file `path` belongs to, with the `needed` packages even if it lists none."""
    folder = nearest(tree, path, PYTHON_FILES) or ""
    described = tree.text_or_empty(posixpath.join(folder, "pyproject.toml"))
    project: dict[str, Any] = {}
    with suppress(ValueError):
        project = tomllib.loads(described)
    extras = _with(needed, project.get("project", {}).get("optional-dependencies", {}))
    if posixpath.join(folder, "poetry.lock") in tree.paths:
        return [within(folder, "poetry install --no-root --all-groups")]
    if nearest(tree, path, ("uv.lock",)) is not None:
        groups = _with(needed, project.get("dependency-groups", {}))
        options = [*(f"--extra={name}" for name in extras), *(f"--group={name}" for name in groups)]
        sync = f'UV_PROJECT_ENVIRONMENT="$VIRTUAL_ENV" {shlex.join(["uv", "sync", *options])}'
        lacking = [name for name in needed if not _names(name, described)]
        return [within(folder, sync), *([f"uv pip install {' '.join(lacking)}"] if lacking else [])]
    lists = matching(tree.paths, [posixpath.join(escape(folder), _REQUIREMENTS)])
    words = [word for each in lists for word in ("-r", each)]
    installable = "build-system" in project or posixpath.join(folder, "setup.py") in tree.paths
    if installable or ("project" in project and not lists):
        words += ["-e", f"./{folder}".rstrip("/") + (f"[{','.join(extras)}]" if extras else "")]
    return [shlex.join(["pip", "install", *words, *needed])] if words or needed else []


def _with(packages: tuple[str, ...], groups: dict[str, Any]) -> list[str]:
    return [name for name, listed in groups.items() if any(_names(each, str(listed)) for each in packages)]


def _names(package: str, text: str) -> bool:
    return bool(re.search(rf"""["']{package.replace("-", "[-_]")}(?![\w-])""", text))
