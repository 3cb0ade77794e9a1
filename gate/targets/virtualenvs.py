"""The virtual environment in which one side's Python packages are installed."""

import os
import re
import shlex
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gate.targets.processes import Launch, output_of

_PACKAGE_FOLDERS = "import sys; print(*(path for path in sys.path if path.endswith('-packages')), sep='\\n')"
_PROGRAM_FOLDER = "import sysconfig; print(sysconfig.get_path('scripts'))"


async def make_virtualenv(outer: str, venv: Path, place: Launch) -> Path:
    """So that `pip install` changes this side alone. What the Python `outer` has stays importable."""
    await output_of([outer, "-I", "-m", "venv", "--without-pip", str(venv)], place)
    inherited = os.fsdecode(await output_of([outer, "-E", "-c", _PACKAGE_FOLDERS], place)).splitlines()
    lines = (f"import site; site.addsitedir({folder!r})\n" for folder in inherited)
    (next(venv.glob("lib/*/site-packages")) / "job.pth").write_text("".join(lines))
    python = shlex.quote(str(venv / "bin/python"))
    # pip installs no `pytest` or `uvicorn` that `outer` has, and that one would not see this side's packages.
    programs = Path(os.fsdecode(await output_of([outer, "-E", "-c", _PROGRAM_FOLDER], place)).strip())
    for program in filter(_is_entry_point, programs.glob("*")):
        _write_script(venv / "bin" / program.name, f'exec {python} {shlex.quote(str(program))} "$@"')
    for name in ("pip", "pip3"):
        ensure = f"{python} -c 'import pip' 2>/dev/null || {python} -m ensurepip >&2"
        _write_script(venv / "bin" / name, f'{ensure}\nexec {python} -m pip "$@"')
    return venv


def _is_entry_point(program: Path) -> bool:
    with suppress(OSError), program.open("rb") as file:
        return bool(re.match(rb"#!(/bin/sh\n'''exec' )?.*python", file.read(500)))
    return False


def _write_script(path: Path, lines: str) -> None:
    if not path.is_symlink():  # as `python` is
        path.write_text(f"#!/bin/sh\n{lines}\n")
        path.chmod(0o755)


def made_by_setup(folders: Iterable[Path], given: Path) -> Path | None:
    """The `.venv` in one of these folders, unless the packages went into the `given` environment instead.

    They do after `uv venv && uv pip install`, which prefers the environment that is active.
    """
    made = next((folder / ".venv" for folder in folders if (folder / ".venv/bin/python").exists()), None)
    return None if made and _has_packages(given) and not _has_packages(made) else made


def _has_packages(venv: Path) -> bool:
    names = (found.name.partition("-")[0] for found in venv.glob("lib/*/site-packages/*.dist-info"))
    return any(name not in ("pip", "setuptools", "wheel") for name in names)
