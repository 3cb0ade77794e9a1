"""A suite's calls with the base's stored answers among them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from gate.core.variant import BASE, HEAD, SIDES
from gate.log.index import CallSummary, Key, SuiteCalls
from gate.log.samples import to_sample
from gate.stats.ahead import runs_to_redo
from gate.stats.arrays import Ints
from gate.stats.sample import Sample


def stored_runs(recorded: SuiteCalls) -> int:
    """Zero unless every case has them all, which a log that was cut short may not."""
    runs = max((run for _, run in recorded.stored), default=0)
    return runs if len(recorded.stored) == runs * recorded.suite.size else 0


def with_stored(recorded: SuiteCalls) -> SuiteCalls:
    """The stored runs come first. Today's first run follows, as follow-ups unless it has every case."""
    runs, today = stored_runs(recorded), recorded.rows[BASE]
    whole = sum(run == 1 for _, run in today) == recorded.suite.size
    later = {
        (case, run + runs): replace(row, extra=row.extra or not whole) for (case, run), row in today.items()
    }
    return replace(recorded, rows=defaultdict(dict, {**recorded.rows, BASE: recorded.stored | later}))


def as_asked(recorded: SuiteCalls, *, base: Collection[Key], head: Collection[Key]) -> SuiteCalls:
    """Without the calls that a resumed run has in its log, and has not come to yet."""
    rows = {
        side: {key: row for key, row in recorded.rows[side].items() if key in asked}
        for side, asked in ((BASE, base), (HEAD, head))
    }
    return replace(recorded, rows=defaultdict(dict, rows))


def stored_age(recorded: SuiteCalls) -> int:
    """The oldest stored answer's age in seconds, at the head's latest call."""
    now = max((row.at for row in recorded.rows[HEAD].values()), default=0)
    return max(round(now - min(row.at for row in recorded.stored.values())), 0)


def without_first_runs(recorded: SuiteCalls, runs: int) -> SuiteCalls:
    """The later runs are numbered from 1. The cases that a pull request adds keep theirs."""
    rows = defaultdict[str, dict[Key, CallSummary]](dict)
    for side in SIDES:
        for (case, run), row in recorded.rows[side].items():
            number = run if row.extra or recorded.suite.cases[case].added else run - runs
            if number > 0:
                rows[side][case, number] = row
    return replace(recorded, rows=rows)


def then_and_now(recorded: SuiteCalls) -> SuiteCalls:
    """The stored answers as the base, and today's base as the head. Its backends excuse nothing."""
    rows = defaultdict(dict, {BASE: recorded.stored, HEAD: recorded.rows[BASE]})
    return replace(recorded, suite=replace(recorded.suite, model_changed=True), rows=rows)


def ahead_and_redo(suites: Sequence[SuiteCalls]) -> tuple[Ints, Ints]:
    """By suite: the runs that each side made alone, and those of them that must be made again."""
    ahead = np.array([each.ahead for each in suites])
    if not ahead.any():
        return ahead, ahead
    samples = [to_sample(then_and_now(each), each.suite.indices(added=False)) for each in suites]
    return ahead, runs_to_redo(Sample.joined(samples), ahead)
