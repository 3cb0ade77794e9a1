"""What a reply from the team's service means, in the shape that a function would return."""

import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from gate.core.target import Http
from gate.files.field_paths import MISSING, field_at
from gate.targets.failures import RateLimited, Transient
from gate.targets.processes import Crashed

if TYPE_CHECKING:
    from gate.targets.server import ServerReply

# A 500 is not here: it is how a service reports its own bug.
OUTAGES = (502, 503, 504, 529)
QUOTED_LENGTH = 300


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
        raise Crashed(f"The reply is not JSON: {_quoted(reply.text)}") from None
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


def _streamed(reply: "ServerReply", paths: dict[str, str]) -> dict[str, Any]:
    """The answer is the events' pieces, joined. For any other field, the last event that has it counts."""
    whole: dict[str, Any] = {}
    pieces = []
    for event in _events(reply):
        try:
            fields = _fields(json.loads(event), paths) if paths else {"output": event}
        except (ValueError, RecursionError):
            continue  # such as a keep-alive
        if isinstance(piece := fields.pop("output", None), str):
            pieces.append(piece)
        whole |= {name: value for name, value in fields.items() if value is not None}
    if paths and not pieces and not whole.get("error"):
        raise _no_answer(reply, paths)
    return whole | {"output": "".join(pieces)}


def _events(reply: "ServerReply") -> Iterator[str]:
    text = reply.text.replace("\r\n", "\n")
    if "ndjson" in reply.headers["content-type"]:
        yield from (f"{line}\n" for line in text.split("\n") if line)
        return
    for event in text.split("\n\n"):
        data = "\n".join(re.findall(r"^data: ?(.*)", event, re.MULTILINE))
        if data not in ("", "[DONE]"):
            yield data


def _failure(reply: "ServerReply") -> Exception:
    printed = reply.printed and f"\nIt printed: {reply.printed}"
    message = f"The server answered {reply.status}: {_quoted(reply.text)}{printed}"
    asked = reply.headers.get("retry-after", "")
    wait = float(asked) if re.fullmatch(r"\d+(\.\d+)?", asked) else None
    if reply.status == 429 or reply.status in OUTAGES:
        return (RateLimited if reply.status == 429 else Transient)(message, wait)
    if reply.status < 400:
        return Crashed(f"The server redirects to {reply.headers.get('location')}. Use that as `http.path`.")
    return Crashed(message + " Check `http.path` and `http.method`." * (reply.status in (404, 405)))


def _no_answer(reply: "ServerReply", paths: dict[str, str]) -> Crashed:
    return Crashed(f"The reply has no '{paths['output']}', which `http.answer` names: {_quoted(reply.text)}")


def _quoted(text: str) -> str:
    return " ".join(text[:QUOTED_LENGTH].split())
