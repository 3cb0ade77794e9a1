"""The changed suites' cases, and the sets of them that are tested."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from gate.stats.arrays import Bools, Floats, Ints, sums
from gate.stats.policy import Policy
from gate.stats.thresholds import CLASS_CASES, CLASS_SHARE, FEWEST_GROUPS, ONE_SUITE_FACTOR, SLICE_CASES

SliceKind = Literal["together", "suite", "tag", "class", "backend"]


@dataclass(frozen=True, slots=True)
class CaseInfo:
    """What the statistics need to know of a case."""

    id: str
    tags: tuple[str, ...] = ()
    critical: bool = False
    group: str | None = None
    class_tag: str | None = None  # the one of its tags that stands for its class


@dataclass(frozen=True)
class SuiteInfo:
    """What the statistics need to know of a suite."""

    cases: Sequence[CaseInfo]
    policy: Policy = field(default_factory=Policy)
    follow_ups: bool = True  # false where only whole runs can be made
    model: str = ""  # suites on one model are served by the same backends
    model_changed: bool = False  # then different backends are part of the change under test
    runner: bool = False  # a case may stand for a whole data set, and one mishap can spoil a whole run
    pairwise: bool = False  # its score is a win rate, which is never pooled with a share of passes


@dataclass(frozen=True)
class Slices:
    """Sets of cases that are tested at once. A cell is one unit's cases within one set."""

    kind: tuple[SliceKind, ...]  # these two have an entry for each set
    name: tuple[str, ...]
    case: Ints  # these three have an entry for each member of each set
    owner: Ints
    cell: Ints
    cell_owner: Ints

    @staticmethod
    def of(sets: Sequence[tuple[SliceKind, str, Ints, Ints]]) -> "Slices":
        """Each set has its kind, its name, its cases and their units."""
        kinds, names, members, units = zip(*sets, strict=True)
        owner = np.repeat(np.arange(len(sets)), [each.size for each in members])
        cells, cell = np.unique((owner << 32) + np.concatenate(units), return_inverse=True)
        return Slices(kinds, names, np.concatenate(members), owner, cell, cells >> 32)

    def members(self, index: int) -> Ints:
        return self.case[slice(*np.searchsorted(self.owner, [index, index + 1]))]

    def total(self, by_case: Floats | Bools) -> Floats:
        return sums(self.owner, by_case[self.case], len(self.kind))

    def units(self, by_case: Floats) -> Floats:
        """Each cell's total."""
        return sums(self.cell, by_case[self.case], self.cell_owner.size)

    def over_units(self, by_cell: Floats) -> Floats:
        return sums(self.cell_owner, by_cell, len(self.kind))


@dataclass(frozen=True)
class Family:
    """The suites that are tested together, because their policies ask the same of them."""

    rate: float  # their part of the false-hold rate
    tolerance: float  # as a fraction
    by_range: bool
    member: Bools  # by case
    critical: Bools  # by case; its own only
    runner: Bools  # the same
    unit: Ints  # by case; the cases of one group share a number
    slices: Slices  # all the suites together, then each suite if there are several, then each tag and class
    max_drop: Floats  # by slice, as a fraction; infinite for a tag or a class

    def large_drop(self, base: Floats | float) -> Floats:
        """By slice, given its base's score. One suite of several must lose more, or else half its score."""
        kind = np.array(self.slices.kind)
        factor = np.where(kind == "suite", ONE_SUITE_FACTOR, 1)
        usual = np.clip(base / 2, self.max_drop, factor * self.max_drop)
        # A class may be too small for the test across cases, so it is also held if it collapses.
        collapse = np.maximum(base * CLASS_SHARE, CLASS_CASES / np.bincount(self.slices.owner))
        return np.where(kind == "class", collapse, usual)


class Layout:
    """The changed suites in columns. Cases are numbered through all of them, in order."""

    def __init__(self, suites: Sequence[SuiteInfo]) -> None:
        self.suites = suites
        self.cases = [case for suite in suites for case in suite.cases]
        self.size = len(self.cases)
        self.suite = np.repeat(np.arange(len(suites)), [len(each.cases) for each in suites])
        self.critical = np.array([case.critical for case in self.cases], np.bool_)
        self.most_runs = np.array([each.policy.most_runs for each in suites])
        self.follow_ups = np.array([each.follow_ups for each in suites])[self.suite]
        self.runner = np.array([each.runner for each in suites])[self.suite]

    @cached_property
    def families(self) -> list[Family]:
        alike: dict[tuple[float, float, bool, bool], list[int]] = {}
        for index, suite in enumerate(self.suites):
            policy = suite.policy
            by_range = policy.rule == "range" and policy.repeats != 1  # one run has no range
            key = policy.false_hold_rate, policy.tolerance, by_range, suite.pairwise
            alike.setdefault(key, []).append(index)
        return [
            self._family(suites, rate / len(alike), tolerance / 100, by_range)
            for (rate, tolerance, by_range, _), suites in alike.items()
        ]

    @cached_property
    def unit(self) -> Ints:
        """By case. The cases of one group share a number."""
        unit = np.arange(self.size)
        first: dict[tuple[int, str], int] = {}
        for index, (suite, case) in enumerate(zip(self.suite.tolist(), self.cases, strict=True)):
            if case.group:
                unit[index] = first.setdefault((suite, case.group), index)
        return unit

    def units_of(self, cases: Ints) -> Ints:
        """The units that these cases count as."""
        return self.unit[cases] if np.unique(self.unit[cases]).size >= FEWEST_GROUPS else cases

    def _family(self, suites: list[int], rate: float, tolerance: float, by_range: bool) -> Family:
        member = np.isin(self.suite, suites)
        unit, cases = np.arange(self.size), np.flatnonzero(member)
        unit[cases] = self.units_of(cases)
        sets: list[tuple[SliceKind, str, Ints, Ints]] = [("together", "", cases, unit[cases])]
        if len(suites) > 1:
            each_suite = (np.flatnonzero(self.suite == each) for each in suites)
            sets += [("suite", "", own, self.units_of(own)) for own in each_suite]
        limits = [self.suites[each].policy.max_drop / 100 for each in suites]
        max_drop = [max(limits), *limits][: len(sets)]

        tags: dict[str, list[int]] = {}
        classes: dict[tuple[int, str], list[int]] = {}  # by suite, since each has its own
        for index in np.flatnonzero(member).tolist():
            case = self.cases[index]
            for tag in set(case.tags):
                if tag == case.class_tag:
                    classes.setdefault((self.suite[index], tag), []).append(index)
                else:
                    tags.setdefault(tag, []).append(index)
        tested = (tag for tag in sorted(tags) if len(tags[tag]) >= SLICE_CASES)
        sets += [("tag", tag, np.array(tags[tag]), unit[tags[tag]]) for tag in tested]
        large = ((tag, own) for (_, tag), own in classes.items() if len(own) >= CLASS_CASES)
        sets += [("class", tag, np.array(own), unit[own]) for tag, own in large]
        max_drop += [np.inf] * (len(sets) - len(max_drop))
        critical, runner, slices = member & self.critical, member & self.runner, Slices.of(sets)
        return Family(rate, tolerance, by_range, member, critical, runner, unit, slices, np.array(max_drop))
