"""The gradings that test a suite's judge, and are part of no score."""

import math

from gate.log.agreement import GRADINGS
from gate.log.judges import FEWEST_PAIRS
from gate.strategies.steps import Ask, Strategy, Subject

MOST_GRADED_AGAIN = 20  # pairs of answers
NOISY = 0.1  # of the cases got two grades in the first two runs


def grade_examples(suite: Subject) -> list[Ask]:
    """These come first, since a judge that gets them wrong would waste the suite's own calls."""
    runs = range(1, GRADINGS + 1)
    return [Ask(suite.name, side, index, run, "example") for run in runs for index, side in suite.examples]


def grade_again(suite: Subject, shards: int) -> Strategy[None]:
    """Where a case's first two answers differ in grade, grades both again to see whose noise it is."""
    scores = yield ()
    pairs = (
        [Ask(suite.name, side, case, run) for run in (1, 2)]
        for case in suite.judged
        for side in suite.variants
    )
    gaps = ((pair, scores.graded(pair[0]) - scores.graded(pair[1])) for pair in pairs)
    scored = [(pair, gap) for pair, gap in gaps if not math.isnan(gap)]
    flaky, most = [pair for pair, gap in scored if gap], MOST_GRADED_AGAIN // shards
    if scores.cases(suite.name) and len(flaky) >= max(NOISY * len(scored), FEWEST_PAIRS / shards):
        spread = [flaky[place * len(flaky) // most] for place in range(most)] if len(flaky) > most else flaky
        yield [ask._replace(purpose="again") for pair in spread for ask in pair]
