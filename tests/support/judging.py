"""A sample, judged as the gate judges one."""

from gate.stats.comparison import compare
from gate.verdict.rules import Evidence, suite_verdict


def decide_all(sample):
    return [suite_verdict("suite", Evidence(comparison=each)) for each in compare(sample).suites]


def decide(sample):
    (suite,) = decide_all(sample)
    return suite
