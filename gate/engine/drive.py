"""Runs any strategy on any executor."""

import asyncio
import signal
from collections import deque
from collections.abc import Awaitable, Callable, Generator, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar, cast

from gate.engine.progress import Progress
from gate.strategies.steps import Ask, Scores, Step, Strategy
from gate.targets.keep_alive import KeepAliveLoop

T = TypeVar("T")


class Executor(Protocol):
    """Whatever answers a strategy: models and the team's code, or a simulation of them."""

    @property
    def scores(self) -> Scores: ...

    async def carry_out(self, steps: Sequence[Step]) -> Sequence[Step]:
        """Starts these steps. Returns those that have ended since the last call, once there is one."""


@dataclass(slots=True)
class _Running:
    """A strategy that has been started, and how many of the things that it yielded are still under way."""

    strategy: Strategy[Any]
    parent: "_Running | None"
    awaited: int = 0


def drive(
    strategy: Strategy[T], executor: AbstractAsyncContextManager[Executor], progress: Progress | None = None
) -> T:
    """The strategy's result. Raises KeyboardInterrupt on SIGINT or SIGTERM, with the call log whole."""
    progress = progress or Progress()

    async def work() -> T:
        async with executor as entered:
            return await _follow(strategy, entered, progress)

    try:
        return run_to_end(work)
    finally:
        progress.finish()


def run_to_end(work: Callable[[], Awaitable[T]]) -> T:
    """Its result, from an event loop of its own. Raises KeyboardInterrupt on SIGINT or SIGTERM."""

    async def main() -> T:
        with _cancel_on_signals():
            return await work()

    try:
        with asyncio.Runner(loop_factory=KeepAliveLoop) as runner:
            return runner.run(main())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
    except ExceptionGroup as group:
        first: Exception = group
        while isinstance(first, ExceptionGroup):
            first = first.exceptions[0]
        raise first from None


async def _follow(strategy: Strategy[T], executor: Executor, progress: Progress) -> T:
    # A strategy is ready when it is new, and so is sent nothing, or when all that it waited for has ended.
    ready: deque[tuple[_Running, Any]] = deque([(_Running(strategy, None), None)])
    waiting: dict[Step, _Running] = {}

    def one_less(running: _Running) -> None:
        running.awaited -= 1
        if running.awaited <= 0:
            ready.append((running, executor.scores))

    while True:
        steps = []
        while ready:
            running, sent = ready.popleft()
            try:
                wanted = [*running.strategy.send(sent)]
            except StopIteration as end:
                if running.parent is None:
                    return cast(T, end.value)
                one_less(running.parent)
                continue
            running.awaited = len(wanted)
            if not wanted:
                one_less(running)
            for each in wanted:
                if isinstance(each, Generator):
                    ready.append((_Running(each, running), None))
                else:
                    waiting[each] = running
                    steps.append(each)
        progress.expect(sum(isinstance(step, Ask) for step in steps))
        for step in await executor.carry_out(steps):
            one_less(waiting.pop(step))
            if isinstance(step, Ask):
                progress.advance()


@contextmanager
def _cancel_on_signals() -> Iterator[None]:
    """Between two records, never in the middle of one."""
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task is not None
    received = []

    def cancel(number: int, _: object) -> None:
        received.append(number)
        loop.call_soon_threadsafe(task.cancel)

    earlier = {number: signal.signal(number, cancel) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
    if received:  # after the task's last wait, which is too late to cancel it
        raise asyncio.CancelledError
