"""The changed suites' calls go in rounds, since what to ask next depends on all of their answers."""

import asyncio
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from gate.log.file import Log
from gate.log.index import Key, RunCalls, SuiteCalls
from gate.log.leaning import ahead_and_redo, as_asked, stored_runs, with_stored
from gate.log.manifest import LoggedLimits
from gate.log.records import AfreshRecord
from gate.log.samples import to_sample
from gate.stats.ahead import next_round_after
from gate.stats.sample import Sample
from gate.stats.schedule import Round, next_shard_round
from gate.stats.screen import may_lean, probes, screen

# Past this share of the budget, the head makes no further run that the base might have to match.
BUDGET_AHEAD = 1 / 3


class Pair(NamedTuple):
    """A call to make on each side, except where the stored answers stand in for the base."""

    case: int
    run: int  # follow-ups are numbered on from the last run that the policy allows
    extra: bool


class Rounds:
    """Waits until every suite has ended its round, then gives each its part of the next."""

    def __init__(self, log: Log, suites: Iterable[str], budget_used: Callable[[], float]) -> None:
        self._log, self._recorded, self._budget_used = log, log.recorded, budget_used
        self._cases: dict[str, list[int]] = {name: [] for name in suites}  # a runner finds its own late
        self._waiting: dict[str, tuple[set[Key], asyncio.Future[list[Pair] | None]]] = {}
        # While the stored answers stand in for the base: by suite, the cases that it is asked again.
        self.probes = _probes(log.recorded, [*self._cases])
        self.needs_base = False  # a suite's calls have shown that no pass can lean on those answers

    async def next(self, suite: str, cases: list[int], asked: Iterable[Key]) -> list[Pair] | None:
        """None when the verdict is settled, or when `probes` is emptied, so that the base must run afresh.

        Only the `asked` calls count, so a resumed run keeps its path.
        """
        pairs = asyncio.Future[list[Pair] | None]()
        self._cases[suite], self._waiting[suite] = cases, ({*asked}, pairs)
        self._start_when_ready()
        return await pairs

    def leave(self, suite: str) -> None:
        """The others go on without it."""
        self._cases.pop(suite, None)
        self._waiting.pop(suite, None)
        self._start_when_ready()

    def _start_when_ready(self) -> None:
        if not self._cases or self._waiting.keys() != self._cases.keys():
            return
        waiting, self._waiting = self._waiting, {}
        sample = Sample.joined(
            [to_sample(self._so_far(name, waiting[name][0]), cases) for name, cases in self._cases.items()]
        )
        done = sample.head_runs if self.probes else sample.runs
        step = self._screen(sample) if self.probes else self._next_round(sample)
        for index, name in enumerate(self._cases):
            if not (pairs := waiting[name][1]).cancelled():
                pairs.set_result(
                    _pairs(step, sample, index, self._cases[name], int(done[index])) if step else None
                )

    def _so_far(self, suite: str, asked: set[Key]) -> SuiteCalls:
        recorded = self._recorded.suites[suite]
        if not self.probes:
            return as_asked(recorded, base=asked, head=asked)
        unprobed = {(case, 1) for case in {*self._cases[suite]} - {*self.probes[suite]}}
        return with_stored(as_asked(recorded, base=asked - unprobed, head=asked))

    def _screen(self, sample: Sample) -> Round | None:
        runs = np.array([stored_runs(self._recorded.suites[name]) for name in self._cases])
        self.needs_base |= self.probes.keys() != self._cases.keys()  # a suite has dropped out
        step = None if self.needs_base else screen(sample, runs)
        if step is None or (step.runs.any() and self._budget_used() > BUDGET_AHEAD):
            self._log.append(AfreshRecord())
            self.probes = {}
            return None
        if step.probe_all:
            self.probes = dict(self._cases)
        return step

    def _next_round(self, sample: Sample) -> Round | None:
        manifest = self._recorded.manifest
        if not manifest.shard:
            suites = [self._recorded.suites[name] for name in self._cases]
            return next_round_after(sample, *ahead_and_redo(suites))
        changed = (suite for suite in manifest.suites if suite.state == "changed")
        critical = [case.critical for suite in changed for case in suite.cases if not case.added]
        return next_shard_round(sample, (len(critical), sum(critical)))


def _probes(recorded: RunCalls, names: list[str]) -> dict[str, list[int]]:
    """Empty unless every suite may lean on the store. A limit needs both sides measured today."""
    suites = [recorded.suites[name] for name in names]
    afresh = any(each.ahead for each in suites)
    if afresh or not (suites and all(map(stored_runs, suites))) or recorded.manifest.limits != LoggedLimits():
        return {}
    cases = [each.suite.indices(added=False) for each in suites]
    sample = Sample.joined(
        [
            to_sample(with_stored(as_asked(each, base=(), head=())), own)
            for each, own in zip(suites, cases, strict=True)
        ]
    )
    if not all(map(may_lean, sample.layout.suites)):
        return {}
    probed = probes(sample.base, sample.layout.size)
    return {
        name: np.array(own)[probed[sample.layout.suite == index]].tolist()
        for index, (name, own) in enumerate(zip(names, cases, strict=True))
    }


def _pairs(step: Round, sample: Sample, suite: int, cases: list[int], done: int) -> list[Pair]:
    """The round's calls for one suite, which has had `done` whole runs."""
    layout, head = sample.layout, sample.head
    own = layout.suite == suite
    runs = [1] if step.probe_all else range(done + 1, done + int(step.runs[suite]) + 1)
    last = layout.most_runs[suite] + np.bincount(head.case[head.extra], minlength=layout.size)[own]
    follow_ups = (
        Pair(case, after + number + 1, extra=True)
        for case, after, count in zip(cases, last.tolist(), step.pairs[own].tolist(), strict=True)
        for number in range(count)
    )
    return [*(Pair(case, run, extra=False) for run in runs for case in cases), *follow_ups]
