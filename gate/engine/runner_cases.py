"""A runner's tests as a suite's cases, where the head may rename, add, delete or edit them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from gate.core.answer import Answer
from gate.core.case import MAX_CASES
from gate.core.errors import GateError
from gate.core.text import clip
from gate.core.variant import BASE, BASE_TESTS, HEAD
from gate.engine.manifest import INPUT_LENGTH
from gate.engine.stops import BaseFailed, HeadFailed, Stop
from gate.log.manifest import LoggedCase
from gate.log.records import CasesRecord
from gate.results.pairing import refuse_skipped_evals, why_idle, without_skipped
from gate.results.rows import NOT_LOADED, Row, is_outage
from gate.results.runner import Result, by_test
from gate.results.successors import successors

NOT_ON_BASE = (
    "A test is missing from some runs. Give each a steady name, and don't stop at the first failure."
)
NOT_ON_HEAD = (
    "This change deletes a test from the file that holds the prompt, so it can't be run with the new prompt. "
    "Keep the tests in a file of their own, under `tests`, or have a maintainer accept the change."
)
NONE_LEFT = "None of the base's tests can be run with this change, so there is nothing to compare."

Rows = dict[str, list[Row]]  # by side
Results = dict[str, Result]  # by test
Sent = Mapping[str, set[int]]  # the distinct requests that the gate saw, by side


def cases_of(suite: str, runs: Sequence[Rows], *, has_seen_calls: bool) -> CasesRecord:
    """The base's tests, or a new suite's. Raises Stop if they can't be judged."""
    side = BASE if BASE in runs[0] else HEAD
    rows = [row for run in runs for row in run[side]]
    try:
        kept = {row["case"]: row for row in without_skipped(rows, has_seen_calls=has_seen_calls)}
        if not has_seen_calls:
            refuse_skipped_evals(rows)
    except GateError as error:
        raise (BaseFailed if side == BASE else Stop)(f"On the {side}, {error}") from None
    if len(kept) > MAX_CASES:
        raise Stop(f"The `runner` has more tests than the limit of {MAX_CASES:,}.")
    errors = [result.answer.error for name, result in by_test(rows) if name in kept and result.score is None]
    if len(errors) == len(kept):  # said before anything is logged, so that --resume starts afresh
        raise Stop(f"No test of the {side}'s got a score. {errors[0]}")
    idle = {row["case"]: why_idle(row) for row in rows if row["case"] not in kept}
    # One that doesn't load may stand for a whole file of tests.
    telling = max(idle, key=lambda name: (bool(NOT_LOADED.search(idle[name])), bool(idle[name])), default="")
    return CasesRecord(
        suite=suite,
        cases=tuple(map(_case, kept.values())),
        skipped=len(idle),
        skipped_example=telling and ": ".join(filter(None, (telling, idle[telling]))),
    )


def with_the_heads(
    record: CasesRecord, runs: Sequence[Rows], sent: Sent | None, *, tests_edited: bool
) -> CasesRecord:
    """With the tests that the head adds, renames and deletes. `record` has those that no longer fit."""
    base, head = ([row for run in runs for row in run[side]] for side in (BASE, HEAD))
    if tests_edited:
        left_out = {row["case"] for row in base} - {case.id for case in record.cases}
        _refuse_tests_that_do_not_run(head, left_out, has_seen_calls=sent is not None)
    before, after = _mean_scores(base), _mean_scores(head)
    listed = [{row["case"] for row in run[HEAD]} for run in runs]
    new = set[str].intersection(*listed) - {row["case"] for row in base}
    for row in (row for row in head if row["case"] in new and row.get("unloaded") and row["score"] == 0):
        raise HeadFailed(
            f"With this change, '{row['case']}' does not load. {row.get('error') or row['reason']}"
        )
    vanished = {case.id for case in record.cases}.difference(*listed)
    # If no request is altered, a test that still fits the head needs no successor to show a drop.
    alters_none = tests_edited and sent and sent[BASE] <= sent[HEAD]
    renamed = successors(
        {name: score for name, score in before.items() if name in vanished},
        {name: score for name, score in after.items() if name in new},
        settled=vanished.difference(record.unfit) if alters_none else set(),
    )
    ran = {row["case"] for row in head if "skipped" not in row or is_outage(row["skipped"])}
    editable = {row["case"] for row in base if is_editable(row) and sent and sent[HEAD] <= sent[BASE]}
    missing = (case.id for case in record.cases if case.id not in ran and case.id not in renamed)
    deleted = dict.fromkeys(name for name in missing if tests_edited or name in editable)
    still_run = deleted.keys() - record.unfit if BASE_TESTS in runs[0] else set()
    cases = [case for case in record.cases if case.id not in deleted or case.id in still_run]
    if not cases:
        raise Stop(NONE_LEFT)
    own = (new & after.keys()) - {*renamed.values()}
    added = {row["case"]: replace(_case(row), added=True) for row in head if row["case"] in own}
    return replace(
        record, cases=(*cases, *added.values()), added=len(added), renamed=renamed, deleted=tuple(deleted)
    )


def _refuse_tests_that_do_not_run(head: Sequence[Row], left_out: set[str], *, has_seen_calls: bool) -> None:
    """Once merged, they would guard nothing. `left_out` are those that don't run on the base either."""
    loaded = left_out | {row["case"] for row in head if not NOT_LOADED.search(row.get("error") or "")}
    for row in (row for row in head if row["case"] not in loaded):
        stop = Stop if is_outage(row["error"]) else HeadFailed
        raise stop(f"With this change, '{row['case']}' does not load. {row['error']}")
    try:
        without_skipped(head, has_seen_calls=has_seen_calls)
    except GateError as error:
        raise Stop(f"With this change, {error}") from None


def _mean_scores(rows: Sequence[Row]) -> dict[str, float]:
    scores: dict[str, list[float]] = {}
    for row in rows:
        if (score := row.get("own_score", row["score"])) is not None:
            scores.setdefault(row["case"], []).append(score)
    return {name: fmean(each) for name, each in scores.items()}


def failing_base_tests(record: CasesRecord, runs: Sequence[Rows]) -> dict[str, Result | None]:
    """The base's tests that never pass with the head's code, unless its own fail too. None: it didn't run."""
    tried, own = ([row for run in runs for row in run[side]] for side in (BASE_TESTS, HEAD))
    results, scores, own_scores = dict(by_test(runs[0][BASE_TESTS])), _mean_scores(tried), _mean_scores(own)
    failing = {case.id: results.get(case.id) for case in record.cases if not scores.get(case.id)}
    return {name: each for name, each in failing.items() if not _asserted(each) or own_scores.get(name, 1)}


def unfit(failing: dict[str, Result | None], unanswered: Rows | None, sent: Sent) -> tuple[str, ...]:
    """Those of the failing tests that fail before they use a model's answer.

    The proxy can't tell which test sent a request. So `unanswered` is a run in which it refused them all:
    such a test fails there in the same way. Without that run, it is any test that crashes.
    """
    if unanswered is None:
        return tuple(name for name, result in failing.items() if _crashed(result))
    base, head = (dict(by_test(unanswered[side])) for side in (BASE, BASE_TESTS))

    # The base's tests leave requests unsent that the head's own send, as when a function becomes async.
    sends_fewer = sent[BASE_TESTS] < sent[BASE] and len(sent[BASE_TESTS]) < len(sent[HEAD])

    def needs_no_answer(name: str, result: Result | None) -> bool:
        again = head.get(name)
        if result and again and name in base and base[name].score:  # its message may hold a time or a path
            return not again.score and again.answer.kind == result.answer.kind
        # An assertion alone shows nothing: an app may give one default when refused and for a useless answer.
        never_asks = sends_fewer and _crashed(base.get(name))
        return _failure(result) == _failure(again) and (never_asks or not _asserted(result))

    return tuple(name for name, result in failing.items() if needs_no_answer(name, result))


def outgrown(failing: dict[str, Result | None], runs: Sequence[Rows]) -> set[str]:
    """Given the base's very answers: those that crash, as on a renamed field, and that the head keeps."""
    own = _mean_scores([row for run in runs for row in run[HEAD]])
    return {name for name, result in failing.items() if _crashed(result) and name in own}


def _asserted(result: Result | None) -> bool:
    return result is not None and result.answer.kind == "ok"


def _crashed(result: Result | None) -> bool:
    return result is None or result.answer.kind == "crashed"


def _failure(result: Result | None) -> str | None:
    """Without the addresses of objects, which differ from run to run."""
    return result and re.sub(r"0x\w+", "", result.reason)


def results_of(record: CasesRecord, rows: Rows) -> dict[str, Results]:
    """One run's result for each case, by side. The base's tests have one only where they fit the head."""
    found = {side: _under_old_names(record, own) for side, own in rows.items() if side != BASE_TESTS}
    if BASE not in rows:
        return found
    base = found[BASE]
    head = found[HEAD] | _not_run(rows[BASE], rows[HEAD], base, found[HEAD])
    head |= {
        name: base[name] for name in record.deleted if name in base
    }  # its own tests say nothing of these
    by_base = {name: result for name, result in head.items() if result.own_score is not None}
    head |= {name: _by_own_assertions(result) for name, result in by_base.items()}
    if BASE_TESTS in rows:
        tried = dict(by_test(rows[BASE_TESTS]))
        tried |= _not_run(rows[BASE], rows[BASE_TESTS], base, tried)
        by_base |= {name: tried[name] for name in tried.keys() - record.unfit}
    for name in by_base.keys() & base.keys():
        if by_base[name].own_score is not None and by_base[name].answer.text == base[name].answer.text:
            by_base[name] = base[name]  # the base's assertions have graded this very answer
    return {BASE: base, BASE_TESTS: by_base, HEAD: head}


def _under_old_names(record: CasesRecord, rows: list[Row]) -> Results:
    results = dict(by_test(rows))
    return results | {
        old: results[new]._replace(reason=f"As '{new}': {results[new].reason}")
        for old, new in record.renamed.items()
        if new in results
    }


def _by_own_assertions(void: Result) -> Result:
    return Result(void.own_score, f"scored {void.own_score:g}", replace(void.answer, kind="ok", error=None))


def _not_run(base_rows: list[Row], head_rows: list[Row], base: Results, head: Results) -> Results:
    """The base's tests that the head skips or lacks, which is its failure."""
    skipped = {row["case"] for row in head_rows if "skipped" in row}
    editable = {row["case"] for row in base_rows if is_editable(row)}
    # A file of tests that can't be imported is reported as a failed test of its own.
    crash = next(
        (result.reason for name, result in head.items() if name not in base and not result.score), ""
    )
    found = {}
    for name in (name for name, result in base.items() if result.score is not None):
        if name in skipped and not is_outage(head[name].reason):
            found[name] = _failed(head[name].reason)
        elif name not in head and name in editable:
            found[name] = lost(NOT_ON_HEAD)
        elif name not in head:
            found[name] = (lost if is_outage(crash) else _failed)(f"The test did not run. {crash}".strip())
    return found


def is_editable(row: Row) -> bool:
    """promptfoo and Inspect keep their cases beside their prompts, so each side may have its own."""
    return "input" in row


def lost(reason: str) -> Result:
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
