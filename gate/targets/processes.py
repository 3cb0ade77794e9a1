"""The team's code, run from a private copy of one revision."""

import asyncio
import json
import os
import re
import signal
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

from gate.suite.tree import Tree
from gate.targets.failures import RateLimited, Transient

MAX_OUTPUT_BYTES = 10_000_000
TRY_AGAIN_STATUS = 75  # EX_TEMPFAIL
# The gate's GitHub token, and the files through which a step talks to the runner.
_WITHHELD = re.compile(r"INPUT_.*|ACTIONS_.*|GH_TOKEN|GITHUB_(TOKEN|OUTPUT|ENV|PATH|STATE|STEP_SUMMARY)")
_TOKENS = ("GITHUB_TOKEN", "GH_TOKEN", "INPUT_GITHUB-TOKEN", "INPUT_GITHUB_TOKEN")


class Crashed(Exception):
    """The code failed by itself."""


class Process:
    """A child in a session of its own, so that stopping it also stops whatever it started."""

    def __init__(self) -> None:
        self._errors = TemporaryFile()  # noqa: SIM115 (closed by `stop`)
        self._child: asyncio.subprocess.Process | None = None

    async def start(self, command: Sequence[str], folder: Path, env: Mapping[str, str]) -> None:
        pipe = asyncio.subprocess.PIPE
        try:
            self._child = await asyncio.create_subprocess_exec(
                *command,
                stdin=pipe,
                stdout=pipe,
                stderr=self._errors,
                cwd=folder,
                env=env,
                limit=MAX_OUTPUT_BYTES,
                start_new_session=True,
            )
        except OSError as error:
            raise Crashed(f"Can't start '{command[0]}': {error.strerror}.") from None

    async def exchange(self, request: Any, *, last: bool) -> bytes:
        """Sends a line of JSON. Returns the next line, or after the `last` request all that is printed."""
        child = self._child
        assert child and child.stdin and child.stdout
        child.stdin.write(json.dumps(request).encode() + b"\n")
        if last:
            child.stdin.close()
        try:
            # No JSON holds a NUL, so a command's output is read to its end, within the limit.
            return await child.stdout.readuntil(b"\0" if last else b"\n")
        except asyncio.LimitOverrunError:
            raise Crashed(f"The answer is over the limit of {MAX_OUTPUT_BYTES // 10**6} MB.") from None
        except asyncio.IncompleteReadError as ended:
            status = await child.wait()
            if last and status == 0:
                return ended.partial
            message = f"Exited with status {status}. {self._last_errors()}".strip()
            raise (Transient if status == TRY_AGAIN_STATUS else Crashed)(message) from None

    def _last_errors(self) -> str:
        start = self._errors.seek(max(0, self._errors.seek(0, os.SEEK_END) - 1000))
        text = self._errors.read().decode(errors="replace")
        # A key whose start was cut off could not be recognised and masked.
        return re.sub(r"\A\S*", "", text) if start else text

    async def stop(self) -> None:
        self._errors.close()
        if self._child:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, signal.SIGKILL)
            with suppress(TimeoutError):  # a grandchild in another session may keep the pipe open
                await asyncio.wait_for(self._child.communicate(), 1)


class Workspace:
    """`checkout` is where the user's own copy lies, which imports must not reach."""

    def __init__(self, tree: Tree, env: Mapping[str, str], checkout: Path) -> None:
        self._scratch = TemporaryDirectory(prefix="evalverdict-", ignore_cleanup_errors=True)
        self._root = Path(self._scratch.name).resolve()
        tree.export(self._root)
        self._env = self._environment(env, checkout.resolve())
        self._idle: dict[str, list[Process]] = {}

    def _environment(self, env: Mapping[str, str], checkout: Path) -> dict[str, str]:
        tokens = [env[name] for name in _TOKENS if len(env.get(name, "")) >= 8]
        kept = {
            name: value
            for name, value in env.items()
            if not _WITHHELD.fullmatch(name) and not any(token in value for token in tokens)
        }
        if not kept.get("OPENAI_BASE_URL"):  # an unset input is empty, which the SDK would take for a URL
            kept.pop("OPENAI_BASE_URL", None)
        # An editable install or PYTHONPATH would make both sides import the checkout's code.
        given = [Path(entry).resolve() for entry in env.get("PYTHONPATH", "").split(os.pathsep) if entry]
        known = [*given, *(Path(entry).resolve() for entry in sys.path if entry)]
        moved = [self._root / path.relative_to(checkout) for path in known if path.is_relative_to(checkout)]
        paths = [path for path in (*moved, self._root, self._root / "src", *given) if path.exists()]
        return kept | {"PYTHONPATH": os.pathsep.join(map(str, paths))}

    async def run_command(self, command: Sequence[str], folder: str, request: Any) -> tuple[str, float]:
        """What the command printed, and its latency."""
        process, started = Process(), time.perf_counter()
        try:
            await process.start(command, self._root / folder, self._env)
            output = await process.exchange(request, last=True)
            return output.decode(errors="replace"), time.perf_counter() - started
        except Crashed as error:
            raise Crashed(str(error).replace(f"{self._root}/", "")) from None
        finally:
            await process.stop()

    async def call(
        self, function: str, folder: str, arguments: Sequence[Any], source: str | None = None
    ) -> tuple[Any, float]:
        """A function's result and latency. `function` is "path:name", or a name that `source` defines."""
        path, _, name = function.rpartition(":")
        code = {"source": source} if source else {"file": str(self._root / path)}
        idle = self._idle.setdefault(folder, [])
        fresh, worker = not idle, idle.pop() if idle else Process()
        try:
            if fresh:
                script = str(Path(__file__).with_name("worker.py"))
                await worker.start(
                    [sys.executable, "-P", script, str(self._root)], self._root / folder, self._env
                )
            reply = json.loads(
                await worker.exchange({**code, "name": name, "arguments": arguments}, last=False)
            )
        except BaseException:
            await worker.stop()
            raise
        idle.append(worker)
        if "crash" in reply:
            failure = RateLimited if reply["rate_limited"] else Transient if reply["outage"] else Crashed
            raise failure(reply["crash"].replace(f"{self._root}/", ""))
        return reply["result"], reply["latency"]

    async def close(self) -> None:
        await asyncio.gather(*(worker.stop() for idle in self._idle.values() for worker in idle))
        self._scratch.cleanup()
