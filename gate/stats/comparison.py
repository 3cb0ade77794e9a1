"""One suite's base and head compared, with the numbers that explain it."""

import math
from dataclasses import replace

import numpy as np

from gate.stats.analysis import Analysis
from gate.stats.design import Design
from gate.stats.look import ScoreTests
from gate.stats.power import Sensitivity
from gate.stats.results import BackendSlice, Comparison, Interval, TagSlice
from gate.stats.sample import Bools, Calls, Sample
from gate.stats.scores import case_variances, summarize


def compare(sample: Sample, design: Design) -> Comparison:
    """Raises DoesNotFit for a sample that the design can't have made."""
    policy, live = design.policy, design.live
    sample = replace(sample, base=sample.base.in_order(), head=sample.head.in_order())
    analysis = Analysis(sample, design)
    look = analysis.look()
    if not look.pairs.case.size:
        asked = np.intersect1d(sample.base.regular().case, sample.head.regular().case).size
        return Comparison(
            hangs_on_lost_calls=bool(asked),
            base=summarize(sample.base),
            head=summarize(sample.head),
            lost_calls=analysis.lost,
        )

    def names(cases: Bools) -> tuple[str, ...]:
        return tuple(sorted(sample.cases[index].id for index in np.flatnonzero(cases).tolist()))

    hangs = len({bool(analysis.rules(reading)) for reading in analysis.readings}) > 1
    rules = () if hangs else analysis.rules()
    base, head = look.scores
    flips, broke = analysis.flips(), analysis.broke()
    # When another rule made the hold, an early look's stricter interval decided nothing, and only confuses.
    delta = look.suite.ordinary_interval if rules and not look.suite.held else look.suite.interval
    runs = max(len(base.runs), len(head.runs))
    sensitivity = _sensitivity(analysis)
    planned = policy.repeats if live else max(round(float(np.median(flips.runs[look.pairs.case]))), 1)
    return Comparison(
        drops=rules,
        hangs_on_lost_calls=hangs,
        could_drop=bool(rules)
        or sensitivity.detectable_drop(analysis.runs) is not None
        or _could_hold(analysis, sample),
        gained=_gained(analysis),
        cases=look.pairs.case.size,
        units=look.suite.spread.units,
        runs=runs,
        base=base,
        head=head,
        delta=delta,
        noise_floor=look.pairs.noise_floor,
        fingerprints=_backend_slices(analysis, bool(rules), delta),
        backends=analysis.routing.state,
        tags=_tag_slices(look, bool(rules)),
        broke=names(broke),
        fixed=names(analysis.fixed()),
        suspected=names(flips.fell & ~broke),
        flaky=names((flips.base.varies | flips.head.varies) & ~flips.fell & ~flips.rose),
        cases_down=int(np.count_nonzero(look.pairs.change < 0)),
        cases_up=int(np.count_nonzero(look.pairs.change > 0)),
        ranges_apart=runs > 1 and head.max < base.min,
        detectable_drop=sensitivity.detectable_drop(planned),
        needs=sensitivity.needs(planned),
        lost_calls=analysis.lost,
    )


def _could_hold(analysis: Analysis, sample: Sample) -> bool:
    """Whether a head that failed every call would be held."""
    base = sample.base.regular()
    head = sample.head.regular()
    if analysis.live:  # the gate would have gone on, and confirmed the breaks
        copies = math.ceil(max(analysis.policy.repeats, analysis.runs_to_confirm.max()) / analysis.runs)
        base = head = sum(
            (replace(base, run=base.run + copy * analysis.runs) for copy in range(copies)), Calls.empty()
        ).in_order()
    worst = replace(sample, base=base, head=replace(head, score=np.zeros(head.case.size)), model_changed=True)
    policy = replace(analysis.policy, repeats=max(analysis.policy.repeats, int(base.run.max())))
    return bool(Analysis(worst, replace(analysis.design, policy=policy)).rules())


def _tag_slices(look: ScoreTests, dropped: bool) -> tuple[TagSlice, ...]:
    """The worst first."""
    if not look.tags:
        return ()
    base, head = look.pairing.weighted()
    slices = (
        TagSlice(
            tag=tag,
            cases=test.pairs.case.size,
            base=base.score(test.pairs.case),
            head=head.score(test.pairs.case),
            delta=test.interval,
            noise_floor=test.pairs.noise_floor,
            held=test.held and dropped and "tag" in look.rules,
        )
        for tag, test in look.tags.items()
    )
    return tuple(sorted(slices, key=lambda each: (not each.held, each.delta.mean)))


def _backend_slices(analysis: Analysis, dropped: bool, delta: Interval) -> tuple[BackendSlice, ...]:
    look, strata = analysis.look(), analysis.routing.strata
    whole = len(strata) == 1
    slices = []
    for index, test in ({0: look.suite} if whole else look.backends).items():
        sides = look.scores if whole else [side.score() for side in look.backend_pairings[index].weighted()]
        slices.append(
            BackendSlice(
                fingerprint=strata[index].name,
                members=strata[index].members,
                cases=test.pairs.case.size,
                base=sides[0],
                head=sides[1],
                delta=delta if whole else test.interval,
                noise_floor=test.pairs.noise_floor,
                held=dropped and (whole or (test.held and "fingerprint" in look.rules)),
            )
        )
    return tuple(slices)


def _sensitivity(analysis: Analysis) -> Sensitivity:
    look, base = analysis.look(), analysis.flips(extra=False).base.tally
    case = look.pairs.case
    variances = case_variances(base.squares[case], base.freedom[case])
    # Without repeats, all of the disagreement between the sides has to count as noise.
    variance = look.pairs.change.var() / 2 if variances is None else variances.mean()
    return Sensitivity(
        means=base.mean[case],
        variance=float(variance),
        units=look.suite.spread.units,
        policy=analysis.policy,
        budget=analysis.budget,
    )


def _gained(analysis: Analysis) -> bool:
    """However the lost calls would have scored."""
    looks = [analysis.look(reading) for reading in analysis.readings]
    return all(look.suite.interval.low > 0 and look.scores[1].mean > look.scores[0].max for look in looks)
