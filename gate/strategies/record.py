"""After a merge: the calls whose answers the next pull request will look for in the store."""

from collections.abc import Sequence

from gate.strategies.noise import measure
from gate.strategies.steps import Strategy, Subject

REMEMBERED_RUNS = (1, 2)


def record(suites: Sequence[Subject]) -> Strategy[None]:
    yield [measure(suite, REMEMBERED_RUNS) for suite in suites]
