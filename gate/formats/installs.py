"""The shell commands that install a repository's packages, going by the files that it has."""

import posixpath
import re
import shlex
import tomllib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from gate.files.tree import Tree, matching

PROJECT_FILES = ("pyproject.toml", "setup.py", "package.json")
PYTHON_FILES = ("pyproject.toml", "requirements.txt", "requirements-dev.txt", "setup.py")
_REQUIREMENTS = (
    "{requirements,requirements{-,_,.,/}{base,dev,test,tests,eval,evals},{dev,test}[-_]requirements}.txt"
)
_FOR_TESTS = re.compile(r"dev|test(s|ing)?|evals?")
_PYTHON_LOCKS = ("uv.lock", "poetry.lock")
_NODE_LOCKS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "package-lock.json": "npm ci",
    "yarn.lock": "YARN_NODE_LINKER=node-modules yarn install",  # or, from Yarn 2, npx would find nothing
    "bun.lock": "bun install",
    "bun.lockb": "bun install",
}
# For a project that lists no packages. Any other import's name might be a stranger's on PyPI.
_KNOWN_IMPORTS = {
    **{name: name for name in ("openai", "anthropic", "litellm", "ollama", "langgraph", "deepeval")},
    **{name: name for name in ("pydantic", "requests", "httpx", "numpy", "pandas", "langchain")},
    **{f"langchain_{name}": f"langchain-{name}" for name in ("openai", "anthropic")},
    r"google(\.| import )genai": "google-genai",
    "pydantic_ai": "pydantic-ai",
    "dotenv": "python-dotenv",
    "yaml": "pyyaml",
}


def glob_for(path: str) -> str:
    """A glob that matches the path. It has no escapes, since a config's backslash is a slash."""
    return re.sub(r"[*[\]{}\\]|^[! ]| $", "?", path)


def nearest(tree: Tree, path: str, names: tuple[str, ...]) -> str | None:
    """The closest folder above `path` that has one of these files."""
    folders = ("/".join(folder.parts) for folder in PurePosixPath(path).parents)
    return next((at for at in folders if any(posixpath.join(at, name) in tree.paths for name in names)), None)


def manifests(tree: Tree, paths: Iterable[str], others: str = "setup.py") -> list[str]:
    """The lists of Python packages in any folder above the paths, and the files that `others` matches."""
    names = (_REQUIREMENTS, "pyproject.toml", others)
    return matching(
        tree.paths, [posixpath.join(glob_for(at), name) for at in _above(paths) for name in names]
    )


def _above(paths: Iterable[str]) -> list[str]:
    return sorted({"/".join(folder.parts) for path in paths for folder in PurePosixPath(path).parents})


def within(folder: str, command: str) -> str:
    if not folder:
        return command
    return f"(cd {shlex.quote(folder)}{';' if '; ' in command else ' &&'} {command})"


def node_install(tree: Tree, paths: Iterable[str]) -> list[str]:
    """For the packages that these files belong to. A workspace's lock file is further up."""
    commands = {}
    for path in {posixpath.dirname(path): path for path in paths}.values():
        if (folder := nearest(tree, path, (*_NODE_LOCKS,))) is not None and _is_installed(tree, path, folder):
            lock = next(name for name in _NODE_LOCKS if posixpath.join(folder, name) in tree.paths)
            commands[folder] = _NODE_LOCKS[lock]
        elif (folder := nearest(tree, path, ("package.json",))) is not None:
            commands[folder] = "npm install"
    return [within(folder, command) for folder, command in sorted(commands.items())]


def _is_installed(tree: Tree, path: str, folder: str) -> bool:
    """Whether installing in `folder` serves the package that `path` is in."""
    return (
        nearest(tree, path, ("package.json",)) in (folder, None)
        or '"workspaces"' in tree.text_or_empty(posixpath.join(folder, "package.json"))
        or posixpath.join(folder, "pnpm-workspace.yaml") in tree.paths
    )


def has_node_package(tree: Tree, path: str, package: str) -> bool:
    described = (posixpath.join(folder, "package.json") for folder in _above([path]))
    return any(re.search(rf'"{package}"\s*:', tree.text_or_empty(manifest)) for manifest in described)


def python_install(tree: Tree, paths: Sequence[str], needed: Sequence[str] = ()) -> list[str]:
    """For every project above these files, outermost first, and the `needed` packages if none lists them."""
    commands, texts = [], ""
    for folder in _up_to_a_lock(tree, paths):
        described = tree.text_or_empty(path := posixpath.join(folder, "pyproject.toml"))
        own = _project_install(tree, path, described, needed)
        commands += [within(folder, command) for command in own]
        texts += described if own else ""
        # Beside a lock file, a list of requirements is a copy of it.
        if not any(posixpath.join(folder, lock) in tree.paths for lock in _PYTHON_LOCKS) or not own:
            lists = matching(tree.paths, [posixpath.join(glob_for(folder), _REQUIREMENTS)])
            commands += [f"pip install {' '.join(f'-r {shlex.quote(each)}' for each in lists)}"] * bool(lists)
            texts += "\n".join(map(tree.text_or_empty, lists))
    if not commands:
        code = "\n".join(map(tree.text_or_empty, paths))
        known = (
            name for module, name in _KNOWN_IMPORTS.items() if re.search(rf"(import|from) {module}\b", code)
        )
        needed = [*dict.fromkeys([*needed, *known])]
    if lacking := [name for name in needed if not _names(name, texts)]:
        commands.append(shlex.join(["pip", "install", *lacking]))
    if any("uv sync" in command for command in commands):  # which may make the environment anew, without pip
        return [re.sub(r"(?<!uv )pip install", "uv pip install", command) for command in commands]
    return ["pip install uv"] * any("uv pip" in command for command in commands) + commands


def _up_to_a_lock(tree: Tree, paths: Iterable[str]) -> list[str]:
    """The folders above the paths. A project with a lock file needs nothing from further up."""
    folders = set[str]()
    for path in {posixpath.dirname(path): path for path in paths}.values():
        locked = nearest(tree, path, _PYTHON_LOCKS) or ""
        folders.update(folder for folder in _above([path]) if len(folder) >= len(locked))
    return sorted(folders)


def _project_install(tree: Tree, path: str, text: str, needed: Sequence[str]) -> list[str]:
    """What installs the packages of the pyproject.toml at `path`, from its own folder."""
    project: dict[str, Any] = {}
    with suppress(ValueError):
        project = tomllib.loads(text)
    folder = posixpath.dirname(path)
    all_extras = project.get("project", {}).get("optional-dependencies", {})
    extras = _for_tests(needed, all_extras)
    groups = [f"--group={name}" for name in _for_tests(needed, project.get("dependency-groups", {}))]
    options = [*(f"--extra={name}" for name in extras), *groups]
    # A side's copy has no git history to take a version from.
    version = "SETUPTOOLS_SCM_PRETEND_VERSION=0.0.0 " * bool(re.search(r"setuptools.scm|hatch-vcs", text))
    is_project = bool(project.keys() & {"project", "dependency-groups"})
    if is_project and nearest(tree, path, ("uv.lock",)) is not None:
        # uv refuses an extra that is gone, as when a project moves `dev` to its dependency groups.
        chosen = ["--all-extras", *groups] if extras and extras == [*all_extras] else options
        sync = shlex.join(["uv", "sync", "--inexact", *chosen])
        return [f'{version}UV_PROJECT_ENVIRONMENT="$VIRTUAL_ENV" {sync}']
    if "poetry" in project.get("tool", {}) or (
        is_project and posixpath.join(folder, "poetry.lock") in tree.paths
    ):
        return [
            shlex.join(
                ["poetry", "install", "--no-root", "--all-groups", *(f"--extras={name}" for name in extras)]
            )
        ]
    if "build-system" in project or "setup(" in tree.text_or_empty(posixpath.join(folder, "setup.py")):
        itself = shlex.quote(f".[{','.join(extras)}]" if extras else ".")
        return [
            f"{version}pip install -e {itself}",
            *[shlex.join(["uv", "pip", "install", *groups])] * bool(groups),
        ]
    # pip can't install a project's packages without building it.
    wanted = options or project.get("project", {}).get("dependencies")
    return [shlex.join(["uv", "pip", "install", "-r", "pyproject.toml", *options])] if wanted else []


def _for_tests(packages: Sequence[str], groups: dict[str, Any]) -> list[str]:
    return [
        name
        for name, listed in groups.items()
        if _FOR_TESTS.fullmatch(name) or any(_names(each, str(listed)) for each in packages)
    ]


def _names(package: str, text: str) -> bool:
    """Whether a list of packages has this one."""
    name = re.sub("[-_]", "[-_]", package)
    return bool(re.search(rf"""(^|["']){name} *([=<>~!;@["']|$)""", text, re.MULTILINE))
