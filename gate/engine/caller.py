"""One call, from its request to its grade in the log."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

from gate.changes.change import Change
from gate.changes.pairing import PairedCase
from gate.checks.grading import grade, predicted_class
from gate.core.answer import Answer
from gate.core.case import Attempt, Case, CheckError
from gate.core.data_urls import without_images
from gate.core.errors import GateError
from gate.core.model import EMBEDDINGS, Model
from gate.core.target import ModelTarget
from gate.core.variant import HEAD, Variant
from gate.engine.code import CodeRunner, result_of
from gate.engine.services import GraderUnusable, GradingServices
from gate.engine.session import DEFAULT_PROCESSES, Session
from gate.log.index import SuiteCalls
from gate.log.judges import key_of
from gate.log.records import (
    CallName,
    CallRecord,
    GradeRecord,
    Grading,
    JudgeRecord,
    JudgeTest,
    JudgeTestRecord,
    grading,
    reply_fields,
)
from gate.strategies.logged import logged_as
from gate.strategies.steps import Ask
from gate.targets.apis import apis
from gate.targets.failures import Rejected, TooLarge, Transient
from gate.targets.processes import Crashed

if TYPE_CHECKING:
    from gate.engine.traffic import Traffic


def request_of(variant: Variant, index: int, run: int) -> tuple[list[Any], dict[str, Any]]:
    """A case's messages or arguments, and the whole request that holds them."""
    sent, model = variant.suite.render(variant.cases[index]), variant.suite.target.model
    return sent, apis()[model.api].request(model, sent, run) if model else {"arguments": sent}


class Caller:
    """Makes, grades and logs the calls of one suite."""

    def __init__(
        self, session: Session, change: Change, recorded: SuiteCalls, traffic: "Traffic | None"
    ) -> None:
        self._session, self._change, self._recorded = session, change, recorded
        reference = change.grader.suite
        self.code_timeout = reference.timeout  # an overrun is a failed answer, so the head can't relax it
        self._timeout = max(variant.suite.timeout for variant in change.variants.values())
        self.traffic, self.code = traffic, CodeRunner(session, traffic, self.code_timeout)
        self.variants = dict(change.all_variants)
        self._stand_ins: dict[str, Model] = {}
        self._too_large: dict[tuple[str, int], TooLarge] = {}  # by variant and case: not worth asking again

    async def prepare(self) -> None:
        """What must be done before the suite's cases are known. Here they are in the config."""

    async def reference(self, case: int) -> str:
        """What a `pairwise` check compares the case's answers with."""
        raise CheckError("only a suite that has `pairwise` on the base has reference answers")

    async def rehearse(self, runs: Iterable[int]) -> None:
        """Runs both sides against the store alone. Nothing is graded or logged."""
        await self._rehearse(runs, self.variants.values())

    async def rehearse_one(self, variant: Variant, runs: Iterable[int]) -> int:
        """How many of its calls failed."""
        return await self._rehearse(runs, [variant])

    async def _rehearse(self, runs: Iterable[int], variants: Iterable[Variant]) -> int:
        suite, answered = self._recorded.suite, []
        cases = self._session.log.recorded.manifest.share(suite.indices(added=False))
        calls = product(runs, cases, variants)

        async def work() -> None:
            for run, index, variant in calls:
                sent, _ = request_of(variant, index, run)
                answered.append(await self.code.rehearse(variant, sent, run, suite.cases[index].id))

        for variant in self.variants.values():
            with suppress(Crashed, Transient):  # a service may need a model even to start
                await self.code.set_up(variant, is_rehearsal=True)
        async with asyncio.TaskGroup() as workers:
            for _ in range(self._session.options.concurrency or DEFAULT_PROCESSES):
                workers.create_task(work())
        return answered.count(False)

    def replace_judge(self, judge: Model) -> bool:
        """Grades with the head's model from now on, if the judge is the base's model that it replaces."""
        models = [
            model for variant in self._change.variants.values() if (model := variant.suite.target.model)
        ]
        if len(models) != 2 or not judge.name == models[0].name != models[1].name:
            return False
        self._stand_ins[judge.name] = replace(models[1], params={})
        return True

    async def call(self, variant: Variant, ask: Ask, tries: int) -> Exception | None:
        """Returns what kept the call from getting a score. What the log already holds is not asked again."""
        index, (_, run) = ask.case, logged_as(ask)
        row = self._recorded.rows[variant.name].get((index, run))
        if row and row.score is not None:
            return None
        session, paired, logged = self._session, self._change.paired_cases[index], self._recorded.suite
        name = CallName(
            suite=logged.name, side=variant.name, case=logged.cases[index].id, index=index, run=run
        )
        sent, request = request_of(variant, index, run)
        record: CallRecord | GradeRecord = GradeRecord(**vars(name))
        if row and row.kind != "lost":
            answer = session.records.call(row).as_answer()
        else:
            answer, failure = await self._answer(variant, name, request, tries)
            call = CallRecord(**vars(name), **reply_fields(answer, request), extra=ask.purpose != "run")
            call.proxied = (self.traffic and self.traffic.has_seen) or None
            call.request = without_images(sent) if run == 1 else None
            cases = filter(None, (paired.case, paired.regrade))
            if failure or any(check.remote for case in cases for check in case.checks):
                session.log.append(call)  # now, so that a kill during the grading can't waste it
            else:
                record = call
            if failure:
                return failure
        replies = [session.records.at(place, JudgeRecord) for place in (row.judged or ())] if row else []
        graded, problem = await self._grade(answer, paired, request, name, replies)
        vars(record).update(vars(graded))
        session.log.append(record)
        return problem

    async def test_judge(self, ask: Ask) -> None:
        """Grades an example, or an answer for the second time, unless the log has that grade."""
        logged, judge = self._recorded.suite, self._recorded.judge
        test: JudgeTest = "example" if ask.purpose == "example" else "again"
        listed = logged.judge_examples if test == "example" else logged.cases
        name = CallName(
            suite=logged.name, side=ask.variant, case=listed[ask.case].id, index=ask.case, run=ask.run
        )
        if (done := judge.tests.get(key_of(test, name))) and done.score is not None:
            return
        request: dict[str, Any] = {}
        if test == "example":
            owner, example = self._change.judge_examples[ask.case]
            case, answer = example.case, example.answer
        else:
            owner, case = self._change.grader, self._change.paired_cases[ask.case].case
            answer = self._session.records.call(
                self._recorded.rows[ask.variant][ask.case, ask.run]
            ).as_answer()
            _, request = request_of(self._change.variants[ask.variant], ask.case, ask.run)
        await self._grade_test(test, name, owner, case, answer, request, partial(self.reference, ask.case))

    async def _grade_test(
        self,
        test: JudgeTest,
        name: CallName,
        owner: Variant,
        case: Case,
        answer: Answer,
        request: dict[str, Any],
        reference: Callable[[], Awaitable[str]],
    ) -> None:
        paid_for = self._recorded.judge.replies.get(key_of(test, name), ())
        replies = [reply for reply in paid_for if reply.api != EMBEDDINGS]
        services = GradingServices(
            self._session, name, owner, owner.suite.timeout, {}, replies, test, self.traffic
        )
        try:
            graded = grading(
                await grade(Attempt(answer, case, request, services, owner.suite.inputs_of(case), reference)),
                None,
            )
        except CheckError as error:
            graded = Grading(checks=[], check_error=str(error))
        self._session.log.append(JudgeTestRecord(**vars(name), **vars(graded), test=test))

    async def _answer(
        self, variant: Variant, name: CallName, request: dict[str, Any], tries: int
    ) -> tuple[Answer, Exception | None]:
        target, session = variant.suite.target, self._session
        try:
            if earlier := self._too_large.get((variant.name, name.index)):
                raise Rejected(str(earlier))
            if isinstance(target, ModelTarget):
                return await session.ask(target.model, request, self._timeout, tries), None
            return await self.code.answer(variant, request["arguments"], name.run, name.case, tries), None
        except (Transient, Rejected) as error:
            if isinstance(error, TooLarge):
                self._too_large[variant.name, name.index] = error
            return Answer(kind="lost", error=str(error)), error

    async def _grade(
        self,
        answer: Answer,
        paired: PairedCase,
        request: dict[str, Any],
        name: CallName,
        replies: list[JudgeRecord],
    ) -> tuple[Grading, CheckError | None]:
        change = self._change
        owner = change.variants[HEAD] if paired.added else change.grader
        judged = [reply for reply in replies if reply.api != EMBEDDINGS]
        services = GradingServices(
            self._session,
            name,
            owner,
            self._timeout,
            self._stand_ins,
            judged,
            None,
            self.traffic,
            result_of(answer),
        )
        inputs, reference = change.grader.suite.inputs_of(paired.case), partial(self.reference, name.index)
        attempt = Attempt(answer, paired.case, request, services, inputs, reference)
        try:
            results = await grade(attempt)
            predicted = await predicted_class(attempt, change.grader.suite.classes)
        except CheckError as error:
            return Grading(checks=[], check_error=str(error)), error
        except (GraderUnusable, GateError) as error:
            if paired.added:  # only for information, so it can't stop the run
                return Grading(checks=[], check_error=str(error)), None
            raise
        regraded = None
        if paired.regrade and name.side == HEAD:
            with suppress(CheckError, GraderUnusable, GateError):
                # Its count of requests goes on, so a second grading is a new one.
                services = replace(services, owner=change.regrader)
                regraded = await grade(replace(attempt, case=paired.regrade, services=services))
        return replace(grading(results, regraded), predicted=predicted), None
