"""One call, from its request to its grade in the log."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from gate.checks.grading import grade
from gate.checks.model import Answer, Attempt, CheckError
from gate.errors import GateError
from gate.sampling.ledger import Record, SuiteLedger
from gate.sampling.records import answer_fields, grade_fields, logged_answer
from gate.sampling.services import GraderUnusable, GradingServices
from gate.sampling.session import Session
from gate.suite.changes import Change, Side, render
from gate.suite.model import ChatTarget, CodeTarget, Model, Suite
from gate.suite.pairing import Trial
from gate.suite.tables import canonical
from gate.targets.failures import Rejected, Transient
from gate.targets.wire import request_body


class Caller:
    def __init__(self, session: Session, change: Change, ledger: SuiteLedger) -> None:
        self._session, self._change, self._ledger = session, change, ledger
        yardstick = change.base or change.sides["head"]
        self._reads = yardstick.reads
        self._code_timeout = yardstick.timeout  # an overrun is a failed answer, so the head can't relax it
        self._timeout = max(suite.timeout for suite in change.sides.values())
        self._stand_ins: dict[str, Model] = {}

    def replace_judge(self, judge: Model) -> bool:
        """Grades with the head's model from now on, if the judge is the base's model that it replaces."""
        targets = [suite.target for suite in self._change.sides.values()]
        models = [target.model for target in targets if isinstance(target, ChatTarget)]
        if len(models) != 2 or not judge.name == models[0].name != models[1].name:
            return False
        self._stand_ins[judge.name] = replace(models[1], params={})
        return True

    async def call(self, side: Side, index: int, run: int, *, extra: bool, tries: int) -> Exception | None:
        """Returns what kept the call from getting a score. What the log already holds is not asked again."""
        row = self._ledger.rows[side].get((index, run))
        if row and row.score is not None:
            return None
        session, trial, logged = self._session, self._change.trials[index], self._ledger.suite
        suite = self._change.sides[side]
        name = {
            "suite": logged.name,
            "side": side,
            "case": logged.cases[index].id,
            "index": index,
            "run": run,
        }
        request = _request(suite, trial, side, run)
        unlogged: Record | None = None
        if row and row.kind != "lost":
            answer = logged_answer(session.records.at(row.place))
        else:
            failure = None
            try:
                answer = await self._answer(suite, side, request, tries)
            except (Transient, Rejected) as error:
                answer, failure = Answer(kind="lost", error=str(error)), error
            unlogged = {"type": "call", **name, "extra": extra, **answer_fields(answer, request)}
            if run == 1:
                unlogged["request"] = request.get("messages") or request.get("input") or request["arguments"]
            if failure or any(
                check.remote for case in (trial.case, trial.regrade) if case for check in case.checks
            ):
                session.log.append(unlogged)  # now, so that a kill during the grading can't waste it
                unlogged = None
            if failure:
                return failure
        replies = [session.records.at(place) for place in (row.judged or ())] if row else []
        graded, problem = await self._grade(answer, trial, request, name, replies)
        session.log.append({**(unlogged or {"type": "grade", **name}), **graded})
        return problem

    async def _answer(self, suite: Suite, side: Side, request: dict[str, Any], tries: int) -> Answer:
        if isinstance(suite.target, ChatTarget):
            return (await self._session.ask(suite.target.model, request, self._timeout, tries))[0]
        return await self._session.run_code(
            suite.target, side, request["arguments"], self._code_timeout, tries
        )

    async def _grade(
        self, answer: Answer, trial: Trial, request: dict[str, Any], name: Record, replies: list[Record]
    ) -> tuple[Record, CheckError | None]:
        owner: Side = "base" if self._change.base and not trial.added else "head"
        judged = [reply for reply in replies if reply["api"] != "embeddings"]
        services = GradingServices(
            self._session, name, owner, self._code(owner), self._timeout, self._stand_ins, judged
        )
        inputs = {key: value for key, value in trial.case.values.items() if canonical(key) in self._reads}
        attempt = Attempt(answer, trial.case, request, services, inputs)
        try:
            results = await grade(attempt)
        except CheckError as error:
            return {**grade_fields(None, None), "check_error": str(error)}, error
        except (GraderUnusable, GateError) as error:
            if trial.added:  # only for information, so it can't stop the run
                return {**grade_fields(None, None), "check_error": str(error)}, None
            raise
        regraded = None
        if trial.regrade and name["side"] == "head":
            with suppress(CheckError, GraderUnusable):
                regraded = await grade(
                    replace(
                        attempt,
                        case=trial.regrade,
                        services=replace(services, owner="head", code=self._code("head")),
                    )
                )
        return grade_fields(results, regraded), None

    def _code(self, side: Side) -> CodeTarget | None:
        suite = self._change.sides.get(side)
        return suite.target if suite and isinstance(suite.target, CodeTarget) else None


def _request(suite: Suite, trial: Trial, side: Side, run: int) -> dict[str, Any]:
    rendered = render(suite, trial.case if side == "base" else trial.head_case)
    if isinstance(suite.target, ChatTarget):
        return request_body(suite.target.model, rendered, run)
    return {"arguments": rendered}
