"""Which backends answered, and how much of a difference in score is theirs."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from gate.stats.error_rate import z_for
from gate.stats.sample import Calls, Floats, Ints, Sample
from gate.stats.scores import Tally, ratio

RARE_SHARE = 0.1  # of the calls
RARE_CALLS = 10
FALSE_ALARM = 0.02  # how often chance alone may suggest uneven routing, which costs only a little power
NO_STRATUM = -1  # for a call that failed or names no backend


@dataclass(frozen=True)
class Stratum:
    """A backend, or a pool of rare ones."""

    name: str | None  # None when several rare backends share it
    members: int


@dataclass(frozen=True)
class Handicaps:
    """How far each stratum scores from the base's average, measured on the base alone."""

    strata: Ints  # those that the base met often enough to tell
    effects: Floats
    covariance: Floats


@dataclass(frozen=True)
class Routing:
    """A sample's calls, with each `backend` replaced by an index into `strata`."""

    base: Calls
    head: Calls
    strata: tuple[Stratum, ...]
    state: Literal["same", "changed", "differed"] = "same"
    handicaps: Handicaps | None = None  # set when the sides got different mixes of backends


def route(sample: Sample) -> Routing:
    named = np.array([bool(name) for name in sample.backends] or [False])
    on_base, on_head = (
        np.bincount(side.regular().answered().backend, minlength=named.size).astype(np.float64) * named
        for side in (sample.base, sample.head)
    )
    seen = np.flatnonzero(on_base + on_head)
    if seen.size <= 1:
        only = Stratum(sample.backends[int(seen[0])] if seen.size else "", 1)
        sides = (replace(side, backend=np.zeros_like(side.case)) for side in (sample.base, sample.head))
        return Routing(next(sides), next(sides), (only,))

    uneven = _uneven(on_base[seen], on_head[seen])
    strata, stratum_of = _group(sample, on_base, on_head, uneven)
    stratum_of[~named] = NO_STRATUM
    routing = Routing(_relabel(sample.base, stratum_of), _relabel(sample.head, stratum_of), strata)
    if sample.model_changed:
        changed = max(np.count_nonzero(on_base), np.count_nonzero(on_head)) > 1
        return replace(routing, state="changed" if changed else "same")

    base, head = routing.base.regular().answered(), routing.head.regular().answered()
    in_base, in_head = (calls_by_stratum(side, len(sample.cases), len(strata)) > 0 for side in (base, head))
    differed = 2 * (in_base & in_head).any(axis=1).sum() < (in_base.any(axis=1) & in_head.any(axis=1)).sum()
    # Evenly mixed backends cancel out, however much they differ.
    handicaps = _handicaps(base, len(sample.cases), len(strata)) if uneven else None
    return replace(routing, state="differed" if differed else "changed", handicaps=handicaps)


def calls_by_stratum(calls: Calls, cases: int, strata: int) -> Floats:
    calls = calls.take(calls.backend != NO_STRATUM)
    counts = np.bincount(calls.case * strata + calls.backend, minlength=cases * strata)
    return counts.reshape(cases, strata).astype(np.float64)


def _group(
    sample: Sample, on_base: Floats, on_head: Floats, uneven: bool
) -> tuple[tuple[Stratum, ...], Ints]:
    """The strata, busiest first, and each backend's index among them."""
    calls = on_base + on_head
    common = calls >= max(RARE_SHARE * calls.sum(), min(RARE_CALLS, calls.sum() / 3))
    rare = ~common & (calls > 0)
    pools = [rare]
    if uneven:
        # Pooling the backends that mostly served the base with those that served the head would hide that.
        lean = np.sign(on_base * on_head.sum() - on_head * on_base.sum()) * (1 + (on_base * on_head == 0))
        pools = [rare & (lean == each) for each in range(-2, 3)]  # ±2 for those that only one side saw
    named = sorted(np.flatnonzero(common).tolist(), key=lambda each: (-calls[each], sample.backends[each]))
    groups = [np.array([each]) for each in named] + [np.flatnonzero(pool) for pool in pools if pool.any()]
    stratum_of = np.full(calls.size, NO_STRATUM)
    for index, group in enumerate(groups):
        stratum_of[group] = index
    strata = (
        Stratum(sample.backends[int(group[0])] if group.size == 1 else None, group.size) for group in groups
    )
    return tuple(strata), stratum_of


def _relabel(calls: Calls, stratum_of: Ints) -> Calls:
    lost = np.isnan(calls.score)
    return replace(calls, backend=np.where(lost, NO_STRATUM, stratum_of[np.where(lost, 0, calls.backend)]))


def _uneven(on_base: Floats, on_head: Floats) -> bool:
    """Pearson's test that both sides drew on the same mix, with the Wilson-Hilferty critical value."""
    calls = on_base + on_head
    share = on_base.sum() / calls.sum()
    if not 0 < share < 1:
        return False
    statistic = ((on_base - share * calls) ** 2 / (calls * share * (1 - share))).sum()
    freedom = calls.size - 1
    variance = 2 / (9 * freedom)
    return bool(statistic > freedom * (1 - variance + z_for(FALSE_ALARM) * math.sqrt(variance)) ** 3)


def _handicaps(base: Calls, cases: int, strata: int) -> Handicaps | None:
    """Least squares within each case, with errors clustered by case. The head has no say in its excuse."""
    counts = calls_by_stratum(base, cases, strata)
    contrasts = ((counts > 0) & (counts < counts.sum(axis=1, keepdims=True))).sum(axis=0)
    known = np.flatnonzero((contrasts >= RARE_CALLS) & (counts.sum(axis=0) >= RARE_SHARE * base.case.size))
    if known.size < 2:
        return None
    calls, counts = base.take(np.isin(base.backend, known)), counts[:, known]
    mix = ratio(counts, counts.sum(axis=1, keepdims=True))
    served = (calls.backend[:, None] == known) - mix[calls.case]
    score = calls.score - Tally.of(calls.case, calls.score, cases).mean[calls.case]
    centred = np.eye(known.size) - counts.sum(axis=0) / counts.sum()
    inverse = centred @ np.linalg.pinv(served.T @ served, rcond=1e-9)
    effects = inverse @ served.T @ score
    by_case = np.zeros((cases, known.size))
    np.add.at(by_case, calls.case, served * (score - served @ effects)[:, None])
    return Handicaps(known, effects, inverse @ by_case.T @ by_case @ inverse.T)
