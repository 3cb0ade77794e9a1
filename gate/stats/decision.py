"""Which suites the tests find worse. It is one function of the calls, whoever chose them and however many."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gate.stats.analysis import Analysis
from gate.stats.arrays import Bools, Floats, Ints, sums, tidy
from gate.stats.normal import Z95
from gate.stats.results import Test


@dataclass(frozen=True)
class Drop:
    """A test that shows the head to be worse, and the suites that carry it."""

    test: Test
    suites: frozenset[int]
    name: str = ""  # of the tag or backend

    @property
    def is_own(self) -> bool:
        """It was found in one suite, as a whole."""
        return self.test in ("across-cases", "large-drop", "range")


def drops(analysis: Analysis) -> list[Drop]:
    """A drop over several suites is carried by those that show one alone, or else by all that fell."""
    found = [*_score_drops(analysis), *_range_drops(analysis)]
    alone = frozenset(suite for drop in found if drop.is_own for suite in drop.suites)
    carried = (Drop(drop.test, _carriers(analysis, drop, alone), drop.name) for drop in found)
    found = [drop for drop in carried if drop.suites]
    # Once the score has fallen, nobody looks hard for improved cases, so breaks are not weighed against them.
    score_fell = bool(found)
    for breaks in analysis.breaks:
        if not score_fell and breaks.held.any():
            found.append(Drop("only-breaks", _suites_of(analysis, breaks.held)))
        if breaks.critical_broke.any():
            found.append(Drop("critical", _suites_of(analysis, breaks.critical_broke)))
    return found


def not_shown(analysis: Analysis, z: float = Z95) -> list[int]:
    """The `rule: non-inferior` suites whose interval does not rule out a drop beyond their tolerance."""
    return [
        index
        for index, suite in enumerate(analysis.layout.suites)
        if suite.policy.rule == "non-inferior"
        and (cases := analysis.cases_of(index)).size
        and analysis.interval(cases, z).low <= tidy(-suite.policy.tolerance / 100)
    ]


def hangs_on_lost_calls(analyses: Sequence[Analysis], found: Sequence[list[Drop]]) -> bool:
    """Whether the verdict depends on how lost calls would have scored. Takes each analysis and its drops."""
    if any(found):
        return not all(found)
    return not not_shown(analyses[0]) and any(map(not_shown, analyses[1:]))


def _carriers(analysis: Analysis, drop: Drop, alone: frozenset[int]) -> frozenset[int]:
    if drop.test != "together" or not drop.suites & alone:
        return drop.suites & alone or drop.suites
    # The other suites carry it too if they show a drop without those.
    layout = analysis.layout
    family = next(each for each in layout.families if each.member[layout.suite == min(drop.suites)].any())
    rest = np.flatnonzero(family.member & analysis.whole.paired & ~np.isin(layout.suite, [*alone]))
    shown = rest.size and analysis.interval(rest).high < -family.tolerance
    return drop.suites - alone if shown else frozenset()


def _suites_of(analysis: Analysis, cases: Bools) -> frozenset[int]:
    return frozenset(analysis.layout.suite[cases].tolist())


def _score_drops(analysis: Analysis) -> Iterator[Drop]:
    for test in analysis.tests:
        slices = test.slices
        several = "suite" in slices.kind
        for index in np.flatnonzero(test.held).tolist():
            names: dict[str, Test] = {"tag": "tag", "class": "tag", "backend": "fingerprint"}
            names |= {"together": "together"} if several else {}
            suites = _fallen(analysis, slices.members(index), test.whole.drop)
            yield Drop(names.get(slices.kind[index], test.name), suites, slices.name[index])


def _fallen(analysis: Analysis, cases: Ints, case_drops: Floats) -> frozenset[int]:
    by_suite = sums(analysis.layout.suite[cases], case_drops[cases]).round(12)
    return frozenset(np.flatnonzero(by_suite > 0).tolist())


def _range_drops(analysis: Analysis) -> Iterator[Drop]:
    for index, suite in enumerate(analysis.layout.suites):
        if suite.policy.rule != "range" or not (cases := analysis.cases_of(index)).size:
            continue
        base, head = (side.of(cases) for side in analysis.scores)
        drop = analysis.whole.drop[cases].mean()
        allowance = base.mean - head.mean - drop  # for uneven routing
        apart = len(base.runs) > 1 and round(head.max + allowance - base.min, 9) < 0
        if apart and tidy(drop - suite.policy.tolerance / 100) > 0:
            yield Drop("range", frozenset({index}))
