"""The way out to real servers, by the job's own proxy and authorities."""

import asyncio
import ipaddress
import ssl
import time
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress

import aiohttp
import h11
from yarl import URL

from gate.proxy.addresses import is_loopback
from gate.proxy.reply import Reply
from gate.proxy.wire import MAX_HEAD_BYTES, Peer
from gate.targets.failures import Transient

CONNECT_SECONDS = 10.0


class Upstream:
    """Posts calls to models over pooled connections, and opens plain ones for all other traffic."""

    def __init__(self, env: Mapping[str, str], trusted: ssl.SSLContext) -> None:
        def setting(name: str) -> str:
            return env.get(name) or env.get(name.upper()) or ""

        self._proxies = {
            scheme: URL(address if "://" in address else f"http://{address}")
            for scheme in ("http", "https")
            if (address := setting(f"{scheme}_proxy") or setting("all_proxy"))
        }
        self.is_usable = all(proxy.scheme in ("http", "https") for proxy in self._proxies.values())
        self._exempt = setting("no_proxy").lower().replace(",", " ").split()
        self._trusted = trusted
        self._reading: set[asyncio.Task[None]] = set()
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=trusted),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            auto_decompress=False,
            max_field_size=MAX_HEAD_BYTES,
        )

    async def close(self) -> None:
        for task in self._reading:
            task.cancel()
        await asyncio.gather(*self._reading, return_exceptions=True)
        await self._session.close()

    def proxy_for(self, url: URL) -> URL | None:
        host = url.raw_host or ""
        if is_loopback(host) or any(_covers(entry, host, url.port) for entry in self._exempt):
            return None
        return self._proxies.get(url.scheme)

    async def post(self, url: URL, headers: list[tuple[str, str]], content: bytes) -> Reply:
        """The reply as soon as its headers are in. Raises Transient if they never come."""
        started = time.perf_counter()
        try:
            response = await self._session.post(
                url, headers=headers, data=content, proxy=self.proxy_for(url), allow_redirects=False
            )
        except (aiohttp.ClientError, OSError) as error:
            # Some of these errors quote an address, and so a key or a proxy's password.
            cause = getattr(error, "strerror", None) or getattr(error, "status", None) or type(error).__name__
            raise Transient(f"Could not reach {url.host_port_subcomponent}: {cause}") from None
        reply, reading = Reply.following(response, started)
        self._reading.add(reading)
        reading.add_done_callback(self._reading.discard)
        return reply

    async def connect(self, origin: URL, *, tunnel: bool) -> Peer:
        """A connection for HTTP requests to `origin`, or with `tunnel` for the app's own bytes."""
        proxy, secure = self.proxy_for(origin), origin.scheme == "https"
        first, tls = proxy or origin, self._trusted if proxy and proxy.scheme == "https" else None
        async with asyncio.timeout(CONNECT_SECONDS):
            server = Peer(h11.CLIENT, *await asyncio.open_connection(first.raw_host, first.port, ssl=tls))
            try:
                if proxy and (tunnel or secure):
                    target = f"{origin.host_subcomponent}:{origin.port}"
                    headers = [(b"Host", target.encode()), *sign_in(proxy)]
                    await server.send(h11.Request(method="CONNECT", target=target, headers=headers))
                    await server.send(h11.EndOfMessage())
                    if (status := (await server.receive()).status_code) != 200:
                        raise ConnectionError(f"the job's proxy answered {status}")
                if secure and not tunnel:
                    await server.writer.start_tls(self._trusted, server_hostname=origin.raw_host)
            except BaseException:
                server.writer.close()
                raise
        return server if tunnel else server.afresh()


def sign_in(proxy: URL) -> list[tuple[bytes, bytes]]:
    """The header for the user and password in a proxy's address, if it has them."""
    token = b64encode(f"{proxy.user}:{proxy.password or ''}".encode())
    return [(b"Proxy-Authorization", b"Basic " + token)] if proxy.user else []


def _covers(entry: str, host: str, port: int | None) -> bool:
    """Whether an entry of NO_PROXY, which is a network, a domain or `*`, takes in the host."""
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    domain = "." + entry.lstrip("*.")
    return entry == "*" or f".{host}".endswith(domain) or f".{host}:{port}".endswith(domain)
