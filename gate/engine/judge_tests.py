"""The gradings that test a suite's judge, and are part of no score."""

import asyncio
from collections.abc import Coroutine, Iterable, Mapping
from typing import Any

from gate.changes.change import Change
from gate.checks.grading import grade
from gate.core.answer import Answer
from gate.core.case import Attempt, Case, CheckError
from gate.core.model import EMBEDDINGS
from gate.core.variant import SIDES, Variant
from gate.engine.caller import request_of
from gate.engine.services import GraderUnusable, GradingServices
from gate.engine.session import Session
from gate.engine.spending import OverBudget
from gate.log.agreement import GRADINGS, agreements
from gate.log.index import SuiteCalls
from gate.log.judges import FEWEST_PAIRS, key_of
from gate.log.records import CallName, Grading, JudgeTest, JudgeTestRecord, grading

MOST_GRADED_AGAIN = 20  # of answers that are graded again
NOISY = 0.1  # of the cases got two grades in the first two runs


class JudgeTester:
    """Tests the judge of one suite. A shard makes its share of the tests, and none is made twice."""

    def __init__(self, session: Session, change: Change, recorded: SuiteCalls) -> None:
        self._session, self._change, self._recorded = session, change, recorded
        self._manifest = session.log.recorded.manifest

    async def on_examples(self) -> str | None:
        """Returns why the suite's own calls would be wasted, if they would."""
        number, total = self._manifest.part
        share = [*enumerate(self._change.judge_examples)][number - 1 :: total]
        errors = await self._together(
            self._grade("example", side, index, run, example.case, example.answer, {})
            for run in range(1, GRADINGS + 1)
            for index, (side, example) in share
        )
        for error in errors:
            if not self._may_be_replaced(error):
                return str(error)
        if errors or self._manifest.command != "run":
            return None
        tested = agreements(self._recorded)
        return next((each.problem for each in tested if each.finished and not each.trusted), None)

    def _may_be_replaced(self, error: Exception) -> bool:
        """A base whose own model is gone still gives the head's score, with the head's model as judge."""
        model = self._change.base and self._change.base.target.model
        gone = isinstance(error, GraderUnusable) and model is not None and model.name == error.model.name
        return gone and self._change.model_changed

    async def on_flaky_cases(self) -> None:
        """Where a case's first two answers differ in grade, grades both again to see whose noise it is."""
        change, rows = self._change, self._recorded.rows
        pairs = [
            (index, side, (rows[side][index, 1], rows[side][index, 2]))
            for index, paired in enumerate(change.paired_cases)
            if paired.is_judged
            for side in SIDES
            if all((index, run) in rows[side] and rows[side][index, run].score is not None for run in (1, 2))
        ]
        flaky = [(index, side, both) for index, side, both in pairs if both[0].score != both[1].score]
        shards = self._manifest.part[1]
        noisy = len(flaky) >= max(NOISY * len(pairs), FEWEST_PAIRS / shards)
        if change.state != "changed" or self._recorded.stop or not noisy:
            return
        most = MOST_GRADED_AGAIN // shards
        spread = [flaky[place * len(flaky) // most] for place in range(most)] if len(flaky) > most else flaky
        # The verdict is settled, so no failure here may change it.
        await self._together(
            self._grade(
                "again",
                change.variants[side],
                index,
                run,
                change.paired_cases[index].case,
                self._session.records.call(row).as_answer(),
                request_of(change.variants[side], index, run)[1],
            )
            for index, side, both in spread
            for run, row in enumerate(both, 1)
        )

    async def _together(self, gradings: Iterable[Coroutine[Any, Any, Exception | None]]) -> list[Exception]:
        async with asyncio.TaskGroup() as group:
            tasks = [*map(group.create_task, gradings)]
            self._session.progress.expect(len(tasks))
            for task in tasks:
                task.add_done_callback(lambda _: self._session.progress.advance())
        return [error for task in tasks if (error := task.result())]

    async def _grade(
        self,
        test: JudgeTest,
        side: Variant,
        index: int,
        run: int,
        case: Case,
        answer: Answer,
        request: Mapping[str, Any],
    ) -> Exception | None:
        """Returns an error that would end the suite's calls."""
        logged, calls = self._recorded.suite, self._recorded.judge
        listed = logged.judge_examples if test == "example" else logged.cases
        name = CallName(suite=logged.name, side=side.name, case=listed[index].id, index=index, run=run)
        if (done := calls.tests.get(key := key_of(test, name))) and done.score is not None:
            return None
        owner = side if test == "example" else self._change.grader
        replies = [reply for reply in calls.replies.get(key, ()) if reply.api != EMBEDDINGS]
        services = GradingServices(self._session, name, owner, owner.suite.timeout, {}, replies, test)
        try:
            results = await grade(Attempt(answer, case, request, services, owner.suite.inputs_of(case)))
            graded = grading(results, None)
        except CheckError as error:
            graded = Grading(checks=[], check_error=str(error))
        except (GraderUnusable, OverBudget) as error:
            return error
        self._session.log.append(JudgeTestRecord(**vars(name), **vars(graded), test=test))
        return None
