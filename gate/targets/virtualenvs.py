"""The virtual environment in which one side's Python packages are installed."""

import os
import shlex
from collections.abc import Iterable
from pathlib import Path

from gate.targets.processes import Launch, output_of

_PACKAGE_FOLDERS = "import sys; print(*(path for path in sys.path if path.endswith('-packages')), sep='\\n')"


async def make_virtualenv(outer: str, venv: Path, place: Launch) -> Path:
    """So that `pip install` changes this side alone. What the Python `outer` has stays importable."""
    await output_of([outer, "-I", "-m", "venv", "--without-pip", str(venv)], place)
    inherited = os.fsdecode(await output_of([outer, "-E", "-c", _PACKAGE_FOLDERS], place)).splitlines()
    lines = (f"import site; site.addsitedir({folder!r})\n" for folder in inherited)
    (next(venv.glob("lib/*/site-packages")) / "job.pth").write_text("".join(lines))
    python = shlex.quote(str(venv / "bin/python"))
    for name in ("pip", "pip3"):
        (venv / "bin" / name).write_text(
            f"#!/bin/sh\n{python} -c 'import pip' 2>/dev/null || {python} -m ensurepip >&2\n"
            f'exec {python} -m pip "$@"\n'
        )
        (venv / "bin" / name).chmod(0o755)
    return venv


def made_by_setup(folders: Iterable[Path], given: Path) -> Path | None:
    """The `.venv` in one of these folders, unless the packages went into the `given` environment instead.

    They do after `uv venv && uv pip install`, which prefers the environment that is active.
    """
    made = next((folder / ".venv" for folder in folders if (folder / ".venv/bin/python").exists()), None)
    return None if made and _has_packages(given) and not _has_packages(made) else made


def _has_packages(venv: Path) -> bool:
    names = (found.name.partition("-")[0] for found in venv.glob("lib/*/site-packages/*.dist-info"))
    return any(name not in ("pip", "setuptools", "wheel") for name in names)
