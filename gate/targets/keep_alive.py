"""TCP keep-alive, without which Azure and many gateways drop a call that is silent for four minutes."""

import asyncio
import socket
from typing import Any

PROBE_SECONDS = 60
# macOS has its own name for the wait before the first probe.
_IDLE: int = getattr(socket, "TCP_KEEPIDLE", None) or vars(socket)["TCP_KEEPALIVE"]


class KeepAliveLoop(asyncio.SelectorEventLoop):
    """Turns it on for every connection, since the openai SDK's aiohttp transport ignores socket options."""

    async def sock_connect(self, sock: socket.socket, address: Any) -> None:
        if sock.type == socket.SOCK_STREAM and sock.family in (socket.AF_INET, socket.AF_INET6):
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
            sock.setsockopt(socket.IPPROTO_TCP, _IDLE, PROBE_SECONDS)
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, PROBE_SECONDS)
        await super().sock_connect(sock, address)
