"""Which tests are judged, and what one side's results say about the tests that the other doesn't list."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean, median

from gate.core.errors import GateError, Where
from gate.results.rows import MODEL_SECONDS, NO_SERVICE, NOT_LOADED, WANTS_A_KEY, Row, is_outage, void

MORE_FAILURES = 3  # within one test; fewer may be a teardown's error, or chance


def without_skipped(
    rows: Sequence[Row], where: Where | None = None, *, has_seen_calls: bool = False
) -> list[Row]:
    """The base's rows, less the tests that it always skips or gives NaN, or names anew in each run.

    Raises GateError where the tests that matter may not have run, since the rest could pass without a model.
    Where the rest were seen to ask one, a few may lack a package or a service. One that lacks a key is
    likely to be an eval, so it must run.
    """
    listed = Counter(row["case"] for row in rows)
    if listed and median(listed.values()) > 1:
        rows = [row for row in rows if listed[row["case"]] > 1 or "input" in row]
    ran = {row["case"] for row in rows if _ran(row) and not (has_seen_calls and _is_unequipped(row))}
    idle = {row["case"]: why_idle(row) for row in rows if row["case"] not in ran}
    wanting = [
        case
        for case, why in idle.items()
        if WANTS_A_KEY.search(why) or (NOT_LOADED.search(why) and not has_seen_calls)
    ]
    if wanting or len(idle) > len(ran):
        case = next(iter(wanting or idle))
        raise GateError(
            f"{len(idle):,} of the {len(idle) + len(ran):,} tests did not run, such as '{case}'"
            f"{f' ({idle[case][:300]})' if idle[case] else ''}. "
            "Give them what they need, or don't select them.",
            where,
        )
    return [row for row in rows if row["case"] in ran]


def why_idle(row: Row) -> str:
    return str(row.get("stopped_by") or row.get("skipped") or row.get("error") or "")


def _is_unequipped(row: Row) -> bool:
    """Unlike an outage, a missing key or service will be missing on the next try too."""
    error = row.get("error") or ""
    return bool(WANTS_A_KEY.search(error) or NO_SERVICE.search(error))


def refuse_skipped_evals(rows: Sequence[Row]) -> None:
    """For tests that sent no request that the gate saw. Only those that took time can have asked a model.

    Raises GateError if more were skipped than that, since the skipped ones may be the evals.
    """
    ran = {row["case"] for row in rows if _ran(row)}
    skipped = {row["case"]: row["skipped"] for row in rows if "skipped" in row and row["case"] not in ran}
    slow = {row["case"] for row in rows if row["case"] in ran and (row.get("latency") or 0) >= MODEL_SECONDS}
    if len(skipped) > len(slow):
        case, why = next(iter(skipped.items()))
        raise GateError(
            f"{len(skipped):,} of the {len(skipped) + len(ran):,} tests did not run, such as '{case}'"
            f"{f' ({why[:300]})' if why else ''}, and the gate saw no call to a model from the others. "
            "Give them what they need, or don't select them."
        )


def _ran(row: Row) -> bool:
    """A lost call says why it was lost. A test that is skipped, or scores NaN, has only no score."""
    told = row["score"] is not None or row.get("error") or row.get("reason")
    return bool(told) and not NOT_LOADED.search(row.get("error") or "")


def pass_partly_skipped(rows: Sequence[Row]) -> None:
    """pytest lists a test as skipped when one subtest is. A failure beside the skip shows that it ran."""
    skipping = [((row["case"], row["skip_message"]), row) for row in rows if "skip_message" in row]
    partial = {skip for skip, row in skipping if row["failures"]}
    for skip, row in skipping:
        if skip in partial and not row["failures"]:
            row.pop("skipped", None)
            row |= {"score": 1.0, "reason": ""}


def reconcile(base: list[Row], head: list[Row], *, same_tests: bool = True) -> None:
    """Edits both sides' rows, so that nothing that went wrong on the head is left without a partner.

    Unless both ran the `same_tests`, one that the head lacks may have been deleted.
    """
    _void_regraded(base, head)
    _refuse_hidden_failures(base, head)
    _fail_retried([*base, *head])
    _fail_stopped(base, head)
    if same_tests:
        _fail_unreached(base, head)
    list_as_passed({row["case"] for row in head if row.get("implied") and row["score"] == 0}, base)


def list_as_passed(implied: set[str], rows: list[Row]) -> None:
    """Adds those that the rows lack, since they are listed only when they fail."""
    runs = sorted({row["run"] for row in rows})
    for case in sorted(implied - {row["case"] for row in rows}):
        rows += [{"case": case, "run": run, "score": 1.0, "tags": ()} for run in runs]


def _void_regraded(base: Sequence[Row], head: Sequence[Row]) -> None:
    """Takes away the head's scores where its `grading` is not the base's."""
    by_case, by_input = (
        {row[key]: row["grading"] for row in base if "grading" in row} for key in ("case", "input")
    )
    for row in (row for row in head if row["score"] and "grading" in row):
        # A test keeps its input when its task is renamed.
        if by_case.get(row["case"], by_input.get(row["input"], row["grading"])) != row["grading"]:
            void(row)


def _refuse_hidden_failures(base: Sequence[Row], head: Sequence[Row]) -> None:
    """A test scores 0 whether one of its subtests fails or all do, and those that pass are not listed."""
    before, after = _mean_failures(base), _mean_failures(head)
    for case in sorted(before.keys() & after.keys() - {row["case"] for row in base if row["score"]}):
        if before[case] and after[case] >= before[case] + MORE_FAILURES:
            raise GateError(
                f"The test '{case}' has {before[case]:.0f} failures on the base and {after[case]:.0f} on the "
                "head, which its one score can't show. Make a test of each subtest, as with pytest's "
                "`parametrize`."
            )


def _mean_failures(rows: Sequence[Row]) -> dict[str, float]:
    counts = defaultdict(list)
    for row in rows:
        counts[row["case"]].append(row.get("failures", 0))
    return {case: fmean(each) for case, each in counts.items()}


def _fail_retried(rows: Sequence[Row]) -> None:
    """pytest lists a failed attempt as if it had passed. A test may also be meant to pass several times."""
    fewest: defaultdict[str, float] = defaultdict(lambda: math.inf)
    passes = [row for row in rows if row["score"] and "attempts" in row]
    for row in passes:
        fewest[row["case"]] = min(row["attempts"], fewest[row["case"]])
    for row in passes:
        if row["attempts"] > fewest[row["case"]]:
            row |= {"score": 0.0, "reason": "The test passed only when it was tried again."}


def _fail_stopped(base: Sequence[Row], head: Sequence[Row]) -> None:
    """Fails the tests that a hook of the head's stopped."""
    known = {row["case"] for row in base}
    for row in head:
        if row.get("stopped_by") and row["case"] in known:
            del row["skipped"]
            row |= _not_run(row.pop("stopped_by"))


def _fail_unreached(base: Sequence[Row], head: list[Row]) -> None:
    """Fails the tests whose file the head could not load."""
    known, present = ({row["case"] for row in side if "suites" in row} for side in (base, head))
    missing = known - present
    new = {row["case"]: row for row in head if row["case"] in present - known} if missing else {}
    if not present or (len(new) >= len(missing) and any(row["score"] for row in new.values())):
        return  # they have other names
    # Most tools report such a file as a failed test. jest leaves it out.
    failed = (row for row in new.values() if row["failures"] and not row.get("implied"))
    crashes = [row.get("error") or row["reason"] for row in failed]
    before, after = (max((row.get("suites", 0) for row in side), default=0) for side in (base, head))
    if crashes or after < before:
        why, runs = next(iter(crashes), "Its file did not load."), sorted({row["run"] for row in head})
        head += [{"case": case, "run": run, **_not_run(why)} for case in sorted(missing) for run in runs]


def _not_run(why: str) -> Row:
    return {"score": None if is_outage(why) else 0.0, "error": f"The test did not run. {why}"}
