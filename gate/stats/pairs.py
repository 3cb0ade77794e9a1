"""Base and head, paired by case and, where it matters, by backend."""

import math
from dataclasses import dataclass

import numpy as np

from gate.stats.results import tidy
from gate.stats.sample import Calls, Floats, Ints
from gate.stats.scores import Tally, Weighted, case_variances, ratio

FLOOR_Z = 1.96


@dataclass(frozen=True)
class Pairs:
    """One entry for each case that both sides answered. The noises are variances of `change`."""

    case: Ints
    change: Floats  # the head's mean minus the base's
    base_noise: Floats | None  # from the base's repeats; None if it has none
    own_noise: Floats  # from each side's own repeats
    shuffled_noise: Floats  # when the case's calls are dealt to the sides at random

    def take(self, rows: Ints) -> "Pairs":
        base_noise = None if self.base_noise is None else self.base_noise[rows]
        return Pairs(
            self.case[rows], self.change[rows], base_noise, self.own_noise[rows], self.shuffled_noise[rows]
        )

    @property
    def mean(self) -> float:
        return tidy(self.change.sum() / self.case.size)

    @property
    def noise_floor(self) -> float | None:
        return None if self.base_noise is None else tidy(FLOOR_Z * self.error(self.base_noise))

    def error(self, noise: Floats) -> float:
        """The standard error of the mean change, from the cases' variances."""
        return math.sqrt(noise.sum()) / self.case.size


class Pairing:
    """Compares answered calls within each case and stratum. A call's `backend` is its stratum."""

    def __init__(self, base: Calls, head: Calls, cases: int, strata: int = 1) -> None:
        self.base, self.head = base, head
        self._cases, self._strata = cases, strata
        self._base = Tally.of(self._cell(base), base.score, cases * strata)
        self._head = Tally.of(self._cell(head), head.score, cases * strata)
        # Mantel-Haenszel weights: the inverse of a difference's variance, and zero if a side is missing.
        weight = ratio(self._base.count * self._head.count, self._base.count + self._head.count)
        total = self._by_case(weight)
        self._share = ratio(weight, np.repeat(total, strata))
        self.pairs = self._pair(np.flatnonzero(total), total)

    def weighted(self) -> tuple[Weighted, Weighted]:
        """Each side's calls with the weights that they have in the comparison."""
        return (
            Weighted(self.base, ratio(self._share, self._base.count)[self._cell(self.base)]),
            Weighted(self.head, ratio(self._share, self._head.count)[self._cell(self.head)]),
        )

    def _pair(self, case: Ints, weight: Floats) -> Pairs:
        base, head = (
            case_variances(self._by_case(side.squares)[case], self._by_case(side.freedom)[case])
            for side in (self._base, self._head)
        )
        weight = weight[case]
        shuffled = self._by_case(self._share * self._base.pooled_variance(self._head))[case] / weight
        return Pairs(
            case=case,
            change=self._by_case(self._share * (self._head.mean - self._base.mean))[case].round(12),
            base_noise=None if base is None else base / weight,
            own_noise=shuffled if base is None or head is None else (base + head) / (2 * weight),
            shuffled_noise=shuffled,
        )

    def _cell(self, calls: Calls) -> Ints:
        return calls.case if self._strata == 1 else calls.case * self._strata + calls.backend

    def _by_case(self, cells: Floats) -> Floats:
        return cells if self._strata == 1 else cells.reshape(self._cases, self._strata).sum(axis=1)
