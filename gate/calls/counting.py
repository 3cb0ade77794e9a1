"""How a suite's answers count: which are failures whatever their checks found."""

from collections import defaultdict
from dataclasses import replace

from gate.calls.index import CallSummary, SuiteCalls
from gate.core.answer import NO_ANSWER

PARTIAL = ("cut-off", "refused")
USUAL_SHARE = 0.1  # of the base's calls
LABEL_TOKENS = 16  # a cap this low is meant to cut the answer after its first words


def as_counted(recorded: SuiteCalls) -> SuiteCalls:
    """A cut-off or refused answer fails, unless the base shows that the suite expects such answers."""
    reference = [row for row in (recorded.rows["base"] or recorded.rows["head"]).values() if not row.extra]
    expected = {
        kind
        for kind in PARTIAL
        if sum(row.kind == kind and bool(row.score) for row in reference) >= USUAL_SHARE * len(reference)
    }
    if any(map(_is_label, reference)):
        expected.add("cut-off")

    def counted(row: CallSummary) -> CallSummary:
        fails = row.score and row.kind in PARTIAL and row.kind not in expected
        return replace(row, score=0.0, passed=False) if fails else row

    rows = {side: {key: counted(row) for key, row in rows.items()} for side, rows in recorded.rows.items()}
    return replace(recorded, rows=defaultdict(dict, rows))


def is_failure(row: CallSummary) -> bool:
    """The call gave no whole answer, and failed."""
    on_purpose = row.kind == "cut-off" and _is_label(row)
    return row.score == 0 and row.kind in (*NO_ANSWER, *PARTIAL) and not on_purpose


def _is_label(row: CallSummary) -> bool:
    return row.cap is not None and row.cap <= LABEL_TOKENS
