"""Which backends answered, and whether the comparison must keep them apart."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from gate.stats.budget import z_for
from gate.stats.sample import Calls, Floats, Ints, Sample
from gate.stats.scores import Tally, ratio, sums

RARE_SHARE = 0.1  # of all calls
RARE_CALLS = 10
# How often chance alone may suggest uneven routing, or unequal backends. Either costs only a little power.
FALSE_ALARM = 0.02


@dataclass(frozen=True)
class Stratum:
    name: str | None  # None when several rare backends share it
    members: int


@dataclass(frozen=True)
class Routing:
    """A sample's calls, with each `backend` replaced by an index into `strata`."""

    base: Calls
    head: Calls
    strata: tuple[Stratum, ...]
    state: Literal["same", "changed", "differed"] = "same"
    uneven: bool = False  # the sides got different mixes of backends
    apart: bool = False  # compare within strata only


def route(sample: Sample) -> Routing:
    base, head = sample.base.regular().answered(), sample.head.regular().answered()
    size = max(len(sample.backends), 1)
    on_base, on_head = (np.bincount(side.backend, minlength=size).astype(np.float64) for side in (base, head))
    seen = np.flatnonzero(on_base + on_head)
    if seen.size <= 1:
        only = Stratum(sample.backends[int(seen[0])] if seen.size else "", 1)
        sides = (replace(side, backend=np.zeros_like(side.case)) for side in (sample.base, sample.head))
        return Routing(next(sides), next(sides), (only,))

    uneven = _uneven(on_base[seen], on_head[seen])
    strata, stratum_of = _group(sample, on_base, on_head, uneven)
    routing = Routing(
        _relabel(sample.base, sample.head, stratum_of), _relabel(sample.head, sample.base, stratum_of), strata
    )
    if sample.model_changed:
        changed = max(np.count_nonzero(on_base), np.count_nonzero(on_head)) > 1
        return replace(routing, state="changed" if changed else "same")

    base, head = routing.base.regular().answered(), routing.head.regular().answered()
    cases, count = len(sample.cases), len(strata)
    in_base, in_head = (calls_by_stratum(side, cases, count) > 0 for side in (base, head))
    if 2 * (in_base & in_head).any(axis=1).sum() < (in_base.any(axis=1) & in_head.any(axis=1)).sum():
        return replace(routing, state="differed")
    # Backends that are alike and evenly mixed cancel out, and keeping them apart would only discard calls.
    apart = count > 1 and (uneven or _unequal(base, head, cases, count))
    return replace(routing, state="changed", uneven=uneven, apart=apart)


def calls_by_stratum(calls: Calls, cases: int, strata: int) -> Floats:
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
    # A backend first seen in a confirming repeat joins the last stratum.
    stratum_of = np.full(calls.size, len(groups) - 1)
    for index, group in enumerate(groups):
        stratum_of[group] = index
    strata = (
        Stratum(sample.backends[int(group[0])] if group.size == 1 else None, group.size) for group in groups
    )
    return tuple(strata), stratum_of


def _relabel(calls: Calls, other: Calls, stratum_of: Ints) -> Calls:
    """A lost call is put where the other side answered its case, so that its assumed score counts."""
    other = other.answered()
    lost = np.isnan(calls.score)
    stratum = stratum_of[np.where(lost, 0, calls.backend)]
    if lost.any():
        across = np.full(max(calls.case.max(), other.case.max(initial=0)) + 1, stratum_of.max())
        np.minimum.at(across, other.case, stratum_of[other.backend])
        stratum[lost] = across[calls.case[lost]]
    return replace(calls, backend=stratum)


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


def _unequal(base: Calls, head: Calls, cases: int, strata: int) -> bool:
    """Whether some stratum scores better or worse than the rest, within the same case and side."""
    excess, variance = np.zeros(strata), np.zeros(strata)
    for side in (base, head):
        tally = Tally.of(side.case, side.score, cases)
        excess += sums(side.backend, side.score - tally.mean[side.case], strata)
        count, total = calls_by_stratum(side, cases, strata), tally.count[:, None]
        spread = ratio(tally.squares, tally.freedom)[:, None]
        variance += (spread * count * ratio(total - count, total)).sum(axis=0)
    return bool((np.abs(excess) > z_for(FALSE_ALARM / (2 * strata)) * np.sqrt(variance) + 1e-9).any())
