"""Tokens, cost, latency, failures and backends over time, from the call log."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import Literal

import numpy as np

from gate.core.settings import Limits
from gate.core.variant import SIDES
from gate.log.index import CallSummary, SuiteCalls
from gate.stats.arrays import Tally, tidy
from gate.stats.limits import rise_beyond
from gate.verdict.format import Moment, Overrun, Requests, Shift, SideFacts

MOMENTS = 40
LARGE_SHIFT = 0.25
FELT_SECONDS = 0.1
MOST_UNMEASURED = 0.1  # of the cases, for a limit to count as checked
Measure = Callable[[CallSummary], float | None]
MEASURES: dict[Literal["tokens", "cost", "latency"], Measure] = {
    "tokens": lambda row: None if row.input_tokens is None else row.input_tokens + (row.output_tokens or 0),
    "cost": lambda row: row.list_dollars,
    "latency": lambda row: row.latency,
}
# These have no answer to measure. Counted as free and instant, they would make a broken side look cheap.
UNANSWERED = ("lost", "too-long", "crashed")


def side_facts(recorded: SuiteCalls, side: str, model: str | None) -> SideFacts | None:
    if not (rows := recorded.regular(side).values()):
        return None
    answered = [row for row in rows if row.kind not in UNANSWERED]

    def mean(measure: Measure) -> float | None:
        known = [value for row in answered if (value := measure(row)) is not None]
        return fmean(known) if known else None

    return SideFacts(
        model=model,
        input_tokens=mean(lambda row: row.input_tokens),
        output_tokens=mean(lambda row: row.output_tokens),
        dollars=mean(MEASURES["cost"]),
        latency=mean(MEASURES["latency"]),
        failures=failures(recorded.rows[side].values()),
    )


def requests(recorded: SuiteCalls) -> Requests | None:
    sent, count = recorded.requests, recorded.requests.by_source
    if not recorded.suite.proxy:
        return None
    return Requests(
        live=count["live"],
        shared=count["shared"],
        stored=count["stored"],
        differing=sent.differing,
        removed=sent.removed,
        added=sent.added,
    )


def failures(rows: Iterable[CallSummary]) -> dict[str, int]:
    kinds = Counter("check-error" if row.grade_place and row.score is None else row.kind for row in rows)
    return {kind: count for kind, count in sorted(kinds.items()) if kind != "ok"}


def overruns(recorded: SuiteCalls, limits: Limits) -> tuple[tuple[Overrun, ...], list[str]]:
    """The limits that were passed, and the names of those that could not be checked."""
    passed: list[Overrun] = []
    unknown: list[str] = []
    for name, measure in MEASURES.items():
        if (percent := getattr(limits, name)) is not None:
            base, head = (_per_case(recorded, side, measure) for side in SIDES)
            known = np.count_nonzero(base.count * head.count)
            if known <= (1 - MOST_UNMEASURED) * np.count_nonzero(base.count + head.count):
                unknown.append(name)
            if (rise := rise_beyond(base, head, percent / 100)) is not None:
                passed.append(Overrun(name, rise, percent / 100))
    return tuple(passed), unknown


def shifts(recorded: SuiteCalls) -> tuple[Shift, ...]:
    """Tokens stand in for an unknown cost. Replies that were used again say nothing of latency."""
    found: dict[str, Shift] = {}
    is_reused = recorded.stored or recorded.requests.by_source["live"] < recorded.requests.total
    for name, measure in MEASURES.items():
        base, head = (_per_case(recorded, side, measure) for side in SIDES)
        rise, fall = rise_beyond(base, head, 0), rise_beyond(head, base, 0)
        change = rise or (fall and tidy(1 / (1 + fall) - 1)) or 0
        if name == "cost" and (base.count * head.count).any():
            found.pop("tokens", None)
        if name == "latency" and (is_reused or abs((head.mean - base.mean).mean()) < FELT_SECONDS):
            continue
        if abs(change) >= LARGE_SHIFT:
            found[name] = Shift(name, change)
    return tuple(found.values())


def _per_case(recorded: SuiteCalls, side: str, measure: Measure) -> Tally:
    measured = [
        (case, value)
        for (case, _), row in recorded.regular(side).items()
        if row.kind not in UNANSWERED and row.latency and (value := measure(row)) is not None
    ]
    cases, values = np.array(measured, np.float64).reshape(-1, 2).T
    return Tally.of(cases.astype(np.int64), values, len(recorded.suite.cases))


def timeline(rows: Sequence[CallSummary]) -> tuple[Moment, ...]:
    answered = [row for row in rows if row.kind not in UNANSWERED and (row.backend or row.kind == "ok")]
    if not answered:
        return ()
    start, end = min(row.at for row in answered), max(row.at for row in answered)
    slices = min(MOMENTS, math.ceil(len(answered) / 10))
    width = (end - start) / slices
    counts: list[Counter[str]] = [Counter() for _ in range(slices)]
    for row in answered:
        counts[min(int((row.at - start) / (width or 1)), slices - 1)][row.backend] += 1
    return tuple(
        Moment(round(i * width, 3), dict(sorted(count.items())), round(start + i * width, 3), round(width, 3))
        for i, count in enumerate(counts)
    )
