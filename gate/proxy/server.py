"""The proxy, and the loopback ports at which the team's processes reach it."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import AsyncExitStack, closing
from typing import Self

import h11
from yarl import URL

from gate.proxy.addresses import Addresses
from gate.proxy.authority import Authority
from gate.proxy.connection import Connection
from gate.proxy.reply import Reply
from gate.proxy.request import ModelRequest
from gate.proxy.upstream import Upstream
from gate.proxy.wire import Peer
from gate.targets.failures import CallFailed
from gate.targets.processes import Reaper

Responder = Callable[[ModelRequest], Awaitable[Reply]]


class Proxy:
    """`env` is the job's environment. `hosts` are further ones that serve models, as host or host:port."""

    def __init__(self, env: Mapping[str, str], hosts: Iterable[str] = ()) -> None:
        self.env, self._hosts = env, tuple(hosts)
        self.refused: set[URL] = set()  # where a client refused our certificate
        self.ports: set[Port] = set()

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            folder = stack.enter_context(closing(Reaper())).new_folder()
            self.addresses = Addresses(self.env, self._hosts)
            self.authority = Authority(self.env, folder)
            self.upstream = Upstream(self.env, self.authority.trusted)
            stack.push_async_callback(self.upstream.close)
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        for port in self.ports:
            self._stack.push_async_callback(port.close)
        await self._stack.aclose()

    async def open_port(self, answer: Responder) -> "Port":
        """A new listener, whose calls to models go to `answer`. That is cancelled if the client hangs up."""
        port = Port(self, answer)
        await port.listen()
        self.ports.add(port)
        return port


class Port:
    """`env` has the variables that lead a process here. `refusals` counts those of our certificate."""

    def __init__(self, proxy: Proxy, answer: Responder) -> None:
        self.proxy, self._answer = proxy, answer
        self.env: dict[str, str] = {}
        self.refusals = 0
        self.accepted: set[URL] = set()  # where a client took our certificate
        self._connections: dict[asyncio.Task[None], asyncio.StreamWriter] = {}
        self._fault: Exception | None = None

    async def listen(self) -> None:
        self._listener = await asyncio.start_server(self._accept, "127.0.0.1", 0, backlog=1024)
        if not self.proxy.upstream.is_usable:  # behind a SOCKS proxy, the app's calls go round us
            return
        address = f"http://127.0.0.1:{self._listener.sockets[0].getsockname()[1]}"
        routes = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy", "grpc_proxy"), address)
        routes["no_proxy"] = self.proxy.addresses.no_proxy
        self.env = routes | {name.upper(): value for name, value in routes.items()}
        self.env |= self.proxy.authority.env | {"NODE_USE_ENV_PROXY": "1"}

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(Connection(self, Peer(h11.SERVER, reader, writer)).serve())
        self._connections[task] = writer
        task.add_done_callback(self._connections.pop)

    async def reply_to(self, request: ModelRequest) -> Reply:
        try:
            return await self._answer(request)
        except CallFailed as failure:
            return Reply.refusal(502, str(failure))
        except Exception as fault:
            self._fault = self._fault or fault
            return Reply.refusal(500, "evalverdict failed while it handled this call.")

    async def close(self) -> None:
        """Ends its connections. Raises what `answer` raised, but for CallFailed, so that no fault is lost."""
        self.proxy.ports.discard(self)
        self._listener.close()
        for task, writer in self._connections.items():
            task.cancel()
            writer.transport.abort()
        await asyncio.gather(*self._connections, return_exceptions=True)
        fault, self._fault = self._fault, None
        if fault:
            raise fault
