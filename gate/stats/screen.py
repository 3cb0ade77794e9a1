"""When a pass may lean on the base's stored answers. They can end a run early, and never make a hold.

The provider may have moved since they were stored. A move down only casts doubt. A move up could hide a drop,
so the base is asked once more wherever it had room to rise: these calls are the probes.
"""

from dataclasses import replace

import numpy as np

from gate.stats.arrays import DUST, Bools, Floats, Ints, Tally, ratio, sums
from gate.stats.decision import drops
from gate.stats.drift import Moments, against_repeat_noise
from gate.stats.drops import DropTest
from gate.stats.layout import SuiteInfo
from gate.stats.look import Look, readings
from gate.stats.normal import Z95
from gate.stats.policy import USUAL_RUNS
from gate.stats.power import Sensitivity
from gate.stats.sample import Calls, Sample
from gate.stats.schedule import FLIP_PAIRS, LOOKS, SECOND_OPINIONS, Round

ROOM = 0.9  # of the detectable drop: the most that cases may hide and yet be left without a probe
# The z that means doubt: on few cases, on many noisy ones, and on many steady ones.
HEAD_FELL = 0.55, 0.1, 0.9
PROBES_ROSE = 1.8, 0.1, 1.45
MANY = 200
STEADY, NOISY = 0.08, 0.18  # the base's repeat variance over its pass^2
# In seconds. A small suite can't show a small rise, so on older answers it gets the limits of a noisy one.
RECENT = 2 * 3600
WORTH_A_RUN = 2  # past this many times its limit, another run would seldom clear the head
PLAIN_SLACK = 0.5  # the plain drop is a second guide, for a change that hurts only flaky cases
HEAD_BEHIND = 1.3  # the z that means doubt when the head does worse than the probes
FEW_MOVED = 3  # a z that rests on this many units counts 0.7 of itself
SLICE_DOUBT = 0.45  # the share of a slice's stricter bar that is added to the head's limit
SAME_BACKENDS = 0.9  # of today's calls must come from backends that gave stored answers
MOVED_Z = 3  # "the provider changed" is stated as a fact


def may_lean(suite: SuiteInfo) -> bool:
    """Leaning is an early stop, and needs follow-ups. Only the usual rule stops early."""
    return suite.follow_ups and suite.policy.early_stop and suite.policy.rule == "paired"


def probes(stored: Sample) -> Bools:
    """The cases that the base is asked again. Takes the stored answers as the base's calls."""
    layout = stored.layout
    tally = Tally.of(stored.base.case, stored.base.score, layout.size)
    variances = tally.variances()
    assert variances is not None
    sensitivity, unseen = Sensitivity(layout, tally.mean, variances), _unseen_misses(stored.base, tally)
    sets = [np.arange(layout.size), *(np.flatnonzero(layout.suite == n) for n in range(len(layout.suites)))]
    little = all(unseen[cases].mean() <= ROOM * (sensitivity.detectable_drop(cases) or 0) for cases in sets)
    return tally.mean < 1 if little else np.ones(layout.size, np.bool_)


def screen(sample: Sample, stored_runs: Ints, recent: float) -> Round | None:
    """The next calls: an empty round once a pass is earned, or None if the base must run afresh.

    Only the head makes the round's whole runs. The base's first `stored_runs` runs of each suite are the
    stored ones, and the next has the probes. `recent` is the share of stored answers younger than RECENT.
    """
    layout, base, head = sample.layout, sample.base, sample.head.regular()
    after = base.run - stored_runs[layout.suite[base.case]]
    stored, probed, today = base.take(after <= 0), base.take(after == 1), base.take(after > 0)
    if base.lost or sample.head.lost or not _same_backends(sample, stored, today):
        return None
    (whole,) = readings(replace(sample, base=base.regular(), head=head))
    doubtful = _doubtful(whole, stored, probed, recent)
    if doubtful is None or (pairs := _follow_ups(sample, today)) is None:
        return None
    runs = doubtful.astype(np.int64) * (not pairs.any())  # follow-ups go first: they may settle it sooner
    too_many = sample.head_runs + runs > np.minimum(layout.most_runs, USUAL_RUNS)
    return None if too_many.any() else Round(runs, pairs)


def _doubtful(whole: Look, stored: Calls, probed: Calls, recent: float) -> Bools | None:
    """The suites whose head should run again. None if only a fresh base can settle the doubt."""
    if whole.routing.handicaps:
        return None
    layout, head = whole.layout, whole.pairs.head
    rise, variance = _rises(stored, probed, layout.size)
    some_probed = probed.case.size < layout.size
    # A rise can't be seen on a case that missed only once, so the head must also keep up with the probes.
    now = Tally.of(probed.case, probed.score, layout.size)
    behind = (now.mean - head.mean) * now.count * some_probed
    lowest = min(test.bar.min() for test in whole.tests)
    doubtful = np.zeros(len(layout.suites), np.bool_)
    for test in whole.tests:
        slices, steady, stricter = test.slices, _steadiness(test), test.bar - lowest
        fell, limit = _fell(test) - SLICE_DOUBT * stricter, _limit(HEAD_FELL, layout.size, steady, recent)
        rose = ratio(slices.total(rise), np.sqrt(slices.total(variance)))
        rose *= 1 + (_z(test, test.whole.drop) < -Z95)  # or the head would get the credit for it
        if (
            (fell > WORTH_A_RUN * limit)
            | (rose > _limit(PROBES_ROSE, layout.size, steady * some_probed, recent) + stricter)
            | (_z(test, behind) > HEAD_BEHIND + stricter)
        ).any():
            return None
        # A real drop's z grows with the root of the runs, and so does the limit.
        runs = ratio(slices.total(head.count), slices.total(head.count > 0))
        in_doubt = fell > limit * np.sqrt(runs / LOOKS[0])
        doubtful[layout.suite[slices.case[in_doubt[slices.owner]]]] = True
    return doubtful


def _limit(limits: tuple[float, float, float], cases: int, steadiness: Floats, recent: float) -> Floats:
    on_few, on_noisy, on_steady = limits
    many = min(cases / MANY, 1)
    return on_noisy + (1 - many) * recent * (on_few - on_noisy) + many * steadiness * (on_steady - on_noisy)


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


def _steadiness(test: DropTest) -> Floats:
    """For each slice: from 0 where the base is noisy, to 1 where it is steady."""
    base, total = test.whole.base, test.slices.total
    noise = ratio(total(ratio(base.squares, base.freedom)), np.maximum(total(_twice(base)), DUST))
    return ((NOISY - noise) / (NOISY - STEADY)).clip(0, 1)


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


def has_moved(then_and_now: Sample) -> bool:
    """Whether one suite's base, as stored, scores differently when it is asked today."""
    sides = (side.regular().answered() for side in (then_and_now.base, then_and_now.head))
    then, now = (Moments.of(side.case, side.score, then_and_now.layout.size) for side in sides)
    # The cases and the requests are the same, so only repeat noise stands in the way.
    return max(against_repeat_noise(then, now), against_repeat_noise(now, then)) >= MOVED_Z


def _unseen_misses(stored: Calls, tally: Tally) -> Floats:
    """What the cases that never missed lose in a run, going by those that missed once (Good, 1953)."""
    return np.where(sums(stored.case, stored.score < 1, tally.count.size) == 1, 1 - tally.mean, 0.0)


def _rises(stored: Calls, probed: Calls, cases: int) -> tuple[Floats, Floats]:
    """How far each probe stands above its case's other answers, and the variance of that among them."""
    calls = stored + probed
    pooled, now = Tally.of(calls.case, calls.score, cases), Tally.of(probed.case, probed.score, cases)
    weight = now.count
    if not now.count.all():
        # A case with one miss was probed only if the miss came first. Those that mostly fail say most.
        weight = weight * (sums(calls.case, calls.score < 1, cases) > 1) / (0.25 + pooled.mean)
    return weight * (now.mean - pooled.mean), weight**2 * ratio(pooled.squares, pooled.count)


def _same_backends(sample: Sample, stored: Calls, today: Calls) -> bool:
    layout, head = sample.layout, sample.head
    on_one_model = ~np.array([suite.model_changed for suite in layout.suites])
    calls = today + head.take(on_one_model[layout.suite[head.case]])
    then, now = (layout.suite[each.case] * len(sample.backends) + each.backend for each in (stored, calls))
    suite = layout.suite[calls.case]
    return bool((sums(suite, np.isin(now, then)) >= SAME_BACKENDS * np.bincount(suite)).all())
