"""Measures the time that the proxy adds to a call, and exits 1 if it misses its target."""

import argparse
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

from benchmarks import tables
from benchmarks.tables import Table
from gate.proxy.server import Proxy
from tests.support import streams

AT_ONCE, LATENCY = 64, 0.4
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
        await asyncio.to_thread(pipe.recv)


def run(role, *args):
    asyncio.run(role(*args))


def start(role, argument):
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=run, args=(role, theirs, argument), daemon=True).start()
    return ours, ours.recv()


async def first_bytes(url, env, stream, rounds):
    """Milliseconds until the first of each reply's body, but for the calls that open a connection."""
    asked = json.dumps({"model": "m", "messages": [{"content": "word " * 800}], "stream": stream})
    connector = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=env["SSL_CERT_FILE"]))

    async def caller():
        await asyncio.sleep(random.uniform(0, LATENCY))
        waits = []
        for _ in range(rounds):
            started = time.perf_counter()
            async with session.post(url, data=asked, proxy=env.get("HTTPS_PROXY")) as reply:
                reply.raise_for_status()
                await reply.content.readany()
                waits.append(1000 * (time.perf_counter() - started))
                await reply.read()
        return waits[1:]

    async with aiohttp.ClientSession(connector=connector) as session:
        return [wait for waits in await asyncio.gather(*(caller() for _ in range(AT_ONCE))) for wait in waits]


def proxy_time(options: argparse.Namespace) -> Table:
    """The vendor, the proxy and the app are a process each, with TLS on both legs and 64 calls at a time.
    This times the proxy's transport alone, without the log and the store. The target for the median is 5 ms.
    """
    table = Table(
        f"python -m benchmarks.proxy --rounds {options.rounds}",
        f"{AT_ONCE * (options.rounds - 1)} calls a row",
        ["Added to", "Median, ms", "95th percentile, ms"],
    )
    with TemporaryDirectory() as folder:
        env = {"SSL_CERT_FILE": str(Path(folder, "authority.pem"))}
        to_vendor, url = start(vendor, env["SSL_CERT_FILE"])
        to_proxy, through = start(proxy, env | {"OPENAI_BASE_URL": url})
        for name, stream in (("A call", False), ("A stream's first token", True)):
            direct, proxied = (
                asyncio.run(first_bytes(url, each, stream, options.rounds)) for each in (env, through)
            )
            added = median(proxied) - median(direct)
            tail = quantiles(proxied, n=20)[-1] - quantiles(direct, n=20)[-1]
            table.add(name, f"{added:.1f}", f"{tail:.0f}", met=added <= TARGET)
        for pipe in (to_proxy, to_vendor):
            pipe.send("stop")
        for process in multiprocessing.active_children():
            process.join()
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=8, help="calls on each connection (default: 8)")
    sys.exit(tables.run(parser, proxy_time))
