"""How many calls may be in flight to one server."""

import asyncio
from collections import deque

FIRST_LIMIT = 8
DEFAULT_CEILING = 128
# The limit settles where a quarter of attempts are refused. Pushing back harder would stall a run on a server
# that refuses a fifth of all calls at any speed. A refused call also keeps its place while it waits.
GAIN, LOSS = 0.25, 0.75


class Throttle:
    """A first-come, first-served semaphore whose size follows the server's replies."""

    def __init__(self, concurrency: int | None) -> None:
        self.ceiling = concurrency or DEFAULT_CEILING
        self.limit = float(concurrency or FIRST_LIMIT)
        self._gain = 1.0  # doubles the limit every round trip, until the server first pushes back
        self._active = 0
        self._waiting: deque[asyncio.Future[None]] = deque()

    async def acquire(self, *, first: bool = False) -> None:
        if not self._waiting and self._active + 1 <= self.limit:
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
        if self._waiting:  # a limit that isn't reached has not been tested
            self.limit = min(self.limit + self._gain, self.ceiling)

    def slow_down(self) -> None:
        self._gain = GAIN
        self.limit = max(self.limit - LOSS, 1)

    def _admit(self) -> None:
        while self._waiting and self._active + 1 <= self.limit:
            turn = self._waiting.popleft()
            if not turn.cancelled():
                self._active += 1
                turn.set_result(None)
