"""One process of the team's service, on a loopback port of its own."""

import asyncio
import re
import socket
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import aiohttp

from gate.core.target import CodeTarget, Http
from gate.targets.failures import Transient
from gate.targets.processes import MAX_OUTPUT_BYTES, Crashed, Launch, Process, too_large

HOSTS = ("127.0.0.1", "[::1]")  # "localhost" may mean either
POLL_SECONDS = 0.05
PROBE_SECONDS = 10
STOP_SECONDS = 3
TRACEBACK_SECONDS = 0.1  # some servers print theirs only after the reply
_PORT_TAKEN = re.compile(r"EADDRINUSE|address already in use|port is already allocated", re.IGNORECASE)
_ports_given: set[int] = set()  # a port stays free until its server has started, so it could be given twice


class NoReply(Exception):
    """The connection was refused, or closed before the reply was whole."""


@dataclass(frozen=True)
class ServerReply:
    """What the server sent."""

    status: int
    headers: Mapping[str, str]  # by lower-case name
    text: str
    latency: float
    printed: str  # the end of the server's output since the request, for a 500


class Server:
    """A process that answers HTTP."""

    def __init__(self, target: CodeTarget, http: Http, place: Launch) -> None:
        self._command, self._http, self._port, self._host = target.command, http, _free_port(), HOSTS[0]
        self._process = Process(replace(place, env={**place.env, "PORT": str(self._port)}))
        # A new connection each time, as one that the server closed while idle would look like its failure.
        # No cookies, which would carry one case's session into the next.
        self._client = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(force_close=True, limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None),
        )

    async def start(self) -> None:
        """Returns once it is ready. Raises Crashed, or Transient for what is not this side's fault."""
        await self._process.start(self._command, subprocess.DEVNULL)
        try:
            async with asyncio.timeout(self._http.start_timeout):
                while not await self._is_ready():
                    if (status := self._process.status) is not None:
                        raise self._early_exit(status)
                    await asyncio.sleep(POLL_SECONDS)
        except TimeoutError:
            awaited = f"answer {self._http.ready} with a 2xx" if self._http.ready else "listen"
            problem = f"`serve` did not {awaited} within {self._http.start_timeout:g} seconds."
            fix = "It must use the port in the variable PORT. If it is only slow, raise `http.start_timeout`."
            raise Crashed(f"{problem} {fix} {self._process.tail()}".strip()) from None

    def _early_exit(self, status: int) -> Exception:
        failure = self._process.failure(status)
        if _PORT_TAKEN.search(str(failure)):
            fix = "Both sides run at once, so it can listen only on the port in the variable PORT."
            return Transient(f"`serve` wants a port that is taken. {fix} {failure}")
        fix = " It must stay in the foreground." * (status == 0)
        return type(failure)(f"`serve` ended before it was ready.{fix} {failure}")

    async def _is_ready(self) -> bool:
        for self._host in HOSTS:
            if await self._listens():
                with suppress(NoReply):
                    ready = self._http.ready
                    return (
                        not ready or 200 <= (await self.send({"method": "GET", "path": ready})).status < 300
                    )
                return False
        return False

    async def _listens(self) -> bool:
        try:
            _, writer = await asyncio.open_connection(self._host.strip("[]"), self._port)
        except OSError:
            return False
        writer.close()
        return True

    async def send(self, request: Mapping[str, Any]) -> ServerReply:
        if self._client.closed:
            raise NoReply("The server was stopped.")
        started, mark, body = time.perf_counter(), self._process.printed_bytes, bytearray()
        try:
            async with self._client.request(
                request["method"],
                f"http://{self._host}:{self._port}{request['path']}",
                headers=request.get("headers"),
                json=request.get("body"),
                allow_redirects=False,
            ) as response:
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > MAX_OUTPUT_BYTES:
                        raise too_large()
        except aiohttp.ClientError as error:
            raise NoReply(f"The server gave no reply: {error}. {self._process.tail(mark)}".strip()) from None
        latency = time.perf_counter() - started
        if response.status == 500:
            await asyncio.sleep(TRACEBACK_SECONDS)
        return ServerReply(
            status=response.status,
            headers={name.lower(): value for name, value in response.headers.items()},
            text=body.decode(errors="replace"),
            latency=latency,
            printed=self._process.tail(mark) if response.status == 500 else "",
        )

    async def is_up(self) -> bool:
        """Whether it replies at all, with any status."""
        with suppress(NoReply, Crashed, TimeoutError):
            async with asyncio.timeout(PROBE_SECONDS):
                return bool(await self.send({"method": "OPTIONS", "path": "/"}))
        return False

    async def cause_of_death(self) -> str:
        with suppress(TimeoutError):
            status = await asyncio.wait_for(self._process.wait(), 0.5)
            return f"The server died. {self._process.failure(status)}"
        return f"The server stopped answering. {self._process.tail()}".strip()

    async def stop(self) -> None:
        """It is asked first, so that it can stop a container or a database that it started."""
        try:
            self._process.terminate()
            with suppress(TimeoutError):
                async with asyncio.timeout(STOP_SECONDS):
                    while self._process.is_running or await self._listens():
                        await asyncio.sleep(POLL_SECONDS)
        finally:
            await self._process.stop()
            await self._client.close()


def _free_port() -> int:
    while True:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port: int = probe.getsockname()[1]
        if port not in _ports_given:
            _ports_given.add(port)
            return port
