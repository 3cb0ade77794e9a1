"""Follows the gate's schedule, with a function in place of the model."""

from dataclasses import replace

import numpy as np

from gate.stats.ahead import left_out, next_round_after, runs_to_redo
from gate.stats.layout import Layout
from gate.stats.sample import Calls, Sample
from gate.stats.schedule import (
    Round,
    first_runs,
    next_shard_round,
    second_opinion,
    takes_second_opinions,
)
from gate.stats.screen import probes, screen


def expand(counts, done):
    """`counts` calls to each case, numbered on from `done`."""
    case = np.repeat(np.arange(counts.size), counts)
    return case, done[case] + np.arange(case.size) - (counts.cumsum() - counts)[case] + 1


class Player:
    """`ask(side, case, run, extra)` gives the Calls for those columns. Follow-ups are numbered from 1."""

    def __init__(self, layout, backends, ask):
        self.layout, self.ask, self.rounds = layout, ask, 0
        self.leaning = False
        self.today = None  # the calls that were made beside stored ones
        self.empty = Sample(layout, backends, Calls.empty(), Calls.empty())

    def play(self, ahead=0, stored=None):
        sample = self.first_round(ahead)
        redo = np.zeros_like(sample.runs)
        ahead = ahead + redo
        if stored:
            redo = runs_to_redo(replace(sample, base=stored, head=sample.base), ahead)
        while step := next_round_after(sample, ahead, redo):
            sample = self.extend(sample, step)
        return sample

    def play_stored(self, stored):
        """`stored` is the base's whole runs."""
        self.leaning = True
        layout, ask, runs = self.layout, self.ask, int(stored.run.max())

        def probe(wanted):
            case = np.flatnonzero(wanted)
            return ask(0, case, np.ones_like(case), case < 0)

        first = probes(stored, layout.size)
        probed = probe(first)
        case, run = expand(np.full(layout.size, 2), np.zeros(layout.size, np.int64))
        sample = replace(self.empty, base=probed, head=ask(1, case, run, case < 0))
        while True:
            base, partial = sample.base, sample.base.regular().case.size < layout.size
            later = replace(base, run=base.run + runs + base.extra, extra=base.extra | partial)
            leaning = replace(sample, base=stored + later)
            step = screen(leaning, np.full(len(layout.suites), runs))
            if step is None:
                self.leaning, ahead = False, sample.head_runs
                self.today = self.play_afresh(sample, ahead, stored)
                redo = runs_to_redo(replace(self.today, base=stored, head=self.today.base), ahead)
                return self.today.without_first_runs(left_out(self.today, ahead, redo))
            if not step:
                self.leaning, self.today = False, sample
                return leaning
            if step.probe_all:
                sample = replace(sample, base=base + probe(~first))
            else:
                sample = self.extend(sample, step)

    def play_afresh(self, sample, ahead=0, stored=None):
        """The sample's calls are not made again."""

        def ask_once(side, case, run, extra):
            made = (sample.base, sample.head)[side]
            known = {key: row for row, key in enumerate(zip(made.case, made.run, made.extra, strict=True))}
            rows = np.array([known.get(key, -1) for key in zip(case, run, extra, strict=True)], np.int64)
            new = rows < 0
            both = made.take(rows[~new]) + self.ask(side, case[new], run[new], extra[new])
            return both.take(np.argsort(np.argsort(new, kind="stable")))

        return Player(self.layout, self.empty.backends, ask_once).play(ahead, stored)

    def play_shards(self, shards):
        """Each shard takes every so many cases of the only suite."""
        (suite,), merged = self.layout.suites, self.empty
        for cases in (np.arange(first, self.layout.size, shards) for first in range(shards)):

            def ask(side, case, run, extra, cases=cases):
                return replace(self.ask(side, cases[case], run, extra), case=case)

            layout = Layout([replace(suite, cases=[suite.cases[each] for each in cases])])
            shard = Player(layout, merged.backends, ask)
            part = shard.first_round(shard=True)
            while step := next_shard_round(part, (self.layout.size, int(self.layout.critical.sum()))):
                part = shard.extend(part, step)
            base, head = (replace(side, case=cases[side.case]) for side in (part.base, part.head))
            merged = replace(merged, base=merged.base + base, head=merged.head + head)
        return merged

    def first_round(self, ahead=0, *, shard=False):
        layout = self.layout
        runs = np.maximum([first_runs(suite, shard=shard) for suite in layout.suites], ahead)
        sample = self.extend(self.empty, Round(runs, np.zeros(layout.size, np.int64)))
        base, head = sample.base, sample.head
        takes = np.array([takes_second_opinions(suite, shard=shard) for suite in layout.suites])
        case = np.flatnonzero(takes[layout.suite])
        drops = (base.score - head.score)[base.run == 1][case, None]
        while (again := second_opinion(drops)).any():
            case, drops = case[again], drops[again]
            run = np.full(case.size, drops.shape[1])
            one, two = (self.ask(side, case, run, run > 0) for side in (0, 1))
            base, head, drops = base + one, head + two, np.column_stack([drops, one.score - two.score])
        return replace(sample, base=base, head=head)

    def extend(self, sample, step):
        self.rounds += 1
        suite = self.layout.suite
        made = np.bincount(sample.head.case[sample.head.extra], minlength=self.layout.size)
        whole, follow_ups = expand(step.runs[suite], sample.runs[suite]), expand(step.pairs, made)
        case, run = (np.concatenate(each) for each in zip(whole, follow_ups, strict=True))
        extra = np.arange(case.size) >= whole[0].size
        both = extra | (not self.leaning)
        base, head = self.ask(0, case[both], run[both], extra[both]), self.ask(1, case, run, extra)
        return replace(sample, base=sample.base + base, head=sample.head + head)
