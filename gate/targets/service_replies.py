"""What a reply from the team's service means, in the shape that a function would return."""

import json
import re
from typing import TYPE_CHECKING, Any

from gate.core.target import Http
from gate.files.field_paths import MISSING, field_at
from gate.targets.failures import RateLimited, Transient
from gate.targets.processes import Crashed
from gate.targets.streams import StreamEvent, events_in, failure_in, quoted, text_of

if TYPE_CHECKING:
    from gate.targets.server import ServerReply

# A 500 is not here: it is how a service reports its own bug.
OUTAGES = (502, 503, 504, 529)


def returned_by(reply: "ServerReply", http: Http) -> Any:
    """Raises Crashed for the side's own failure, and Transient for one that may pass."""
    if not 200 <= reply.status < 300:
        raise _failure(reply)
    kind, paths = reply.headers.get("content-type", ""), dict(http.fields)
    if "event-stream" in kind or "ndjson" in kind:
        return _streamed(reply, paths)
    try:
        data = json.loads(reply.text) if paths or "json" in kind else reply.text
    except (ValueError, RecursionError):
        raise Crashed(f"The reply is not JSON: {quoted(reply.text)}") from None
    if not paths:
        return data
    if "output" not in (fields := _fields(data, paths)):
        raise _no_answer(reply, paths)
    return fields


def _fields(data: Any, paths: dict[str, str]) -> dict[str, Any]:
    """The reply's keys, with what the paths lead to under the gate's names."""
    moved = {"output", *paths.values()}
    fields = {key: data[key] for key in data if key not in moved} if isinstance(data, dict) else {}
    for name, path in paths.items():
        if (value := field_at(data, path)) is not MISSING:
            fields[name] = value
    return fields


def _gathered(events: list[StreamEvent], paths: dict[str, str]) -> dict[str, Any]:
    """Steps and tool calls add up over the events. For any other field, the last event that has it counts."""
    whole: dict[str, Any] = {}
    for event in events:
        for name, value in _fields(event.data, paths).items():
            if name in ("transcript", "tool_calls") and value is not None:
                earlier, value = whole.get(name, []), value if isinstance(value, list) else [value]
                whole[name] = value if value[: len(earlier)] == earlier else earlier + value
            elif value is not None:
                whole[name] = value
    return whole


def _streamed(reply: "ServerReply", paths: dict[str, str]) -> dict[str, Any]:
    events = [*events_in(reply.text, lines="ndjson" in reply.headers["content-type"])]
    whole = _gathered(events, paths) if paths else {}
    error = failure_in(events) or ("error" in paths and whole.get("error"))
    text = "" if error else text_of(events, paths.get("output"))
    if paths and text is None:
        raise _no_answer(reply, paths)
    return whole | {"output": text or "", "error": error}


def _failure(reply: "ServerReply") -> Exception:
    printed = reply.printed and f"\nIt printed: {reply.printed}"
    message = f"The server answered {reply.status}: {quoted(reply.text)}{printed}"
    asked = reply.headers.get("retry-after", "")
    wait = float(asked) if re.fullmatch(r"\d+(\.\d+)?", asked) else None
    if reply.status == 429 or reply.status in OUTAGES:
        return (RateLimited if reply.status == 429 else Transient)(message, wait)
    if reply.status < 400:
        return Crashed(f"The server redirects to {reply.headers.get('location')}. Use that as `http.path`.")
    return Crashed(message + " Check `http.path` and `http.method`." * (reply.status in (404, 405)))


def _no_answer(reply: "ServerReply", paths: dict[str, str]) -> Crashed:
    return Crashed(f"The reply has no '{paths['output']}', which `http.answer` names: {quoted(reply.text)}")
