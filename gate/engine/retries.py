"""The one retry policy, for every call to one server."""

import asyncio
import random
from collections import deque
from collections.abc import Awaitable, Callable
from typing import TypeVar

from gate.engine.pacer import Pacer
from gate.engine.throttle import Throttle
from gate.targets.failures import RateLimited, TimedOut, Transient, Unusable

T = TypeVar("T")

TRIES = 6
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 4.0
DEAD_AFTER = 20.0  # seconds of nothing but failures
SILENT_SECONDS = 12.0  # before a server that has said nothing is pinged, and again for the ping
SILENT_SHARE = 0.1  # or this much of a longer time limit
LONGEST_RATE_LIMIT = 180.0  # seconds of nothing but 429s
QUICK_FAILURE = 6.0  # an attempt that has lasted longer has at least connected


class Retrier:
    """Retries and paces the calls to one server. A 429 costs a call none of its tries."""

    def __init__(self, concurrency: int | None) -> None:
        self.throttle = Throttle(concurrency)
        self._now = asyncio.get_running_loop().time
        self._pacer = Pacer()
        self._heard = False
        self._dead: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._failing_since: float | None = None
        self._limited_since: float | None = None
        self._in_flight: dict[object, float] = {}  # when each attempt was sent, oldest first
        self._deadlines: set[asyncio.Timeout] = set()
        self._finished: deque[tuple[float, float]] = deque(maxlen=1024)  # when sent, when answered

    async def call(
        self,
        attempt: Callable[[], Awaitable[T]],
        *,
        admit: Callable[[], Awaitable[None]],
        timeout: float | None,
        tries: int = TRIES,
        first: bool = False,
    ) -> T:
        """Raises the last Transient once the tries are used, and Unusable once the server counts as dead."""
        await self.throttle.acquire(first=first)
        holding, failures = True, 0
        try:
            await admit()
            while True:
                if self._dead.done():
                    raise Unusable(self._dead.result())
                await self._pacer.wait_turn()
                try:
                    return await self._attempt(attempt, timeout)
                except Transient as failure:
                    self._note(failure)
                    tries -= failure.cost
                    if tries <= 0 and not self._dead.done():
                        raise
                    await asyncio.wait([self._dead], timeout=_pause(failure, failures))
                    failures += 1
                if self.throttle.crowded:
                    holding = False
                    self.throttle.release()
                    await self.throttle.acquire(first=True)
                    holding = True
        finally:
            if holding:
                self.throttle.release()

    async def watch_for_silence(self, ping: Callable[[], Awaitable[None]], host: str, timeout: float) -> None:
        """Tells a slow model from a server that takes connections and never replies."""
        patience = max(timeout * SILENT_SHARE, SILENT_SECONDS)
        await asyncio.sleep(patience)
        try:
            if not self._heard:
                await asyncio.wait_for(ping(), patience)
        except TimeoutError:
            if not self._heard:
                fix = "Check the base URL. If the server is only slow, raise the suite's `timeout`."
                self._give_up(f"{host} replied to nothing for {2 * patience:.0f} seconds. {fix}")
                for deadline in self._deadlines:
                    _expire(deadline)

    async def _attempt(self, attempt: Callable[[], Awaitable[T]], timeout: float | None) -> T:
        sent = self._in_flight[token := object()] = self._now()
        try:
            result = await (attempt() if timeout is None else self._within(timeout, sent, attempt))
        finally:
            del self._in_flight[token]
        now = self._now()
        self._finished.append((sent, now))
        self._heard, self._failing_since, self._limited_since = True, None, None
        if timeout is not None and now - sent > timeout / 4:
            self.throttle.slow_down()  # probably waiting in the server's own queue
        else:
            self.throttle.speed_up()
        return result

    async def _within(self, timeout: float, sent: float, attempt: Callable[[], Awaitable[T]]) -> T:
        """A call's time runs from when the server last answered one that was ahead of it in the queue."""
        loop = asyncio.get_running_loop()
        timer: asyncio.TimerHandle

        def check() -> None:
            nonlocal timer
            ahead = (answered for other, answered in self._finished if other <= sent + min(1, timeout / 4))
            left = max(ahead, default=sent) + timeout - self._now()
            if left > 0:
                timer = loop.call_later(left, check)
            else:
                _expire(deadline)

        try:
            async with asyncio.timeout(None) as deadline:
                timer = loop.call_later(timeout, check)
                self._deadlines.add(deadline)
                try:
                    return await attempt()
                finally:
                    self._deadlines.remove(deadline)
                    timer.cancel()
        except TimeoutError:
            raise TimedOut(f"No answer within {timeout:g} seconds. Raise the suite's `timeout`.") from None

    def _note(self, failure: Transient) -> None:
        now = self._now()
        self._heard |= not isinstance(failure, TimedOut)
        if isinstance(failure, RateLimited):
            self._pacer.note_refusal()
        if isinstance(failure, TimedOut) or (isinstance(failure, RateLimited) and self._pacer.rate is None):
            self.throttle.slow_down()
        if (failure.wait or 0) > LONGEST_RATE_LIMIT:
            self._give_up(f"The server asks for a wait of {(failure.wait or 0) / 60:.0f} minutes. {failure}")
        elif isinstance(failure, RateLimited):
            self._limited_since, self._failing_since = self._limited_since or now, None
            if now - self._limited_since > LONGEST_RATE_LIMIT:
                self._give_up(
                    f"Every call was rate-limited for {LONGEST_RATE_LIMIT / 60:.0f} minutes. {failure}"
                )
        elif not isinstance(failure, TimedOut):
            # A wait that the server asks for is not time in which it failed.
            self._failing_since = self._failing_since or now + (failure.wait or 0)
            slow_answer_due = now - next(iter(self._in_flight.values()), now) > QUICK_FAILURE
            if now - self._failing_since > DEAD_AFTER and not slow_answer_due:
                self._give_up(f"Every call failed for {DEAD_AFTER:.0f} seconds. {failure}")

    def _give_up(self, reason: str) -> None:
        if not self._dead.done():
            self._dead.set_result(reason)


def _expire(deadline: asyncio.Timeout) -> None:
    if not deadline.expired():
        deadline.reschedule(0)


def _pause(failure: Transient, earlier_failures: int) -> float:
    backoff = min(FIRST_PAUSE * 2.0 ** min(earlier_failures, 10), LONGEST_PAUSE)
    if failure.wait is None:
        return backoff * random.uniform(0.75, 1)
    # Never sooner than asked, and spread out so that the waiting calls don't all return at once.
    return max(failure.wait, backoff / 10) * random.uniform(1, 1.2)
