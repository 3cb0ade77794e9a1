"""A call log's scores, as a strategy sees them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from gate.log.counting import as_counted
from gate.log.expectations import by_base_tests
from gate.log.index import CallSummary, RunCalls, SuiteCalls
from gate.log.records import FIRST_SEARCH_RUN, SEARCH
from gate.log.samples import to_sample
from gate.stats.arrays import Floats
from gate.stats.baseline import Moments
from gate.stats.sample import Sample
from gate.strategies.steps import Ask
from gate.strategies.watch import Watched


class LoggedScores:
    """The `Scores` of a run, live or finished."""

    def __init__(self, recorded: RunCalls) -> None:
        self._recorded = recorded
        self.failed: set[str] = set()  # suites that can be asked no more
        self._not_reached: dict[tuple[str, str], set[tuple[int, int]]] = {}

    def replay(self) -> None:
        """Hides each logged call until it is `reached`, so that a resumed run takes the path that it took."""
        for name, suite in self._recorded.suites.items():
            self._not_reached |= {(name, side): {*rows} for side, rows in suite.rows.items()}

    def reached(self, ask: Ask) -> None:
        if hidden := self._not_reached.get((ask.suite, ask.variant)):
            hidden.discard((ask.case, ask.run))

    def cases(self, suite: str) -> Sequence[int]:
        if suite in self.failed:
            return ()
        return self._recorded.manifest.share(self._recorded.suites[suite].suite.indices(added=False))

    def graded(self, ask: Ask) -> float:
        return _score(self._recorded.suites[ask.suite].rows[ask.variant].get((ask.case, ask.run)))

    def counted(self, asks: Sequence[Ask]) -> Floats:
        rows = {}
        for name in {ask.suite for ask in asks}:
            judged, searched = self._recorded.suites[name], self._recorded.searches[name]
            rows[name] = as_counted(replace(judged, rows=judged.rows | searched.rows)).rows
        places = ((ask, *logged_as(ask)) for ask in asks)
        return np.array([_score(rows[ask.suite][side].get((ask.case, run))) for ask, side, run in places])

    def sample(self, suites: Sequence[str]) -> Sample:
        return self._sample(self._recorded.suites[name] for name in suites)

    def sample_by_base_tests(self, suites: Sequence[str]) -> Sample:
        return self._sample(by_base_tests(self._recorded.suites[name]) for name in suites)

    def _sample(self, suites: Iterable[SuiteCalls]) -> Sample:
        samples = []
        for suite in suites:
            name = suite.suite.name
            rows = suite.rows.copy()
            for side, own in suite.rows.items():
                if hidden := self._not_reached.get((name, side)):
                    rows[side] = {key: row for key, row in own.items() if key not in hidden}
            samples.append(to_sample(replace(suite, rows=rows), self.cases(name)))
        return Sample.joined(samples)

    def baseline(self, suite: str) -> Moments:
        past = self._recorded.suites[suite].past
        return Moments(np.array(past.level if past else (), np.float64).reshape(-1, 4).T)


def watched_suites(recorded: RunCalls) -> list[Watched]:
    watch, suites = recorded.manifest.watch, []
    assert watch
    for suite in watch.suites:
        models = {recorded.suites[name].suite.head_model for name in (suite.name, suite.earlier) if name}
        watched = Watched(suite.name, suite.earlier, same_model=len(models) == 1)
        if suite.nights:
            last, tonight = suite.nights[-1], (suite.prompts, watch.earlier and watch.earlier.id)
            doubted = last.team == "doubt" and (last.prompts, last.earlier) == tonight
            watched = replace(
                watched, provider_drop=last.provider_drop, team_drop=last.team_drop, team_doubted=doubted
            )
        suites.append(watched)
    return suites


def logged_as(ask: Ask) -> tuple[str, int]:
    """The `side` and `run` of its record."""
    if ask.purpose != "cause":
        return ask.variant, ask.run
    numbers = ",".join(str(number + 1) for number in sorted(ask.undone))
    return SEARCH + (f"undo {numbers}" if numbers else "control"), FIRST_SEARCH_RUN - 1 + ask.run


def _score(row: CallSummary | None) -> float:
    return math.nan if row is None or row.score is None else row.score
