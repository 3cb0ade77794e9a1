"""The calls of a suite that the team's own eval tool runs: each comes from one whole run of that tool."""

import asyncio
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple, cast

from gate.changes.change import Change
from gate.core.answer import Answer
from gate.core.case import MAX_CASES, CheckResult
from gate.core.errors import GateError
from gate.core.text import clip
from gate.core.variant import BASE, HEAD, Variant
from gate.engine.caller import Caller
from gate.engine.manifest import INPUT_LENGTH
from gate.engine.session import Session
from gate.engine.stops import BaseFailed, HeadFailed, Stop
from gate.log.index import SuiteCalls
from gate.log.manifest import LoggedCase
from gate.log.records import CallRecord, CasesRecord, Grading, grading, reply_fields
from gate.results.pairing import refuse_skipped_evals, without_skipped
from gate.results.rows import Row, is_outage
from gate.results.runner import Files, Result, by_test, paired_rows, read_folder
from gate.strategies.steps import Ask
from gate.targets.failures import Rejected, Transient
from gate.targets.processes import Crashed

if TYPE_CHECKING:
    from gate.engine.execution import Execution
    from gate.engine.traffic import Traffic

RUN_TRIES = 3  # of a run that an outage or the proxy has made void
UNSEEN_BUDGET = (
    "`budget.calls` and `budget.dollars` can't be kept, since the gate saw none of the `runner`'s calls to a "
    "model. List its host under `proxy`, or use `budget.minutes` and `policy.repeats`."
)
OPENING_RUNS = (1, 2)  # every suite gets these, and its cases are the tests that they name
WANTED = "It should write JUnit XML, promptfoo's JSON, an Inspect log or a table of case and score there."
NOT_ON_BASE = (
    "A test is missing from some runs. Give each a steady name, and don't stop at the first failure."
)
NOT_ON_HEAD = (
    "This change deletes a test, or edits its inputs. Do that in a pull request of its own, for a maintainer "
    "to accept."
)
RENAMED = (
    "The head's tests have other names than the base's, so they can't be paired. Keep what is under test, "
    "such as a model's name, out of the tests' names."
)
OWN_GRADING = "This tool keeps its assertions beside its prompts, so those of today can't grade them."

Rows = dict[str, list[Row]]  # by side


class _Outcome(NamedTuple):
    files: Files
    seconds: float
    problem: str = ""  # why there are no files
    by_itself: bool = False  # through no outage, and in good time
    is_void: bool = False  # the proxy saw an outage or caused a delay, so it is worth making again


class RunnerCaller(Caller):
    """Serves every call of a run from one execution of the runner on each side, side by side."""

    def __init__(
        self, session: Session, change: Change, recorded: SuiteCalls, traffic: "Traffic | None"
    ) -> None:
        super().__init__(session, change, recorded, traffic)
        self._executions: dict[tuple[str, int], Execution] = {}  # by side and run, until they are logged
        self._one_at_a_time = asyncio.Lock()  # a side's runs share its copy

    async def prepare(self) -> None:
        """Finds out which cases there are. A runner can't be split, so the first shard makes all its runs."""
        if self._recorded.suite.cases or self._session.log.recorded.manifest.part[0] > 1:
            return
        runs = {run: await self._run(run) for run in OPENING_RUNS}
        if self._change.state == "new" and self._change.base:
            await self._take_cases(self._session.log.recorded.suites[self._change.base.name], runs[1][HEAD])
        else:
            self._log_cases([*runs.values()])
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
        return self._masked(paired_rows(outcome.files, {}, ())[0])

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
        """A void run is made again on both sides, which pays again only for the calls that failed."""
        variants = self._change.variants
        for _ in range(RUN_TRIES):
            tasks = (self._observe(variant, run, is_rehearsal) for variant in variants.values())
            made = await asyncio.gather(*tasks, return_exceptions=True)
            for error in made:
                if isinstance(error, BaseException):
                    raise error
            outcomes = dict(zip(variants, cast(list[_Outcome], made), strict=True))
            if any(outcome.is_void for outcome in outcomes.values()):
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
            if outcome.problem and side == BASE and outcome.by_itself:
                raise BaseFailed(f"The base's `runner` {outcome.problem}")
            if outcome.problem:
                # After one run has worked, or where the base is nearly as slow, it may be chance.
                slow_base = made.get(BASE, outcome).seconds > self.code_timeout / 2
                held = run == 1 and side == HEAD and BASE in made and outcome.by_itself and not slow_base
                raise (HeadFailed if held else Stop)(f"The {side}'s `runner` {outcome.problem}")
        try:
            if BASE not in made:
                return {HEAD: self._masked(paired_rows(made[HEAD].files, {}, ())[0])}
            base, head = paired_rows(made[BASE].files, made[HEAD].files, self._change.changed_files)
        except GateError as error:  # the other suites' verdicts still stand
            raise Stop(str(error)) from None
        return {BASE: self._masked(base), HEAD: self._masked(head)}

    def _masked(self, rows: list[Row]) -> list[Row]:
        """The rows, under the names that their tests will have in the log."""
        return [row | {"case": self._session.redactor.name(row["case"])} for row in rows]

    async def _execute(self, variant: Variant, env: Mapping[str, str]) -> _Outcome:
        assert variant.code
        workspace, started = await self._session.workspace(variant), time.monotonic()
        try:
            folder, ending = await workspace.run_tool(variant.code, self.code_timeout, env)
            files = await asyncio.to_thread(read_folder, folder)
            if files:
                return _Outcome(files, time.monotonic() - started)
            problem, cause = f"left no results in {{results}}. {WANTED} {ending}", ending
        except TimeoutError as tail:
            limit = f"{self.code_timeout:g} seconds"
            problem, cause = f"did not end within {limit}. Mend it, or raise `timeout`. {tail}", str(tail)
        except GateError as error:
            problem, cause = f"left results that can't be used. {error}", str(error)
        except Crashed as error:
            problem, cause = f"did not start. {error}", ""
        except Transient as error:
            return _Outcome({}, 0, f"met an outage. Run the check again. {error}")
        return _Outcome({}, time.monotonic() - started, problem.strip(), not is_outage(cause))

    async def _take_cases(self, today: SuiteCalls, rows: list[Row]) -> None:
        """For `watch`, which runs the earlier code by itself, on today's tests."""
        if any(map(_is_editable, rows)):
            raise Stop(OWN_GRADING)
        while not (today.suite.cases or today.endings):
            await asyncio.sleep(0.1)
        self._session.log.append(CasesRecord(suite=self._recorded.suite.name, cases=today.suite.cases))

    def _log_cases(self, runs: Sequence[Rows]) -> None:
        side = BASE if BASE in runs[0] else HEAD
        rows = [row for run in runs for row in run[side]]
        try:
            kept = {row["case"]: row for row in without_skipped(rows)}
            if not (self.traffic and self.traffic.has_seen):
                refuse_skipped_evals(rows)
        except GateError as error:
            raise Stop(f"On the {side}, {error}") from None
        if len(kept) > MAX_CASES:
            raise Stop(f"The `runner` has more tests than the limit of {MAX_CASES:,}.")
        lost = [
            result.answer.error for name, result in by_test(rows) if name in kept and result.score is None
        ]
        if len(lost) == len(kept):  # said before anything is logged, so that --resume starts afresh
            raise Stop(f"No test of the {side}'s got a score. {lost[0]}")
        names = {row["case"] for row in rows}
        self._session.log.append(
            CasesRecord(
                suite=self._recorded.suite.name,
                cases=tuple(map(_case, kept.values())),
                skipped=len(names) - len(kept),
                added=len({row["case"] for row in runs[0][HEAD] if not row.get("error")} - names),
            )
        )

    def _log(self, run: int, rows: Rows) -> None:
        suite = self._recorded.suite
        results = {side: dict(by_test(each)) for side, each in rows.items()}
        if BASE in rows:
            results[HEAD] |= _not_run(rows, results[BASE], results[HEAD])
        for side, found in results.items():
            execution = self._executions.pop((side, run), None)
            used = execution.claim() if execution else []
            for index, case in enumerate(suite.cases):
                score, reason, answer, own_score = found.get(case.id) or _lost(NOT_ON_BASE)
                if execution:  # which test sent a request is unknown, so they are dealt out evenly
                    execution.describe(answer, used[index :: len(suite.cases)])
                graded = Grading() if own_score is None else Grading(checks=[], regraded=own_score)
                if score is not None:
                    graded = grading([CheckResult("test", score == 1, score, reason)], None)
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


def _not_run(rows: Rows, base: dict[str, Result], head: dict[str, Result]) -> dict[str, Result]:
    """The base's tests that the head skips or lacks. Where both had the same tests, that is its failure."""
    skipped = {row["case"] for row in rows[HEAD] if "skipped" in row}
    editable = {row["case"] for row in rows[BASE] if _is_editable(row)}
    # A file of tests that can't be imported is reported as a failed test of its own.
    crash = next(
        (result.reason for name, result in head.items() if name not in base and not result.score), ""
    )
    renamed = any(result.score for name, result in head.items() if name not in base)
    found = {}
    for name in (name for name, result in base.items() if result.score is not None):
        if name in skipped and not is_outage(head[name].reason):
            found[name] = _failed(head[name].reason)
        elif name not in head and name in editable:
            found[name] = _lost(NOT_ON_HEAD)
        elif name not in head and renamed:
            found[name] = _lost(RENAMED)
        elif name not in head:
            found[name] = (_lost if is_outage(crash) else _failed)(f"The test did not run. {crash}".strip())
    return found


def _is_editable(row: Row) -> bool:
    """promptfoo and Inspect keep their cases beside their prompts, so each side may have its own."""
    return "input" in row


def _lost(reason: str) -> Result:
    return Result(None, reason, Answer(kind="lost", error=reason))


def _failed(reason: str) -> Result:
    return Result(0.0, reason, Answer(kind="crashed", error=reason))


def _case(row: Row) -> LoggedCase:
    return LoggedCase(
        id=row["case"],
        input=clip(row.get("input", ""), INPUT_LENGTH),
        tags=tuple(row["tags"]),
        critical=row.get("critical", False),
        group=row.get("group"),
    )
