"""Which backends answered, and how much of a difference in score is theirs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gate.stats.arrays import Floats, Ints, Tally, ratio, sums
from gate.stats.normal import z_for
from gate.stats.results import Backends
from gate.stats.sample import Calls, Sample
from gate.stats.thresholds import RARE_CALLS, RARE_SHARE, SWAP_RATE, UNEVEN_RATE

NO_STRATUM = -1  # for a call that failed or names no backend


@dataclass(frozen=True)
class Stratum:
    """One of a model's backends, or its rare ones together."""

    name: str | None  # None when several rare backends share it
    members: int
    suites: frozenset[int]  # those on that model
    alone: bool  # the model's only one


@dataclass(frozen=True)
class BackendEffects:
    """How far each stratum scores from the base's average, measured on the base alone."""

    strata: Ints  # those that the base met often enough to tell
    offsets: Floats
    covariance: Floats


@dataclass(frozen=True)
class Routing:
    """A sample's calls, with each `backend` replaced by an index into `strata`."""

    base: Calls
    head: Calls
    strata: tuple[Stratum, ...] = ()
    states: tuple[Backends, ...] = ()  # by suite
    effects: BackendEffects | None = None  # set when the sides got different mixes of backends


def route(sample: Sample) -> Routing:
    """Each model's backends are taken by themselves, over all of the suites that use it."""
    layout = sample.layout
    models = [(suite.model, suite.model_changed) for suite in layout.suites]
    labels = [np.full(side.case.size, NO_STRATUM) for side in (sample.base, sample.head)]
    strata: list[Stratum] = []
    states, effects = {}, []
    for model in dict.fromkeys(models):
        on_model = np.array([each == model for each in models])
        rows = [on_model[layout.suite[side.case]] for side in (sample.base, sample.head)]
        part = replace(sample, base=sample.base.take(rows[0]), head=sample.head.take(rows[1]))
        own = _route_model(part, frozenset(np.flatnonzero(on_model).tolist()), changed=model[1])
        for label, chosen, side in zip(labels, rows, (own.base, own.head), strict=True):
            label[chosen] = np.where(side.backend == NO_STRATUM, NO_STRATUM, side.backend + len(strata))
        if own.effects:
            effects.append(replace(own.effects, strata=own.effects.strata + len(strata)))
        strata += own.strata
        (states[model],) = own.states
    base, head = replace(sample.base, backend=labels[0]), replace(sample.head, backend=labels[1])
    return Routing(base, head, tuple(strata), tuple(states[each] for each in models), _joined(effects))


def _route_model(sample: Sample, suites: frozenset[int], *, changed: bool) -> Routing:
    named = np.array([bool(name) for name in sample.backends] or [False])
    answered = [side.regular().answered() for side in (sample.base, sample.head)]

    def served(calls: Calls) -> Floats:
        return sums(calls.backend, named[calls.backend], named.size)

    on_base, on_head = map(served, answered)
    seen = np.flatnonzero(on_base + on_head)
    if seen.size <= 1:
        only = Stratum(sample.backends[int(seen[0])] if seen.size else "", 1, suites, alone=True)
        base, head = (replace(side, backend=np.zeros_like(side.case)) for side in (sample.base, sample.head))
        return Routing(base, head, (only,), ("same",))

    uneven = _uneven(on_base[seen], on_head[seen], UNEVEN_RATE)
    groups = _group(sample, on_base, on_head, uneven)
    stratum_of, strata = np.full(named.size, NO_STRATUM), []
    for index, group in enumerate(groups):
        stratum_of[group] = index
        name = sample.backends[int(group[0])] if group.size == 1 else None
        strata.append(Stratum(name, group.size, suites, alone=len(groups) == 1))
    first = served(Calls.joined([side.take(side.run == 1) for side in answered]))
    swapped = _uneven((on_base + on_head - first)[seen], first[seen], SWAP_RATE)
    state: Backends = "changed" if swapped else "mixed"
    routing = Routing(_relabel(sample.base, stratum_of), _relabel(sample.head, stratum_of), tuple(strata))
    if changed:
        several = max(np.count_nonzero(on_base), np.count_nonzero(on_head)) > 1
        return replace(routing, states=(state if several else "same",))

    base, head = routing.base.regular().answered(), routing.head.regular().answered()
    in_base, in_head = (calls_by_stratum(side, len(sample.cases), len(strata)) > 0 for side in (base, head))
    differed = 2 * (in_base & in_head).any(axis=1).sum() < (in_base.any(axis=1) & in_head.any(axis=1)).sum()
    # Evenly mixed backends cancel out, however much they differ.
    effects = _backend_effects(base, len(sample.cases), len(strata)) if uneven else None
    return replace(routing, states=("differed" if differed else state,), effects=effects)


def _joined(parts: Sequence[BackendEffects]) -> BackendEffects | None:
    if not parts:
        return None
    strata = np.concatenate([part.strata for part in parts])
    covariance = np.zeros((strata.size, strata.size))
    for part in parts:
        own = np.isin(strata, part.strata)
        covariance[np.ix_(own, own)] = part.covariance
    return BackendEffects(strata, np.concatenate([part.offsets for part in parts]), covariance)


def calls_by_stratum(calls: Calls, cases: int, strata: int) -> Floats:
    calls = calls.take(calls.backend != NO_STRATUM)
    counts = np.bincount(calls.case * strata + calls.backend, minlength=cases * strata)
    return counts.reshape(cases, strata).astype(np.float64)


def _group(sample: Sample, on_base: Floats, on_head: Floats, uneven: bool) -> list[Ints]:
    """The backends of each stratum, busiest first."""
    calls = on_base + on_head
    common = calls >= max(RARE_SHARE * calls.sum(), min(RARE_CALLS, calls.sum() / 3))
    rare = ~common & (calls > 0)
    pools = [rare]
    if uneven:
        # Pooling the backends that mostly served the base with those that served the head would hide that.
        side = np.sign(on_base * on_head.sum() - on_head * on_base.sum()) * (1 + (on_base * on_head == 0))
        pools = [rare & (side == each) for each in range(-2, 3)]  # ±2 for those that only one side saw
    named = sorted(np.flatnonzero(common).tolist(), key=lambda each: (-calls[each], sample.backends[each]))
    return [np.array([each]) for each in named] + [np.flatnonzero(pool) for pool in pools if pool.any()]


def _relabel(calls: Calls, stratum_of: Ints) -> Calls:
    lost = np.isnan(calls.score)
    return replace(calls, backend=np.where(lost, NO_STRATUM, stratum_of[np.where(lost, 0, calls.backend)]))


def _uneven(some: Floats, others: Floats, rate: float) -> bool:
    """Pearson's test that two sets of calls drew on one mix, with the Wilson-Hilferty critical value."""
    calls = some + others
    share = some.sum() / calls.sum()
    if not 0 < share < 1:
        return False
    statistic = ((some - share * calls) ** 2 / (calls * share * (1 - share))).sum()
    freedom = calls.size - 1
    variance = 2 / (9 * freedom)
    return bool(statistic > freedom * (1 - variance + z_for(rate) * math.sqrt(variance)) ** 3)


def _backend_effects(base: Calls, cases: int, strata: int) -> BackendEffects | None:
    """Least squares within each case, with errors clustered by case. Fitted on the base's calls only."""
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
    return BackendEffects(known, effects, inverse @ by_case.T @ by_case @ inverse.T)
