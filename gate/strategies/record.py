"""After a merge: the calls whose answers the next pull request will look for in the store."""

from collections.abc import Sequence

from gate.strategies.judge import grade_examples
from gate.strategies.steps import Begin, End, Strategy, Subject, whole_runs

REMEMBERED_RUNS = (1, 2)


def record(suites: Sequence[Subject]) -> Strategy[None]:
    yield map(_record, suites)


def _record(suite: Subject) -> Strategy[None]:
    yield grade_examples(suite)
    scores = yield [Begin(suite.name)]
    yield whole_runs(suite, scores.cases(suite.name), REMEMBERED_RUNS)
    yield [End(suite.name)]
