"""Assertions on JSON and on tool calls."""

from collections.abc import Callable
from typing import Any

from gate.checks import structured
from gate.checks.kind import Finding
from gate.core.case import CheckError
from gate.formats.promptfoo.grading.subject import Transformed
from gate.formats.promptfoo.spec import Assertion
from gate.formats.promptfoo.values import parse

_DATE = r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"
_TIME = r"([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?([Zz]|[+-]\d\d(:?\d\d)?)"
_LABEL = r"[A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?"
_FORMATS = {
    "date": _DATE,
    "time": _TIME,
    "date-time": f"{_DATE}[Tt ]{_TIME}",
    "email": rf"[\w!#$%&'*+/=?^`{{|}}~-]+(\.[\w!#$%&'*+/=?^`{{|}}~-]+)*@({_LABEL}\.)+{_LABEL}",
    "uri": r"[A-Za-z][A-Za-z0-9+.-]*:[^\s<>\"]+",
    "uuid": r"[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}",
}


def as_promptfoo_reads(schema: Any) -> Any:
    """Draft 7, with `format` and `nullable` enforced. Raises ValueError for an unsupported format."""
    if not isinstance(schema, dict):
        raise ValueError("the value must be a JSON Schema")
    return {"$schema": "http://json-schema.org/draft-07/schema#", **_enforced(schema)}


def _enforced(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_enforced(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    result = {key: _enforced(item) for key, item in schema.items()}
    if isinstance(name := result.get("format"), str):
        if name not in _FORMATS:
            raise ValueError(f"the format '{name}' is not supported. These are: {', '.join(_FORMATS)}")
        also = f"(?=.*?(?:{result['pattern']}))" if "pattern" in result else ""
        result["pattern"] = rf"^{also}(?:{_FORMATS[name]})\Z"
    if result.get("nullable") is True and isinstance(result.get("type"), str):
        result["type"] = [result["type"], "null"]
    return result


def _violation(data: Any, schema: Any) -> str | None:
    return structured.schema_violation(data, as_promptfoo_reads(schema)) if schema else None


def _is_json(assertion: Assertion, subject: Transformed) -> Finding:
    try:
        data = parse(subject.text)
    except ValueError as error:
        return Finding(False, f"is not JSON ({error})")
    violation = _violation(data, assertion.value)
    return Finding(violation is None, violation or "is valid JSON")


def _contains_json(assertion: Assertion, subject: Transformed) -> Finding:
    reason = "holds no JSON object"
    for data in _objects_in(subject.text):
        if (violation := _violation(data, assertion.value)) is None:
            return Finding(True, "holds a valid JSON object")
        reason = violation
    return Finding(False, reason)


def _objects_in(text: str) -> list[dict[str, Any]]:
    objects, position = [], 0
    with structured.searching():
        while (start := text.find("{", position)) >= 0:
            data, position = structured.object_at(text, start)
            if data is None:
                position = start + 1
            else:
                objects.append(data)
    return objects


def _valid_tool_calls(_: Assertion, subject: Transformed) -> Finding:
    calls: Any = subject.output.get("tool_calls") if isinstance(subject.output, dict) else subject.output
    tools = [
        tool.get("function") for tool in subject.attempt.request.get("tools", []) if isinstance(tool, dict)
    ]
    schemas = {tool.get("name"): tool.get("parameters") for tool in tools if isinstance(tool, dict)}
    try:
        called = [(call["function"]["name"], parse(call["function"]["arguments"])) for call in calls]
    except (TypeError, KeyError, ValueError):
        called = []
    for name, arguments in called:
        if not isinstance(name, str) or name not in schemas:
            return Finding(False, f"calls '{name}', which is not one of the tools")
        try:
            violation = _violation(arguments, schemas[name])
        except ValueError as error:
            raise CheckError(f"the tool '{name}': {error}") from None
        if violation:
            return Finding(False, f"calls '{name}' with {violation}")
    return Finding(bool(called), "calls its tools validly" if called else "is not a well-formed tool call")


GRADERS: dict[str, Callable[[Assertion, Transformed], Finding]] = {
    "is-json": _is_json,
    "contains-json": _contains_json,
    "is-valid-openai-tools-call": _valid_tool_calls,
}
