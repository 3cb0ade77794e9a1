"""Simulated nights of `watch`, played through its own rules. docs/watch.md describes the situations."""

from dataclasses import dataclass

import numpy as np

from gate.stats.drift import Moments
from gate.stats.nights import NIGHTLY_RUNS, Past, Version, Watched, assess, runs_wanted

BETAS = {"t0": (0.361, 0.103), "t1": (0.764, 0.347)}
CASES = 200


@dataclass(frozen=True)
class Situation:
    """`change` happens before each of the nights in `on`, counted from 0. The watch ends after `nights`."""

    nights: int
    change: str = "same"
    percent: float = 0
    by: str = "provider"  # or "team"
    on: range = range(0)
    suites: int = 1


def _then(nights, change, percent=0, **more):
    return Situation(nights + 2, change, percent, on=range(nights, nights + 1), **more)


def _merges(change, percent=0):
    return Situation(30, change, percent, by="team", on=range(2, 30, 3))


# Each with the least and the most percent of watches that may raise an alarm.
SITUATIONS = {
    "Nothing changes for 30 nights": (Situation(30), 0, 5),
    "The same, as 8 suites of 25": (Situation(30, suites=8), 0, 5),
    "The provider breaks 4% of the cases, after a week": (_then(7, "break", 4), 90, 100),
    "The same, after the first night": (_then(1, "break", 4), 90, 100),
    "The provider thins by 5%, after a week": (_then(7, "thin", 5), 90, 100),
    "The same, after the first night ": (_then(1, "thin", 5), 90, 100),
    "The same, after a week, as 8 suites of 25": (_then(7, "thin", 5, suites=8), 0, 100),
    "Ten merges each break 1% of the cases": (_merges("break", 1), 90, 100),
    "Ten merges each thin by one point": (_merges("points", 1), 90, 100),
    "The provider reshuffles a fifth of the cases, no better or worse": (
        Situation(30, "reworded", on=range(7, 8)),
        0,
        100,
    ),
    "Ten merges each do so": (_merges("reworded"), 0, 100),
}


def _changed(rates, situation, pool, rng):
    if situation.change == "break":
        return np.where(
            np.isin(np.arange(CASES), np.argsort(-rates)[: round(CASES * situation.percent / 100)]), 0, rates
        )
    if situation.change == "reworded":
        return np.where(rng.random(CASES) < 0.2, rng.beta(*BETAS[pool], CASES), rates)
    return rates * (1 - situation.percent / 100 / (rates.mean() if situation.change == "points" else 1))


def _ask(rates, runs, rng):
    passes = rng.binomial(runs, rates)
    return Moments(np.array([np.full(rates.size, runs), passes, passes, passes], np.float64))


def watch(situation, pool, rng):
    """Whether the last change raised an alarm that names who made it, or else any alarm; and the runs made.

    An alarm that comes before any change counts as a miss.
    """
    first = rates = rng.beta(*BETAS[pool], CASES)
    shares = np.array_split(np.arange(CASES), situation.suites)
    blank = [Past(*[_ask(first[share], 0, rng)] * 2) for share in shares]
    today, earlier, doubted, spent = blank, None, [False] * len(shares), 0
    for night in range(situation.nights):
        if night in situation.on:
            rates = _changed(rates, situation, pool, rng)
            if situation.by == "team":
                today, earlier, doubted = blank, earlier or today, [False] * len(shares)
        versions = [
            [
                Version(past, _ask(each[share], NIGHTLY_RUNS, rng), NIGHTLY_RUNS)
                for past, each in zip(pasts, (rates, first), strict=False)
            ]
            for share, *pasts in zip(shares, *filter(None, (today, earlier)), strict=True)
        ]
        while True:
            suites = [
                Watched(
                    today=own[0],
                    earlier=own[1] if earlier else None,
                    critical=np.zeros(share.size, bool),
                    team_doubted=doubt,
                )
                for own, share, doubt in zip(versions, shares, doubted, strict=True)
            ]
            parts, more = assess(suites), False
            for own, share, wanted in zip(versions, shares, map(runs_wanted, suites, parts), strict=True):
                for side, (version, each, runs) in enumerate(zip(own, (rates, first), wanted, strict=False)):
                    if runs > version.runs:
                        own[side], more = (
                            Version(
                                version.past, version.now + _ask(each[share], runs - version.runs, rng), runs
                            ),
                            True,
                        )
            if not more:
                break
        spent += sum(version.runs for own in versions for version in own) / len(shares)
        if blamed := {
            by for each in parts for by, found in vars(each).items() if found and found.status == "drop"
        }:
            real = situation.change not in ("same", "reworded")
            return not real or (situation.by in blamed and night >= situation.on[0]), spent / (night + 1)
        ends = [each.provider.status if each.provider else "steady" for each in parts]
        pasts = [[version.next_past(end) for version in own] for own, end in zip(versions, ends, strict=True)]
        today, earlier = [own[0] for own in pasts], earlier and [own[1] for own in pasts]
        doubted = [bool(each.team and each.team.status == "doubt") for each in parts]
    return False, spent / situation.nights


def measure(situation, pool, watches, seed=0):
    """The percent of watches with an alarm, and the mean runs a night."""
    rng = np.random.default_rng(seed)
    alarms, runs = np.mean([watch(situation, pool, rng) for _ in range(watches)], axis=0)
    return 100 * alarms, runs
