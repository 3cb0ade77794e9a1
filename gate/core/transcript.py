"""An agent's transcript as plain steps, whichever library's messages it is made of."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gate.core.text import clip

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "developer": "system", "function": "tool"}
_CALL_TYPES = ("tool_use", "server_tool_use", "function_call", "tool_call", "mcp_call")
_RESULT_TYPES = ("tool_result", "function_call_output", "function_call_result", "tool_return")
_SHORTEST_TEXT = 200


@dataclass(frozen=True, slots=True)
class Step:
    """Something said, or a call to `tool` with `text` as its arguments."""

    role: str
    text: str
    tool: str | None = None


def steps_of(transcript: Any) -> list[Step]:
    """What has no known shape stays in, as JSON."""
    return [] if transcript is None else list(_steps(transcript, "step"))


def call_step(call: Any) -> Step | None:
    """None for something that names no tool."""
    function = call.get("function") or call if isinstance(call, dict) else None
    name = _first(function, "name", "tool_name", "toolName") if isinstance(function, dict) else None
    if not (isinstance(function, dict) and isinstance(name, str)):
        return None
    return Step("assistant", _text(_first(function, "arguments", "args", "input") or {}), name)


def shortened(steps: Sequence[Step], length: int) -> list[Step]:
    """About `length` characters. The longest texts are clipped first, and then the middle is left out."""
    most = max(length // _SHORTEST_TEXT, 2)
    if len(steps) > most + 1:
        gap = Step("…", f"{len(steps) - most // 2 * 2:,} steps are left out here.")
        steps = [*steps[: most // 2], gap, *steps[-(most // 2) :]]
    share = length
    for place, size in enumerate(sorted(len(step.text) for step in steps)):
        if size > (share := max(length // (len(steps) - place), _SHORTEST_TEXT)):
            break
        length -= size
    return [Step(step.role, clip(step.text, share), step.tool) for step in steps]


def _steps(item: Any, role: str) -> Iterator[Step]:
    if isinstance(item, list):
        yield from (step for each in item for step in _steps(each, role))
        return
    if not isinstance(item, dict):
        yield from [Step(role, _text(item))] if item not in (None, "") else ()
        return
    kind = str(_first(item, "part_kind", "type") or "").replace("-", "_")
    role = _role(item, kind) or role
    calls = [*_listed(item.get("tool_calls")), *_listed(_first(item, "function_call", "functionCall"))]
    content = _first(item, "content", "parts", "messages", "text")
    if kind in _CALL_TYPES and (call := call_step(item)):
        yield call
    elif kind in _RESULT_TYPES or (role == "tool" and not _holds_results(content)):
        # A tool's result is data: a call that it quotes was not made.
        result = _first(item, "content", "output", "result")
        yield Step("tool", _text(item if result is None else result))
    elif content is None and not calls:
        yield Step(role, _text(item))
    else:
        # LangChain lists a call both in the content and beside it.
        yield from (step for step in _steps(content, role) if not (calls and step.tool))
        yield from (call_step(call) or Step(role, _text(call)) for call in calls)


def _role(item: dict[str, Any], kind: str) -> str | None:
    named = item.get("role") or kind.removesuffix("_prompt")
    if item.get("role") or (named in (*_ROLES, *_ROLES.values()) and "content" in item):
        return _ROLES.get(str(named).lower(), str(named).lower())
    return "assistant" if item.get("kind") == "response" else None


def _holds_results(content: Any) -> bool:
    return any(isinstance(part, dict) and part.get("type") == "tool-result" for part in _listed(content))


def _first(item: dict[str, Any], *keys: str) -> Any:
    return next((item[key] for key in keys if item.get(key) is not None), None)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
