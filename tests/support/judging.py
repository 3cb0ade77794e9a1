"""A sample, judged as the gate judges one."""

from gate.stats.comparison import compare
from gate.stats.design import Design
from gate.verdict.assembly import suite_verdict
from gate.verdict.rules import Evidence


def decide(sample, policy, *, suites=1, live=True):
    design = Design("sequential" if live else "fixed", policy, suites)
    return suite_verdict("suite", Evidence(comparison=compare(sample, design)))
