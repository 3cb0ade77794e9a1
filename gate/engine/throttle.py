"""How many calls may be in flight to one server."""

import asyncio
from collections import deque

FIRST_LIMIT = 16
DEFAULT_CEILING = 128


class Throttle:
    """A first-come, first-served semaphore whose size follows the server's replies."""

    def __init__(self, concurrency: int | None) -> None:
        self._ceiling = concurrency or DEFAULT_CEILING
        self.limit = concurrency or FIRST_LIMIT
        self._active = 0
        self._waiting: deque[asyncio.Future[None]] = deque()

    async def acquire(self, *, first: bool = False) -> None:
        if not self._waiting and self._active < self.limit:
            self._active += 1
            return
        turn = asyncio.get_running_loop().create_future()
        (self._waiting.appendleft if first else self._waiting.append)(turn)
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.release()
            raise

    def release(self) -> None:
        self._active -= 1
        self._admit()

    @property
    def crowded(self) -> bool:
        return self._active > self.limit

    def speed_up(self) -> None:
        """One more for each answer, which doubles the limit every round trip."""
        if self._waiting:  # a limit that isn't reached has not been tested
            self.limit = min(self.limit + 1, self._ceiling)

    def slow_down(self) -> None:
        self.limit = max(self.limit - 1, 1)

    def _admit(self) -> None:
        while self._waiting and self._active < self.limit:
            turn = self._waiting.popleft()
            if not turn.cancelled():
                self._active += 1
                turn.set_result(None)
