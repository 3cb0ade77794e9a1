"""One suite's calls, round by round as the statistics ask for them."""

import asyncio
import random
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from gate.changes.change import Change
from gate.core.case import CheckError
from gate.core.variant import BASE, HEAD, SIDES
from gate.engine.caller import Caller
from gate.engine.retries import TRIES
from gate.engine.rounds import Pair, Rounds
from gate.engine.services import GraderUnusable
from gate.engine.session import Session
from gate.engine.spending import OverBudget
from gate.engine.stops import HeadFailed, NeedsBase, Stop
from gate.engine.whole_runs import RunnerCaller
from gate.log.index import Key, SuiteCalls
from gate.log.manifest import Manifest
from gate.log.samples import suite_info
from gate.stats.policy import Policy
from gate.stats.schedule import first_runs, second_opinion, takes_second_opinions
from gate.targets.failures import Rejected, Transient, Unusable
from gate.targets.processes import Crashed

ADDED_CASE_RUNS = 2
SECOND_CHANCE_TRIES = 2
# A side that fails this often in ways that no retry mends, without one score, will not start working.
HOPELESS_FAILURES = 20
# Code that times out this often before any other result hangs on everything.
HOPELESS_TIMEOUTS = 6


class Task(NamedTuple):
    """One call to make."""

    side: str
    case: int
    run: int
    extra: bool


def lone_runs(change: Change, policy: Policy) -> int:
    """Runs for a side with nothing to be compared with."""
    return change.runs or (2 if policy.early_stop else policy.usual_runs)


def share_of(recorded: SuiteCalls, manifest: Manifest, *, added: bool = False) -> list[int]:
    """The suite's cases that this run or shard asks."""
    number, total = manifest.part
    return recorded.suite.indices(added=added)[number - 1 :: total]


class Scheduler:
    """Makes one suite's calls, and gives up on a variant that can't work."""

    def __init__(self, session: Session, change: Change, recorded: SuiteCalls, rounds: Rounds) -> None:
        self._session, self._change, self._recorded, self._rounds = session, change, recorded, rounds
        self._asked: set[Key] = set()
        self._in_first_round = False
        self._leaning = False
        self._probes: set[Task] = set()  # the base's calls while leaning, picked because they may fail
        self._made_leaning: set[Task] = set()  # later rounds list these again, and progress counts them once
        self._half_answered: set[Key] = set()
        self._caller = (RunnerCaller if change.is_runner else Caller)(session, change, recorded)
        self._scored: Counter[str] = Counter()
        self._timed_out: Counter[str] = Counter()
        self._hopeless: Counter[str] = Counter()
        self._last_failure: dict[str, Exception] = {}
        self._base_problem: str | None = None
        self._over_budget: str | None = None

    async def run(self) -> Stop | None:
        """Returns why the calls ended early, if they did."""
        stop = None
        try:
            await self._prepare()
            await self._caller.prepare()
            await self._calls()
            await self._check_isolation()  # the code may have made a link of its own
        except* Stop as stops:
            stop = stops.exceptions[0]
        assert stop is None or isinstance(stop, Stop)
        return stop or (Stop(self._base_problem) if self._base_problem else None)

    async def _prepare(self) -> None:
        coded = {name: variant for name, variant in self._change.variants.items() if variant.code}
        setups = map(self._session.workspace, coded.values())
        outcomes = dict(zip(coded, await asyncio.gather(*setups, return_exceptions=True), strict=True))
        for side, outcome in outcomes.items():
            if isinstance(outcome, Crashed | Transient):
                problem = f"The {side}'s {outcome}"
                by_itself = (
                    side == "head" and "base" in self._change.variants and isinstance(outcome, Crashed)
                )
                raise (HeadFailed if by_itself else Stop)(problem)
            if isinstance(outcome, BaseException):
                raise outcome
        await self._check_isolation()

    async def _check_isolation(self) -> None:
        compared = self._change.state == "changed" or self._change.runs  # `watch` compares lone heads
        for variant in self._change.variants.values() if compared and self._change.changed_files else ():
            workspace = variant.code and await self._session.workspace(variant)
            if variant.code and workspace and (way := workspace.way_into_checkout(variant.code.command)):
                raise Stop(
                    f"Through {way}, both sides would run the checkout's code. Name your own files by "
                    "relative paths, and install or build them in each side's copy with `setup`, such as "
                    "`setup: npm ci`."
                )

    async def _calls(self) -> None:
        manifest, recorded = self._session.log.recorded.manifest, self._recorded
        cases, added = (share_of(recorded, manifest, added=added) for added in (False, True))
        apart = [Task(HEAD, case, run + 1, False) for run in range(ADDED_CASE_RUNS) for case in added]
        info, shard = suite_info(recorded.suite, recorded.policy, ()), bool(manifest.shard)
        compared = self._change.state == "changed"
        runs = first_runs(info, shard=shard) if compared else lone_runs(self._change, info.policy)

        def first_round(runs: int) -> list[Task]:
            return self._tasks([Pair(case, run + 1, False) for run in range(runs) for case in cases]) + apart

        if compared and self._rounds.probes:
            await self._lean(cases, first_round(runs))
            if self._rounds.probes and not self._base_problem:
                return
        self._in_first_round = compared and takes_second_opinions(info, shard=shard)
        await self._make(first_round(max(runs, recorded.ahead)))  # a call that is logged is not made again
        self._in_first_round = False
        if compared and cases:
            await self._further_rounds(cases, self._make)

    async def _lean(self, cases: list[int], tasks: list[Task]) -> None:
        """The head's calls, with the stored answers in place of most of the base's."""

        async def make(tasks: list[Task]) -> None:
            probes = {Task(BASE, case, 1, False) for case in self._rounds.probes[self._recorded.suite.name]}
            tasks = [task for task in tasks if task.side == HEAD or task.extra or task in probes]
            await self._make(tasks)
            self._made_leaning.update(tasks)

        self._leaning = True
        try:
            await make(tasks)
            await self._further_rounds(cases, make)
        except* NeedsBase:
            self._rounds.needs_base = True
            await self._further_rounds(cases, make)  # makes no call: it waits for all suites to stop leaning
        self._leaning = False

    async def _further_rounds(self, cases: list[int], make: Callable[[list[Task]], Awaitable[None]]) -> None:
        while not self._base_problem:
            if (pairs := await self._rounds.next(self._recorded.suite.name, cases, self._asked)) is None:
                return
            await make(self._tasks(pairs))

    def _tasks(self, pairs: Sequence[Pair]) -> list[Task]:
        """Run by run in random order, with a case's two calls together, so that drift hits both alike."""
        self._asked |= {(pair.case, pair.run) for pair in pairs}
        sides = [*self._change.variants]
        shuffled = sorted(random.sample(pairs, len(pairs)), key=lambda pair: (not pair.extra, pair.run))
        return [Task(side, *pair) for pair in shuffled for side in random.sample(sides, len(sides))]

    def _second_opinion(self, task: Task) -> list[Task]:
        """The follow-ups that an answer calls for at once. They depend on that case's scores alone."""
        if not (self._in_first_round and (task.run == 1 or task.extra)):
            return []
        self._half_answered ^= {key := (task.case, task.run)}
        if key in self._half_answered:
            return []
        last = self._recorded.policy.as_policy().most_runs
        runs = [1, *range(last + 1, task.run + 1)]
        scores = [[self._recorded.rows[side][task.case, run].score for run in runs] for side in SIDES]
        base, head = np.array(scores, np.float64)
        wanted = second_opinion((base - head)[None]).item()
        return self._tasks([Pair(task.case, last + len(runs), extra=True)]) if wanted else []

    async def _make(self, tasks: list[Task]) -> None:
        self._expect(tasks)
        lost = await self._drain(tasks, TRIES)
        # A short outage loses whatever was in flight. By the end of the round it has usually passed.
        self._expect(lost)
        await self._drain(lost, SECOND_CHANCE_TRIES)
        if self._over_budget:
            raise Stop(self._over_budget)
        for side in ("head", "base"):
            if side in self._last_failure and not self._scored[side]:
                self._abandon(side, self._last_failure[side])

    def _expect(self, tasks: list[Task]) -> None:
        self._session.progress.expect(sum(task not in self._made_leaning for task in tasks))

    async def _drain(self, tasks: list[Task], tries: int) -> list[Task]:
        lost: list[Task] = []
        # More workers than slots, so that grading one answer leaves no slot idle.
        async with asyncio.TaskGroup() as workers:
            shared = iter(tasks)
            for _ in range(min(2 * self._session.most_in_flight, len(tasks))):
                workers.create_task(self._work(shared, tries, workers, lost))
        return lost

    async def _work(
        self, queue: Iterable[Task], tries: int, workers: asyncio.TaskGroup, lost: list[Task]
    ) -> None:
        for task in queue:
            if self._over_budget:
                return
            if isinstance(await self._perform(task, tries), Transient):
                lost.append(task)
            elif _has_score(self._recorded, task):
                for follow_up in self._second_opinion(task):
                    self._expect([follow_up])
                    workers.create_task(self._work([follow_up], tries, workers, lost))
            if task not in self._made_leaning:
                self._session.progress.advance()

    async def _perform(self, task: Task, tries: int) -> Exception | None:
        side = task.side
        if side == "base" and self._base_problem:
            return None
        try:
            variant = self._change.variants[side]
            failure = await self._caller.call(variant, task.case, task.run, extra=task.extra, tries=tries)
        except OverBudget as error:
            self._over_budget = str(error)  # calls in flight are paid for, so they finish
            return None
        except GraderUnusable as error:
            if not self._caller.replace_judge(error.model):
                raise Stop(str(error)) from None
            self._abandon("base", error)  # so the new judge gives only the head's score, never a verdict
            return await self._perform(task, tries)
        except Unusable as error:
            self._abandon(side, error)
            return None
        if self._leaning and side == "base":
            self._probes.add(task)
        if self._recorded.suite.cases[task.case].added or task in self._probes:
            return failure  # it says nothing of whether the side works
        if failure is None:
            self._scored[side] += 1
            self._timed_out[side] += self._recorded.rows[side][task.case, task.run].kind == "timed-out"
            self._stop_if_hanging()
            return None
        self._last_failure[side] = failure
        self._hopeless[side] += isinstance(failure, Rejected | CheckError)
        # Refusals come back sooner than answers, so they count only against the calls still awaited.
        if not self._scored[side] and self._hopeless[side] > HOPELESS_FAILURES + self._session.awaited:
            self._abandon(side, failure)
        return failure

    def _stop_if_hanging(self) -> None:
        hangs = {side: HOPELESS_TIMEOUTS <= self._timed_out[side] == self._scored[side] for side in SIDES}
        limit = self._caller.code_timeout
        problem = (
            f"code gave no answer within {limit:g} seconds to any of its first {HOPELESS_TIMEOUTS} calls."
        )
        base_works = self._scored["base"] > 2 * self._timed_out["base"]
        if hangs["head"] and self._leaning:
            raise NeedsBase
        if hangs["head"] and base_works:
            raise HeadFailed(f"The head's {problem} The base's code answered.")
        if hangs["base"] or (hangs["head"] and "base" not in self._change.variants):
            side = "base" if hangs["base"] else "head"
            raise Stop(f"The {side}'s {problem} Mend it, or raise the suite's `timeout`.")

    def _abandon(self, side: str, failure: Exception) -> None:
        if isinstance(failure, CheckError):
            raise Stop(f"No answer could be graded: {failure}")
        if side == "head":
            raise Stop(str(failure))
        # The head's score lets a maintainer accept a repair.
        self._base_problem = f"The base can't be run. {failure}"


def _has_score(recorded: SuiteCalls, task: Task) -> bool:
    row = recorded.rows[task.side].get((task.case, task.run))
    return row is not None and row.score is not None
