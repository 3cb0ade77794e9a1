"""Whether an edit to a file changes which packages are installed."""

import json
import posixpath
import re
import tomllib
from typing import Any

from gate.files.tree import Tree

_PYTHON = re.compile(
    r"(.*/)?((.*[-_.])?(requirements|constraints)([-_./].*)?\.(txt|in|lock)|(uv|poetry|pdm|pixi|Pipfile)\.lock"
    r"|pylock.*\.toml|Pipfile|pyproject\.toml|setup\.(py|cfg)|environment\.ya?ml)"
)
_OTHERS = re.compile(
    r"(.*/)?(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|(yarn|deno|composer|Cargo|Gemfile)\.lock"
    r"|bun\.lockb?|Gemfile|go\.(mod|sum)|Cargo\.toml|pom\.xml|build\.gradle(\.kts)?)"
)
_TOOLING = re.compile(r"(^|[-_./])(dev|tests?|docs?|lint)([-_./].*)?\.(txt|in)$")
PYTHON_INSTALLER = re.compile(r"\b(pip3?|pip-sync|uv|poetry|pdm|pipenv|hatch|conda|(micro)?mamba|pixi)\b")
_OTHER_INSTALLER = re.compile(
    r"\b(npm (ci|i|install)|pnpm|yarn|bun|deno|bundle|cargo|go|mvnw?|gradlew?|composer)\b"
)
_ABOUT_PACKAGES = re.compile(r"dependenc|overrides|resolutions|sources|constraint", re.IGNORECASE)


def changes_packages(base: Tree, head: Tree, path: str) -> bool:
    return (
        bool(installer_for(path))
        and not _TOOLING.search(path)
        and _packages(base, path) != _packages(head, path)
    )


def installer_for(path: str) -> re.Pattern[str] | None:
    """What a script that installs this file's packages has in it. None for any other file."""
    return (
        PYTHON_INSTALLER if _PYTHON.fullmatch(path) else _OTHER_INSTALLER if _OTHERS.fullmatch(path) else None
    )


def _packages(tree: Tree, path: str) -> object:
    """The file without its comments, and without what it says about other things, such as a linter."""
    text, name = (tree.find(path) or b"").decode(errors="replace"), posixpath.basename(path)
    try:
        if name in ("pyproject.toml", "Cargo.toml", "package.json"):
            return _relevant(json.loads(text or "{}") if name == "package.json" else tomllib.loads(text))
    except (ValueError, RecursionError):
        pass
    return sorted(filter(None, (re.sub(r"(^|\s)#.*", "", line).strip() for line in text.splitlines())))


def _relevant(data: Any) -> dict[str, Any]:
    if not isinstance(data, dict):
        return {}
    found = {key: value if _ABOUT_PACKAGES.search(key) else _relevant(value) for key, value in data.items()}
    return {key: value for key, value in found.items() if value}
