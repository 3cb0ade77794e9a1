"""What the team's code returned, as an Answer."""

import json
from typing import Any

from gate.core.answer import CODE_FIELDS, Answer
from gate.core.text import snake_case
from gate.core.transcript import call_step
from gate.files.documents import MAX_DEPTH
from gate.targets.processes import Crashed
from gate.targets.replies import kind_of, read_dollars, read_usage, split_reasoning

_OTHER_SPELLINGS = {
    "system_fingerprint": "fingerprint",
    "tokenUsage": "usage",
    "finishReason": "finish_reason",
}
_ABOUT_THE_CALL = {*CODE_FIELDS, *_OTHER_SPELLINGS, "metadata", "cached", "latencyMs", "raw"} - {"score"}
_CALL_KEYS = {"id", "type", "function", "name", "arguments"}


def read_returned(returned: Any) -> Answer:
    """Whatever has no place in the Answer is kept in its `metadata`. Raises Crashed for a bad shape."""
    described = isinstance(returned, dict) and ("output" in returned or _is_error(returned))
    fields = dict(returned) if described else {"output": returned}
    for other, name in _OTHER_SPELLINGS.items():
        if other in fields and not fields.get(name):
            fields[name] = fields.pop(other)
    output, error = fields.pop("output", None), fields.pop("error", None)
    if _too_deep(fields, MAX_DEPTH):
        raise Crashed(f"What the code returned is nested more than {MAX_DEPTH} levels deep.")
    structured = output is not None and not isinstance(output, str)
    reasoning, text = (
        ("", json.dumps(output, ensure_ascii=False)) if structured else split_reasoning(output or "")
    )
    answer = Answer(text=text, reasoning=reasoning, structured=structured)
    answer.transcript = fields.pop("transcript", None)
    answer.finish_reason, answer.served_model, answer.system_fingerprint = (
        str(fields.pop(name, None) or "") or None for name in ("finish_reason", "model", "fingerprint")
    )
    _take_tool_calls(answer, fields)
    _take_spending(answer, fields)
    answer.kind = kind_of(answer)
    if error:
        answer.kind, answer.error = "crashed", str(error)[:1000]
        if answer.input_tokens is None:
            answer.dollars = answer.dollars or 0.0
    if isinstance(fields.get("metadata"), dict) and fields.keys().isdisjoint(fields["metadata"]):
        fields |= fields.pop("metadata")
    answer.metadata = {name: value for name, value in fields.items() if value is not None} or None
    return answer


def _is_error(returned: dict[str, Any]) -> bool:
    """Beside keys of the code's own, `error` is part of a structured answer."""
    return "error" in returned and returned.keys() <= _ABOUT_THE_CALL


def _too_deep(value: Any, levels: int) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(levels == 0 or _too_deep(item, levels - 1) for item in items)


def _take_tool_calls(answer: Answer, fields: dict[str, Any]) -> None:
    answer.tools_listed = "tool_calls" in fields or None
    calls = fields.get("tool_calls") or []
    calls = calls if isinstance(calls, list) else [calls]
    for call in calls:
        if (step := call_step(call)) is None:
            raise Crashed("`tool_calls` should be a list of {name, arguments}.")
        function = {"name": step.tool, "arguments": step.text}
        answer.tool_calls.append({"id": call.get("id"), "type": "function", "function": function})
    if all(call.keys() <= _CALL_KEYS for call in calls):
        fields.pop("tool_calls", None)


def _take_spending(answer: Answer, fields: dict[str, Any]) -> None:
    if isinstance(usage := fields.get("usage"), dict):
        # JavaScript's libraries write inputTokens.
        read_usage(answer, {snake_case(key): usage[key] for key in usage})
        if answer.input_tokens is not None or answer.output_tokens is not None:
            del fields["usage"]
    if (dollars := read_dollars(fields.get("cost"))) is not None:
        answer.dollars = dollars
        del fields["cost"]
