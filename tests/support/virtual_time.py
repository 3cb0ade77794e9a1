"""An event loop whose clock jumps over every wait, so that minutes of waiting are exact and take no time."""

import asyncio
import selectors


class _Jumping(selectors.SelectSelector):
    now = 1000.0

    def select(self, timeout=None):
        self.now += timeout
        return []


def run(main):
    selector = _Jumping()
    loop = asyncio.SelectorEventLoop(selector)
    loop.time = lambda: selector.now
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        return runner.run(main)
