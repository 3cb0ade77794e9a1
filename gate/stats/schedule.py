"""Which calls to make. Work goes in rounds, and each round is a function of the rounds before it.

Only the first round grows while it runs, through `second_opinion`.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from gate.stats.arrays import DUST, Bools, Floats, Ints, sums
from gate.stats.breaks import GAP, Breaks
from gate.stats.decision import not_shown
from gate.stats.layout import Layout, SuiteInfo
from gate.stats.look import Look, readings
from gate.stats.normal import Z95
from gate.stats.sample import Sample

LOOKS = (2, 3, 4, 5, 7, 10)  # whole runs after which to look; each look costs one wait for the slowest call
SECOND_OPINIONS = 2  # pairs of follow-ups that a case may get before the first look
FLIP_PAIRS = 8  # a flip that may decide the verdict is seen this often, however soon it is significant
MOST_PAIRS = 16  # a case with this many pairs of calls gets no more follow-ups
SPARE_PAIRS = 200  # follow-ups stop at SECOND_OPINIONS a case and this many more, but for critical cases


@dataclass(frozen=True)
class Round:
    """Calls to make all at once."""

    runs: Ints  # by suite: further whole runs
    pairs: Ints  # by case: follow-ups
    probe_all: bool = False  # beside stored answers: the rest of the base's first run

    def __bool__(self) -> bool:
        return bool(self.runs.any() or self.pairs.any() or self.probe_all)


def first_runs(suite: SuiteInfo, *, shard: bool = False) -> int:
    policy = suite.policy
    stops_early = policy.early_stop and policy.rule == "paired" and not shard
    return min(LOOKS[0], policy.usual_runs) if stops_early else policy.usual_runs


def takes_second_opinions(suite: SuiteInfo, *, shard: bool = False) -> bool:
    """More whole runs in the first round do the same work."""
    return suite.follow_ups and first_runs(suite, shard=shard) <= LOOKS[0]


def second_opinion(drops: Floats) -> Bools:
    """Whether a case gets another pair at once, from its drop in the first run and in each follow-up.

    It takes one row for each case. Run 2 is not read, so these calls overlap it.
    """
    flipped = np.maximum(drops.min(axis=1), -drops.max(axis=1)) >= GAP - DUST
    return np.asarray(flipped & (drops.shape[1] <= SECOND_OPINIONS))


def next_round(sample: Sample) -> Round | None:
    """None when the verdict is settled. A call is made if any reading of the lost calls asks for it."""
    layout, looks = sample.layout, readings(sample)
    every = [breaks for look in looks for breaks in look.breaks]
    asked = np.bincount(sample.head.case, minlength=layout.size)
    young = asked < FLIP_PAIRS
    no_runs, nobody = np.zeros_like(sample.runs), np.zeros(layout.size, np.bool_)

    if all(map(_settled, looks)):  # all that remains is to name the cases
        unnamed = _union(each.unproven | each.critical_unproven for each in looks[0].breaks)
        pairs = _follow_ups(looks[0], unnamed, exempt=nobody)
        return Round(no_runs, pairs) if pairs[looks[0].pairs.drop > 0].any() else None

    # The cases on which the verdict may turn, and those that are worth a check before a hold for breaks.
    unproven, worth_checking = _union(each.critical_unproven for each in every), nobody.copy()
    not_always_broken = _union(~_union(each.broke for each in look.breaks) for look in looks)
    not_always_broken &= looks[0].pairs.paired  # a side that has never answered won't start now
    for breaks in every:
        if breaks.alone(breaks.fell):
            unproven |= breaks.unproven | (breaks.fell & not_always_broken)
            worth_checking |= (breaks.clean & young) | (breaks.disputed & breaks.alone(breaks.broke))
    pairs = _follow_ups(looks[0], unproven | worth_checking, exempt=layout.critical)
    further = runs_to_next_look(sample)
    # Whole runs stand in where follow-ups can't be made.
    runs = further * (sums(layout.suite, unproven & ~layout.follow_ups) > 0)

    # Breaks are cheap to settle, so they go before further runs.
    on_breaks = any(each.alone(each.fell) for each in every) and (pairs.any() or runs.any())
    if not on_breaks and not all(any(each.held for each in look.breaks) for look in looks):
        runs = np.maximum(runs, further * _union(_in_doubt(look) for look in looks))
    if not runs.any() and not pairs.any() and any(each.fell.any() for each in looks[0].breaks):
        # Before a pass, confirm each flip: a fall so that it can be named, a rise before it offsets one.
        flips = _union(each.unproven | (each.clean & young) for each in looks[0].breaks)
        pairs = _follow_ups(looks[0], flips, exempt=nobody)
    return Round(runs, pairs) or None


def next_shard_round(sample: Sample, everywhere: tuple[int, int]) -> Round | None:
    """A shard can't see the other cases, so it confirms whatever might matter. See `Breaks`."""
    layout, looks = sample.layout, readings(sample)
    every = [Breaks(family, look.pairs, everywhere) for look in looks for family in layout.families]
    wanted = _union(each.unproven | each.disputed | each.critical_unproven for each in every)
    pairs = _follow_ups(looks[0], wanted, exempt=layout.critical)
    return Round(np.zeros_like(sample.runs), pairs) or None


def runs_to_next_look(sample: Sample) -> Ints:
    runs = sample.runs
    later: Ints = np.array(
        [next((look for look in LOOKS if look > each), each + each // 2) for each in runs.tolist()]
    )
    return np.clip(later, runs, np.maximum(sample.layout.most_runs, runs)) - runs


def planned_pairs(layout: Layout) -> list[tuple[float, float, float]]:
    """For each suite, the pairs of calls to a case: the fewest, those of a harmless change, and the most."""
    followed = int(layout.follow_ups.sum())
    allowance = SECOND_OPINIONS * layout.size + SPARE_PAIRS + MOST_PAIRS * int(layout.critical.sum())
    most_follow_ups = min(allowance / max(followed, 1), MOST_PAIRS - 1)
    planned = []
    for suite in layout.suites:
        first, last = first_runs(suite), suite.policy.most_runs
        # As simulated on pool t0: the chance of going on after a run, and the follow-ups.
        likely = first + sum(1.5 / run**2 for run in range(first, last)) + 0.2 * suite.follow_ups
        planned.append((float(first), likely, last + most_follow_ups * suite.follow_ups))
    return planned


def _union(masks: Iterable[Bools]) -> Bools:
    return reduce(np.logical_or, masks).copy()


def _settled(look: Look) -> bool:
    return any(each.settled.any() for each in look.tests) or any(
        each.critical_broke.any() for each in look.breaks
    )


def _in_doubt(look: Look) -> Bools:
    """The suites that have a case in some test that more runs could turn."""
    layout, runs = look.layout, look.sample.runs
    doubtful = np.zeros(runs.size, np.bool_)
    for tests in look.tests:
        doubtful[layout.suite[tests.slices.case[tests.in_doubt[tests.slices.owner]]]] = True
    # A pass before the last run must be shown by a wider interval, or two looks would give two chances.
    doubtful[not_shown(look, Z95 * math.sqrt(2))] = True
    return doubtful


def _follow_ups(seen: Look, wanted: Bools, *, exempt: Bools) -> Ints:
    """Doubles the calls of each wanted case, the largest moves first, while the allowance lasts."""
    head, layout = seen.sample.head, seen.layout
    asked = np.bincount(head.case, minlength=layout.size)
    pairs: Ints = np.minimum(asked, MOST_PAIRS - asked).clip(min=0) * (wanted & layout.follow_ups)
    if pairs.any():
        left = SECOND_OPINIONS * layout.size + SPARE_PAIRS - np.count_nonzero(head.extra)
        order = np.argsort(-np.abs(seen.pairs.drop), kind="stable")
        pairs[order[(pairs[order].cumsum() > left) & ~exempt[order]]] = 0
    return pairs
