"""When a pass may lean on the base's stored answers. They can end a run early, and never make a hold.

The provider may have moved since they were stored. A move up could hide a drop, so the base is asked once
more, and the head must keep up with those calls too: the probes.
"""

from dataclasses import replace

import numpy as np

from gate.stats.arrays import DUST, Bools, Floats, Ints, Tally, ratio, sums
from gate.stats.decision import drops
from gate.stats.drops import DropTest
from gate.stats.layout import SuiteInfo
from gate.stats.look import Look, readings
from gate.stats.normal import Z95
from gate.stats.policy import USUAL_RUNS
from gate.stats.sample import Calls, Sample
from gate.stats.schedule import FLIP_PAIRS, LOOKS, SECOND_OPINIONS, Round

HEAD_FELL = 1.2  # the z that means doubt
# For each of these: the z that means doubt, and how much is added to it at half the noise of PRECISE.
PROBES_ROSE = 0.9, 3.0
HEAD_BEHIND = -0.3, 10.0
PRECISE = 1 / 49  # repeat noise as a share of the score. With more, the probes can't show a small rise
LEAST_WEIGHT = 0.3  # of a case in that noise, since the provider may have mended a flaky one
SLICE_LEEWAY = 100  # a slice of this many cases has both limits raised as much as its bar; a smaller, more
WORTH_A_RUN = 2  # past this many times its limit, another run would seldom clear the head
PLAIN_SLACK = 0.5  # the plain drop is a second guide, for a change that hurts only flaky cases
FEW_MOVED = 3  # a z that rests on this many units counts 0.7 of itself
SAME_BACKENDS = 0.9  # of today's calls must come from backends that gave stored answers


def may_lean(suite: SuiteInfo) -> bool:
    """Leaning is an early stop under the usual rule. It needs follow-ups, and room to redo the first runs."""
    policy = suite.policy
    has_room = policy.most_runs >= 2 * LOOKS[0]
    return suite.follow_ups and policy.early_stop and policy.rule == "paired" and has_room


def probes(stored: Calls, cases: int) -> Bools:
    """The cases that the base is asked at first. The others count as passed, the worst for the head."""
    return Tally.of(stored.case, stored.score, cases).mean < 1


def screen(sample: Sample, stored_runs: Ints) -> Round | None:
    """The next calls: an empty round once a pass is earned, or None if the base must run afresh.

    Only the head makes the round's whole runs. The base's first `stored_runs` runs of each suite are the
    stored ones, and the next has the probes.
    """
    layout, base, head = sample.layout, sample.base, sample.head.regular()
    after = base.run - stored_runs[layout.suite[base.case]]
    stored, probed, today = base.take(after <= 0), base.take(after == 1), base.take(after > 0)
    if base.lost or sample.head.lost or not _same_backends(sample, stored, today):
        return None
    if not today.score.any() and not probes(stored, layout.size)[today.case].all():
        return None  # the base passes nothing today, not even what it always did
    (whole,) = readings(replace(sample, base=stored, head=head))
    falls = [_fell(test) / HEAD_FELL for test in whole.tests]
    if whole.routing.handicaps or any((fall > WORTH_A_RUN).any() for fall in falls):
        return None
    no_runs, no_pairs = np.zeros_like(stored_runs), np.zeros(layout.size, np.int64)
    if _probes_cast_doubt(whole, stored, probed):
        return Round(no_runs, no_pairs, probe_all=True) if probed.case.size < layout.size else None
    if (pairs := _follow_ups(sample, today)) is None:
        return None
    runs = no_runs if pairs.any() else _further_runs(whole, falls)  # follow-ups may settle it sooner
    too_many = sample.head_runs + runs > np.minimum(layout.most_runs - LOOKS[0], USUAL_RUNS)
    return None if too_many.any() else Round(runs, pairs)


def _further_runs(whole: Look, falls: list[Floats]) -> Ints:
    """One for each suite whose head looks a little worse. `falls` are in multiples of the limit."""
    layout, head = whole.layout, whole.pairs.head
    further = np.zeros(len(layout.suites), np.int64)
    for test, fall in zip(whole.tests, falls, strict=True):
        slices = test.slices
        # A real drop's z grows with the root of the runs, and so does the limit.
        runs = ratio(slices.total(head.count), slices.total(head.count > 0))
        further[layout.suite[slices.case[(fall > np.sqrt(runs / LOOKS[0]))[slices.owner]]]] = 1
    return further


def _probes_cast_doubt(whole: Look, stored: Calls, probed: Calls) -> bool:
    """Whether today's base has moved, or does better than the head."""
    size, head = whole.layout.size, whole.pairs.head
    now = np.ones(size)
    now[probed.case] = probed.score
    then = Tally.of(stored.case, stored.score, size).mean
    base = Tally.of(np.append(stored.case, np.arange(size)), np.append(stored.score, now), size)
    room = 1 / (0.25 + base.mean)  # the cases that mostly fail say most about a rise
    rise, rise_variance = room * (now - base.mean), room**2 * ratio(base.squares, base.count)
    # A case counts where either side is reliable, or a rewording would look like a drop.
    behind = then**2 * (now - head.mean) + head.mean * now - _twice(head)
    weight = np.maximum(then**4, LEAST_WEIGHT)
    variance = ratio(base.squares, base.freedom) + ratio(head.squares, head.freedom * head.count)
    lowest = min(test.bar.min() for test in whole.tests)
    for test in whole.tests:
        total = test.slices.total
        rose = ratio(total(rise), np.sqrt(total(rise_variance)))
        if (rose < -Z95 - (test.bar - lowest)).any():  # the head would have too little to keep up with
            return True
        rose *= 1 + (_z(test, test.whole.drop) < -Z95)  # or the head would get the credit for it
        seen = total(weight**2 * variance)
        # Few misses may understate the noise, so it is taken a standard error higher.
        noise = ratio(np.sqrt(seen + np.sqrt(seen)), total(weight * then))
        precision = (PRECISE / np.maximum(noise, DUST) - 1).clip(min=0)
        leeway = SLICE_LEEWAY * ratio(test.bar - lowest, total(np.ones(size)))
        for z, (limit, more) in ((rose, PROBES_ROSE), (_z(test, behind), HEAD_BEHIND)):
            if (z > np.minimum(limit + more * precision + leeway, test.bar)).any():
                return True
    return False


def _fell(test: DropTest) -> Floats:
    """For each slice, a z for how much worse the head looks."""
    if test.name == "large-drop":
        return test.promise
    pairs = test.whole
    twice = (_twice(pairs.base) - _twice(pairs.head)) * pairs.paired
    z = np.maximum(_z(test, twice), _z(test, pairs.drop) - PLAIN_SLACK)
    return np.where(np.isfinite(test.promise), z, -np.inf)  # with no promise, the tolerance spares the drop


def _z(test: DropTest, drops: Floats) -> Floats:
    """Each slice's sign-flip z, damped where few of its units moved."""
    units, total = test.slices.units(drops), test.slices.over_units
    moved = total((np.abs(units) > DUST).astype(np.float64))
    return ratio(total(units), np.sqrt(total(units**2))) * np.sqrt(moved / (moved + FEW_MOVED))


def _twice(tally: Tally) -> Floats:
    """Each case's pass^2: the mean product of two of its scores. A reliable case that slips loses most."""
    return tally.mean**2 - ratio(tally.squares, tally.count * tally.freedom)


def _follow_ups(sample: Sample, today: Calls) -> Ints | None:
    """A case that flips is asked afresh on both sides, whether against the stored base or today's."""
    (look,), (fresh,) = readings(sample), readings(replace(sample, base=today))
    # The provider mended these cases, or may have, and the head fails them.
    hidden = np.any(
        [now.fell & ~then.fell for then, now in zip(look.breaks, fresh.breaks, strict=True)], axis=0
    )
    critical = np.any(
        [each.critical_unproven | each.critical_broke for each in look.breaks + fresh.breaks], axis=0
    )
    wanted = hidden | critical | np.any([each.unproven for each in look.breaks], axis=0)
    young = np.bincount(sample.head.case, minlength=sample.layout.size) < FLIP_PAIRS
    pairs: Ints = SECOND_OPINIONS * (wanted & young).astype(np.int64)
    if drops(look):
        return None
    in_doubt = (hidden | critical).any() or any(each.alone(each.fell) for each in look.breaks)
    return None if in_doubt and not pairs.any() else pairs


def _same_backends(sample: Sample, stored: Calls, today: Calls) -> bool:
    layout, head = sample.layout, sample.head
    on_one_model = ~np.array([suite.model_changed for suite in layout.suites])
    calls = today + head.take(on_one_model[layout.suite[head.case]])
    then, now = (layout.suite[each.case] * len(sample.backends) + each.backend for each in (stored, calls))
    suite = layout.suite[calls.case]
    return bool((sums(suite, np.isin(now, then)) >= SAME_BACKENDS * np.bincount(suite)).all())
