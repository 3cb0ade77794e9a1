"""What the proxy adds to a call, and to a stream's first token, at 64 calls at a time. Exits 1 on a miss.

The vendor, the proxy and the app are a process each, with TLS on both legs.
"""

import asyncio
import json
import multiprocessing
import random
import ssl
import sys
import time
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import aiohttp
import trustme
from aiohttp import web

from gate.proxy.server import Proxy
from tests.support import streams

AT_ONCE, ROUNDS, LATENCY = 64, 8, 0.4
TARGET = 5.0  # milliseconds added to the median call
BODY, EVENTS = streams.chat(["word "] * 20, [])


async def vendor(pipe, authority_file):
    async def chat(request):
        asked = await request.json()
        await asyncio.sleep(LATENCY)
        if not asked["stream"]:
            return web.json_response(BODY)
        await (reply := web.StreamResponse()).prepare(request)
        for chunk in streams.server_sent(EVENTS):
            await reply.write(chunk)
            await asyncio.sleep(0.02)
        return reply

    authority, tls, app = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), web.Application()
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(authority_file)
    app.router.add_post("/v1/chat/completions", chat)
    await (runner := web.AppRunner(app)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
    pipe.send(f"https://127.0.0.1:{runner.addresses[0][1]}/v1/chat/completions")
    await asyncio.to_thread(pipe.recv)


async def proxy(pipe, env):
    async with Proxy(env) as running:
        pipe.send((await running.open_port(lambda request: request.send())).env)
        while await asyncio.to_thread(pipe.recv):
            pipe.send(time.process_time())


def run(role, *args):
    asyncio.run(role(*args))


def start(role, argument):
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=run, args=(role, theirs, argument), daemon=True).start()
    return ours, ours.recv()


async def first_bytes(url, env, stream):
    """Milliseconds until the first of each reply's body, but for the calls that open a connection."""
    asked = json.dumps({"model": "m", "messages": [{"content": "word " * 800}], "stream": stream})
    connector = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=env["SSL_CERT_FILE"]))

    async def caller():
        await asyncio.sleep(random.uniform(0, LATENCY))
        waits = []
        for _ in range(ROUNDS):
            started = time.perf_counter()
            async with session.post(url, data=asked, proxy=env.get("HTTPS_PROXY")) as reply:
                reply.raise_for_status()
                await reply.content.readany()
                waits.append(1000 * (time.perf_counter() - started))
                await reply.read()
        return waits[1:]

    async with aiohttp.ClientSession(connector=connector) as session:
        return [wait for waits in await asyncio.gather(*(caller() for _ in range(AT_ONCE))) for wait in waits]


def main() -> int:
    with TemporaryDirectory() as folder:
        env = {"SSL_CERT_FILE": str(Path(folder, "authority.pem"))}
        to_vendor, url = start(vendor, env["SSL_CERT_FILE"])
        to_proxy, through = start(proxy, env | {"OPENAI_BASE_URL": url})

        def cpu():
            to_proxy.send(True)
            return to_proxy.recv()

        worst = 0.0
        for name, stream in (("a call", False), ("a stream's first token", True)):
            direct, before = asyncio.run(first_bytes(url, env, stream)), cpu()
            proxied = asyncio.run(first_bytes(url, through, stream))
            spent = 1000 * (cpu() - before) / (AT_ONCE * ROUNDS)
            added = median(proxied) - median(direct)
            tail = quantiles(proxied, n=20)[-1] - quantiles(direct, n=20)[-1]
            print(f"Added to {name}: {added:.1f} ms (95th percentile {tail:.1f}), with {spent:.1f} ms of CPU")
            worst = max(worst, added)
        for pipe in (to_proxy, to_vendor):
            pipe.send(False)
        for process in multiprocessing.active_children():
            process.join()
    return int(worst > TARGET)


if __name__ == "__main__":
    sys.exit(main())
