"""Which drops need a cause, and what the log says of it."""

from dataclasses import asdict, replace

from gate.calls.index import RunCalls
from gate.verdict.assembly import published
from gate.verdict.format import Cause, CauseSearch, SuiteVerdict, Verdict


def to_explain(verdict: Verdict) -> dict[str, frozenset[str]]:
    """The suites whose answers got worse in a hold, each with the ids of any cases that alone made it."""
    held = (suite for suite in verdict.suites if suite.verdict == "hold" and suite.delta)
    return {suite.name: _decisive(suite) for suite in held if suite.outcome in ("regressed", "confounded")}


def _decisive(suite: SuiteVerdict) -> frozenset[str]:
    critical = (case.id for case in suite.details if case.critical and case.id in suite.broke)
    return frozenset(critical if suite.rules == ("critical",) else ())


def with_causes(suite: SuiteVerdict, recorded: RunCalls) -> SuiteVerdict:
    if (record := recorded.causes.get(suite.name)) is None:
        return suite
    causes = tuple(published(Cause, asdict(cause)) for cause in record.causes)
    return replace(suite, causes=causes, cause_search=published(CauseSearch, asdict(record)))
