"""A private copy of one revision, in which the team's code is set up and run."""

import asyncio
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from gate.core.target import RESULTS, SHELL, CodeTarget, Http
from gate.core.variant import Files
from gate.targets.environment import environment, way_into_checkout
from gate.targets.eval_tools import fresh_run, make_portable
from gate.targets.failures import RateLimited, Transient
from gate.targets.home import own_home
from gate.targets.processes import Crashed, Launch, Process, Reaper, output_of
from gate.targets.service_replies import returned_by
from gate.targets.snapshot import Snapshot
from gate.targets.used import UsedFiles
from gate.targets.virtualenvs import made_by_setup, make_virtualenv

if TYPE_CHECKING:
    from gate.targets.service import Service

SETUP_MINUTES = 30

T = TypeVar("T")


class Workspace:
    """The code must not reach the `changed` files in `checkout`, which is the user's own copy.

    Where a method takes `env`, that has further variables for the process, such as the proxy's.
    """

    def __init__(self, files: Files, env: Mapping[str, str], checkout: Path, changed: Sequence[str]) -> None:
        self._reaper = Reaper()
        self._scratch = self._reaper.new_folder()
        self._root, self._checkout, self._changed = self._scratch / "copy", checkout.resolve(), changed
        self._root.mkdir()
        files.export(self._root)
        self._files, self._used = files, self._scratch / "used"
        self._used.touch()
        self._env = environment(env, self._checkout, self._root, changed) | own_home(env, self._scratch)
        self._python = env.get("EVALVERDICT_PYTHON") or sys.executable
        self._idle: dict[tuple[str, ...], list[Process]] = {}
        self._services: dict[object, asyncio.Task[Service]] = {}
        self._started: list[Service] = []
        self._snapshot: Snapshot | None = None
        self._copying = asyncio.Lock()

    async def set_up(
        self, script: str | None, interpreter: str | None, folder: str, *, command: bool
    ) -> None:
        """Raises Crashed or Transient when the script fails, or leaves no `interpreter`."""
        own = interpreter if interpreter and "/" in interpreter and interpreter[0] != "/" else None
        if interpreter and not own:
            self._python = self._program(interpreter, folder)
        if script:
            outer = (
                shutil.which("python3", path=self._env["PATH"])
                if command and not interpreter
                else self._python
            )
            if outer:
                self._activate(await make_virtualenv(outer, self._scratch / "venv", self._place("")))
            try:
                await self._run_setup(script, folder)
            except Crashed:  # once more from the start, since a registry may have had a bad moment
                shutil.rmtree(self._root, ignore_errors=True)
                self._root.mkdir(exist_ok=True)
                self._files.export(self._root)
                await self._run_setup(script, folder)
            if made := made_by_setup([self._root / folder, self._root], self._scratch / "venv"):
                self._activate(made)
        if own:
            self._python = self._program(own, folder)

    def _program(self, name: str, folder: str) -> str:
        found = shutil.which(self._root / folder / name if "/" in name else name, path=self._env["PATH"])
        if found is None:
            fix = "Ignored files are not copied to each side, so make it with `setup`."
            raise Crashed(f"There is no `interpreter` '{name}'. {fix}")
        return str(found)

    def _activate(self, venv: Path) -> None:
        self._python = str(venv / "bin/python")
        self._env |= {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin{os.pathsep}{self._env['PATH']}"}

    async def _run_setup(self, script: str, folder: str) -> None:
        """A server that it starts is stopped with it, since both sides would reach the same one."""
        process = Process(replace(self._place(folder), env=self._env))
        try:
            await process.start([*SHELL, script], subprocess.DEVNULL)
            if status := await asyncio.wait_for(process.wait(), SETUP_MINUTES * 60):
                failure = process.failure(status)
                raise type(failure)(f"`setup` did not succeed. {failure}")
        except TimeoutError:
            raise Transient(f"`setup` did not end within {SETUP_MINUTES} minutes. {process.tail()}") from None
        finally:
            await process.stop()

    async def service(self, target: CodeTarget, env: Mapping[str, str]) -> "Service":
        """Suites with the same `serve` share one. Raises Crashed or Transient if it did not start."""
        assert target.http
        key = target.command, target.http.ready, *env.values()
        if key not in self._services:
            self._services[key] = asyncio.create_task(self._start(target, target.http, env))
        return await asyncio.shield(self._services[key])

    async def _start(self, target: CodeTarget, http: Http, env: Mapping[str, str]) -> "Service":
        from gate.targets.server import Server  # a run with no service never pays for aiohttp's import
        from gate.targets.service import Service

        self._started.append(
            service := Service(lambda: Server(target, http, self._place(target.folder, env)))
        )
        await service.start()
        return service

    async def ask_service(
        self, target: CodeTarget, request: Any, timeout: float, env: Mapping[str, str]
    ) -> tuple[Any, float]:
        """What the service returned, and its latency."""
        assert target.http
        reply = await (await self.service(target, env)).send(request, timeout)
        return returned_by(reply, target.http), reply.latency

    def used(self) -> UsedFiles:
        """What its Python processes have imported or opened since `setup`."""
        return UsedFiles(self._used, self._root, self._scratch, self._env)

    def way_into_checkout(self, command: Sequence[str]) -> str | None:
        return way_into_checkout(command, self._env, self._checkout, self._root, self._changed)

    async def run_command(
        self, command: Sequence[str], folder: str, request: Any, env: Mapping[str, str]
    ) -> tuple[str, float]:
        """What the command printed, and its latency."""
        started = time.perf_counter()
        output = await output_of(command, self._place(folder, env), json.dumps(request).encode() + b"\n")
        return output.decode(errors="replace"), time.perf_counter() - started

    async def save_files(self) -> None:
        """Only the first call has any effect."""
        async with self._copying:
            if not self._snapshot:
                self._snapshot = await _in_thread(lambda: Snapshot(self._root, self._scratch / "snapshot"))

    async def restore_files(self) -> None:
        """Puts the copy back as it was saved, if it was."""
        if self._snapshot:
            await _in_thread(self._snapshot.restore)

    async def run_tool(
        self, target: CodeTarget, timeout: float, env: Mapping[str, str]
    ) -> tuple[Path, int, str]:
        """One run of a `runner`: its results folder, exit status and last words. Raises TimeoutError."""
        await self.restore_files()
        await self.save_files()
        shutil.rmtree(own := self._scratch / "run", ignore_errors=True)
        (results := own / "results").mkdir(parents=True)
        # Failing tests set the exit status, so a script carries on after them.
        script = "set +e\n" + target.command[-1].replace(RESULTS, shlex.quote(str(results)))
        process = Process(
            replace(self._place(target.folder), env=fresh_run(self._place("", env).env, own / "caches"))
        )
        try:
            await process.start([*SHELL, script], subprocess.DEVNULL)
            ending = process.failure(status := await asyncio.wait_for(process.wait(), timeout))
        except TimeoutError:
            raise TimeoutError(process.tail()) from None
        finally:
            await process.stop()
        if isinstance(ending, Transient):
            raise ending
        make_portable(results, self._root)
        return results, status, str(ending)

    async def call(
        self,
        function: str,
        folder: str,
        arguments: Sequence[Any],
        source: str | None = None,
        env: Mapping[str, str] = {},
        offered: Mapping[str, Any] = {},
    ) -> tuple[Any, float]:
        """A function's result and latency. `function` is "path:name", and `source` defines it if given.

        A worker serves one file, since two files may each import a different module under one name.
        """
        path, _, name = function.rpartition(":")
        code = {"source": source} if source else {"file": str(self._root / path)}
        idle = self._idle.setdefault((folder, path, *env.values()), [])
        fresh, worker = not idle, idle.pop() if idle else Process(self._place(folder, env))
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
            raise failure(reply["crash"].replace(f"{self._root}/", ""))
        return reply["result"], reply["latency"]

    def _place(self, folder: str, env: Mapping[str, str] = {}) -> Launch:
        return Launch(
            self._root, folder, {**self._env, **env, "EVALVERDICT_USED": str(self._used)}, self._reaper
        )

    async def rest(self) -> None:
        """Stops its workers and services. They start again when they are needed."""
        for starting in self._services.values():
            starting.cancel()
        await asyncio.gather(*self._services.values(), return_exceptions=True)
        workers = (worker for idle in self._idle.values() for worker in idle)
        await asyncio.gather(*(worker.stop() for worker in workers), *(each.stop() for each in self._started))
        self._idle, self._services, self._started = {}, {}, []

    async def close(self) -> None:
        try:
            await self.rest()
        finally:
            self._reaper.close()


async def _in_thread(copy_files: Callable[[], T]) -> T:
    """Waits for the thread even when cancelled, or it would go on writing to a folder that was removed."""
    copying = asyncio.get_running_loop().run_in_executor(None, copy_files)
    try:
        return await asyncio.shield(copying)
    finally:
        await asyncio.wait([copying])
