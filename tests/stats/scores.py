"""Samples from tables of scores by case and run."""

import numpy as np

from gate.stats.layout import CaseInfo, Layout, SuiteInfo
from gate.stats.policy import Policy
from gate.stats.sample import Calls, Sample
from tests.simulation.executor import Simulation, play, play_shards
from tests.support.judging import decide, decide_all

LOST = np.nan
FOLLOW_UPS, COLUMNS = 10, 30


def calls(scores, backend=0):
    scores = np.asarray(scores, float)
    case, run = np.indices(scores.shape).reshape(2, -1)
    backends = np.broadcast_to(backend, scores.shape).ravel().astype(np.int64)
    return Calls(case, run + 1, scores.ravel(), backends, np.zeros(case.size, bool))


def cases(count, *, critical=(), tag=None, group=None):
    return [
        CaseInfo(
            f"c{index}", (tag(index),) if tag else (), index in critical, group(index) if group else None
        )
        for index in range(count)
    ]


def steady(count, runs=5, *, failing=0):
    """The first `failing` cases always fail, and the rest always pass."""
    return np.repeat(np.arange(count)[:, None] >= failing, runs, axis=1).astype(float)


def drawn(rates, runs=5, *, seed):
    return (np.random.default_rng(seed).random((len(rates), runs)) < np.asarray(rates)[:, None]).astype(float)


def _names(on):
    return [f"fp{index}" for index in range(max(map(np.max, on)) + 1)]


def given(base, head, info=None, *, on=(0, 0), model_changed=False, model="", runner=False, **policy):
    """Results made elsewhere. `on` gives each side's backends."""
    layout = Layout([SuiteInfo(info or cases(len(base)), model=model, model_changed=model_changed)])
    sample = Sample(layout, _names(on), calls(base, on[0]), calls(head, on[1]))
    return sample.as_given(Policy(**policy), runner=runner)


def compare(*arguments, **options):
    return decide(given(*arguments, **options))


def together(*samples):
    return decide_all(Sample.joined(samples))


class Played:
    """Follows the schedule. A side's table has a column for each run, and from FOLLOW_UPS for follow-ups."""

    def __init__(self, base, head, info=None, *, on=(0, 0), shards=0, follow_ups=True, **policy):
        def ask(side, case, run, extra):
            table, at = (base, head)[side], (case, run - 1 + FOLLOW_UPS * extra)
            return Calls(case, run, table[at], np.broadcast_to(on[side], table.shape)[at], extra)

        layout = Layout([SuiteInfo(info or cases(len(base)), Policy(**policy), follow_ups)])
        simulation = Simulation(layout, _names(on), ask)
        self.sample = play_shards(layout, _names(on), ask, shards) if shards else play(simulation)
        self.rounds, self.calls = simulation.rounds, 2 * self.sample.base.case.size

    @property
    def decision(self):
        return decide(self.sample)
