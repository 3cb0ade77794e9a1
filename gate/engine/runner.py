"""The calls of a suite that the team's own eval tool runs: each comes from one whole run of that tool."""

import asyncio
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, cast

from gate.changes.change import Change
from gate.changes.runners import UNSEEN_BUDGET
from gate.core.case import CheckResult
from gate.core.errors import GateError
from gate.core.variant import BASE, BASE_TESTS, HEAD, SIDES, Variant
from gate.engine.caller import Caller
from gate.engine.runner_cases import (
    NOT_ON_BASE,
    Rows,
    cases_of,
    failing_base_tests,
    is_editable,
    lost,
    outgrown,
    results_of,
    unfit,
    with_the_heads,
)
from gate.engine.session import Session
from gate.engine.stops import BaseFailed, HeadFailed, Stop
from gate.log.index import SuiteCalls
from gate.log.records import CallRecord, CasesRecord, Grading, grading, reply_fields
from gate.results.pairing import list_as_passed
from gate.results.rows import Row, is_outage
from gate.results.runner import (
    EXIT_STATUS,
    Files,
    by_test,
    list_failure,
    mark_new_failures,
    mark_regraded,
    paired_rows,
    read_folder,
)
from gate.strategies.steps import Ask
from gate.targets.failures import Rejected, Transient
from gate.targets.processes import Crashed

if TYPE_CHECKING:
    from gate.engine.execution import Execution
    from gate.engine.traffic import Traffic

RUN_TRIES = 3  # of a run that an outage or the proxy has made void
UNANSWERED_RUN = 0  # the store has no reply for it, so a rehearsal of it gets none
OPENING_RUNS = (1, 2)  # every suite gets these, and its cases are the tests that they name
WANTED = "It should write JUnit XML, promptfoo's JSON, an Inspect log or a table of case and score there."
WHOSE = {
    BASE: "The base's `runner`",
    HEAD: "The head's `runner`",
    BASE_TESTS: "With the base's tests, the head's `runner`",
}
OWN_GRADING = "This tool keeps its assertions beside its prompts, so those of today can't grade them."


class _Outcome(NamedTuple):
    files: Files
    seconds: float
    problem: str = ""  # why there are no files
    by_itself: bool = False  # through no outage, and in good time
    is_void: bool = False  # the proxy saw an outage or caused a delay, so it is worth making again
    timed_out: bool = False
    failure: str = ""  # how it ended, if it left files but its exit status is not 0


class RunnerCaller(Caller):
    """Serves every call of a run from one execution of the runner on each side, side by side."""

    def __init__(
        self, session: Session, change: Change, recorded: SuiteCalls, traffic: "Traffic | None"
    ) -> None:
        super().__init__(session, change, recorded, traffic)
        self._executions: dict[tuple[str, int], Execution] = {}  # by side and run, until they are logged
        self._tests_edited = bool(change.edits.test_files or change.edits.command)
        self._one_at_a_time = asyncio.Lock()  # a side's runs share its copy

    async def prepare(self) -> None:
        """Finds out which cases there are. A runner can't be split, so the first shard makes all its runs."""
        if self._recorded.suite.cases or self._session.log.recorded.manifest.part[0] > 1:
            return
        runs = {run: await self._run(run) for run in OPENING_RUNS}
        if self._change.state == "new" and self._change.base:
            await self._take_cases(self._session.log.recorded.suites[self._change.base.name], runs[1][HEAD])
        else:
            self._session.log.append(await self._cases([*runs.values()]))
        for run, rows in runs.items():
            self._log(run, rows)

    async def call(self, variant: Variant, ask: Ask, tries: int) -> Exception | None:
        async with self._one_at_a_time:
            # The last call of a run is logged last, so a run that a kill cut short is made again.
            if (len(self._recorded.suite.cases) - 1, ask.run) not in self._recorded.rows[HEAD]:
                self._log(ask.run, await self._run(ask.run))
        row = self._recorded.rows[variant.name][ask.case, ask.run]
        return Rejected(self._session.records.call(row).error) if row.score is None else None

    async def rehearse(self, runs: Iterable[int]) -> None:
        with suppress(Stop):  # a tool that fails for want of an answer has still shown its requests
            for run in runs:
                await self._run(run, is_rehearsal=True)

    async def rehearse_one(self, variant: Variant, runs: Iterable[int]) -> int:
        assert self.traffic
        failures = 0
        for run in runs:
            rows = await self._alone(variant, run, is_rehearsal=True)
            scores = sorted((name, result.score) for name, result in by_test(rows))
            self.traffic.note_result(variant.name, run, "", scores, is_rehearsal=True)
            failures += len(self._recorded.suite.cases) - sum(score == 1 for _, score in scores)
        return failures

    async def run_one(self, variant: Variant, run: int) -> None:
        """Logs a whole run of a variant that is neither side. If it leaves no results, its calls are lost."""
        self._log(run, {variant.name: await self._alone(variant, run, is_rehearsal=False)})

    async def _alone(self, variant: Variant, run: int, *, is_rehearsal: bool) -> list[Row]:
        outcome = await self._observe(variant, run, is_rehearsal)
        return self._masked(paired_rows(outcome.files, {})[0])

    async def _run(self, run: int, *, is_rehearsal: bool = False) -> Rows:
        rows = self._rows(run, await self._side_by_side(run, is_rehearsal))
        for side, own in rows.items():
            if self.traffic:
                scores = sorted((name, result.score) for name, result in by_test(own))
                self.traffic.note_result(side, run, "", scores, is_rehearsal=is_rehearsal)
        budget = self._session.budget
        if (budget.calls or budget.dollars) and not (
            is_rehearsal or (self.traffic and self.traffic.has_seen)
        ):
            raise Stop(UNSEEN_BUDGET)
        return rows

    async def _side_by_side(self, run: int, is_rehearsal: bool) -> dict[str, _Outcome]:
        """A void run is made again on both sides, which pays again only for the calls that failed.

        So is one that left no results, once, since its process may have been killed.
        """
        variants = dict(self.variants)
        if (tests := self._recorded.tests) and len(tests.unfit) >= len(tests.cases) - tests.added + len(
            tests.deleted
        ):
            variants.pop(BASE_TESTS, None)
        for attempt in range(RUN_TRIES):
            tasks = (self._observe(variant, run, is_rehearsal) for variant in variants.values())
            made = await asyncio.gather(*tasks, return_exceptions=True)
            for error in made:
                if isinstance(error, BaseException):
                    raise error
            outcomes = dict(zip(variants, cast(list[_Outcome], made), strict=True))
            if any(outcome.is_void for outcome in outcomes.values()):
                continue
            died = (each.problem and not each.timed_out for side, each in outcomes.items() if side in SIDES)
            if any(died) and not (attempt or is_rehearsal):
                continue
            if is_rehearsal or not (self.traffic and self.traffic.withdraw_one_sided()):
                break
        return outcomes

    async def _observe(self, variant: Variant, run: int, is_rehearsal: bool) -> _Outcome:
        try:
            async with self.code.execution(variant, run, None, is_rehearsal=is_rehearsal) as (execution, env):
                outcome = await self._execute(variant, env)
        except Transient as error:
            return _Outcome({}, 0, f"met an outage. Run the check again. {error}", is_void=True)
        if execution:
            self._executions[variant.name, run] = execution
        return outcome._replace(by_itself=False) if execution and execution.was_delayed else outcome

    def _rows(self, run: int, made: dict[str, _Outcome]) -> Rows:
        for side, outcome in made.items():
            if side == BASE_TESTS and outcome.by_itself and not outcome.timed_out:
                continue  # they may simply not fit the head
            if outcome.problem and side == BASE and outcome.by_itself:
                raise BaseFailed(f"The base's `runner` {outcome.problem}")
            if outcome.problem:
                # After one run has worked, or where the base is nearly as slow, it may be chance.
                slow_base = made.get(BASE, outcome).seconds > self.code_timeout / 2
                held = run == 1 and side == HEAD and BASE in made and outcome.by_itself and not slow_base
                raise (HeadFailed if held else Stop)(f"{WHOSE[side]} {outcome.problem}")
        if BASE in made and not made[BASE].failure:
            for outcome in made.values():
                list_failure(outcome.files, outcome.failure)
        try:
            rows = self._paired({side: outcome.files for side, outcome in made.items()})
        except GateError as error:  # the other suites' verdicts still stand
            raise Stop(str(error)) from None
        return {side: self._masked(own) for side, own in rows.items()}

    def _paired(self, files: dict[str, Files]) -> Rows:
        if BASE not in files:
            return {HEAD: paired_rows(files[HEAD], {})[0]}
        rows, edited, tests = {}, self._change.changed_files, self._change.edits.test_files
        if self._change.scorer_edited:
            for side in files.keys() - {BASE}:
                mark_regraded(files[side])
        if BASE_TESTS in files or not self._tests_edited:
            mark_new_failures(files[BASE], files.get(BASE_TESTS, files[HEAD]), files[HEAD])
        if BASE_TESTS in files:
            others = [file for file in edited if file not in tests]
            _, rows[BASE_TESTS] = paired_rows(
                deepcopy(files[BASE]), files[BASE_TESTS], others, same_tests=False
            )
        rows[BASE], rows[HEAD] = paired_rows(
            files[BASE], files[HEAD], edited, same_tests=not self._tests_edited
        )
        # On the base's own requests, a hook of the base's that fails is about other things, such as coverage.
        sent = self._recorded.requests.distinct
        if BASE_TESTS in rows and sent[BASE_TESTS] - sent[BASE]:
            beside = {row["case"] for row in rows[BASE_TESTS] if row.get("beside_tests")}
            for side in SIDES:
                list_as_passed(beside, rows[side])
        return rows

    def _masked(self, rows: list[Row]) -> list[Row]:
        """The rows, under the names that their tests will have in the log."""
        return [row | {"case": self._session.redactor.name(row["case"])} for row in rows]

    async def _execute(self, variant: Variant, env: Mapping[str, str]) -> _Outcome:
        assert variant.code
        workspace, started, timed_out = await self._session.workspace(variant), time.monotonic(), False
        try:
            folder, status, ending = await workspace.run_tool(variant.code, self.code_timeout, env)
            files = await asyncio.to_thread(read_folder, folder)
            if files:
                return _Outcome(files, time.monotonic() - started, failure=ending if status else "")
            problem, cause = f"left no results in {{results}}. {WANTED} {ending}", ending
        except TimeoutError as tail:
            limit, timed_out = f"{self.code_timeout:g} seconds", True
            problem, cause = f"did not end within {limit}. Mend it, or raise `timeout`. {tail}", str(tail)
        except GateError as error:
            problem, cause = f"left results that can't be used. {error}", str(error)
        except Crashed as error:
            problem, cause = f"did not start. {error}", ""
        except Transient as error:
            return _Outcome({}, 0, f"met an outage. Run the check again. {error}")
        return _Outcome(
            {}, time.monotonic() - started, problem.strip(), not is_outage(cause), timed_out=timed_out
        )

    async def _take_cases(self, today: SuiteCalls, rows: list[Row]) -> None:
        """For `watch`, which runs the earlier code by itself, on today's tests."""
        if any(map(is_editable, rows)):
            raise Stop(OWN_GRADING)
        while not (today.suite.cases or today.endings):
            await asyncio.sleep(0.1)
        self._session.log.append(CasesRecord(suite=self._recorded.suite.name, cases=today.suite.cases))

    async def _cases(self, runs: Sequence[Rows]) -> CasesRecord:
        has_seen = bool(self.traffic and self.traffic.has_seen)
        await self._set_apart_new_cases(runs)
        record = cases_of(self._recorded.suite.name, runs, has_seen_calls=has_seen)
        if BASE not in runs[0]:
            return record
        sent = self._recorded.requests.distinct
        if BASE_TESTS in runs[0] and (failing := failing_base_tests(record, runs)):
            found = outgrown(failing, runs) if has_seen and sent[BASE_TESTS] <= sent[BASE] else set()
            if failing.keys() - found:
                found.update(unfit(failing, await self._unanswered() if has_seen else None, sent))
            record = replace(record, unfit=tuple(sorted(found)))
        return with_the_heads(record, runs, sent if has_seen else None, tests_edited=self._tests_edited)

    async def _set_apart_new_cases(self, runs: Sequence[Rows]) -> None:
        """A failure that only the head lists is a hook's if the base lists it too, once it gets no answers.

        Otherwise, where the head sends more requests, it is a new case, and the base has no pass for it.
        """
        beside = {row["case"] for run in runs for row in run[HEAD] if row.get("beside_tests")} - {EXIT_STATUS}
        sent = self._recorded.requests.distinct
        if beside and len(sent[HEAD]) > len(sent[BASE]) and (unanswered := await self._unanswered()):
            new = beside - {row["case"] for row in unanswered[BASE] if row["score"] != 1}
            for run in runs:
                run[BASE] = [row for row in run[BASE] if row["case"] not in new]

    async def _unanswered(self) -> Rows | None:
        """A run in which every request is refused. None if the tool can't finish one."""
        assert self.traffic
        with suppress(Stop):
            return await self.traffic.unless_retrying(self._run(UNANSWERED_RUN, is_rehearsal=True))
        return None

    def _log(self, run: int, rows: Rows) -> None:
        suite, tests = self._recorded.suite, self._recorded.tests
        assert tests
        for side, found in results_of(tests, rows).items():
            execution = self._executions.pop((side, run), None)
            used = execution.claim() if execution else []
            cases = [
                (index, case)
                for index, case in enumerate(suite.cases)
                if (side not in (BASE, BASE_TESTS) or not case.added)
                and (side != BASE_TESTS or case.id in found)
            ]
            for place, (index, case) in enumerate(cases):
                score, reason, answer, _ = found.get(case.id) or lost(NOT_ON_BASE)
                if execution:  # which test sent a request is unknown, so they are dealt out evenly
                    execution.describe(answer, used[place :: len(cases)])
                graded = (
                    Grading()
                    if score is None
                    else grading([CheckResult("test", score == 1, score, reason)], None)
                )
                call = CallRecord(
                    suite=suite.name,
                    side=side,
                    case=case.id,
                    index=index,
                    run=run,
                    extra=False,
                    proxied=(self.traffic and self.traffic.has_seen) or None,
                    **reply_fields(answer, {}),
                    **vars(graded),
                )
                self._session.log.append(call)
