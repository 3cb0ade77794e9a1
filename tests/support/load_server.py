"""A chat server with set latency, limits and faults. Its one argument is a Behaviour, as JSON."""

import asyncio
import json
import math
import random
import socket
import sys
import time
from dataclasses import dataclass

from aiohttp import web


@dataclass
class Behaviour:
    latency: float = 0.2
    slow_share: float = 0.0  # this share of calls takes `slow_latency`
    slow_latency: float = 0.0
    answer_bytes: int = 3
    seed: int = 0
    flaky: float = 0.0  # share of wrong answers
    rate: float = 0.0  # requests a second; 0 for no limit
    limiter: str = (
        "bucket"  # "bucket" holds a second's worth, "tight" a tenth, and "window" resets each second
    )
    retry_after: bool = True
    share_429: float = 0.0
    share_500: float = 0.0


class Server:
    def __init__(self, behaviour: Behaviour) -> None:
        self.behaviour = behaviour
        self.random = random.Random(behaviour.seed)
        self.allowance, self.refilled = 0.0, 0.0
        self.spans: list[tuple[float, float]] = []
        self.refused = 0

    def within_rate(self, now: float) -> bool:
        rate, limiter = self.behaviour.rate, self.behaviour.limiter
        if limiter == "window":
            self.allowance = rate if math.floor(now) != math.floor(self.refilled) else self.allowance
        else:
            burst = rate / 10 if limiter == "tight" else rate
            self.allowance = min(burst, self.allowance + (now - self.refilled) * rate)
        self.refilled = now
        allowed = self.allowance >= 1
        self.allowance -= allowed
        return allowed

    async def chat(self, request: web.Request) -> web.Response:
        await request.read()
        how, now, roll = self.behaviour, time.monotonic(), self.random.random()
        if roll < how.share_429 or (how.rate and not self.within_rate(now)):
            self.refused += 1
            headers = {"Retry-After": "1"} if how.retry_after else {}
            return web.json_response({"error": {"message": "Slow down"}}, status=429, headers=headers)
        if roll < how.share_429 + how.share_500:
            return web.json_response({"error": {"message": "Oops"}}, status=500)
        await asyncio.sleep(how.slow_latency if self.random.random() < how.slow_share else how.latency)
        self.spans.append((now, time.monotonic()))
        text = ("no" if self.random.random() < how.flaky else "yes").ljust(how.answer_bytes, "!")
        choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 20, "completion_tokens": 2, "total_tokens": 22}
        body = {"id": "x", "object": "chat.completion", "created": 0, "model": "gpt-4o-mini", "usage": usage}
        return web.json_response({**body, "system_fingerprint": "fp_bench", "choices": [choice]})

    async def stats(self, _: web.Request) -> web.Response:
        span = max(end for _, end in self.spans) - min(start for start, _ in self.spans) if self.spans else 0
        return web.json_response({"answered": len(self.spans), "refused": self.refused, "span": span})


def main() -> None:
    server, app = Server(Behaviour(**json.loads(sys.argv[1]))), web.Application()
    app.add_routes([web.post("/v1/chat/completions", server.chat), web.get("/v1/stats", server.stats)])
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    print(listener.getsockname()[1], flush=True)
    web.run_app(app, sock=listener, print=None, access_log=None, backlog=1024)


if __name__ == "__main__":
    main()
