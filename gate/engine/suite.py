"""One suite's steps, and when to give up on a variant that can't work."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from gate.changes.change import Change
from gate.changes.foreseen import lacking_access
from gate.changes.runners import stale_command
from gate.checks.replies import NoGrade
from gate.core.case import CheckError
from gate.core.variant import BASE, BASE_TESTS, HEAD, SIDES, Variant
from gate.engine.pairwise import PairwiseCaller
from gate.engine.retries import TRIES
from gate.engine.runner import RunnerCaller
from gate.engine.services import GraderUnusable
from gate.engine.session import Session
from gate.engine.spending import OverBudget
from gate.engine.stops import BaseFailed, HeadFailed, Stop
from gate.engine.usage import misuse
from gate.engine.workers import Workers
from gate.log.agreement import agreements
from gate.log.records import EndRecord
from gate.results.rows import is_outage
from gate.strategies.logged import LoggedScores
from gate.strategies.steps import Ask, Begin, End, Rehearse, Step
from gate.targets.failures import Rejected, Transient, Unusable
from gate.targets.processes import Crashed

if TYPE_CHECKING:
    from gate.engine.traffic import Traffic

SECOND_CHANCE_TRIES = 2
# A side that fails this often in ways that no retry mends, without one score, will not start working.
HOPELESS_FAILURES = 20
# Code that times out this often before any other result hangs on everything.
HOPELESS_TIMEOUTS = 6
# A judge that gives no usable grade on this many cases, and on more than it grades, will not start working.
HOPELESS_GRADINGS = 5


class SuiteExecutor:
    """Makes one suite's calls, and logs how they ended."""

    def __init__(
        self,
        session: Session,
        change: Change,
        traffic: "Traffic | None",
        scores: LoggedScores,
        on_begun: Callable[[str], None],
        on_ended: Callable[[Step], None],
    ) -> None:
        self._session, self._change, self._scores, self._on_begun = session, change, scores, on_begun
        self._recorded = session.log.recorded.suites[change.name]
        self._caller = (RunnerCaller if change.is_runner else PairwiseCaller)(
            session, change, self._recorded, traffic
        )
        # More workers than calls in flight, so that grading one answer leaves no connection idle.
        self._most_workers = at_first = 2 * session.most_in_flight
        if not change.judge_examples and any(paired.is_judged for paired in change.paired_cases):
            at_first = min(at_first, len(SIDES) * HOPELESS_GRADINGS)  # until the judge is seen to work
        self.workers = Workers(self._carry_out, on_ended, at_first)
        self._scored: Counter[str] = Counter()
        self._timed_out: Counter[str] = Counter()
        self._hopeless: Counter[str] = Counter()
        self._ungraded: set[int] = set()  # cases
        self._base_problem: Stop | None = None
        self._has_ended = self._is_over_budget = False

    def start(self, tasks: asyncio.TaskGroup) -> None:
        self.workers.start(tasks)
        if not (self._caller.traffic and self._caller.traffic.can_rehearse):
            self._check_access()

    def _check_access(self) -> None:
        if problem := lacking_access(self._change, self._session.env):
            self.abort(Stop(problem))

    def abort(self, stop: Stop) -> None:
        self._end(stop)
        self.workers.cancel()

    def _end(self, stop: Stop | None) -> None:
        """Only the first ending counts, so nothing that fails after the verdict's calls can change it."""
        if not self._has_ended:
            self._has_ended, name = True, self._change.name
            self._scores.failed |= {name} if stop else set()
            problem, traffic = str(stop) if stop else None, self._caller.traffic
            if isinstance(stop, HeadFailed):
                problem = stale_command(self._change) + str(stop)
            if difference := traffic and traffic.differences.record():
                self._session.log.append(difference)
            self._session.log.append(
                EndRecord(
                    suite=name,
                    problem=problem,
                    head_failed=isinstance(stop, HeadFailed),
                    base_failed=isinstance(stop, BaseFailed),
                    signature=traffic.signature if traffic else None,
                )
            )

    async def _carry_out(self, step: Step) -> None:
        if self._is_over_budget:
            return
        try:
            match step:
                case Rehearse():
                    await self._rehearse()
                case Begin():
                    await self._begin()
                case End():
                    await self._check_isolation()  # the code may have made a link of its own
                    await self._check_usage()
                    self._end(self._base_problem)
                case Ask(purpose="example" | "again"):
                    await self._test_judge(step)
                case Ask():
                    await self._answer(step)
        except OverBudget as error:
            self._is_over_budget = True  # calls in flight are paid for, so they finish
            self._end(Stop(str(error)))
        except Stop as stop:
            self.abort(stop)

    async def _rehearse(self) -> None:
        if (traffic := self._caller.traffic) and traffic.can_rehearse:
            await self._set_up(self._session.workspace)
            await self._check_isolation()
            await traffic.rehearse(self._rehearse_runs(traffic))
            if not traffic.is_replayed:  # or else the store may have every grade too
                self._check_access()

    async def _rehearse_runs(self, traffic: "Traffic") -> None:
        await self._caller.rehearse(traffic.remembered_runs)
        await self._check_usage()  # before the rehearsal is logged, which could bring back a kept pass

    async def _begin(self) -> None:
        if self._session.log.recorded.manifest.command == "run":
            for tested in agreements(self._recorded):
                if tested.finished and not tested.trusted:
                    raise Stop(tested.problem)
        if self._change.paired_cases or self._change.is_runner:
            await self._set_up(self._caller.code.set_up)
            await self._check_isolation()
            await self._caller.prepare()
            await self._check_usage()
        self._on_begun(self._change.name)

    async def _set_up(self, set_up: Callable[[Variant], Awaitable[object]]) -> None:
        coded = {name: variant for name, variant in self._caller.variants.items() if variant.code}
        outcomes = await asyncio.gather(*map(set_up, coded.values()), return_exceptions=True)
        for side, outcome in zip(coded, outcomes, strict=True):
            by_itself = isinstance(outcome, Crashed) and not is_outage(str(outcome))
            if by_itself and side == BASE_TESTS:  # they don't fit the head, so its own decide
                del self._caller.variants[side]
            elif by_itself and side == BASE:
                raise BaseFailed(f"The base's {outcome}")
            elif isinstance(outcome, Crashed | Transient):
                is_held = by_itself and side == HEAD and BASE in self._change.variants
                raise (HeadFailed if is_held else Stop)(f"The {BASE if side == BASE else HEAD}'s {outcome}")
            elif isinstance(outcome, BaseException):
                raise outcome

    async def _check_usage(self) -> None:
        coded = {side: variant for side, variant in self._change.variants.items() if variant.code}
        if self._has_ended or tuple(coded) != SIDES:
            return
        used = {side: (await self._session.workspace(variant)).used() for side, variant in coded.items()}
        if problem := "\n".join(misuse(self._change, used)):
            raise Stop(problem)

    async def _check_isolation(self) -> None:
        is_compared = self._change.state == "changed" or self._session.log.recorded.manifest.watch
        if not (is_compared and self._change.changed_files):
            return
        for variant in self._change.variants.values():
            workspace = variant.code and await self._session.workspace(variant)
            if variant.code and workspace and (way := workspace.way_into_checkout(variant.code.command)):
                raise Stop(
                    f"Through {way}, both sides would run the checkout's code. Name your own files by "
                    "relative paths, and install or build them in each side's copy with `setup`, such as "
                    "`setup: npm ci`."
                )

    async def _test_judge(self, ask: Ask) -> None:
        if ask.purpose == "again" and self._caller.traffic and self._caller.traffic.is_replayed:
            return  # a change that alters no request costs no calls
        try:
            await self._caller.test_judge(ask)
        except GraderUnusable as error:
            # A base whose own model is gone still gives the head's score, with the head's model as judge.
            model = self._change.base and self._change.base.target.model
            if not (model and model.name == error.model.name and self._change.model_changed):
                raise Stop(str(error)) from None

    async def _answer(self, ask: Ask) -> None:
        self._scores.reached(ask)
        failure = await self._try(ask, TRIES)
        if failure:
            # A short outage loses whatever was in flight. By the end of the round it has usually passed.
            # Any other failure waits too, so that no side is given up before those second chances.
            await self.workers.wait_for_the_rest()
        if isinstance(failure, Transient):
            failure = await self._try(ask, SECOND_CHANCE_TRIES)
        if failure and not (self._scored[ask.variant] or self._recorded.suite.cases[ask.case].added):
            await self.workers.wait_for_the_rest()
            if not self._scored[ask.variant]:
                self._give_up(ask.variant, failure)

    async def _try(self, ask: Ask, tries: int) -> Exception | None:
        """Returns what kept the call from getting a score."""
        side, is_added = ask.variant, self._recorded.suite.cases[ask.case].added
        if side == BASE and self._base_problem:
            return None
        try:
            failure = await self._caller.call(self._change.variants[side], ask, tries)
            # A runner makes that third run by itself.
            tried = (
                side == HEAD
                and not (self._change.is_runner or is_added)
                and self._caller.variants.get(BASE_TESTS)
            )
            if tried and not failure:
                failure = await self._caller.call(tried, ask, tries)
        except GraderUnusable as error:
            if not self._caller.replace_judge(error.model):
                raise Stop(str(error)) from None
            self._give_up(BASE, error)  # so the new judge gives only the head's score, never a verdict
            return await self._try(ask, tries)
        except Unusable as error:
            self._give_up(side, error)
            return None
        if not is_added:  # which says nothing of whether the side works
            self._note(ask, failure)
        return failure

    def _note(self, ask: Ask, failure: Exception | None) -> None:
        side = ask.variant
        if failure is None:
            self._scored[side] += 1
            self.workers.widen(self._most_workers)
            self._timed_out[side] += self._recorded.rows[side][ask.case, ask.run].kind == "timed-out"
            self._stop_if_hanging()
            return
        if isinstance(failure, NoGrade):
            self._ungraded.add(ask.case)
            if len(self._ungraded) >= max(HOPELESS_GRADINGS, self._scored.total()):
                raise Stop(f"The first answers could not be graded: {failure}")
        self._hopeless[side] += isinstance(failure, Rejected | CheckError)
        # Refusals come back sooner than answers, so they count only against the calls still awaited.
        if not self._scored[side] and self._hopeless[side] > HOPELESS_FAILURES + self._session.awaited:
            self._give_up(side, failure)

    def _stop_if_hanging(self) -> None:
        hanging = [side for side in SIDES if HOPELESS_TIMEOUTS <= self._timed_out[side] == self._scored[side]]
        if not hanging:
            return
        limit = self._caller.code_timeout
        problem = (
            f"code gave no answer within {limit:g} seconds to any of its first {HOPELESS_TIMEOUTS} calls."
        )
        if HEAD in hanging and self._scored[BASE] > 2 * self._timed_out[BASE]:
            raise HeadFailed(f"The head's {problem} The base's code answered.")
        if BASE in hanging or BASE not in self._change.variants:
            stop = BaseFailed if BASE in hanging else Stop
            raise stop(f"The {hanging[0]}'s {problem} Mend it, or raise the suite's `timeout`.")

    def _give_up(self, side: str, failure: Exception) -> None:
        if isinstance(failure, CheckError):
            raise Stop(f"No answer could be graded: {failure}")
        if side == HEAD:
            raise Stop(str(failure))
        # The head still finishes its round, since its score lets a maintainer accept a repair.
        self._base_problem = BaseFailed(f"The base can't be run. {failure}")
        self._scores.failed.add(self._change.name)
