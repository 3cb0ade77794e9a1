"""One end of an HTTP/1.1 connection."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from socket import MSG_PEEK
from typing import Any

import h11

MAX_HEAD_BYTES = 2**18
_READ_BYTES = 2**16
# These describe one connection, and not the message that crosses it.
HOP_BY_HOP = frozenset(
    (
        "connection", "keep-alive", "proxy-connection", "proxy-authorization", "te", "trailer",
        "transfer-encoding", "upgrade", "expect", "http2-settings",
    )
)  # fmt: skip


class Peer:
    """`role` is ours: h11.SERVER towards the app, and h11.CLIENT towards a server."""

    def __init__(self, role: Any, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader, self.writer = reader, writer
        self.http = h11.Connection(role, MAX_HEAD_BYTES)

    def afresh(self) -> "Peer":
        """The same connection, for what follows a CONNECT."""
        return Peer(self.http.our_role, self.reader, self.writer)

    async def receive(self) -> Any:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.reader.read(_READ_BYTES))
        return event

    async def send(self, event: h11.Event) -> None:
        self.writer.write(self.http.send(event) or b"")
        await self.writer.drain()

    def next_exchange(self) -> bool:
        """Whether the connection can carry another request, for which it is then ready."""
        if self.reader.at_eof() or not (self.http.our_state is self.http.their_state is h11.DONE):
            return False
        self.http.start_next_cycle()
        return True

    async def hung_up(self) -> None:
        """Returns once the other end has gone. What it sends meanwhile is kept."""
        with suppress(OSError):
            while data := await self.reader.read(_READ_BYTES):
                self.http.receive_data(data)

    async def peek(self) -> bytes:
        """The next bytes, left in the socket for TLS to read. Reading must be paused."""
        loop, readable = asyncio.get_running_loop(), asyncio.Event()
        with self.writer.get_extra_info("socket").dup() as twin:
            loop.add_reader(twin, readable.set)
            try:
                await readable.wait()
            finally:
                loop.remove_reader(twin)
            return bytes(twin.recv(_READ_BYTES, MSG_PEEK))

    async def splice(self, other: "Peer") -> None:
        """Copies bytes both ways, until both ends are done."""
        await asyncio.gather(self._pour(other.writer), other._pour(self.writer))

    async def _pour(self, sink: asyncio.StreamWriter) -> None:
        sink.write(self.http.trailing_data[0])
        while data := await self.reader.read(_READ_BYTES):
            sink.write(data)
            await sink.drain()
        if sink.can_write_eof():
            sink.write_eof()
        else:
            sink.close()


async def race(*work: Coroutine[Any, Any, object]) -> None:
    """Returns or raises as the first to end does, and cancels the rest."""
    tasks = [*map(asyncio.create_task, work)]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in done:
        task.result()
