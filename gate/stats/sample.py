"""What the statistics are given: each side's scores in columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gate.stats.arrays import Bools, Floats, Ints, Tally
from gate.stats.layout import CaseInfo, Layout
from gate.stats.policy import Policy


@dataclass(frozen=True)
class Calls:
    """One side's calls, one entry each, in any order."""

    case: Ints  # index into Layout.cases
    run: Ints  # from 1; (case, run, extra) is unique
    score: Floats  # 0 to 1, or NaN for a call that stayed lost
    backend: Ints  # index into Sample.backends; meaningless for a lost call
    extra: Bools  # a follow-up: chosen by its results, so never part of a shown score

    @staticmethod
    def joined(parts: Sequence["Calls"]) -> "Calls":
        return Calls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __add__(self, other: "Calls") -> "Calls":
        return Calls.joined([self, other])

    def take(self, rows: Bools | Ints) -> "Calls":
        return Calls(self.case[rows], self.run[rows], self.score[rows], self.backend[rows], self.extra[rows])

    def in_order(self) -> "Calls":
        """By case, then run, so that nothing depends on the order in which answers arrived."""
        return self.take(np.argsort((self.case << 32) + (self.extra * (1 << 31)) + self.run, kind="stable"))

    def regular(self) -> "Calls":
        """The whole runs."""
        return self.take(~self.extra) if self.extra.any() else self

    def answered(self) -> "Calls":
        """Without the lost calls."""
        lost = np.isnan(self.score)
        return self.take(~lost) if lost.any() else self

    def filled(self, score: float) -> "Calls":
        """With every lost call given `score`."""
        return replace(self, score=np.where(np.isnan(self.score), score, self.score))

    def winsorized(self, rows: Bools) -> "Calls":
        """With the scores of the worst run among `rows` replaced by those of the next worst."""
        runs = Tally.of(self.run[rows], self.score[rows], 0)
        ranked = [run for run in np.argsort(runs.mean, kind="stable") if runs.count[run]]
        if len(ranked) < 2:
            return self
        worst, next_worst = (np.flatnonzero(rows & (self.run == run)) for run in ranked[:2])
        _, old, new = np.intersect1d(self.case[worst], self.case[next_worst], return_indices=True)
        score = self.score.copy()
        score[worst[old]] = score[next_worst[new]]
        return replace(self, score=score)

    @property
    def lost(self) -> int:
        return int(np.count_nonzero(np.isnan(self.score)))


@dataclass(frozen=True)
class Sample:
    """Both sides' scores on the same cases."""

    layout: Layout
    backends: Sequence[str]  # the fingerprint, else the served model, else ""
    base: Calls
    head: Calls

    @staticmethod
    def joined(samples: Sequence["Sample"]) -> "Sample":
        """Several suites' samples as one, in the order given."""
        names = sorted({name for sample in samples for name in sample.backends})
        number = {name: index for index, name in enumerate(names)}
        base: list[Calls] = []
        head: list[Calls] = []
        first = 0
        for sample in samples:
            backend = np.array([number[name] for name in sample.backends], np.int64)
            for side, parts in ((sample.base, base), (sample.head, head)):
                parts.append(replace(side, case=side.case + first, backend=backend[side.backend]))
            first += sample.layout.size
        layout = Layout([suite for sample in samples for suite in sample.layout.suites])
        return Sample(layout, names, Calls.joined(base), Calls.joined(head))

    def against(self, other: "Sample") -> "Sample":
        """This head, with as its base the head of another sample of the same cases."""
        both, size = Sample.joined([self, other]), self.layout.size
        own = both.head.case < size
        base = both.head.take(~own)
        return Sample(self.layout, both.backends, replace(base, case=base.case - size), both.head.take(own))

    def as_given(self, policy: Policy, *, runner: bool = False) -> "Sample":
        """As results that were made elsewhere: under `policy`, and with no more calls to be had."""
        suites = (
            replace(suite, policy=replace(policy, repeats=max(runs, 1)), follow_ups=False, runner=runner)
            for suite, runs in zip(self.layout.suites, self.runs.tolist(), strict=True)
        )
        return replace(self, layout=Layout([*suites]))

    @property
    def cases(self) -> Sequence[CaseInfo]:
        return self.layout.cases

    @cached_property
    def runs(self) -> Ints:
        """The whole runs that each suite's head has had."""
        runs = np.zeros(len(self.layout.suites), np.int64)
        np.maximum.at(runs, self.layout.suite[self.head.case], self.head.run * ~self.head.extra)
        return runs
