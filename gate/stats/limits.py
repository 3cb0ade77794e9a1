"""Whether tokens, cost or latency rose past a limit."""

import math

import numpy as np

from gate.stats.budget import z_for
from gate.stats.results import tidy
from gate.stats.sample import Floats

# Reached only when the true rise sits right at the limit, so it adds little to the false-hold rate.
FALSE_ALARM = 0.001


def rise_beyond(base: Floats, head: Floats, limit: float) -> float | None:
    """The relative rise of the mean, if it passes `limit` by more than noise explains.

    Takes each case's mean on each side, NaN when unknown. The sign-flip statistic gains at most 1 from any
    one case, so a few slow calls can't carry it, and fewer than ten cases never show a rise.
    """
    known = np.isfinite(base) & np.isfinite(head)
    base, head = base[known], head[known]
    if base.sum() <= 0:
        return None
    rise = tidy(head.sum() / base.sum() - 1)
    excess = head - (1 + limit) * base
    beyond = excess.sum() > z_for(FALSE_ALARM) * math.sqrt((excess**2).sum())
    return rise if beyond and rise > limit else None
