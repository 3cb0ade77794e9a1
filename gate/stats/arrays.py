"""Columns of numbers, and their sums by index."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

DUST = 1e-9  # smaller differences are rounding


def tidy(value: float) -> float:
    """A plain float without rounding dust or a negative zero, so that ties compare as ties."""
    return round(float(value), 12) + 0.0


def sums(index: Ints, values: Floats | Bools, size: int = 0) -> Floats:
    return np.bincount(index, values, size).astype(np.float64, copy=False)


def ratio(top: Floats, bottom: Floats) -> Floats:
    """Zero where there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.inf)


@dataclass(frozen=True)
class Tally:
    """For each cell: its calls, their mean, and their sum of squares about that mean."""

    count: Floats
    mean: Floats
    squares: Floats

    @staticmethod
    def of(cell: Ints, score: Floats, size: int) -> "Tally":
        count = np.bincount(cell, minlength=size).astype(np.float64)
        mean = ratio(sums(cell, score, size), count).round(12)
        return Tally(count, mean, sums(cell, (score - mean[cell]) ** 2, size).round(12))

    @property
    def freedom(self) -> Floats:
        return np.maximum(self.count - 1, 0)

    def variances(self) -> Floats | None:
        """Each cell's variance over its repeats. One without repeats gets the others' average."""
        repeated = self.count > 1
        if not repeated.any():
            return None
        variance = ratio(self.squares, self.count - 1)
        return np.where(repeated, variance, variance[repeated].mean())
