"""A suite's `pairwise` check as a suite of its own, so that a win rate never blurs the other checks."""

from collections.abc import Iterable
from dataclasses import replace

from gate.core.case import Case
from gate.core.errors import GateError
from gate.core.suite import Suite


def with_pairwise_apart(written: Iterable[Suite]) -> dict[str, Suite]:
    """The suites by name. A `pairwise` one has the same name whether or not other checks stand beside it."""
    suites: dict[str, Suite] = {}
    for suite in (part for each in written for part in _parts(each)):
        if suites.setdefault(suite.name, suite) is not suite:
            raise GateError(
                f"A `pairwise` check's score is named '{suite.name}' too. Rename this suite.", suite.where
            )
    return suites


def _parts(suite: Suite) -> list[Suite]:
    compared = _cases(suite, pairwise=True)
    if not compared:
        return [suite]
    if twice := next((case for case in compared if len(case.checks) > 1), None):
        raise GateError(
            "A case can have one `pairwise` check. Ask one question, or use two suites.", twice.where
        )
    if len(compared) < 2:
        raise GateError("`pairwise` needs two cases or more, with which its judge is tested.", suite.where)
    unclassed = tuple(replace(case, label=None) for case in compared)
    own = replace(suite, name=f"{suite.name} (pairwise)", pairwise_of=suite.name)
    own = replace(own, cases=unclassed, classes={}, judge_examples=())
    others = _cases(suite, pairwise=False)
    return [replace(suite, cases=others), own] if others else [own]


def _cases(suite: Suite, *, pairwise: bool) -> tuple[Case, ...]:
    """The cases that have checks of this sort, with those checks alone.

    A harmless rewording loses some comparisons, so `critical` is about a case's other checks if it has any.
    """
    return tuple(
        replace(case, checks=checks, critical=case.critical and (not pairwise or checks == case.checks))
        for case in suite.cases
        if (checks := tuple(check for check in case.checks if check.is_pairwise == pairwise))
    )
