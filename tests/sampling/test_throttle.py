import asyncio
from email.utils import formatdate
from time import time

import pytest

from gate.sampling.retries import Lane
from gate.targets.failures import RateLimited
from gate.targets.http_errors import interpret


async def nothing():
    pass


def drive(lane_size, capacity, calls=1500):
    """Calls a server that refuses whatever passes its capacity. Returns its peak load and its refusals."""
    state = {"busy": 0, "peak": 0, "refused": 0}

    async def attempt():
        if state["busy"] >= capacity:
            state["refused"] += 1
            raise RateLimited("Slow down", 0)
        state["busy"] += 1
        state["peak"] = max(state["peak"], state["busy"])
        await asyncio.sleep(0.001)
        state["busy"] -= 1

    async def main():
        lane = Lane(lane_size)
        await asyncio.gather(*(lane.call(attempt, admit=nothing, timeout=None) for _ in range(calls)))

    asyncio.run(main())
    return state["peak"], state["refused"]


def test_concurrency_grows_on_a_fast_server():
    assert drive(None, capacity=1000) == (128, 0)


def test_a_given_concurrency_is_never_passed():
    assert drive(20, capacity=1000) == (20, 0)


def test_concurrency_shrinks_to_what_the_server_takes():
    _, refused = drive(64, capacity=4, calls=600)
    assert refused < 600


@pytest.mark.parametrize(
    ("headers", "wait"),
    [
        ({"retry-after-ms": "250", "retry-after": "9"}, 0.25),
        ({"retry-after": "9"}, 9),
        ({"x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": "1.5s"}, 1.5),
        ({"x-ratelimit-remaining-requests": "0", "x-ratelimit-reset-requests": "6m0s"}, 60),
        ({"x-ratelimit-remaining-requests": "5", "x-ratelimit-reset-requests": "6m0s"}, None),
        ({"retry-after": "soon"}, None),
    ],
)
def test_the_wait_comes_from_the_servers_headers(headers, wait):
    assert interpret(429, headers, {}, []).wait == wait


def test_retry_after_may_be_a_date():
    headers = {"retry-after": formatdate(time() + 100, usegmt=True)}
    assert 50 < interpret(503, headers, {}, []).wait <= 100
