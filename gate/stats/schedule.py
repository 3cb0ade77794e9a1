"""Which calls to make. Work goes in rounds, and each round is a function of the rounds before it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from gate.stats.analysis import Analysis, analyse
from gate.stats.arrays import DUST, Bools, Ints, sums
from gate.stats.breaks import Breaks
from gate.stats.decision import not_shown
from gate.stats.layout import Layout
from gate.stats.normal import Z95
from gate.stats.policy import Policy
from gate.stats.sample import Sample
from gate.stats.thresholds import (
    ANALYSES,
    EARLY_FOLLOW_UPS,
    FLIP_PAIRS,
    GAP,
    MOST_PAIRS,
    SPARE_PAIRS,
    USUAL_RUNS,
)


@dataclass(frozen=True)
class Round:
    """Calls to make all at once."""

    runs: Ints  # by suite: further whole runs
    pairs: Ints  # by case: follow-ups

    def __bool__(self) -> bool:
        return bool(self.runs.any() or self.pairs.any())


def first_runs(policy: Policy, *, shard: bool = False) -> int:
    stops_early = policy.early_stop and policy.rule == "paired" and not shard
    return min(ANALYSES[0], policy.usual_runs) if stops_early else policy.usual_runs


def keeps_flipping(drops: Sequence[float]) -> bool:
    """Whether a case moved far, the same way, in each of these pairs of calls. A lost call is NaN."""
    return all(drop >= GAP - DUST for drop in drops) or all(-drop >= GAP - DUST for drop in drops)


def next_round(sample: Sample) -> Round | None:
    """None when the verdict is settled. A call is made if any way of scoring the lost calls asks for it."""
    layout, analyses = sample.layout, analyse(sample)
    every = [breaks for analysis in analyses for breaks in analysis.breaks]
    asked = np.bincount(sample.head.case, minlength=layout.size)
    young = asked < FLIP_PAIRS
    no_runs, nobody = np.zeros_like(sample.runs), np.zeros(layout.size, np.bool_)

    if all(map(_settled, analyses)):  # all that remains is to name the cases
        unnamed = _union(each.unproven | each.critical_unproven for each in analyses[0].breaks)
        pairs = _follow_ups(analyses[0], unnamed, exempt=nobody)
        return Round(no_runs, pairs) if pairs[analyses[0].pairs.drop > 0].any() else None

    # The cases on which the verdict may turn, and those that are worth a check before a hold for breaks.
    unproven, worth_checking = _union(each.critical_unproven for each in every), nobody.copy()
    not_always_broken = _union(~_union(each.broke for each in analysis.breaks) for analysis in analyses)
    not_always_broken &= analyses[0].pairs.paired  # a side that has never answered won't start now
    for breaks in every:
        if breaks.may_hold(breaks.fell):
            unproven |= breaks.unproven | (breaks.fell & not_always_broken)
            unproven |= breaks.disputed & breaks.may_hold(breaks.broke)
            worth_checking |= breaks.clean & young
    pairs = _follow_ups(analyses[0], unproven | worth_checking, exempt=layout.critical)
    further = runs_to_next_analysis(sample)
    # Whole runs stand in where follow-ups can't be made.
    runs = further * (sums(layout.suite, unproven & ~layout.follow_ups) > 0)

    # Breaks are cheap to settle, so they go before further runs.
    on_breaks = any(each.may_hold(each.fell) for each in every) and (pairs.any() or runs.any())
    if not on_breaks and not all(any(each.held.any() for each in analysis.breaks) for analysis in analyses):
        runs = np.maximum(runs, further * _union(_in_doubt(analysis) for analysis in analyses))
    fell = _union(each.fell for each in analyses[0].breaks)
    if not runs.any() and not pairs.any() and fell.any():
        # Before a pass, confirm each flip: a fall so that it can be named, a rise before it offsets one.
        # A runner does so with its usual runs.
        flips = _union(each.unproven | (each.clean & young) for each in analyses[0].breaks)
        pairs = _follow_ups(analyses[0], flips, exempt=nobody)
        runs = further * (sample.runs < USUAL_RUNS) * (sums(layout.suite, fell & layout.runner) > 0)
    return Round(runs, pairs) or None


def next_shard_round(sample: Sample, everywhere: tuple[int, int]) -> Round | None:
    """A shard can't see the other cases, so it confirms whatever might matter. See `Breaks`."""
    layout, analyses = sample.layout, analyse(sample)
    every = [
        Breaks(family, analysis.pairs, everywhere) for analysis in analyses for family in layout.families
    ]
    wanted = _union(each.unproven | each.disputed | each.critical_unproven for each in every)
    pairs = _follow_ups(analyses[0], wanted, exempt=layout.critical)
    return Round(np.zeros_like(sample.runs), pairs) or None


def runs_to_next_analysis(sample: Sample) -> Ints:
    runs = sample.runs
    later: Ints = np.array(
        [next((after for after in ANALYSES if after > each), each + each // 2) for each in runs.tolist()]
    )
    return np.clip(later, runs, np.maximum(sample.layout.most_runs, runs)) - runs


def planned_pairs(layout: Layout) -> list[tuple[float, float, float]]:
    """For each suite, the pairs of calls to a case: the fewest, those of a harmless change, and the most."""
    followed = int(layout.follow_ups.sum())
    allowance = EARLY_FOLLOW_UPS * layout.size + SPARE_PAIRS + MOST_PAIRS * int(layout.critical.sum())
    most_follow_ups = min(allowance / max(followed, 1), MOST_PAIRS - 1)
    planned = []
    for suite in layout.suites:
        first, last = first_runs(suite.policy), suite.policy.most_runs
        # As simulated on pool t0: the chance of going on after a run, and the follow-ups.
        likely = first + sum(1.5 / run**2 for run in range(first, last)) + 0.2 * suite.follow_ups
        planned.append((float(first), likely, last + most_follow_ups * suite.follow_ups))
    return planned


def _union(masks: Iterable[Bools]) -> Bools:
    return reduce(np.logical_or, masks).copy()


def _settled(analysis: Analysis) -> bool:
    return any(each.settled.any() for each in analysis.tests) or any(
        each.critical_broke.any() for each in analysis.breaks
    )


def _in_doubt(analysis: Analysis) -> Bools:
    """The suites that have a case in some test that more runs could turn."""
    layout, runs = analysis.layout, analysis.sample.runs
    doubtful = np.zeros(runs.size, np.bool_)
    for tests in analysis.tests:
        doubtful[layout.suite[tests.slices.case[tests.in_doubt[tests.slices.owner]]]] = True
    # A pass before the last run must be shown by a wider interval, or two analyses would give two chances.
    doubtful[not_shown(analysis, Z95 * math.sqrt(2))] = True
    return doubtful


def _follow_ups(observed: Analysis, wanted: Bools, *, exempt: Bools) -> Ints:
    """Doubles the calls of each wanted case, the largest moves first, while the allowance lasts."""
    head, layout = observed.sample.head, observed.layout
    asked = np.bincount(head.case, minlength=layout.size)
    pairs: Ints = np.minimum(asked, MOST_PAIRS - asked).clip(min=0) * (wanted & layout.follow_ups)
    if pairs.any():
        left = EARLY_FOLLOW_UPS * layout.size + SPARE_PAIRS - np.count_nonzero(head.extra)
        order = np.argsort(-np.abs(observed.pairs.drop), kind="stable")
        pairs[order[(pairs[order].cumsum() > left) & ~exempt[order]]] = 0
    return pairs
