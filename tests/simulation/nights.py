"""Simulated nights of `watch`, played through its own strategy. docs/figures.md describes the situations."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from gate.core.variant import HEAD
from gate.stats.baseline import Moments
from gate.stats.layout import CaseInfo, Layout, SuiteInfo
from gate.stats.sample import Calls
from gate.strategies import watch as strategy
from tests.simulation.executor import Simulation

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
    runner: bool = False


def _then(nights, change, percent=0, **more):
    return Situation(nights + 2, change, percent, on=range(nights, nights + 1), **more)


def _merges(change, percent=0):
    return Situation(30, change, percent, by="team", on=range(2, 30, 3))


# Each with the least and the most percent of watches that may raise an alarm.
SITUATIONS = {
    "Nothing changes for 30 nights": (Situation(30), 0, 5),
    "The same, as 8 suites of 25": (Situation(30, suites=8), 0, 5),
    "The same, as one runner": (Situation(30, runner=True), 0, 5),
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


@cache
def _layout(suites, size, runner):
    return Layout([SuiteInfo([CaseInfo(str(case)) for case in range(size)], runner=runner)] * suites)


def night(rates, baselines, doubted, rng, *, runner=False):
    """One night's findings by suite, and each version's scores. Today's versions come first in each list."""
    suites, size = len(doubted), rates.size // len(baselines)

    def draw(side, case, run, extra):
        return Calls(case, run, (rng.random(case.size) < rates[case]).astype(float), 0 * case, extra)

    simulation = Simulation(_layout(len(baselines), size, runner), [""], draw, baselines)
    watched = [
        strategy.Watched(
            str(number), str(suites + number) if baselines[suites:] else None, team_doubted=doubt
        )
        for number, doubt in enumerate(doubted)
    ]
    simulation.drive(strategy.watch(watched, simulation.subjects((HEAD,))))
    tonight = [Moments.of(simulation.sample([name]).head, size) for name in simulation.names]
    return strategy.assess(watched, simulation), tonight


def watch(situation, pool, rng):
    """Whether the last change raised an alarm that names who made it, or else any alarm; and the runs made.

    An alarm that comes before any change counts as a miss.
    """
    first = rates = rng.beta(*BETAS[pool], CASES)
    suites = situation.suites
    blank = [Moments(np.zeros((4, CASES // suites)))] * suites
    today, earlier, doubted, spent = blank, [], [False] * suites, 0
    for number in range(situation.nights):
        if number in situation.on:
            rates = _changed(rates, situation, pool, rng)
            if situation.by == "team":
                today, earlier, doubted = blank, earlier or today, [False] * suites
        asked = np.append(rates, first if earlier else [])
        found, tonight = night(asked, today + earlier, doubted, rng, runner=situation.runner)
        spent += sum(version.runs for version in tonight) / suites
        if blamed := {
            by for each in found for by, part in each._asdict().items() if part and part.trend == "drop"
        }:
            real = situation.change not in ("same", "reworded")
            return not real or (situation.by in blamed and number >= situation.on[0]), spent / (number + 1)
        trends = [each.provider.trend if each.provider else "steady" for each in found] * 2
        baselines = [*map(Moments.after, today + earlier, tonight, trends)]
        today, earlier = baselines[:suites], baselines[suites:]
        doubted = [bool(each.team and each.team.trend == "doubt") for each in found]
    return False, spent / situation.nights


def measure(situation, pool, watches, seed=0):
    """The percent of watches with an alarm, and the mean runs a night."""
    rng = np.random.default_rng(seed)
    alarms, runs = np.mean([watch(situation, pool, rng) for _ in range(watches)], axis=0)
    return 100 * alarms, runs
