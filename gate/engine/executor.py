"""Answers a strategy with real calls, and logs each one. A call that the log has is not made again."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from gate.changes.change import Change, Changes
from gate.engine.code import traffic_of
from gate.engine.session import Session, SessionOptions
from gate.engine.spending import reached
from gate.engine.stops import Stop
from gate.engine.suite import SuiteExecutor
from gate.log.file import Log
from gate.log.index import RunCalls
from gate.log.manifest import Manifest
from gate.strategies.compare import Shards
from gate.strategies.logged import LoggedScores
from gate.strategies.steps import Rehearse, Step, Subject

if TYPE_CHECKING:
    from gate.engine.traffic import Traffic


class LiveExecutor:
    """Hands each step to its suite."""

    def __init__(
        self,
        session: Session,
        changes: Changes,
        traffic: Mapping[str, "Traffic"],
        on_begun: Callable[[str], None],
    ) -> None:
        self._session, self._changes, self._traffic = session, changes, traffic
        self._has_rehearsed = False
        self.scores = LoggedScores(session.log.recorded)
        self.scores.replay()
        self._ended: list[Step] = []
        self._has_news = asyncio.Event()
        self.suites = {
            change.name: SuiteExecutor(
                session, change, traffic.get(change.name), self.scores, on_begun, self._on_ended
            )
            for change in changes.suites
            if change.variants
        }

    async def carry_out(self, steps: Sequence[Step]) -> Sequence[Step]:
        if steps and self._has_rehearsed:
            await self._restart_code()
        if steps:
            self._has_rehearsed = isinstance(steps[0], Rehearse) and any(
                each.can_rehearse for each in self._traffic.values()
            )
        by_suite = defaultdict(list)
        for step in steps:
            by_suite[step.suite].append(step)
        for name, own in by_suite.items():
            self.suites[name].workers.add(own)
        await self._has_news.wait()
        self._has_news.clear()
        ended, self._ended = self._ended, []
        return ended

    async def _restart_code(self) -> None:
        """So that no process or file remembers what the code was told in the rehearsal."""
        await self._session.rest(
            variant for change in self._changes.suites for variant in change.all_variants.values()
        )
        for traffic in self._traffic.values():
            traffic.lanes.forget()

    def _on_ended(self, step: Step) -> None:
        self._ended.append(step)
        self._has_news.set()


@asynccontextmanager
async def live_executor(
    changes: Changes, log: Log, options: SessionOptions, on_begun: Callable[[str], None] = lambda _: None
) -> AsyncIterator[LiveExecutor]:
    """`on_begun` is told a suite's name once its cases are known."""
    async with Session(changes, log, options) as session, asyncio.TaskGroup() as tasks:
        executor, minutes = (
            LiveExecutor(session, changes, await traffic_of(session, changes.suites), on_begun),
            session.budget.minutes,
        )
        for suite in executor.suites.values():
            suite.start(tasks)
            if minutes:
                timer = asyncio.get_running_loop().call_later(
                    minutes * 60, suite.abort, Stop(reached(f"{minutes:g} minutes"))
                )
                session.callback(timer.cancel)
        yield executor
        for suite in executor.suites.values():
            suite.workers.cancel()


def subjects(changes: Changes, recorded: RunCalls) -> list[Subject]:
    """The suites that are run, as a strategy knows them."""
    return [_subject(change, recorded) for change in changes.suites if change.variants]


def shards_of(manifest: Manifest) -> Shards | None:
    changed = (suite for suite in manifest.suites if suite.state == "changed")
    critical = [case.critical for suite in changed for case in suite.cases if not case.added]
    return Shards(manifest.shard[1], len(critical), sum(critical)) if manifest.shard else None


def _subject(change: Change, recorded: RunCalls) -> Subject:
    calls, share = recorded.suites[change.name], recorded.manifest.share
    return Subject(
        name=change.name,
        variants=tuple(change.variants),
        policy=calls.policy.as_policy(),
        follow_ups=calls.suite.follow_ups,
        added=share(calls.suite.indices(added=True)),
        not_on_base={index for index, paired in enumerate(change.paired_cases) if not paired.fits_base},
        runs_twice=calls.suite.runs_twice,
        judged=[index for index, paired in enumerate(change.paired_cases) if paired.is_judged],
        examples=share([(index, side.name) for index, (side, _) in enumerate(change.judge_examples)]),
    )
