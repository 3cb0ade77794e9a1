"""Concurrency, pacing and giving up, on a virtual clock."""

import asyncio
import random
from email.utils import formatdate
from time import time

import pytest

from gate.engine.retries import Retrier
from gate.targets.failures import RateLimited, Transient, Unusable
from gate.targets.http_errors import interpret
from tests.support import virtual_time
from tests.support.load_server import Behaviour, Server


async def nothing():
    pass


class Service:
    """`fault(service, seconds)` gives the failure for an attempt, or None."""

    def __init__(self, fault=lambda service, now: None, latency=0.2):
        self.fault, self.latency = fault, latency
        self.busy = self.peak = self.refused = self.seconds = 0

    def drive(self, calls, concurrency=None):
        random.seed(0)
        return virtual_time.run(self._drive(calls, concurrency))

    async def _drive(self, calls, concurrency):
        lane, clock = Retrier(concurrency), asyncio.get_running_loop().time
        started = clock()

        async def attempt():
            await asyncio.sleep(0.004)
            if failure := self.fault(self, clock() - started):
                self.refused += 1
                raise failure
            self.busy += 1
            self.peak = max(self.peak, self.busy)
            await asyncio.sleep(self.latency)
            self.busy -= 1

        pending = (lane.call(attempt, admit=nothing, timeout=120) for _ in range(calls))
        results = await asyncio.gather(*pending, return_exceptions=True)
        self.seconds = clock() - started
        return {type(result) for result in results if result}


@pytest.mark.parametrize(("concurrency", "peak"), [(None, 128), (20, 20)])
def test_concurrency_grows_to_its_ceiling(concurrency, peak):
    service = Service()
    assert service.drive(600, concurrency) == set()
    assert service.peak == peak


@pytest.mark.parametrize("limiter", ["bucket", "window", "tight"])
@pytest.mark.parametrize("wait", [1, None])
def test_a_rate_limit_is_used_without_being_hammered(limiter, wait):
    limit = Server(Behaviour(rate=50, limiter=limiter))
    service = Service(lambda _, now: None if limit.within_rate(now + 1) else RateLimited("Slow down", wait))
    assert service.drive(1500) == set()
    assert 1500 / service.seconds > 0.85 * 50
    assert service.refused < 1500 / 3


def test_a_limit_on_calls_at_once_is_found():
    service = Service(lambda service, _: RateLimited("Busy") if service.busy >= 4 else None)
    assert service.drive(600) == set()
    assert service.refused < 300
    assert service.seconds < 1.5 * 600 * 0.2 / 4


def test_refusals_at_random_do_not_slow_a_run_to_a_crawl():
    service = Service(lambda *_: RateLimited("Busy", 1) if random.random() < 0.2 else None)
    assert service.drive(2000) == set()
    assert service.seconds < 30


def test_a_limit_counted_by_the_minute_is_waited_out():
    limit = Server(Behaviour(rate=20, limiter="window"))
    service = Service(
        lambda _, now: None if limit.within_rate(1 + now / 60) else RateLimited("", 60 - now % 60)
    )
    assert service.drive(200) == set()
    assert service.seconds < 15 * 60


@pytest.mark.parametrize(("failure", "seconds"), [(Transient("Down"), 25), (RateLimited("Never"), 200)])
def test_a_server_that_only_fails_is_given_up_on(failure, seconds):
    service = Service(lambda *_: failure)
    assert Unusable in service.drive(2000)
    assert service.seconds < seconds


def test_slow_answers_among_failures_are_not_a_dead_server():
    service = Service(lambda *_: Transient("Oops") if random.random() < 0.3 else None, latency=90)
    assert Unusable not in service.drive(60)


@pytest.mark.parametrize(
    ("headers", "wait"),
    [
        ({"retry-after-ms": "250", "retry-after": "9"}, 0.25),
        ({"retry-after": "9"}, 9),
        ({"x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": "1.5s"}, 1.5),
        ({"x-ratelimit-remaining-requests": "0", "x-ratelimit-reset-requests": "6m0s"}, 60),
        ({"x-ratelimit-remaining-requests": "5", "x-ratelimit-reset-requests": "6m0s"}, None),
        ({"retry-after": "soon"}, None),
        ({"retry-after": "Thu, 31 Dec 99999999999999999999 01:00:00 GMT"}, None),
    ],
)
def test_the_wait_comes_from_the_servers_headers(headers, wait):
    assert interpret(429, headers, {}, []).wait == wait


def test_retry_after_may_be_a_date():
    headers = {"retry-after": formatdate(time() + 100, usegmt=True)}
    assert 50 < interpret(503, headers, {}, []).wait <= 100
