"""Samples from tables of scores by case and run."""

from dataclasses import replace

import numpy as np

from gate.stats.design import Design
from gate.stats.policy import Policy
from gate.stats.sample import Calls, CaseInfo, Sample
from gate.stats.schedule import next_step
from tests.support.judging import decide

LOST = np.nan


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


def compare(base, head, info=None, *, on=(0, 0), model_changed=False, suites=1, **policy):
    """Judges results made elsewhere. `on` gives each side's backends."""
    names = [f"fp{index}" for index in range(max(map(np.max, on)) + 1)]
    sample = Sample(info or cases(len(base)), names, calls(base, on[0]), calls(head, on[1]), model_changed)
    return decide(sample, Policy(**policy), suites=suites, live=False)


class Played:
    """Follows the scheduler. Each side's table must have a column for every run, confirming ones too."""

    def __init__(self, base, head, info=None, *, on=(0, 0), suites=1, shard=False, **policy):
        self.policy, self.suites, self.steps = Policy(**policy), suites, []
        names = [f"fp{index}" for index in range(max(map(np.max, on)) + 1)]
        sample = Sample(cases(len(base)) if info is None else info, names, Calls.empty(), Calls.empty())
        while step := next_step(sample, Design("shard" if shard else "sequential", self.policy, suites)):
            self.steps.append(step)
            new_base, new_head = (_answer(step, *side) for side in zip((base, head), on, strict=True))
            sample = replace(sample, base=sample.base + new_base, head=sample.head + new_head)
        self.sample = sample
        self.calls = 2 * sample.base.case.size

    @property
    def decision(self):
        return decide(self.sample, self.policy, suites=self.suites)


def _answer(step, scores, backend):
    at = step.case, step.run - 1
    backends = np.broadcast_to(backend, scores.shape)[at].astype(np.int64)
    return Calls(step.case, step.run, scores[at], backends, np.full(step.case.size, step.extra))
