"""One revision by itself: the `noise` command, and any suite that has no other side."""

from collections.abc import Sequence

from gate.stats.policy import Policy
from gate.stats.thresholds import ANALYSES
from gate.strategies.judge import grade_examples
from gate.strategies.steps import Begin, End, Strategy, Subject, whole_runs


def noise(suites: Sequence[Subject]) -> Strategy[None]:
    yield map(measure, suites)


def measure(suite: Subject, runs: Sequence[int] = ()) -> Strategy[None]:
    """Without `runs`, as many as the suite's policy asks for."""
    runs = runs or range(1, lone_runs(suite.policy) + 1)
    yield grade_examples(suite)
    scores = yield [Begin(suite.name)]
    yield whole_runs(suite, [*scores.cases(suite.name), *suite.added], runs)
    yield [End(suite.name)]


def lone_runs(policy: Policy) -> int:
    """With nothing to compare, an early stop comes as early as it can."""
    return ANALYSES[0] if policy.early_stop else policy.usual_runs
