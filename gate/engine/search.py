"""Answers the search for a cause: the head, with some of its edits undone."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from time import monotonic

from gate.changes.change import Change, Changes
from gate.changes.edits import Edit, variant_without
from gate.changes.undoing import Undoer
from gate.core.errors import GateError
from gate.core.variant import HEAD, Variant
from gate.engine.code import traffic_of
from gate.engine.pairwise import PairwiseCaller
from gate.engine.retries import TRIES
from gate.engine.runner import RunnerCaller
from gate.engine.services import GraderUnusable
from gate.engine.session import Session, SessionOptions
from gate.engine.spending import OverBudget
from gate.engine.stops import Stop
from gate.log.file import Log
from gate.log.index import RunCalls
from gate.strategies.cause import most_calls
from gate.strategies.logged import LoggedScores, logged_as
from gate.strategies.steps import Ask, Step
from gate.targets.failures import CallFailed, Rejected
from gate.targets.processes import Crashed

OUT_OF_BUDGET = "The run reached its `budget`."
TOO_DEAR = "A `runner` makes only whole runs, and those would take more calls than a search may make."
NO_SCORE = "With some edits undone, the `runner` gave a test no score."
MOST_WHOLE_RUNS = 40
KEPT_COPIES = 4  # of the team's code. A variant whose copy was removed must run its `setup` again


class SearchExecutor:
    """Makes the calls of one search. A variant that can't be run only loses its own calls."""

    def __init__(self, log: Log, undoer: Undoer, suites: Sequence[Change], edits: Sequence[Edit]) -> None:
        self._log, self._undoer, self._edits = log, undoer, edits
        self._suites = {change.name: change for change in suites}
        self._is_code = bool(suites[0].variants[HEAD].code)
        self._variants: dict[tuple[str, str], Variant | None] = {}
        self._session: Session
        self._stop: str | None = None
        self._on_disk: dict[frozenset[int] | None, list[Variant]] = {}  # the last used comes last
        self.scores = LoggedScores(log.recorded)
        self.asked = self.lost = self._whole_runs = 0
        self._one_run_at_a_time, self._calls_before = asyncio.Lock(), log.recorded.totals.calls
        self.last_failure = "Some edits can't be undone apart from the others."

    @asynccontextmanager
    async def opened(
        self, changes: Changes, options: SessionOptions, deadline: float | None
    ) -> AsyncIterator["SearchExecutor"]:
        """Raises TimeoutError at the `deadline`, which is by `monotonic`."""
        async with (
            Session(changes, self._log, options) as self._session,
            asyncio.timeout(deadline and deadline - monotonic()),
        ):
            self._traffic = await traffic_of(self._session, [*self._suites.values()])
            yield self

    async def carry_out(self, steps: Sequence[Step]) -> Sequence[Step]:
        """Raises GateError if the search can't go on."""
        # Each variant of the team's code has processes of its own, so only one variant is running at a time.
        batches: defaultdict[frozenset[int] | None, list[Ask]] = defaultdict(list)
        for step in steps:
            assert isinstance(step, Ask)
            batches[step.undone if self._is_code else None].append(step)
        for undone, batch in sorted(batches.items(), key=lambda each: each[0] not in self._on_disk):
            async with asyncio.TaskGroup() as tasks:
                for ask in batch:
                    tasks.create_task(self._answer(ask))
            if self._stop:
                raise GateError(self._stop)
            if self._is_code:
                await self._put_aside(undone, [*filter(None, map(self._variant, batch))])
        return steps

    async def _put_aside(self, undone: frozenset[int] | None, variants: list[Variant]) -> None:
        await self._session.rest(variants)
        self._on_disk[undone] = [*self._on_disk.pop(undone, ()), *variants]
        if len(self._on_disk) > KEPT_COPIES:
            await self._session.rest(self._on_disk.pop(next(iter(self._on_disk))), remove=True)

    async def _answer(self, ask: Ask) -> None:
        failure: Exception | None = None
        variant = None
        try:
            if not self._stop and (variant := self._variant(ask)):
                change, recorded = self._suites[ask.suite], self._log.recorded.searches[ask.suite]
                given = self._session, change, recorded, self._traffic.get(ask.suite)
                if change.is_runner:
                    await self._from_whole_run(RunnerCaller(*given), variant, ask)
                else:
                    failure = await PairwiseCaller(*given).call(variant, ask, TRIES)
        except OverBudget:
            self._stop = OUT_OF_BUDGET  # calls in flight are paid for, so they finish
        except (GraderUnusable, Stop) as error:
            self._stop = str(error)
        except (CallFailed, Crashed, GateError) as error:
            failure = error  # a mix of the two sides may not work where each of them does
        self.asked += 1
        self.lost += bool(failure or not variant)
        self.last_failure = str(failure or self.last_failure)

    async def _from_whole_run(self, caller: RunnerCaller, variant: Variant, ask: Ask) -> None:
        """A run is started only if the search could pay for all of its requests."""
        recorded, (side, run) = self._log.recorded, logged_as(ask)
        rows = recorded.searches[ask.suite].rows[side]
        async with self._one_run_at_a_time:
            if (ask.case, run) not in rows:
                self._whole_runs += 1
                calls = recorded.totals.calls - self._calls_before + calls_of_a_run(recorded, ask.suite)
                if self._whole_runs > MOST_WHOLE_RUNS or calls > most_calls(len(self._edits)):
                    raise Stop(TOO_DEAR)
                await caller.run_one(variant, run)
        if rows[ask.case, run].score is None:
            raise Rejected(NO_SCORE)

    def _variant(self, ask: Ask) -> Variant | None:
        side, _ = logged_as(ask)
        if (key := (ask.suite, side)) not in self._variants:
            edits = (self._edits[number] for number in ask.undone)
            self._variants[key] = variant_without(self._undoer, self._suites[ask.suite], edits, side)
        return self._variants[key]


def calls_of_a_run(recorded: RunCalls, name: str) -> int:
    """The most that one whole run of a suite has sent. None need a call where both sides were replayed."""
    suite = recorded.suites[name]
    if suite.rehearsal and suite.rehearsal.same:
        return 0
    return max(map(len, suite.requests.by_run.values()), default=0)
