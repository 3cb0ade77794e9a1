"""Base and head, paired by case and, where it matters, by backend."""

import math
from dataclasses import dataclass, replace

import numpy as np

from gate.stats.results import tidy
from gate.stats.sample import Bools, Calls, Floats, Ints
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
    balanced: Bools  # both sides have the same number of calls, in every stratum
    better: Floats  # the higher of the two sides' means
    wobble: Floats  # the mean square of each side's scores about its own mean, the two added

    def take(self, rows: Ints) -> "Pairs":
        return replace(self, **{name: each[rows] for name, each in vars(self).items() if each is not None})

    @property
    def mean(self) -> float:
        return tidy(self.change.sum() / self.case.size)

    @property
    def noise_floor(self) -> float | None:
        return None if self.base_noise is None else tidy(FLOOR_Z * self.error(self.base_noise))

    @property
    def unseen_noise(self) -> float:
        """What the squared changes miss where the sides have unequal calls.

        One base call against ten on the head mostly shows small drops, and only rarely the large rise that
        balances them. Until such a rise turns up, the spread looks smaller than it is.
        """
        unequal = ~self.balanced
        return max(float((self.shuffled_noise[unequal] - self.change[unequal] ** 2).sum()), 0.0)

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
        base, head = (
            Weighted(calls, ratio(self._share, tally.count)[self._cell(calls)], weigh_runs=self._strata > 1)
            for calls, tally in ((self.base, self._base), (self.head, self._head))
        )
        return base, head

    def _pair(self, case: Ints, weight: Floats) -> Pairs:
        sides = (self._base, self._head)
        base, head = (
            self._variances(self.base, self._base, case),
            self._variances(self.head, self._head, case),
        )
        weight = weight[case]
        shuffled = self._by_case(self._share * self._base.pooled_variance(self._head))[case] / weight
        base_mean, head_mean = (self._by_case(self._share * side.mean)[case] for side in sides)
        wobble = ratio(self._base.squares, self._base.count) + ratio(self._head.squares, self._head.count)
        return Pairs(
            case=case,
            change=(head_mean - base_mean).round(12),
            base_noise=None if base is None else base / weight,
            own_noise=shuffled if base is None or head is None else (base + head) / (2 * weight),
            shuffled_noise=shuffled,
            balanced=self._by_case(np.abs(self._base.count - self._head.count))[case] == 0,
            better=np.maximum(base_mean, head_mean),
            wobble=self._by_case(self._share * wobble)[case],
        )

    def _variances(self, calls: Calls, tally: Tally, case: Ints) -> Floats | None:
        squares, freedom = self._by_case(tally.squares)[case], self._by_case(tally.freedom)[case]
        if self._strata > 1 and 2 * np.count_nonzero(freedom) < case.size:
            # Too few repeats met the same backend twice. Those across backends err towards more noise.
            tally = Tally.of(calls.case, calls.score, self._cases)
            squares, freedom = tally.squares[case], tally.freedom[case]
        return case_variances(squares, freedom)

    def _cell(self, calls: Calls) -> Ints:
        return calls.case if self._strata == 1 else calls.case * self._strata + calls.backend

    def _by_case(self, cells: Floats) -> Floats:
        return cells if self._strata == 1 else cells.reshape(self._cases, self._strata).sum(axis=1)
