"""The runs that each side made alone: the head's beside a stored base, then the base's to catch up.

A bad spell at the provider, such as a cold start, would have hit one side only. So those runs never make a
hold by themselves, and are made again if the base fell in them. `ahead` has their number for each suite.
`then_and_now` has the stored answers as its base, and today's base as its head.
"""

from dataclasses import replace

import numpy as np

from gate.stats.arrays import Bools, Ints, ratio
from gate.stats.drift import Moments, against_repeat_noise
from gate.stats.look import readings
from gate.stats.normal import Z95
from gate.stats.pairs import Pairs
from gate.stats.sample import Calls, Sample
from gate.stats.schedule import LOOKS, Round, next_round, runs_to_next_look

MOVED_Z = 3  # "the provider changed" is stated as a fact


def has_moved(then_and_now: Sample) -> bool:
    """Whether one suite's base, as stored, scores differently when it is asked today."""
    then, now = _moments(then_and_now)
    # The cases and the requests are the same, so only repeat noise stands in the way.
    return max(against_repeat_noise(then, now), against_repeat_noise(now, then)) >= MOVED_Z


def runs_to_redo(then_and_now: Sample, ahead: Ints) -> Ints:
    """If the base fell while it caught up, a drop could hide behind that."""
    layout, today = then_and_now.layout, then_and_now.head
    then, now = _moments(replace(then_and_now, head=today.take(~_side_by_side(then_and_now, today, ahead))))
    suites = (layout.suite == index for index in range(ahead.size))
    fell = against_repeat_noise(then, now) >= Z95 or any(
        against_repeat_noise(then.only(cases), now.only(cases)) >= MOVED_Z for cases in suites
    )
    return ahead if fell else np.zeros_like(ahead)


def next_round_after(sample: Sample, ahead: Ints, redo: Ints) -> Round | None:
    """The usual rounds without the runs to `redo`, then more until a drop shows side by side too."""
    rest, no_pairs = sample.without_first_runs(redo), np.zeros(sample.layout.size, np.int64)
    step = (
        Round((LOOKS[0] - rest.runs).clip(min=0) * (redo > 0), no_pairs)
        or next_round(rest)
        or Round(runs_to_next_look(rest) * _unconfirmed(rest, ahead - redo), no_pairs)
    )
    return replace(step, runs=np.minimum(step.runs, sample.layout.most_runs - sample.runs)) or None


def left_out(sample: Sample, ahead: Ints, redo: Ints) -> Ints:
    """Each suite's first runs that don't count."""
    redone = redo * (sample.runs - redo >= LOOKS[0])
    return redone + _head_recovered(sample.without_first_runs(redone), ahead - redone)


def _head_recovered(sample: Sample, ahead: Ints) -> Ints:
    """The first runs that alone show the drop, where the head has done clearly better since."""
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


def _moments(sample: Sample) -> tuple[Moments, Moments]:
    sides = (side.regular().answered() for side in (sample.base, sample.head))
    base, head = (Moments.of(side.case, side.score, sample.layout.size) for side in sides)
    return base, head
