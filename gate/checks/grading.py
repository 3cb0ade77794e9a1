"""An answer's checks, applied."""

import json
from collections.abc import Iterable
from importlib import import_module
from typing import Any

from gate.checks import patterns, structured
from gate.checks.judge import ask_judge, similarity
from gate.checks.model import NO_ANSWER, Answer, Attempt, CheckError, CheckResult
from gate.checks.structured import Unreadable
from gate.checks.text import TEXT_CHECKS, Finding
from gate.checks.tools import tool_call
from gate.errors import GateError
from gate.suite.model import Case, Check
from gate.suite.templates import as_text

# Imported on first use: they bring a JavaScript engine with them.
FOREIGN_GRADERS = {"promptfoo": "gate.checks.promptfoo", "github-models": "gate.checks.github_models"}
DEFAULT_SIMILARITY = 0.8


def validate_checks(cases: Iterable[Case]) -> None:
    """Refuses a check that would fail on every answer."""
    seen: set[int] = set()
    for case in cases:
        for check in case.checks:
            if id(check) not in seen:
                seen.add(id(check))
                try:
                    _validate(check)
                except ValueError as error:
                    problem = f"{check.kind}: {str(error).rstrip('.')}."
                    raise GateError(problem, check.where or case.where) from None


def _validate(check: Check) -> None:
    if check.kind == "regex":
        patterns.compile_pattern(check.value, check.ignore_case)
    elif check.kind == "json-schema":
        structured.validate_schema(check.value)
    elif check.kind in FOREIGN_GRADERS:
        import_module(FOREIGN_GRADERS[check.kind]).validate(check)


async def grade(attempt: Attempt) -> list[CheckResult]:
    """Raises CheckError when a check can't say."""
    answer = attempt.answer
    blank = not (answer.text.strip() or answer.tool_calls)
    expected = (
        answer.kind == "empty" and not answer.error and any(c.expects_empty for c in attempt.case.checks)
    )
    if (blank or answer.kind in NO_ANSWER) and not expected:
        return [CheckResult(answer.kind, False, 0.0, answer.error or "no answer")]
    return [await _apply(check, attempt) for check in attempt.case.checks]


async def _apply(check: Check, attempt: Attempt) -> CheckResult:
    if check.kind in FOREIGN_GRADERS:
        result: CheckResult = await import_module(FOREIGN_GRADERS[check.kind]).grade(check, attempt)
        return result
    name = ("not-" if check.negate else "") + check.kind + (f" ({check.field})" if check.field else "")
    try:
        value = _subject(check, attempt.answer)
        if check.remote:
            holds, score, reason = await _ask(check, value, attempt)
        else:
            holds, reason = _look(check, value, attempt.answer)
            score = float(holds)
    except Unreadable as error:
        return CheckResult(name, False, 0.0, str(error))
    return CheckResult(name, holds != check.negate, 1 - score if check.negate else score, reason)


def _subject(check: Check, answer: Answer) -> Any:
    if check.field is None:
        return answer.text
    if answer.tool_calls and not answer.text.strip():
        return structured.pick(
            structured.parse_answer(answer.tool_calls[0]["function"]["arguments"]), check.field
        )
    return structured.pick(structured.parse_answer(answer.text), check.field)


def _look(check: Check, value: Any, answer: Answer) -> Finding:
    match check.kind:
        case "json" | "json-schema":
            return _json(check, value)
        case "tool-call":
            return tool_call(check, answer)
        case "max-latency":
            return answer.latency <= check.value, f"took {answer.latency:.2f} s, against {check.value}"
        case "max-tokens":
            if answer.output_tokens is None:
                raise CheckError("max-tokens: the answer came with no token count")
            return (
                answer.output_tokens <= check.value,
                f"{answer.output_tokens} tokens, against {check.value}",
            )
    return TEXT_CHECKS[check.kind](check, value)


def _json(check: Check, value: Any) -> Finding:
    parsed_already = check.field is not None and (check.kind == "json-schema" or not isinstance(value, str))
    try:
        data = value if parsed_already else structured.parse_answer(value)
    except Unreadable as error:
        return False, str(error)
    if check.kind == "json":
        return True, "is valid JSON"
    violation = structured.schema_violation(data, check.value)
    return violation is None, violation or "fits the schema"


async def _ask(check: Check, value: Any, attempt: Attempt) -> tuple[bool, float, str]:
    options, services, answer = check.options or {}, attempt.services, attempt.answer
    if check.kind == "python":
        returned = await services.call_function(check.value, [value, dict(attempt.case.values)])
        return _function_result(returned, options.get("threshold"))
    text = as_text(value)
    if check.kind == "similar":
        cosine = await similarity(services, check.models[0], text, check.value)
        threshold = options.get("threshold", DEFAULT_SIMILARITY)
        return (
            cosine >= threshold,
            float(cosine >= threshold),
            f"similarity {cosine:.2f}, against {threshold}",
        )
    if answer.tool_calls and check.field is None:
        text = f"{text}\n{json.dumps([call['function'] for call in answer.tool_calls])}".strip()
    judged = await ask_judge(services, check.models[0], check.value, text, attempt.inputs)
    return judged.passed, judged.score if options.get("scored") else float(judged.passed), judged.reason


def _function_result(returned: Any, threshold: float | None) -> tuple[bool, float, str]:
    fields = returned if isinstance(returned, dict) else {"score": returned}
    score = fields.get("score", fields.get("pass"))
    if not isinstance(score, int | float) or not 0 <= score <= 1:
        raise CheckError(f"the function returned {as_text(returned)[:80]}, not a bool or a score from 0 to 1")
    reason = str(fields.get("reason", f"returned {as_text(score)}"))[:500]
    if threshold is not None:
        return score >= threshold, float(score >= threshold), reason
    return bool(fields.get("pass", score == 1)), float(score), reason
