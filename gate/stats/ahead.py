"""The head's runs that came ahead of a fresh base's, while it was still being compared with a stored one.

A bad spell at the provider, such as a cold start, would have hit those runs alone. So they never make a hold
by themselves. `ahead` has their number for each suite.
"""

import numpy as np

from gate.stats.arrays import Bools, Ints, ratio
from gate.stats.drift import Moments, against_repeat_noise
from gate.stats.look import readings
from gate.stats.normal import Z95
from gate.stats.pairs import Pairs
from gate.stats.sample import Calls, Sample
from gate.stats.schedule import LOOKS, Round, runs_to_next_look


def confirming_round(sample: Sample, ahead: Ints) -> Round | None:
    """For a settled verdict: more runs, until the calls that were made side by side show the drop too."""
    runs = runs_to_next_look(sample) * _unconfirmed(sample, ahead)
    return Round(runs, np.zeros(sample.layout.size, np.int64)) or None


def left_out(sample: Sample, ahead: Ints) -> Ints:
    """Each suite's first runs that don't count, since only they show the drop, and the head has recovered."""
    suspect, layout = _unconfirmed(sample, ahead) & (sample.runs - ahead >= LOOKS[0]), sample.layout
    # Where the head has its own code or model, a bad start may be the change's doing.
    suspect &= ~np.array([suite.model_changed for suite in layout.suites])
    head = sample.head.regular().answered()
    later, cases = _side_by_side(sample, head, ahead), suspect[layout.suite]
    first, rest = (
        Moments.of(head.case[rows], head.score[rows], layout.size).only(cases) for rows in (~later, later)
    )
    return ahead * (suspect & (against_repeat_noise(rest, first) >= Z95))


def _unconfirmed(sample: Sample, ahead: Ints) -> Bools:
    """The suites in a test that holds, and whose drop the calls that were made side by side don't show."""
    layout, unconfirmed = sample.layout, np.zeros(ahead.size, np.bool_)
    if not ahead.any():
        return unconfirmed
    look, *_ = readings(sample)
    base, head = (side.take(_side_by_side(sample, side, ahead)) for side in look.pairs.calls)
    drop = Pairs(base, head, layout.size).drop
    for test in look.tests:
        slices, units = test.slices, test.slices.units(drop)
        shown = ratio(slices.over_units(units), np.sqrt(slices.over_units(units**2))) >= Z95
        unconfirmed[layout.suite[slices.case[(test.held & ~shown)[slices.owner]]]] = True
    return unconfirmed


def _side_by_side(sample: Sample, calls: Calls, ahead: Ints) -> Bools:
    return calls.extra | (calls.run > ahead[sample.layout.suite[calls.case]])
