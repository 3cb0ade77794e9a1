"""Leads the team's processes to the proxy, each by a port that says whose calls they are."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Protocol

from gate.proxy.reply import Reply
from gate.proxy.request import ModelRequest
from gate.proxy.server import Port, Proxy


class Answerer(Protocol):
    """Whoever gets a lane's requests."""

    async def answer(self, request: ModelRequest) -> Reply: ...


class Lane:
    """One port. A process that is started with `env` keeps it for life, so its answerer changes instead."""

    def __init__(self, answerer: Answerer) -> None:
        self.answerer = answerer
        self.port: Port
        self.env: Mapping[str, str] = {}
        self._users = 0
        self._turn: object = None
        self._queue, self._is_empty = asyncio.Lock(), asyncio.Event()

    @asynccontextmanager
    async def taken(self, turn: object, answerer: Callable[[], Answerer]) -> AsyncIterator[None]:
        """Calls with the same `turn` go together. A service's requests can be told apart only by time."""
        async with self._queue:
            if turn != self._turn and self._users:
                await self._is_empty.wait()
            self._turn, self.answerer = turn, answerer()
            self._users += 1
            self._is_empty.clear()
        try:
            yield
        finally:
            self._users -= 1
            if not self._users:
                self._is_empty.set()


class Lanes:
    """A run's proxy, and its ports. `placeholders` stand in for the keys that the job lacks."""

    def __init__(self, proxy: Proxy, placeholders: Mapping[str, str]) -> None:
        self._proxy, self.placeholders = proxy, placeholders
        self._free: defaultdict[object, list[Lane]] = defaultdict(list)
        self._of_services: dict[object, Awaitable[Lane]] = {}

    @staticmethod
    async def start(
        stack: AsyncExitStack, env: Mapping[str, str], hosts: Iterable[str], key_variables: Iterable[str]
    ) -> "Lanes":
        placeholders = {name: f"placeholder-for-{name}" for name in key_variables if not env.get(name)}
        return Lanes(await stack.enter_async_context(Proxy({**env, **placeholders}, hosts)), placeholders)

    @asynccontextmanager
    async def own(self, copy: object, answerer: Answerer) -> AsyncIterator[Lane]:
        """A lane for one call. It is used again in the same copy, and with it the process that it leads."""
        free = self._free[copy]
        lane = free.pop() if free else await self._open(answerer)
        lane.answerer = answerer
        try:
            yield lane
        finally:
            free.append(lane)

    async def of_service(self, service: object, at_start: Answerer) -> Lane:
        if service not in self._of_services:
            self._of_services[service] = asyncio.create_task(self._open(at_start))
        return await self._of_services[service]

    def forget(self) -> None:
        """Processes that start from now on get new lanes."""
        self._free.clear()
        self._of_services.clear()

    async def _open(self, answerer: Answerer) -> Lane:
        lane = Lane(answerer)
        lane.port = await self._proxy.open_port(lambda request: lane.answerer.answer(request))
        lane.env = {**lane.port.env, **self.placeholders}
        return lane
