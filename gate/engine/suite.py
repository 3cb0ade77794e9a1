"""One suite's steps, and when to give up on a variant that can't work."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from gate.changes.change import Change
from gate.core.case import CheckError
from gate.core.errors import GateError
from gate.core.variant import BASE, HEAD, SIDES, Variant
from gate.engine.caller import Caller
from gate.engine.retries import TRIES
from gate.engine.runner import RunnerCaller
from gate.engine.services import GraderUnusable
from gate.engine.session import Session
from gate.engine.spending import OverBudget
from gate.engine.stops import BaseFailed, HeadFailed, Stop
from gate.engine.workers import Workers
from gate.log.agreement import agreements
from gate.log.records import EndRecord
from gate.strategies.logged import LoggedScores
from gate.strategies.steps import Ask, Begin, End, Rehearse, Step
from gate.targets.endpoints import check_access
from gate.targets.failures import Rejected, Transient, Unusable
from gate.targets.processes import Crashed

if TYPE_CHECKING:
    from gate.engine.traffic import Traffic

SECOND_CHANCE_TRIES = 2
# A side that fails this often in ways that no retry mends, without one score, will not start working.
HOPELESS_FAILURES = 20
# Code that times out this often before any other result hangs on everything.
HOPELESS_TIMEOUTS = 6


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
        self._caller = (RunnerCaller if change.is_runner else Caller)(
            session, change, self._recorded, traffic
        )
        # More workers than calls in flight, so that grading one answer leaves no connection idle.
        self.workers = Workers(self._carry_out, on_ended, 2 * session.most_in_flight)
        self._scored: Counter[str] = Counter()
        self._timed_out: Counter[str] = Counter()
        self._hopeless: Counter[str] = Counter()
        self._base_problem: Stop | None = None
        self._has_ended = self._is_over_budget = False

    def start(self, tasks: asyncio.TaskGroup) -> None:
        self.workers.start(tasks)
        if not (self._caller.traffic and self._caller.traffic.can_rehearse):
            self._check_access()

    def _check_access(self) -> None:
        try:
            for model in self._change.models():
                check_access(model, self._session.env)
        except GateError as error:
            self.abort(Stop(str(error)))

    def abort(self, stop: Stop) -> None:
        self._end(stop)
        self.workers.cancel()

    def _end(self, stop: Stop | None) -> None:
        """Only the first ending counts, so nothing that fails after the verdict's calls can change it."""
        if not self._has_ended:
            self._has_ended, name = True, self._change.name
            self._scores.failed |= {name} if stop else set()
            problem, traffic = str(stop) if stop else None, self._caller.traffic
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
            await traffic.rehearse(self._caller.rehearse(traffic.remembered_runs))
            if not traffic.is_replayed:  # or else the store may have every grade too
                self._check_access()

    async def _begin(self) -> None:
        if self._session.log.recorded.manifest.command == "run":
            for tested in agreements(self._recorded):
                if tested.finished and not tested.trusted:
                    raise Stop(tested.problem)
        if self._change.paired_cases or self._change.is_runner:
            await self._set_up(self._caller.code.set_up)
            await self._check_isolation()
            await self._caller.prepare()
        self._on_begun(self._change.name)

    async def _set_up(self, set_up: Callable[[Variant], Awaitable[object]]) -> None:
        coded = {name: variant for name, variant in self._change.variants.items() if variant.code}
        outcomes = await asyncio.gather(*map(set_up, coded.values()), return_exceptions=True)
        for side, outcome in zip(coded, outcomes, strict=True):
            if side == BASE and isinstance(outcome, Crashed):
                raise BaseFailed(f"The base's {outcome}")
            if isinstance(outcome, Crashed | Transient):
                by_itself = side == HEAD and BASE in self._change.variants and isinstance(outcome, Crashed)
                raise (HeadFailed if by_itself else Stop)(f"The {side}'s {outcome}")
            if isinstance(outcome, BaseException):
                raise outcome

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
        side = ask.variant
        if side == BASE and self._base_problem:
            return None
        try:
            failure = await self._caller.call(self._change.variants[side], ask, tries)
        except GraderUnusable as error:
            if not self._caller.replace_judge(error.model):
                raise Stop(str(error)) from None
            self._give_up(BASE, error)  # so the new judge gives only the head's score, never a verdict
            return await self._try(ask, tries)
        except Unusable as error:
            self._give_up(side, error)
            return None
        if not self._recorded.suite.cases[ask.case].added:  # which says nothing of whether the side works
            self._note(ask, failure)
        return failure

    def _note(self, ask: Ask, failure: Exception | None) -> None:
        side = ask.variant
        if failure is None:
            self._scored[side] += 1
            self._timed_out[side] += self._recorded.rows[side][ask.case, ask.run].kind == "timed-out"
            self._stop_if_hanging()
            return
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
