"""Child processes that never outlive the gate."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile, mkdtemp
from typing import IO, Any

from gate.targets.failures import Transient

MAX_OUTPUT_BYTES = 10_000_000
TRY_AGAIN_STATUS = 75  # EX_TEMPFAIL
SHOWN_BYTES = 1000  # of the end of a failed process's output
PIPE_BYTES = 2**20  # no pipe holds more, so one read empties it
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class Crashed(Exception):
    """The code failed by itself."""


class Reaper:
    """A process that cleans up when its pipe from the gate closes, however the gate ended."""

    def __init__(self) -> None:
        script = Path(__file__).with_name("reaper.py")
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )

    def new_folder(self) -> Path:
        """A temporary one, which it will delete."""
        folder = Path(mkdtemp(prefix="evalverdict-")).resolve()
        self.tell(str(folder))
        return folder

    def tell(self, line: str) -> None:
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.write(os.fsencode(f"{line}\n"))

    def close(self) -> None:
        self._process.communicate()


@dataclass(frozen=True)
class Launch:
    """Where a process runs."""

    root: Path  # of its side's copy
    folder: str  # its working directory, from the root
    env: Mapping[str, str]
    reaper: Reaper


class _Tail:
    """A pipe of which only the end is kept, so that code that prints without end fills no disk or memory."""

    def __init__(self) -> None:
        self._reading, self.writing = os.pipe()
        os.set_blocking(self._reading, False)
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(self._reading, self.catch_up)
        self.end, self.size, self.closed = b"", 0, False

    def catch_up(self) -> None:
        with suppress(BlockingIOError):
            data = b"" if self.closed else os.read(self._reading, PIPE_BYTES)
            self.end, self.size = (self.end + data)[-SHOWN_BYTES:], self.size + len(data)

    def close(self) -> None:
        if not self.closed:
            self._loop.remove_reader(self._reading)
            os.close(self._reading)
            os.close(self.writing)
        self.end, self.size, self.closed = b"", 0, True


class Process:
    """A child in a session of its own, so that stopping it also stops whatever it started."""

    def __init__(self, place: Launch) -> None:
        self._place = place
        self._errors = _Tail()
        self._child: asyncio.subprocess.Process | None = None

    async def start(
        self, command: Sequence[str], stdin: int | IO[bytes], stdout: int | IO[bytes] | None = None
    ) -> None:
        """Without `stdout`, what it prints is kept with its errors."""
        folder = self._place.root / self._place.folder
        try:
            self._child = await asyncio.create_subprocess_exec(
                *command,
                stdin=stdin,
                stdout=stdout or self._errors.writing,
                stderr=self._errors.writing,
                cwd=folder,
                env={**self._place.env, "PWD": str(folder)},
                limit=MAX_OUTPUT_BYTES,
                start_new_session=True,
            )
        except OSError as error:
            raise Crashed(f"Can't start '{command[0]}': {error.strerror}.") from None
        self._place.reaper.tell(f"+{self._child.pid}")

    async def exchange(self, request: Any) -> bytes:
        """Sends a line of JSON down its pipe, and returns the line that comes back."""
        child = self._child
        assert child and child.stdin and child.stdout
        child.stdin.write(json.dumps(request).encode() + b"\n")
        try:
            await child.stdout.readuntil(b"\x1e")  # past anything that a wrapper round Python printed
            return await child.stdout.readuntil()
        except asyncio.LimitOverrunError:
            raise too_large() from None
        except asyncio.IncompleteReadError:
            raise self.failure(await child.wait()) from None

    async def wait(self) -> int:
        assert self._child
        return await self._child.wait()

    @property
    def status(self) -> int | None:
        """Its exit status, once it has one."""
        return self._child.returncode if self._child else None

    @property
    def is_running(self) -> bool:
        return self._child is not None and self.status is None

    @property
    def printed_bytes(self) -> int:
        self._errors.catch_up()
        return self._errors.size

    def tail(self, since: int = 0) -> str:
        """The end of its errors, from the byte `since` on."""
        start = max(since, self.printed_bytes - SHOWN_BYTES)
        data = self._errors.end[start - self._errors.size + len(self._errors.end) :]
        text = _COLOUR.sub("", data.decode(errors="replace")).replace(f"{self._place.root}/", "")
        # A key whose start was cut off could not be recognised and masked.
        return (re.sub(r"\A\S*", "", text) if start > since else text).strip()

    def failure(self, status: int) -> Exception:
        return (Transient if status == TRY_AGAIN_STATUS else Crashed)(
            f"Exited with status {status}. {self.tail()}".strip()
        )

    def terminate(self) -> None:
        self._signal(signal.SIGTERM)

    async def stop(self) -> None:
        self._signal(signal.SIGKILL)
        was_stopped = self._errors.closed
        self._errors.close()
        if self._child and not was_stopped:
            self._place.reaper.tell(f"-{self._child.pid}")
            with suppress(TimeoutError):  # a grandchild in another session may keep a pipe open
                await asyncio.wait_for(self._child.communicate(), 1)

    def _signal(self, number: int) -> None:
        if self._child and not self._errors.closed:  # once it is stopped, its id may be another's
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, number)


async def output_of(command: Sequence[str], place: Launch, given: bytes = b"") -> bytes:
    """What the command has printed when it exits. Files stand in for pipes, which its children could hold."""
    process = Process(place)
    with TemporaryFile() as stdin, TemporaryFile() as stdout:
        stdin.write(given)
        stdin.seek(0)
        try:
            await process.start(command, stdin, stdout)
            status = None
            while status is None:
                with suppress(TimeoutError):
                    async with asyncio.timeout(0.1):
                        status = await process.wait()
                if os.fstat(stdout.fileno()).st_size > MAX_OUTPUT_BYTES:
                    raise too_large()
            if status:
                raise process.failure(status)
            return os.pread(stdout.fileno(), os.fstat(stdout.fileno()).st_size, 0)
        finally:
            await process.stop()


def too_large() -> Crashed:
    return Crashed(f"The answer is over the limit of {MAX_OUTPUT_BYTES // 10**6} MB.")
