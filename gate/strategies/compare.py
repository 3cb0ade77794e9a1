"""A pull request: both sides of every changed suite, in rounds until the verdict is settled."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gate.core.variant import HEAD, SIDES
from gate.stats.sample import Sample
from gate.stats.schedule import Round, first_runs, keeps_flipping, next_round, next_shard_round
from gate.stats.thresholds import ANALYSES, EARLY_FOLLOW_UPS
from gate.strategies.judge import grade_again, grade_examples
from gate.strategies.noise import measure
from gate.strategies.steps import Ask, Begin, End, Scores, Strategy, Subject, whole_runs

ADDED_CASE_RUNS = 2


class Shards(NamedTuple):
    """What one shard knows of them all."""

    total: int
    cases: int
    critical_cases: int


def compare(suites: Sequence[Subject], shards: Shards | None = None) -> Strategy[None]:
    """A suite that has only a head, such as a new one, is measured alongside."""
    paired = [suite for suite in suites if suite.variants == SIDES]
    alone = [suite for suite in suites if suite.variants != SIDES]
    yield [_until_settled(paired, shards), *map(measure, alone)]
    # Last, so that it takes none of the budget that a verdict needs.
    yield [grade_again(suite, shards.total if shards else 1) for suite in paired]


def _until_settled(suites: Sequence[Subject], shards: Shards | None) -> Strategy[None]:
    """The suites are judged together, so each round waits for all of them. One that fails drops out."""
    scores = yield [_first_round(suite, is_shard=bool(shards)) for suite in suites]
    while working := [suite for suite in suites if scores.cases(suite.name)]:
        names = [suite.name for suite in working]
        wanted = _next_round(sample := scores.sample(names), shards)
        if not wanted and any(suite.runs_twice for suite in working):
            wanted = _next_round(sample := scores.sample_by_base_tests(names), shards)
        if not wanted:
            break
        scores = yield _asks_of(wanted, sample, working, scores)
    yield [End(suite.name) for suite in suites]


def _next_round(sample: Sample, shards: Shards | None) -> Round | None:
    return next_shard_round(sample, (shards.cases, shards.critical_cases)) if shards else next_round(sample)


def _first_round(suite: Subject, *, is_shard: bool) -> Strategy[None]:
    yield grade_examples(suite)
    scores = yield [Begin(suite.name)]
    cases, runs = scores.cases(suite.name), range(1, first_runs(suite.policy, shard=is_shard) + 1)
    added = whole_runs(suite, suite.added, range(1, ADDED_CASE_RUNS + 1))
    added = [ask for ask in added if ask.variant == HEAD or ask.case not in suite.not_on_base]
    if suite.follow_ups and len(runs) <= ANALYSES[0]:
        yield [*(_first_run(suite, case) for case in cases), *whole_runs(suite, cases, runs[1:]), *added]
    else:
        yield [*whole_runs(suite, cases, runs), *added]


def _first_run(suite: Subject, case: int) -> Strategy[None]:
    """A case that flips is asked again at once, so that its follow-ups overlap run 2 and cost no time."""
    pair, drops = whole_runs(suite, [case], [1]), []
    for number in range(1, EARLY_FOLLOW_UPS + 1):
        scores = yield pair
        base, head = map(scores.graded, pair)
        drops.append(base - head)
        if not keeps_flipping(drops):
            return
        pair = _follow_up(suite, case, number)
    yield pair


def _follow_up(suite: Subject, case: int, number: int) -> list[Ask]:
    return [Ask(suite.name, side, case, suite.policy.most_runs + number, "follow-up") for side in SIDES]


def _asks_of(wanted: Round, sample: Sample, suites: Sequence[Subject], scores: Scores) -> Iterator[Ask]:
    followed = np.bincount(sample.head.case[sample.head.extra], minlength=sample.layout.size)
    for index, suite in enumerate(suites):
        cases, own, done = scores.cases(suite.name), sample.layout.suite == index, sample.runs[index]
        yield from whole_runs(suite, cases, range(done + 1, done + wanted.runs[index] + 1))
        for case, made, more in zip(cases, followed[own].tolist(), wanted.pairs[own].tolist(), strict=True):
            for number in range(made + 1, made + more + 1):
                yield from _follow_up(suite, case, number)
