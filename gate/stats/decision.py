"""Which suites the tests find worse. It is one function of the calls, whoever chose them and however many."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gate.stats.arrays import Bools, Floats, Ints, sums, tidy
from gate.stats.look import Look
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


def drops(look: Look) -> list[Drop]:
    """A drop over several suites is carried by those that show one alone, or else by all that fell."""
    found = [*_score_drops(look), *_range_drops(look)]
    alone = frozenset(suite for drop in found if drop.is_own for suite in drop.suites)
    carried = (Drop(drop.test, _carriers(look, drop, alone), drop.name) for drop in found)
    found = [drop for drop in carried if drop.suites]
    # Once the score has fallen, nobody looks hard for an improved case, so "none improved" is not claimed.
    score_fell = bool(found)
    for breaks in look.breaks:
        if not score_fell and breaks.held:
            found.append(Drop("only-breaks", _suites_of(look, breaks.broke)))
        if breaks.critical_broke.any():
            found.append(Drop("critical", _suites_of(look, breaks.critical_broke)))
    return found


def not_shown(look: Look, z: float = Z95) -> list[int]:
    """The `rule: non-inferior` suites whose interval does not rule out a drop beyond their tolerance."""
    return [
        index
        for index, suite in enumerate(look.layout.suites)
        if suite.policy.rule == "non-inferior"
        and (cases := look.cases_of(index)).size
        and look.interval(cases, z).low <= tidy(-suite.policy.tolerance / 100)
    ]


def hangs_on_lost_calls(looks: Sequence[Look], found: Sequence[list[Drop]]) -> bool:
    """Whether the verdict depends on how lost calls would have scored. Takes each reading and its drops."""
    if any(found):
        return not all(found)
    return not not_shown(looks[0]) and any(map(not_shown, looks[1:]))


def _carriers(look: Look, drop: Drop, alone: frozenset[int]) -> frozenset[int]:
    if drop.test != "together" or not drop.suites & alone:
        return drop.suites & alone or drop.suites
    # The other suites carry it too if they show a drop without those.
    layout = look.layout
    family = next(each for each in layout.families if each.member[layout.suite == min(drop.suites)].any())
    rest = np.flatnonzero(family.member & look.whole.paired & ~np.isin(layout.suite, [*alone]))
    shown = rest.size and look.interval(rest).high < -family.tolerance
    return drop.suites - alone if shown else frozenset()


def _suites_of(look: Look, cases: Bools) -> frozenset[int]:
    return frozenset(look.layout.suite[cases].tolist())


def _score_drops(look: Look) -> Iterator[Drop]:
    for test in look.tests:
        slices = test.slices
        several = "suite" in slices.kind
        for index in np.flatnonzero(test.held).tolist():
            names: dict[str, Test] = {"tag": "tag", "backend": "fingerprint"}
            names |= {"together": "together"} if several else {}
            suites = _fallen(look, slices.members(index), test.whole.drop)
            yield Drop(names.get(slices.kind[index], test.name), suites, slices.name[index])


def _fallen(look: Look, cases: Ints, case_drops: Floats) -> frozenset[int]:
    by_suite = sums(look.layout.suite[cases], case_drops[cases]).round(12)
    return frozenset(np.flatnonzero(by_suite > 0).tolist())


def _range_drops(look: Look) -> Iterator[Drop]:
    for index, suite in enumerate(look.layout.suites):
        if suite.policy.rule != "range" or not (cases := look.cases_of(index)).size:
            continue
        base, head = (side.of(cases) for side in look.scores)
        drop = look.whole.drop[cases].mean()
        allowance = base.mean - head.mean - drop  # for uneven routing
        apart = len(base.runs) > 1 and round(head.max + allowance - base.min, 9) < 0
        if apart and tidy(drop - suite.policy.tolerance / 100) > 0:
            yield Drop("range", frozenset({index}))
