"""When a pass may lean on the base's stored answers. They can end a run early, and never make a hold.

The provider may have moved since they were stored. A move down only casts doubt. A move up could hide a drop,
so the base is asked once more wherever it had room to rise: these calls are the probes.
"""

from dataclasses import replace

import numpy as np

from gate.stats.arrays import Bools, Floats, Ints, Tally, ratio, sums
from gate.stats.decision import drops
from gate.stats.drift import Scores, against_repeat_noise
from gate.stats.layout import SuiteInfo
from gate.stats.look import readings
from gate.stats.power import Sensitivity
from gate.stats.sample import Calls, Sample
from gate.stats.schedule import FLIP_PAIRS, LOOKS, SECOND_OPINIONS, Round

ROOM = 0.75  # of the detectable drop: the most that cases may hide and yet be left without a probe
# The z that means doubt, for the head and for the probes. Where only some cases needed a probe, a third run
# of the head is cheap, so it gets one between the first two figures, and must then stay below the third.
STEADY_HEAD, HOPELESS, THIRD_RUN, STEADY_PROBES = 0.45, 2.0, 1.1, 0.8
NOISY = 0.25  # for both, where every case needed a probe
SLICE_DOUBT = 0.6  # the share of a slice's stricter bar that is added to that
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
    steady = all(unseen[cases].mean() <= ROOM * (sensitivity.detectable_drop(cases) or 0) for cases in sets)
    return tally.mean < 1 if steady else np.ones(layout.size, np.bool_)


def screen(sample: Sample, stored_runs: Ints) -> Round | None:
    """The head's runs and the follow-ups to make; none once a pass is earned. None if the base must run.

    The base's first `stored_runs` runs of each suite are the stored ones, and the next has the probes.
    """
    layout, base, head = sample.layout, sample.base, sample.head.regular()
    after = base.run - stored_runs[layout.suite[base.case]]
    stored, probed, today = base.take(after <= 0), base.take(after == 1), base.take(after > 0)
    if base.lost or sample.head.lost or not _same_backends(sample, stored, today):
        return None
    (whole,) = readings(replace(sample, base=base.regular(), head=head))
    rise, expected = _rises(stored, probed, layout.size)
    lowest = min(test.bar.min() for test in whole.tests)
    fell = rose = -np.inf
    for test in whole.tests:
        stricter = SLICE_DOUBT * (test.bar - lowest)
        rises = ratio(test.slices.total(rise - expected), np.sqrt(test.slices.total(rise**2)))
        fell, rose = max(fell, (test.promise - stricter).max()), max(rose, (rises - stricter).max())

    steady, runs = probed.case.size < layout.size, int(head.run.max())
    if whole.routing.handicaps or rose > (STEADY_PROBES if steady else NOISY):
        return None
    if steady and runs == LOOKS[0] < layout.most_runs.min() and STEADY_HEAD < fell < HOPELESS:
        return Round(np.ones_like(stored_runs), np.zeros(layout.size, np.int64))
    if fell > (THIRD_RUN if runs > LOOKS[0] else STEADY_HEAD if steady else NOISY):
        return None
    pairs = _follow_ups(sample, today)
    return None if pairs is None else Round(np.zeros_like(stored_runs), pairs)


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
    then, now = (Scores.of(side.case, side.score, then_and_now.layout.size) for side in sides)
    # The cases and the requests are the same, so only repeat noise stands in the way.
    return max(against_repeat_noise(then, now), against_repeat_noise(now, then)) >= MOVED_Z


def _unseen_misses(stored: Calls, tally: Tally) -> Floats:
    """What the cases that never missed lose in a run, going by those that missed once (Good, 1953)."""
    return np.where(sums(stored.case, stored.score < 1, tally.count.size) == 1, 1 - tally.mean, 0.0)


def _rises(stored: Calls, probed: Calls, cases: int) -> tuple[Floats, Floats]:
    """Each probe's rise, and what of it is expected anyway, since cases that missed tend to do better."""
    then, now = Tally.of(stored.case, stored.score, cases), Tally.of(probed.case, probed.score, cases)
    return (now.mean - then.mean) * now.count, _unseen_misses(stored, then) * (not now.count.all())


def _same_backends(sample: Sample, stored: Calls, today: Calls) -> bool:
    layout, head = sample.layout, sample.head
    on_one_model = ~np.array([suite.model_changed for suite in layout.suites])
    calls = today + head.take(on_one_model[layout.suite[head.case]])
    then, now = (layout.suite[each.case] * len(sample.backends) + each.backend for each in (stored, calls))
    suite = layout.suite[calls.case]
    return bool((sums(suite, np.isin(now, then)) >= SAME_BACKENDS * np.bincount(suite)).all())
