"""Carries out one suite's steps, a limited number at a time."""

import asyncio
import random
from collections import defaultdict
from collections.abc import Callable, Coroutine, Sequence
from functools import partial

from gate.strategies.steps import Ask, Step


class Workers:
    """Takes steps in turn, and tells `on_ended` of each. Once it is cancelled, every step ends at once."""

    def __init__(
        self,
        carry_out: Callable[[Step], Coroutine[None, None, None]],
        on_ended: Callable[[Step], None],
        most: int,
    ) -> None:
        self._carry_out, self._on_ended = carry_out, on_ended
        self._queue = asyncio.Queue[Step]()
        self._slots, self._most = asyncio.Semaphore(most), most
        self._busy = 0  # steps that are queued or under way
        self._idle = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    def start(self, tasks: asyncio.TaskGroup) -> None:
        self._task = tasks.create_task(self._work())

    def widen(self, most: int) -> None:
        while self._most < most:
            self._most += 1
            self._slots.release()

    def add(self, steps: Sequence[Step]) -> None:
        for step in _in_order(steps):
            if self._task:
                self._enter()
                self._queue.put_nowait(step)
            else:
                self._on_ended(step)

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()
        self._task = None
        while not self._queue.empty():
            self._on_ended(self._queue.get_nowait())

    async def wait_for_the_rest(self) -> None:
        """For a step that is under way: returns once every other has ended, or is waiting here too."""
        self._leave()
        await self._idle.wait()
        self._enter()
        await asyncio.sleep(0)  # all that waited count as under way again before any of them goes on
        await self._slots.acquire()

    async def _work(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                await self._slots.acquire()
                step = await self._queue.get()
                tasks.create_task(self._carry_out(step)).add_done_callback(partial(self._ended, step))

    def _ended(self, step: Step, _: object) -> None:
        self._leave()
        self._on_ended(step)

    def _enter(self) -> None:
        self._busy += 1
        self._idle.clear()

    def _leave(self) -> None:
        self._busy -= 1
        self._slots.release()
        if not self._busy:
            self._idle.set()


def _in_order(steps: Sequence[Step]) -> list[Step]:
    """Run by run in random order, with a case's calls together, so that drift hits both sides alike."""
    place = defaultdict[int, float](random.random)

    def rank(step: Step) -> tuple[bool, int, float]:
        return (
            (step.purpose != "follow-up", step.run, place[step.case])
            if isinstance(step, Ask)
            else (False, 0, 0)
        )

    return sorted(random.sample(steps, len(steps)), key=rank)
