"""The team's service on one side, started again when it dies or hangs."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from gate.targets.failures import Transient
from gate.targets.processes import Crashed
from gate.targets.server import NoReply, Server, ServerReply

SPARE_RESTARTS = 5  # it gets one more for each reply, so a server that never works is soon given up


@dataclass(eq=False)
class _Call:
    request: Mapping[str, Any]
    timeout: float
    outcome: ServerReply | Exception | None = None


class Service:
    """Sends requests to a server, and finds out which of them brought it down."""

    def __init__(self, new_server: Callable[[], Server]) -> None:
        self._new_server = new_server
        self._server: Server | None = None
        self._waiting: list[_Call] = []  # sent, and without an outcome
        self._turn = asyncio.Lock()  # held while the server is looked at or replaced
        self._restarts_left = SPARE_RESTARTS
        self._lost: Exception | None = None  # why there will be no server again

    async def start(self) -> None:
        """Raises Crashed or Transient."""
        await self.stop()
        self._server = self._new_server()
        await self._server.start()

    async def stop(self) -> None:
        if self._server:
            await self._server.stop()

    async def send(self, request: Mapping[str, Any], timeout: float) -> ServerReply:
        """Raises Crashed, Transient or TimeoutError."""
        call = _Call(request, timeout)
        async with self._turn:
            self._waiting.append(call)
        try:
            outcome = await self._attempt(call)
            if isinstance(outcome, NoReply | TimeoutError) and not self._lost:
                async with self._turn:
                    if call.outcome is None and self._server and not await self._server.is_up():
                        await self._recover(self._server)
        finally:
            self._waiting.remove(call)
        outcome = call.outcome or outcome
        if isinstance(outcome, ServerReply):
            return outcome
        raise Crashed(str(outcome)) if isinstance(outcome, NoReply) else outcome

    async def _attempt(self, call: _Call) -> ServerReply | Exception:
        assert self._server
        if self._lost:
            return type(self._lost)(str(self._lost))
        try:
            async with asyncio.timeout(call.timeout):
                reply = await self._server.send(call.request)
        except (NoReply, TimeoutError, Crashed) as error:
            return error
        self._restarts_left += 1
        return reply

    async def _recover(self, dead: Server) -> None:
        """The calls that it took down are sent again, one at a time.

        If one of them brings it down by itself, the others keep their answers. If none does, it dies at
        random or under load, and all of them have failed.
        """
        calls = [call for call in self._waiting if call.outcome is None]
        death = await self._replace(dead)
        if len(calls) > 1:
            explained = False
            for call in calls:
                assert self._server
                call.outcome = await self._attempt(call)
                if isinstance(call.outcome, NoReply | TimeoutError) and not await self._server.is_up():
                    call.outcome, explained = await self._replace(self._server), True
            if explained:
                return
        for call in calls:
            call.outcome = Crashed(str(death))

    async def _replace(self, dead: Server) -> Crashed:
        """Returns what became of the old one."""
        cause = await dead.cause_of_death()
        self._restarts_left -= 1
        try:
            if self._restarts_left < 0:
                raise Crashed("It goes down more often than it replies, and was not started again.")
            await self.start()
        except (Crashed, Transient) as error:
            self._lost = type(error)(f"{cause} {error}")
            await self.stop()
        return Crashed(cause)
