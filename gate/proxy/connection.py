"""One connection from the team's code: calls to models are answered, and all else is relayed."""

import asyncio
import re
import ssl
from contextlib import closing, suppress
from http.client import responses
from typing import TYPE_CHECKING, cast

import h11
from yarl import URL

from gate.proxy.reply import Reply
from gate.proxy.request import MAX_REQUEST_BYTES, ModelRequest
from gate.proxy.upstream import sign_in
from gate.proxy.wire import HOP_BY_HOP, Peer, race
from gate.targets.apis import api_at

if TYPE_CHECKING:
    from gate.proxy.server import Port

_ESTABLISHED = b"HTTP/1.1 200 Connection established\r\n\r\n"
_TLS_HANDSHAKE = b"\x16"
# The extension by which a TLS client offers HTTP/2 and nothing else, as gRPC does.
_ONLY_HTTP2 = re.compile(rb"\x00\x10\x00(\x05\x00\x03|\x0e\x00\x0c\x08grpc-exp)\x02h2")


class Connection:
    def __init__(self, port: "Port", client: Peer) -> None:
        self._port, self._proxy, self._client = port, port.proxy, client
        self._origin: URL | None = None  # of the tunnel that we opened
        self._servers: dict[URL, Peer] = {}

    async def serve(self) -> None:
        """Whatever fails closes the connection, which is what the app would have seen with no proxy."""
        try:
            with suppress(OSError, ValueError, h11.ProtocolError):
                while isinstance(head := await self._client.receive(), h11.Request):
                    is_tunnel = head.method == b"CONNECT" and not self._origin
                    if not await (self._tunnel(head) if is_tunnel else self._exchange(head)):
                        break
        finally:
            for peer in (self._client, *self._servers.values()):
                peer.writer.close()

    async def _tunnel(self, head: h11.Request) -> bool:
        """Whether it was opened, so that requests follow. If not, it has been relayed to its end."""
        client, proxy, target = self._client, self._proxy, head.target.decode()
        origin = URL(f"{'http' if target.endswith(':80') else 'https'}://{target}").origin()
        may_open = proxy.addresses.may_serve_models(origin) and not client.http.trailing_data[0]
        if may_open := may_open and origin not in proxy.refused:
            transport = cast(asyncio.Transport, client.writer.transport)
            transport.pause_reading()
            client.writer.write(_ESTABLISHED)
            if not (first := await client.peek()):
                return False
            if first.startswith(_TLS_HANDSHAKE) and not _ONLY_HTTP2.search(first):
                await self._start_tls(origin)
                self._origin = URL(f"https://{target}").origin()
            else:
                transport.resume_reading()
                if re.match(rb"[A-Z]+ /", first):  # Node tunnels plain HTTP too
                    self._origin = URL(f"http://{target}").origin()
            if self._origin:
                self._client = client.afresh()
                return True
        try:
            server = await proxy.upstream.connect(origin, tunnel=True)
        except OSError as error:
            if not may_open:
                await self._write(Reply.refusal(502, f"Could not reach {target}: {error}"))
            return False
        with closing(server.writer):
            client.writer.write(b"" if may_open else _ESTABLISHED)
            await client.splice(server)
        return False

    async def _start_tls(self, origin: URL) -> None:
        try:
            await self._client.writer.start_tls(self._proxy.authority.context_for(origin.raw_host or ""))
        except (OSError, ValueError) as error:
            # Some clients refuse by hanging up. One that has accepted the certificate before merely left.
            if isinstance(error, ssl.SSLError) or origin not in self._port.accepted:
                self._proxy.refused.add(origin)
                self._port.refusals += 1
            raise
        self._port.accepted.add(origin)

    async def _exchange(self, head: h11.Request) -> bool:
        """Deals with one request, and returns whether another can follow."""
        client, origin, target = self._client, self._origin, head.target.decode()
        if not origin:
            origin, target = URL(target).origin(), URL(target, encoded=True).raw_path_qs
        api = api_at(target.partition("?")[0]) if head.method == b"POST" and target[0] == "/" else None
        content, request = bytearray(), None
        if api and self._proxy.addresses.may_serve_models(origin):
            if client.http.they_are_waiting_for_100_continue:
                await client.send(h11.InformationalResponse(status_code=100, headers=[]))
            while len(content) <= MAX_REQUEST_BYTES:
                if isinstance(event := await client.receive(), h11.Data):
                    content += event.data
                    continue
                with suppress(ValueError, RecursionError):
                    headers = [(name.decode(), value.decode()) for name, value in head.headers.raw_items()]
                    url = URL(f"{origin}{target}", encoded=True)
                    request = ModelRequest(
                        api, url, headers, bytes(content), self._proxy.env, self._proxy.upstream
                    )
                break
        if request:
            await race(self._answer(request), client.hung_up())
        else:
            await self._relay(head, origin, target, bytes(content))
        return client.next_exchange()

    async def _answer(self, request: ModelRequest) -> None:
        await self._write(await self._port.reply_to(request))

    async def _write(self, reply: Reply) -> None:
        headers = [
            (name.encode(), value.encode(errors="surrogateescape"))
            for name, value in reply.headers.items()
            if name.lower() not in HOP_BY_HOP
        ]
        reason = responses.get(reply.status, "")
        await self._client.send(h11.Response(status_code=reply.status, headers=headers, reason=reason))
        async for chunk in reply.chunks():
            await self._client.send(h11.Data(data=chunk))
        await self._client.send(h11.EndOfMessage())

    async def _relay(self, head: h11.Request, origin: URL, target: str, start: bytes) -> None:
        """`start` is as much of the body as has been read."""
        client, upstream, server = self._client, self._proxy.upstream, self._servers.get(origin)
        if not (server and server.next_exchange()):
            if server:
                server.writer.close()
            server = self._servers[origin] = await upstream.connect(origin, tunnel=False)
        headers = [field for field in head.headers.raw_items() if not field[0].lower().startswith(b"proxy-")]
        if origin.scheme == "http" and (proxy := upstream.proxy_for(origin)):
            target, headers = f"{origin}{target}", headers + sign_in(proxy)
        await server.send(h11.Request(method=head.method, target=target, headers=headers))
        await race(_upload(client, server, start), _download(server, client))
        if server.http.their_state is h11.SWITCHED_PROTOCOL:
            await client.splice(server)


async def _upload(client: Peer, server: Peer, start: bytes) -> None:
    with suppress(OSError):  # a server that stops reading may still have answered
        await server.send(h11.Data(data=start))
        if client.http.their_state is not h11.SEND_BODY:
            await server.send(h11.EndOfMessage())
        while client.http.their_state is h11.SEND_BODY:
            await server.send(await client.receive())
    await client.hung_up()


async def _download(server: Peer, client: Peer) -> None:
    while server.http.their_state in (h11.SEND_RESPONSE, h11.SEND_BODY):
        event = await server.receive()
        if isinstance(event, h11.Response | h11.InformationalResponse):  # h11 sends only HTTP/1.1
            event = type(event)(status_code=event.status_code, headers=event.headers, reason=event.reason)
        await client.send(event)
