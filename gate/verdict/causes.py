"""Which drops need a cause, and what the log says of it."""

from dataclasses import replace

from gate.core.fields import fields_of
from gate.log.causes import CauseSearch
from gate.log.index import RunCalls
from gate.verdict.format import SuiteVerdict, Verdict

FEWEST_BROKEN = 2  # more than were fixed, for a suite that passed to be searched too


def to_explain(verdict: Verdict) -> dict[str, frozenset[str]]:
    """The suites whose answers got worse in a hold, each with the ids of any cases that alone made it.

    The calls stop once one suite holds, so another may have passed although it plainly fell.
    """
    compared = [suite for suite in verdict.suites if suite.delta]
    held = [
        each for each in compared if each.verdict == "hold" and each.outcome in ("regressed", "confounded")
    ]
    others = [each for each in compared if held and each.verdict == "pass" and _fell(each, verdict)]
    return {suite.name: _decisive(suite) for suite in (*held, *others)}


def _fell(suite: SuiteVerdict, verdict: Verdict) -> bool:
    tolerance = (suite.policy or verdict.policy).tolerance / 100
    broke = len(suite.broke) - len(suite.fixed)
    return bool(broke >= FEWEST_BROKEN and suite.delta and suite.delta.mean < -tolerance)


def maybe_chance(verdict: Verdict) -> frozenset[str]:
    """The suites that show no drop of their own. One that holds with others may have fallen by chance."""
    return frozenset(
        suite.name
        for suite in verdict.suites
        if suite.delta
        and suite.delta.high >= 0
        and not (suite.broke or {"across-cases", "large-drop", "range"} & {*suite.rules})
    )


def _decisive(suite: SuiteVerdict) -> frozenset[str]:
    critical = (case.id for case in suite.details if case.critical and case.id in suite.broke)
    return frozenset(critical if suite.rules == ("critical",) else ())


def with_causes(suite: SuiteVerdict, recorded: RunCalls) -> SuiteVerdict:
    if (record := recorded.causes.get(suite.name)) is None:
        return suite
    return replace(suite, causes=record.causes, cause_search=CauseSearch(**fields_of(CauseSearch, record)))
