"""A second reading of rule 1 that listens most to the cases that one side answers reliably.

A case that nearly always passes says more when it slips than one that flips anyway. Its weight treats the
sides alike, so when they behave alike each weighted change is as likely up as down, and the sign-flip test
stays valid.
"""

import math
from dataclasses import dataclass

from gate.stats.pairs import Pairs
from gate.stats.sample import Ints
from gate.stats.scores import sums

# Swapping a case's sides needs equal calls on both. With fewer such cases, the test is not worth its share.
BALANCED_SHARE = 0.9
SAME_TEST = 0.99  # a correlation at which the weights add nothing


@dataclass(frozen=True)
class ReliableCases:
    """The weighted test's statistic."""

    z: float
    correlation: float  # with the unweighted statistic, when signs are flipped at random

    @staticmethod
    def of(pairs: Pairs, unit: Ints | None) -> "ReliableCases | None":
        """None when the test doesn't apply, which leaves its budget to the interval."""
        if pairs.base_noise is None or pairs.balanced.mean() < BALANCED_SHARE:
            return None
        plain = pairs.change
        weighted = plain * pairs.balanced * pairs.better**4 / (1 + 4 * pairs.variance)
        if unit is not None:
            plain, weighted = sums(unit, plain), sums(unit, weighted)
        plain_size, size = math.sqrt((plain**2).sum()), math.sqrt((weighted**2).sum())
        if min(plain_size, size) < 1e-9:
            return None
        correlation = float((plain * weighted).sum()) / (plain_size * size)
        return ReliableCases(float(weighted.sum()) / size, correlation) if correlation < SAME_TEST else None
