"""The normal distribution."""

import math
from statistics import NormalDist

Z95 = 1.96


def tail(z: float) -> float:
    """The chance that a standard normal exceeds z."""
    return 0.5 * math.erfc(z / math.sqrt(2))


def z_for(chance: float) -> float:
    """The inverse of `tail`."""
    return -NormalDist().inv_cdf(chance)
