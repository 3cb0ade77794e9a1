"""Every suite's calls at once, until they end, the time is up or a signal comes."""

import asyncio
import signal
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress

from gate.changes.change import Change, Changes
from gate.core.errors import GateError
from gate.engine.judge_tests import JudgeTester
from gate.engine.rounds import Rounds
from gate.engine.scheduler import Scheduler
from gate.engine.session import Session, SessionOptions
from gate.engine.spending import reached
from gate.engine.stops import HeadFailed, Stop
from gate.log.file import Log
from gate.log.index import SuiteCalls
from gate.log.records import EndRecord
from gate.targets.endpoints import check_access
from gate.targets.keep_alive import KeepAliveLoop


def sample(changes: Changes, log: Log, options: SessionOptions) -> None:
    """Raises KeyboardInterrupt on SIGINT or SIGTERM, with the log whole."""
    until_done(_sample(changes, log, options))


def until_done(calls: Coroutine[None, None, None]) -> None:
    try:
        with asyncio.Runner(loop_factory=KeepAliveLoop) as runner:
            runner.run(calls)
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
    except ExceptionGroup as group:
        first: Exception = group
        while isinstance(first, ExceptionGroup):
            first = first.exceptions[0]
        raise first from None


async def _sample(changes: Changes, log: Log, options: SessionOptions) -> None:
    compared = [name for name, recorded in log.recorded.suites.items() if recorded.suite.state == "changed"]
    with cancel_on_signals():
        async with Session(changes, log, options) as session:
            rounds, minutes = Rounds(log, compared, session.budget_used), session.budget.minutes
            deadline = minutes and asyncio.get_running_loop().time() + minutes * 60
            logged = session.log.recorded.suites.values()
            suites = [pair for pair in zip(changes.suites, logged, strict=True) if pair[0].variants]
            async with asyncio.TaskGroup() as tasks:
                for change, recorded in suites:
                    tasks.create_task(_suite(session, change, recorded, rounds))
            # Last, so that it takes none of the budget that a verdict needs.
            with suppress(TimeoutError):
                async with asyncio.timeout_at(deadline):
                    for change, recorded in suites:
                        await JudgeTester(session, change, recorded).on_flaky_cases()


async def _suite(session: Session, change: Change, recorded: SuiteCalls, rounds: Rounds) -> None:
    minutes = session.budget.minutes
    stop = _missing_access(session, change)
    if stop is None:
        stop = Stop(reached(f"{minutes or 0:g} minutes"))
        with suppress(TimeoutError):
            async with asyncio.timeout(minutes and minutes * 60):
                untrusted = await JudgeTester(session, change, recorded).on_examples()
                if untrusted or not (change.paired_cases or change.is_runner):
                    stop = Stop(untrusted) if untrusted else None
                else:
                    stop = await Scheduler(session, change, recorded, rounds).run()
    rounds.leave(recorded.suite.name)
    problem, head_failed = str(stop) if stop else None, isinstance(stop, HeadFailed)
    leaned = recorded.suite.name in rounds.probes and not stop
    session.log.append(
        EndRecord(suite=recorded.suite.name, problem=problem, head_failed=head_failed, leaned=leaned)
    )


def _missing_access(session: Session, change: Change) -> Stop | None:
    try:
        for model in change.models():
            check_access(model, session.env)
    except GateError as error:
        return Stop(str(error))
    return None


@contextmanager
def cancel_on_signals() -> Iterator[None]:
    """Between two records, never in the middle of one."""
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task is not None
    earlier = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    for number in earlier:
        loop.add_signal_handler(number, task.cancel)
    try:
        yield
    finally:
        for number, handler in earlier.items():
            loop.remove_signal_handler(number)
            signal.signal(number, handler)
