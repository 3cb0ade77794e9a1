"""Base and head compared over all of the changed suites, with the numbers that explain it."""

import math
from collections import defaultdict
from dataclasses import replace
from functools import cached_property

import numpy as np

from gate.stats.analysis import Analysis, analyse
from gate.stats.arrays import Bools, Ints
from gate.stats.decision import Drop, drops, hangs_on_lost_calls, not_shown
from gate.stats.layout import Layout
from gate.stats.power import Sensitivity, cases_needed
from gate.stats.results import BackendSlice, Comparison, Comparisons, Measures, Slice, TagSlice, Together
from gate.stats.sample import Calls, Sample
from gate.stats.scores import summarize
from gate.stats.thresholds import FLIP_PAIRS, SLICE_CASES


def compare(sample: Sample) -> Comparisons:
    findings = _Findings(sample)
    return Comparisons(tuple(map(findings.suite, range(len(sample.layout.suites)))), findings.together())


class _Findings:
    def __init__(self, sample: Sample) -> None:
        self._sample, self._layout, self._analyses = sample, sample.layout, analyse(sample)
        self._observed = observed = self._analyses[0]
        found = [drops(analysis) for analysis in self._analyses]
        self._hangs = hangs_on_lost_calls(self._analyses, found)
        self._drops = [] if self._hangs else found[0]
        self._not_shown = not_shown(observed)
        self._broke = np.any([each.broke for each in observed.breaks], axis=0) & ~self._layout.critical
        # A critical case is named only when it holds the pull request.
        self._broke |= np.any([each.critical_broke for each in observed.breaks], axis=0)
        self._fixed = np.any([each.fixed for each in observed.breaks], axis=0)
        self._suspected = np.any([each.fell for each in observed.breaks], axis=0) & ~self._broke
        flipped = np.any([each.clean for each in observed.breaks], axis=0)
        self._maybe_fixed = flipped & ~(self._broke | self._fixed | self._suspected)
        varies = (observed.pairs.base.squares > 0) | (observed.pairs.head.squares > 0)
        self._flaky = varies & ~(self._broke | flipped)

    def together(self) -> Together | None:
        cases = np.flatnonzero(self._observed.whole.paired)
        suites = np.unique(self._layout.suite[cases])
        if suites.size < 2:
            return None
        held = any(drop.test == "together" for drop in self._drops)
        held &= not any(drop.is_own for drop in self._drops)
        fell = np.isin(self._layout.suite[cases], [suite for drop in self._drops for suite in drop.suites])
        return Together(
            **vars(_slice(self._observed, cases, held, int(self._sample.runs[suites].min()))),
            detectable_drop=self._sensitivity.detectable_drop(cases),
            needs=self._sensitivity.needs(cases),
            tags=self._tags(cases[fell], self._drops),
        )

    def suite(self, index: int) -> Comparison:
        observed, own, cases = self._observed, self._layout.suite == index, self._observed.cases_of(index)
        base, head = (side.take(own[side.case]) for side in (self._sample.base, self._sample.head))
        lost = base.lost + head.lost
        if not cases.size:
            asked = bool(np.intersect1d(base.regular().case, head.regular().case).size)
            alone = Measures(base=summarize(base), head=summarize(head), lost_calls=lost)
            return Comparison(measures=alone, hangs_on_lost_calls=asked)

        def names(chosen: Bools) -> tuple[str, ...]:
            return tuple(
                sorted(self._layout.cases[each].id for each in np.flatnonzero(chosen & own).tolist())
            )

        found = [drop for drop in self._drops if index in drop.suites]
        whole, spread = _slice(observed, cases, bool(found)), observed.spread(cases)
        detectable = self._sensitivity.detectable_drop(cases)
        runs, short = max(len(whole.base.runs), len(whole.head.runs)), index in self._not_shown
        tolerance = self._layout.suites[index].policy.tolerance / 100
        moves = (observed.whole.head.mean - observed.whole.base.mean)[cases].round(9)
        measures = Measures(
            cases=cases.size,
            units=spread.units,
            runs=runs,
            base=whole.base,
            head=whole.head,
            delta=whole.delta,
            noise_floor=whole.noise_floor,
            fingerprints=self._backends(index, whole, found),
            backends=observed.routing.states[index],
            tags=self._tags(cases, found),
            broke=names(self._broke),
            fixed=names(self._fixed),
            suspected=names(self._suspected),
            maybe_fixed=names(self._maybe_fixed),
            flaky=names(self._flaky),
            cases_down=int(np.count_nonzero(moves < 0)),
            cases_up=int(np.count_nonzero(moves > 0)),
            ranges_apart=runs > 1 and whole.head.max < whole.base.min,
            detectable_drop=detectable,
            needs=self._sensitivity.needs(cases),
            cases_needed=cases_needed(spread, whole.noise_floor, tolerance) if short else None,
            lost_calls=lost,
        )
        is_sensitive = (detectable or 1) < whole.base.mean / 2
        return Comparison(
            measures=measures,
            drops=tuple(dict.fromkeys(drop.test for drop in found)),
            hangs_on_lost_calls=self._hangs and lost > 0,
            could_drop=bool(found) or is_sensitive or self._could_hold(index, base, head),
            not_shown=short,
            gained=all(_gained(analysis, index) for analysis in self._analyses),
        )

    @cached_property
    def _sensitivity(self) -> Sensitivity:
        whole = self._observed.whole
        variances = whole.base.variances()
        if variances is None:  # without repeats, all of the disagreement between the sides counts as noise
            variances = np.full(self._layout.size, whole.drop[whole.paired].var() / 2)
        return Sensitivity(self._layout, whole.base.mean, variances)

    def _could_hold(self, index: int, base: Calls, head: Calls) -> bool:
        """Whether a head that failed every call of this suite would be held, after all the calls allowed."""
        suite, runs = self._layout.suites[index], int(self._sample.runs[index])
        first = np.searchsorted(self._layout.suite, index)
        copies = range(math.ceil(max(suite.policy.most_runs, FLIP_PAIRS * suite.follow_ups) / runs))
        base, head = (
            Calls.joined([replace(side, case=side.case - first, run=side.run + n * runs) for n in copies])
            for side in (base.regular(), head.regular())
        )
        policy = replace(
            suite.policy, false_hold_rate=suite.policy.false_hold_rate / len(self._layout.suites)
        )
        layout = Layout([replace(suite, policy=policy, model_changed=True)])
        worst = Sample(layout, self._sample.backends, base, replace(head, score=np.zeros(head.case.size)))
        return bool(drops(analyse(worst)[0]))

    def _tags(self, cases: Ints, found: list[Drop]) -> tuple[TagSlice, ...]:
        """The worst first."""
        held = {drop.name for drop in found if drop.test == "tag"}
        tagged = defaultdict(list)
        for case in cases.tolist():
            for tag in set(self._layout.cases[case].tags):
                tagged[tag].append(case)
        slices = (
            TagSlice(tag=tag, **vars(_slice(self._observed, np.array(members), tag in held)))
            for tag, members in tagged.items()
            if tag in held or SLICE_CASES <= len(members) < cases.size
        )
        return tuple(sorted(slices, key=lambda each: (not each.held, each.delta.mean, each.tag)))

    def _backends(self, index: int, whole: Slice, found: list[Drop]) -> tuple[BackendSlice, ...]:
        observed, held = self._observed, {drop.name for drop in found if drop.test == "fingerprint"}
        strata = {
            number: stratum
            for number, stratum in enumerate(observed.routing.strata)
            if index in stratum.suites
        }
        parts = {
            number: _slice(analysis, cases, str(number) in held)
            for number, analysis in observed.by_backend.items()
            if (cases := analysis.cases_of(index)).size
        }
        return tuple(
            BackendSlice(fingerprint=strata[number].name, members=strata[number].members, **vars(part))
            for number, part in (parts if len(strata) > 1 else dict.fromkeys(strata, whole)).items()
        )


def _slice(analysis: Analysis, cases: Ints, held: bool, runs: int | None = None) -> Slice:
    base, head = (side.of(cases, runs) for side in analysis.scores)
    floor = analysis.noise_floor(cases)
    return Slice(
        cases=cases.size, base=base, head=head, delta=analysis.interval(cases), noise_floor=floor, held=held
    )


def _gained(analysis: Analysis, index: int) -> bool:
    cases = analysis.cases_of(index)
    if analysis.interval(cases).low <= 0:
        return False
    base, head = (side.of(cases) for side in analysis.scores)
    return head.mean > base.max
