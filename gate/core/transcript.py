"""An agent's transcript as plain steps, whichever library's messages it is made of."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gate.core.text import clip, snake_case

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "developer": "system", "function": "tool"}
_ASKING = ("user", "system")  # these call no tools, whatever they hold
_UNKNOWN_ROLE = "step"
_CALL = re.compile(r"\w+_call|(\w+_)?tool_use|dynamic_tool|mcp_approval_request")
_RESULT = re.compile(r"\w+_call_(output|result)|(\w+_)?tool_(result|return|error)")
# Types that hold text, or only other parts, and make no call themselves.
_PLAIN = re.compile(
    r"|message|response|(input_|output_)?(text|image|audio)|refusal|reasoning(_text)?|(redacted_)?thinking"
    r"|step_start|(reasoning_)?file|source\w*|data_\w+|compaction|container_upload|mcp_(list_tools|tool_listing)"
    r"|tool_approval_\w+|\w+_prompt"
)
_WRAPPERS = ("kwargs", "data", "message", "raw_item")  # round one message
_CONTENTS = ("content", "parts", "messages", "text")
_CALLS = ("tool_calls", "invalid_tool_calls", "function_call", "tool_use", "tool_invocation")
_RESULTS = ("function_response", "tool_result")
_ARGUMENTS = ("arguments", "args", "input")
_MEDIA = {"inline_data", "file_data", "thought_signature", "reasoning_content"}
_HINTS_AT_A_CALL = re.compile(r"(tool|function|call|action)(?!.*_(ids?|choice)$)")
_SHORTEST_TEXT = 200


@dataclass(frozen=True, slots=True)
class Step:
    """Something said, or a call to `tool` with `text` as its arguments."""

    role: str
    text: str
    tool: str | None = None
    unread: bool = False  # it has no known shape, so it may hide a call


def steps_of(transcript: Any) -> list[Step]:
    """What has no known shape stays in, as JSON."""
    return [] if transcript is None else list(_steps(transcript, _UNKNOWN_ROLE))


def call_step(call: Any) -> Step | None:
    """None for something that names no tool."""
    fields = _fields(call)
    fields = _fields(_first(fields, "function", "custom")) or fields
    if not isinstance(name := _first(fields, "name", "tool_name"), str):
        return None
    return Step("assistant", _text(_first(fields, *_ARGUMENTS) or {}), name)


def unread_part(transcript: Any) -> str | None:
    """The first thing in the transcript that may stand for a call which `steps_of` can't see."""
    steps = steps_of(transcript)
    results = [step for step in steps if step.role == "tool"]
    without_a_call = results[sum(step.tool is not None for step in steps) :]
    unread = [step.text for step in steps if step.unread]
    unread += [f"a tool's result with no call: {step.text}" for step in without_a_call]
    unseen = {*_tools_named(transcript)} - {step.tool for step in steps}
    unread += sorted(f"what may be a call to {tool}" for tool in unseen)
    return next(iter(unread), None)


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
    elif isinstance(item, dict):
        yield from _steps_in(item, role)
    elif item not in (None, ""):
        yield Step(role, _text(item), unread=role == _UNKNOWN_ROLE)


def _steps_in(item: dict[str, Any], role: str) -> Iterator[Step]:
    fields = _fields(item)
    written = _type(fields)
    kind = written.replace("-", "_")
    role = _role(fields, kind) or role
    content, inner = _first(fields, *_CONTENTS), _first(fields, *_WRAPPERS)
    if call := _as_call(fields, written):
        yield call
        if written.startswith(("tool-", "dynamic-tool")) and "output" in fields:
            yield Step("tool", _text(fields["output"]))
    elif content is None and isinstance(inner, dict) and ("content" in inner or "raw_item" in fields):
        yield from _steps(inner, role)
    elif _is_result(fields, kind) or (role == "tool" and not _holds_results(content)):
        # A tool's result is data: a call that it quotes was not made.
        result = _first(fields, "content", "output", "result", *_RESULTS)
        yield Step("tool", _text(item if result is None else result))
    elif role not in _ASKING and not _is_known(fields, kind, role):
        yield Step(role, _text(item), unread=True)
    else:
        calls = _calls_beside(fields)
        if content is None and not calls:
            yield Step(role, _text(item))
        # LangChain lists a call both in the content and beside it.
        listed = {call.tool for call in calls} - {None}
        inside = _steps(content, "assistant" if kind and role == _UNKNOWN_ROLE else role)
        yield from (step for step in inside if step.tool not in listed)
        yield from calls


def _tools_named(item: Any) -> Iterator[str | None]:
    """The tool of whatever has the shape of a call, under any key and however deep, except in a result."""
    fields = _fields(item)
    kind = _type(fields).replace("-", "_")
    if _is_result(fields, kind) or (_role(fields, kind) == "tool" and "function" not in fields):
        return
    if call := _as_call({key: fields[key] for key in fields.keys() - {"role"}}, _type(fields)):
        yield call.tool
    elif isinstance(name := _first(fields, "tool", "tool_name"), str):
        yield name
    else:
        for each in item if isinstance(item, list) else fields.values():
            yield from _tools_named(each)


def _type(fields: dict[str, Any]) -> str:
    return str(_first(fields, "part_kind", "type") or "")


def _is_result(fields: dict[str, Any], kind: str) -> bool:
    return bool(_RESULT.fullmatch(kind) or fields.keys() & _RESULTS)


def _as_call(fields: dict[str, Any], written: str) -> Step | None:
    """The call that this item is, if it is one. `written` is its type."""
    kind, named = written.replace("-", "_"), call_step(fields)
    if named and (
        _CALL.fullmatch(kind) or (not kind and "role" not in fields and fields.keys() & _ARGUMENTS)
    ):
        return named
    if written.startswith("tool-") and {"tool_call_id", "state"} <= fields.keys():  # the AI SDK's UIMessage
        return Step("assistant", _text(fields.get("input", {})), written.removeprefix("tool-"))
    is_built_in = kind.endswith("_call") and kind not in ("function_call", "tool_call") and "status" in fields
    if is_built_in:  # OpenAI's own tools have a type each
        return Step("assistant", _text(fields.get("action", {})), kind.removesuffix("_call"))
    return None


def _calls_beside(fields: dict[str, Any]) -> list[Step]:
    """The calls that a message lists beside its content, even those with arguments that are not JSON."""
    holders = (fields, _fields(fields.get("additional_kwargs")))  # LangChain may have them in both
    own, raw = ([call for key in _CALLS for call in _listed(holder.get(key))] for holder in holders)
    return [call_step(call) or Step("assistant", _text(call), unread=True) for call in own or raw]


def _is_known(fields: dict[str, Any], kind: str, role: str) -> bool:
    """Whether it is a message or a part that can hold no call but those that are read."""
    read = {*_CALLS, *_CONTENTS, "tool_call_chunks"}
    if "invocation_id" in fields:  # ADK's event, whose actions are changes of state
        read.add("actions")
    elif not (kind or fields.keys() & {"role", *_CONTENTS, *_CALLS, *_MEDIA}):
        return False
    if "parts" in fields:  # the AI SDK 4 has its calls in both places
        read.add("tool_invocations")
    others = [key for key in fields.keys() - read if fields[key]]
    is_plain = _PLAIN.fullmatch(kind) or _ROLES.get(kind, kind) == role or _calls_beside(fields)
    hinted = any(map(_HINTS_AT_A_CALL.search, others if role == "tool" else [role, *others]))
    shaped = any(_as_call(_fields(each), "") for key in others for each in _listed(fields[key]))
    return bool(is_plain) and not hinted and not shaped


def _role(fields: dict[str, Any], kind: str) -> str | None:
    if kind == "constructor":  # LangChain's, whose `id` ends in a name such as AIMessage
        kind = re.sub("Message.*", "", str(_listed(fields.get("id") or "?")[-1])).lower()
    named = str(fields.get("role") or kind.removesuffix("_prompt")).lower()
    if fields.get("role") or named in (*_ROLES, *_ROLES.values()):
        return _ROLES.get(named, named)
    return {"request": "user", "response": "assistant"}.get(str(fields.get("kind")))


def _holds_results(content: Any) -> bool:
    parts = map(_fields, _listed(content))
    return any(part.get("type") == "tool-result" or part.keys() & _RESULTS for part in parts)


def _fields(item: Any) -> dict[str, Any]:
    """Those that are set, with toolCalls spelt as tool_calls. Empty unless the item is a mapping."""
    pairs = item.items() if isinstance(item, dict) else ()
    return {snake_case(str(key)): value for key, value in pairs if value is not None}


def _first(item: dict[str, Any], *keys: str) -> Any:
    return next((item[key] for key in keys if key in item), None)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
