"""How often calls may be sent to a server that has shown a rate limit."""

import asyncio

# Some servers refuse a share of calls at any speed. Only more than this marks a limit.
LIMIT_SHARE = 0.35
SHUT_SHARE = 0.9  # past this the server is shut for now, which says nothing about its rate
HEADROOM = 1.1  # sending a little too fast keeps the limit fully used, and shows when it lifts
FIRST_GROWTH, GROWTH = 1.6, 1.15  # after a spell with no refusal; the first guess at the rate is low
ATTEMPTS = 20  # the fewest that one adjustment rests on
SECONDS = 1.0  # and the shortest time, since limits are often counted by the second
PATIENCE = 3  # slow-downs in a row that don't end the refusals, before pacing is dropped as useless
TIMER_SLACK = 0.02


class Pacer:
    """Spaces attempts evenly, at just over the rate that the server has been accepting."""

    def __init__(self) -> None:
        self.rate: float | None = None
        self._now = asyncio.get_running_loop().time
        self._queue = asyncio.Lock()
        self._next = self._since = self._now()
        self._sent = self._refused = self._in_vain = 0
        self._delayed, self._growth = False, FIRST_GROWTH

    async def wait_turn(self) -> None:
        if self.rate is not None:
            async with self._queue:
                if (wait := self._next - self._now()) > 0:
                    self._delayed = True
                    await asyncio.sleep(wait)
                self._next = max(self._next, self._now() - TIMER_SLACK) + (1 / self.rate if self.rate else 0)
        # A slow-down is judged with more care than a speed-up.
        care = 1 if self.rate is None else 2 if self._refused else 0.5
        if self._sent >= ATTEMPTS * min(care, 1) and self._now() - self._since >= SECONDS * care:
            self._adjust()
        self._sent += 1

    def note_refusal(self) -> None:
        self._refused += 1

    def _adjust(self) -> None:
        now, refused = self._now(), self._refused / self._sent
        if refused > SHUT_SHARE:
            self.rate = None
        elif self.rate is None:
            if refused > LIMIT_SHARE:
                self.rate = HEADROOM * (1 - refused) * self._sent / (now - self._since)
                self._in_vain, self._growth = 0, FIRST_GROWTH
        elif refused:
            self._in_vain = self._in_vain + 1 if refused > 1.5 * (1 - 1 / HEADROOM) else 0
            self.rate = None if self._in_vain >= PATIENCE else self.rate * HEADROOM * (1 - refused)
            self._growth = GROWTH
        elif self._delayed:
            self.rate, self._in_vain = self.rate * self._growth, 0
        self._since, self._sent, self._refused, self._delayed = now, 0, 0, False
