"""A case's checks: validated before the first call, and applied to each answer."""

from collections.abc import Iterable

from gate.core.answer import NO_ANSWER
from gate.core.case import Attempt, Case, CheckResult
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
