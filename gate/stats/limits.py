"""Whether tokens, cost or latency rose past a limit."""

import math

import numpy as np

from gate.stats.error_rate import z_for
from gate.stats.results import tidy
from gate.stats.sample import Floats

# Reached only when the true rise sits right at the limit, so it adds little to the false-hold rate.
FALSE_ALARM = 0.001


def rise_beyond(base: Floats, head: Floats, limit: float) -> float | None:
    """The relative rise of the mean, if it passes `limit` by more than noise explains.

    Takes each case's mean on each side, NaN when unknown. This is Student's test on a ratio of means, where
    a slow call widens the error as much as it adds to the rise. A single case never shows a rise.
    """
    known = np.isfinite(base) & np.isfinite(head)
    base, head = base[known], head[known]
    freedom = base.size - 1
    if freedom < 1 or base.sum() <= 0:
        return None
    ratio = head.sum() / base.sum()
    error = math.sqrt(((head - ratio * base) ** 2).sum() * base.size / freedom) / base.sum()
    # Wallace's upper bound on Student's quantile.
    t = math.sqrt(freedom * math.expm1(z_for(FALSE_ALARM) ** 2 / (freedom - 0.5)))
    return tidy(ratio - 1) if tidy(ratio - 1 - t * error) > limit else None
