"""A head's calls under the other side's idea of a right answer, where a change edits tests or checks."""

from collections import defaultdict
from dataclasses import replace

from gate.core.variant import BASE, BASE_TESTS, HEAD
from gate.log.index import CallKey, CallSummary, SuiteCalls


def base_test_rows(recorded: SuiteCalls) -> dict[CallKey, CallSummary]:
    """The head's calls with the base's tests, where those fit it. A runner logs no others."""
    rows = recorded.rows.get(BASE_TESTS, {})
    if recorded.suite.runner:
        return rows
    return {key: row for key, row in rows.items() if row.kind != "crashed" or row.input_tokens}


def by_base_tests(recorded: SuiteCalls) -> SuiteCalls:
    return _with_head(recorded, base_test_rows(recorded))


def by_own_checks(recorded: SuiteCalls) -> SuiteCalls:
    regraded = {
        key: replace(row, score=row.regraded, passed=row.regraded == 1)
        for key, row in recorded.rows[HEAD].items()
        if row.regraded is not None
    }
    return _with_head(recorded, regraded)


def _with_head(recorded: SuiteCalls, rows: dict[CallKey, CallSummary]) -> SuiteCalls:
    if not rows:
        return recorded
    return replace(
        recorded, rows=defaultdict(dict, {BASE: recorded.rows[BASE], HEAD: recorded.rows[HEAD] | rows})
    )
