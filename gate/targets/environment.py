"""The environment of the team's code, which must lead to its own side's copy and not to the checkout."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from string import Template

from gate.core.target import SHELL

# The gate's GitHub token and its store, and the files through which a step talks to the runner.
_WITHHELD = re.compile(
    r"INPUT_.*|ACTIONS_.*|GH_TOKEN|GITHUB_(TOKEN|OUTPUT|ENV|PATH|STATE|STEP_SUMMARY)|EVALVERDICT_STORE"
)
_TOKENS = ("GITHUB_TOKEN", "GH_TOKEN", "INPUT_GITHUB-TOKEN", "INPUT_GITHUB_TOKEN")
_STARTUP = Path(__file__).with_name("startup")


def environment(env: Mapping[str, str], checkout: Path, copy: Path, changed: Sequence[str]) -> dict[str, str]:
    """`changed` has the paths of the files that differ between the sides."""

    def moved(entry: str) -> str:
        inner = _within(entry, checkout) if os.path.isabs(entry) else None
        return str(copy / inner) if inner and _holds(inner, changed) else entry

    tokens = [env[name] for name in _TOKENS if len(env.get(name, "")) >= 8]
    kept = {
        name: value if name == "HOME" else os.pathsep.join(map(moved, value.split(os.pathsep)))
        for name, value in env.items()
        if not _WITHHELD.fullmatch(name) and not any(token in value for token in tokens)
    }
    if not kept.get("OPENAI_BASE_URL"):  # an unset input is empty, which the SDK would take for a URL
        kept.pop("OPENAI_BASE_URL", None)
    # The job's own setting. The composite action's would give the job's Python the gate's libpython.
    if "EVALVERDICT_LIBRARY_PATH" in kept:
        kept["LD_LIBRARY_PATH"] = kept.pop("EVALVERDICT_LIBRARY_PATH")
    given = [Path(entry).resolve() for entry in env.get("PYTHONPATH", "").split(os.pathsep) if entry]
    known = (_within(entry, checkout) for entry in (*map(str, given), *filter(None, sys.path)))
    paths = [_STARTUP, *(copy / path for path in known if path), copy, copy / "src", *given]
    return kept | {
        "PYTHONPATH": os.pathsep.join(str(path) for path in paths if path.exists()),
        "PATH": os.pathsep.join([str(copy / "node_modules/.bin"), kept.get("PATH", os.defpath)]),
        "EVALVERDICT_CHECKOUT": str(checkout),
        "EVALVERDICT_COPY": str(copy),
    }


def way_into_checkout(
    command: Sequence[str], env: Mapping[str, str], checkout: Path, copy: Path, changed: Sequence[str]
) -> str | None:
    """A path by which both sides' commands would reach one version of the changed code."""
    words = Template(" ".join(command)).safe_substitute(env)
    named = re.findall(r"(?<![\w.~/-])/[^\s'\";:&|<>()]+", words)
    searched = [entry for entry in env.get("NODE_PATH", "").split(os.pathsep) if entry]
    for path in map(Path, (*named, *searched, *_links(copy))):
        for route in (path, *_packages(path)):
            inner = None if route.resolve().is_relative_to(copy) else _within(str(route), checkout)
            if inner and _holds(inner, changed):
                return str(route).removeprefix(f"{copy}/")
    script = command[2].split() if command[:2] == SHELL and len(command) > 2 else command
    first = next((word for word in script if "=" not in word and word != "exec"), ".")
    program = shutil.which(first, path=env.get("PATH")) if not first.startswith(".") else None
    if (
        program
        and os.path.isabs(program)
        and not program.startswith(str(copy))
        and (inner := _within(program, checkout))
    ):
        installed = "node_modules" in inner.parts or (checkout / inner.parent.parent / "pyvenv.cfg").exists()
        if not installed:  # one of the checkout's own programs, or built from its sources
            return program
    return None


def _within(path: str, checkout: Path) -> Path | None:
    real = Path(os.path.realpath(path))
    return real.relative_to(checkout) if real.is_relative_to(checkout) else None


def _holds(folder: Path, changed: Sequence[str]) -> bool:
    return any(Path(file).is_relative_to(folder) for file in changed)


def _links(copy: Path) -> Iterator[str]:
    for folder, folders, files in os.walk(copy):
        yield from filter(os.path.islink, (f"{folder}/{name}" for name in (*folders, *files)))


def _packages(folder: Path) -> list[Path]:
    """The links among a folder's packages, as npm makes for workspaces and for `npm link`."""
    if not os.path.isdir(folder):
        return []
    return [entry for pattern in ("*", "@*/*") for entry in folder.glob(pattern) if entry.is_symlink()]
