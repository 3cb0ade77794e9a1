"""How a suite's answers count: which are failures whatever their checks found."""

from collections import defaultdict
from dataclasses import replace

from gate.core.answer import NO_ANSWER
from gate.core.variant import SIDES
from gate.log.index import CallSummary, SuiteCalls

PARTIAL = ("cut-off", "refused")
USUAL_SHARE = 0.1  # of the base's calls
LABEL_TOKENS = 16  # a cap this low is meant to cut the answer after its first words


def as_counted(recorded: SuiteCalls) -> SuiteCalls:
    """A cut-off or refused answer fails, unless the base shows that the suite expects such answers."""
    if not any(row.kind in PARTIAL for rows in recorded.rows.values() for row in rows.values()):
        return recorded  # spares a large suite a copy of every row
    base, head = ([row for row in recorded.rows[side].values() if not row.extra] for side in SIDES)
    expected = {kind for kind in PARTIAL if _is_usual(kind, base or head, head)}
    if any(map(_is_label, base or head)):
        expected.add("cut-off")
    # A limit that falls just where the answer ends has cut nothing off.
    calls = ((case, row) for rows in recorded.rows.values() for (case, _), row in rows.items())
    whole = {(case, row.answer_hash) for case, row in calls if row.kind == "ok"}

    def counted(case: int, row: CallSummary) -> CallSummary:
        fails = row.score and row.kind in PARTIAL and row.kind not in expected
        return (
            replace(row, score=0.0, passed=False) if fails and (case, row.answer_hash) not in whole else row
        )

    rows = {
        side: {key: counted(key[0], row) for key, row in rows.items()} for side, rows in recorded.rows.items()
    }
    return replace(recorded, rows=defaultdict(dict, rows))


def _is_usual(kind: str, base: list[CallSummary], head: list[CallSummary]) -> bool:
    before, after = (
        sum(row.kind == kind and bool(row.score) for row in rows) / max(len(rows), 1) for rows in (base, head)
    )
    return before >= USUAL_SHARE and after <= before + 2 * USUAL_SHARE


def is_failure(row: CallSummary) -> bool:
    """The call gave no whole answer, and failed."""
    on_purpose = row.kind == "cut-off" and _is_label(row)
    return row.score == 0 and row.kind in (*NO_ANSWER, *PARTIAL) and not on_purpose


def _is_label(row: CallSummary) -> bool:
    return row.cap is not None and row.cap <= LABEL_TOKENS
