"""A case's checks: validated before the first call, and applied to each answer."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from gate.core.answer import NO_ANSWER
from gate.core.case import Attempt, Case, Check, CheckResult
from gate.core.errors import GateError


def validate_checks(cases: Iterable[Case]) -> None:
    """Refuses a check that would fail on every answer."""
    seen: set[int] = set()
    for case in cases:
        for check in case.checks:
            if id(check) not in seen:
                seen.add(id(check))
                try:
                    check.validate()
                except ValueError as error:
                    raise GateError(
                        f"{check.name}: {str(error).rstrip('.')}.", check.where or case.where
                    ) from None


async def grade(attempt: Attempt) -> list[CheckResult]:
    """Raises CheckError when a check can't say."""
    answer, checks = attempt.answer, attempt.case.checks
    blank = not (answer.text.strip() or answer.tool_calls)
    expected = answer.kind == "empty" and not answer.error and any(check.expects_empty for check in checks)
    if (blank or answer.kind in NO_ANSWER) and not expected:
        return [CheckResult(answer.kind, False, 0.0, answer.error or "no answer")]
    return [await check.grade(attempt) for check in checks]


async def predicted_class(attempt: Attempt, classes: Mapping[str, tuple[Check, ...]]) -> str | None:
    """The class whose checks the answer passes: the case's own if it can, and None if it is not clear."""

    async def is_named(name: str) -> bool:
        results = await grade(replace(attempt, case=replace(attempt.case, checks=classes[name])))
        return all(result.passed for result in results)

    if (own := attempt.case.label) and own in classes and await is_named(own):
        return own
    named = [name for name in classes if await is_named(name)]
    # An answer that contains "not spam" contains "spam" too.
    return next((name for name in named if all(other in name for other in named)), None)
