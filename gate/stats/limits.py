"""Whether tokens, cost or latency rose past a limit."""

import math

from gate.stats.arrays import Tally, ratio, tidy
from gate.stats.normal import z_for
from gate.stats.thresholds import LIMIT_RATE


def rise_beyond(base: Tally, head: Tally, limit: float) -> float | None:
    """The relative rise of the mean per case, if it passes `limit` by more than repeat noise explains.

    This is Student's test, in which one slow call widens the error as much as it adds to the rise.
    """
    known = (base.count > 0) & (head.count > 0)
    before, after = base.mean[known].sum(), head.mean[known].sum()
    freedom = float((base.freedom + head.freedom)[known].sum())
    if freedom < 1 or before <= 0:
        return None
    on_base, on_head = (ratio(side.squares, side.freedom * side.count)[known].sum() for side in (base, head))
    error = math.sqrt(on_head + (1 + limit) ** 2 * on_base) / before
    # Wallace's upper bound on Student's quantile.
    t = math.sqrt(freedom * math.expm1(z_for(LIMIT_RATE) ** 2 / (freedom - 0.5)))
    rise = after / before - 1
    return tidy(rise) if tidy(rise - t * error) > limit else None
