"""A private copy of one revision, in which the team's code is set up and run."""

import asyncio
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from gate.core.variant import Files
from gate.targets.environment import environment, way_into_checkout
from gate.targets.failures import RateLimited, Transient
from gate.targets.processes import Crashed, Launch, Process, Reaper, output_of

SETUP_MINUTES = 30
_PACKAGE_FOLDERS = "import sys; print(*(path for path in sys.path if path.endswith('-packages')), sep='\\n')"


class Workspace:
    """The code must not reach the `changed` files in `checkout`, which is the user's own copy."""

    def __init__(self, files: Files, env: Mapping[str, str], checkout: Path, changed: Sequence[str]) -> None:
        self._reaper = Reaper()
        self._scratch = Path(mkdtemp(prefix="evalverdict-")).resolve()
        self._reaper.tell(str(self._scratch))
        self._root, self._checkout, self._changed = self._scratch / "copy", checkout.resolve(), changed
        self._root.mkdir()
        files.export(self._root)
        self._env = environment(env, self._checkout, self._root, changed)
        self._python = sys.executable
        self._idle: dict[tuple[str, str], list[Process]] = {}

    async def set_up(
        self, script: str | None, interpreter: str | None, folder: str, *, command: bool
    ) -> None:
        """Raises Crashed or Transient when the script fails."""
        if script:
            await self._add_virtualenv(command)
            await self._run_setup(script, folder)
            made = (self._root / place / ".venv/bin/python" for place in (folder, ""))
            self._python = str(next((python for python in made if python.exists()), self._python))
        self._python = interpreter or self._python

    async def _run_setup(self, script: str, folder: str) -> None:
        """A server that it starts is stopped with it, since both sides would reach the same one."""
        process = Process(self._place(folder))
        try:
            await process.start(["sh", "-ec", script], subprocess.DEVNULL)
            if status := await asyncio.wait_for(process.wait(), SETUP_MINUTES * 60):
                raise self._relative(process.failure(status))
        except TimeoutError:
            raise Transient(f"It did not end within {SETUP_MINUTES} minutes.") from None
        finally:
            await process.stop()

    async def _add_virtualenv(self, command: bool) -> None:
        """So that `pip install` changes this side alone. What the job installed stays importable."""
        outer = shutil.which("python3", path=self._env.get("PATH")) if command else self._python
        if outer is None:
            return
        venv, place = self._scratch / "venv", self._place("")
        await output_of([outer, "-I", "-m", "venv", "--without-pip", str(venv)], place)
        inherited = os.fsdecode(await output_of([outer, "-E", "-c", _PACKAGE_FOLDERS], place)).splitlines()
        lines = (f"import site; site.addsitedir({folder!r})\n" for folder in inherited)
        (next(venv.glob("lib/*/site-packages")) / "job.pth").write_text("".join(lines))
        self._python = str(venv / "bin/python")
        python = shlex.quote(self._python)
        for name in ("pip", "pip3"):
            (venv / "bin" / name).write_text(
                f"#!/bin/sh\n{python} -c 'import pip' 2>/dev/null || {python} -m ensurepip >&2\n"
                f'exec {python} -m pip "$@"\n'
            )
            (venv / "bin" / name).chmod(0o755)
        self._env |= {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin{os.pathsep}{self._env.get('PATH', '')}"}

    def way_into_checkout(self, command: Sequence[str]) -> str | None:
        return way_into_checkout(command, self._env, self._checkout, self._root, self._changed)

    async def run_command(self, command: Sequence[str], folder: str, request: Any) -> tuple[str, float]:
        """What the command printed, and its latency."""
        started = time.perf_counter()
        try:
            output = await output_of(command, self._place(folder), json.dumps(request).encode() + b"\n")
        except Crashed as error:
            raise self._relative(error) from None
        return output.decode(errors="replace"), time.perf_counter() - started

    async def call(
        self, function: str, folder: str, arguments: Sequence[Any], source: str | None = None, **offered: Any
    ) -> tuple[Any, float]:
        """A function's result and latency. `function` is "path:name", and `source` defines it if given.

        A worker serves one file, since two files may each import a different module under one name.
        """
        path, _, name = function.rpartition(":")
        code = {"source": source} if source else {"file": str(self._root / path)}
        idle = self._idle.setdefault((folder, path), [])
        fresh, worker = not idle, idle.pop() if idle else Process(self._place(folder))
        try:
            if fresh:
                script = str(Path(__file__).with_name("worker.py"))
                await worker.start([self._python, script, str(self._root)], subprocess.PIPE, subprocess.PIPE)
            request = {**code, "name": name, "arguments": arguments, "offered": offered}
            reply = json.loads(await worker.exchange(request))
        except BaseException:
            await worker.stop()
            raise
        idle.append(worker)
        if "crash" in reply:
            failure = RateLimited if reply["rate_limited"] else Transient if reply["outage"] else Crashed
            raise self._relative(failure(reply["crash"]))
        return reply["result"], reply["latency"]

    def _place(self, folder: str) -> Launch:
        return Launch(self._root / folder, self._env, self._reaper)

    def _relative(self, error: Exception) -> Exception:
        return type(error)(str(error).replace(f"{self._root}/", ""))

    async def close(self) -> None:
        await asyncio.gather(*(worker.stop() for idle in self._idle.values() for worker in idle))
        self._reaper.close()
