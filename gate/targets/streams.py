"""A service's server-sent events or NDJSON, as one answer."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from gate.files.documents import json_or
from gate.files.field_paths import field_at
from gate.targets.failures import RateLimited, Transient
from gate.targets.processes import Crashed

QUOTED_LENGTH = 300
_FAILURE = re.compile(r"\b(run_|stream_)?(error|failed|abort)\b")
_OF_A_TOOL = re.compile(r"tool|function|_call")  # the agent may yet recover from a tool's error
_ASIDE = re.compile(r"reasoning|thinking|thought|audio|status|progress")
_SIGNALS = ("start", "ping", "done", "end")  # names of events whose data is no text
_RATE_LIMIT = re.compile(r'rate.?limit|resource.exhausted|"(code|status\w*)": "?429', re.IGNORECASE)
_OUTAGE = re.compile(r'overloaded|service.unavailable|"(code|status\w*)": "?(50[234]|529)', re.IGNORECASE)
# The AI SDK, Anthropic and OpenAI open their text with these, and always send something after it.
_OPENINGS = {"text-start", "message_start", "response.created"}


class StreamEvent(NamedTuple):
    """One message of a stream."""

    kind: str  # its name and its `type`, in lower case
    text: str
    data: Any  # None unless the text is JSON


class _Piece(NamedTuple):
    kind: str
    text: str
    partial: bool


def events_in(body: str, *, lines: bool) -> Iterator[StreamEvent]:
    body = body.replace("\r\n", "\n")
    for block in body.split("\n" if lines else "\n\n"):
        text = block if lines else "\n".join(re.findall(r"^data: ?(.*)", block, re.MULTILINE))
        names = [] if lines else re.findall(r"^event: ?(.*)", block, re.MULTILINE)
        data = json_or(text)
        if text or names:
            kind = " ".join(dict.fromkeys([*map(str.lower, names), *_types(data)]))
            yield StreamEvent(kind, text + "\n" * lines, data)


def failure_in(events: Sequence[StreamEvent]) -> str | None:
    """The error that the stream reports. Raises Transient for one that may pass."""
    for event in events:
        flagged = isinstance(event.data, dict) and any(map(event.data.get, ("error", "errorCode")))
        if (flagged or _FAILURE.search(event.kind)) and not _OF_A_TOOL.search(event.kind):
            told = event.text if event.data is None else json.dumps(event.data, ensure_ascii=False)
            message = f"The stream ended in an error: {quoted(told or event.kind)}"
            if _RATE_LIMIT.search(told):
                raise RateLimited(message)
            if _OUTAGE.search(told):
                raise Transient(message)
            return message
    return None


def text_of(events: Sequence[StreamEvent], path: str | None) -> str | None:
    """The answer, once and without reasoning. None if no event has the path. Raises Crashed."""
    if not path and len(events) > 1 and all(_types(each.data) for each in events if each.text != "[DONE]"):
        raise Crashed("The stream's events are JSON. Name the key that holds their text in `http.answer`.")
    pieces = [_piece(event, path) for event in events]
    found = [piece for piece in pieces if piece]
    if not found:
        return None
    in_mid_text = pieces[-1] and not _OPENINGS.isdisjoint(event.kind for event in events)
    in_mid_event = path and events[-1].data is None and events[-1].text.startswith("{")
    if in_mid_text or in_mid_event:
        raise Crashed(f"The stream broke off after: {quoted(events[-1].text)}")
    said = [piece for piece in found if piece.text and (path or piece.kind not in _SIGNALS)]
    kept = _without_repeats(said)
    if len(kinds := sorted({piece.kind or "unnamed" for piece in kept})) > 1:
        raise Crashed(
            f"The gate can't tell which of the stream's events hold the answer: {', '.join(kinds)}. Send the "
            "answer under a key that no other type of event has, and name it in `http.answer`."
        )
    return "".join(piece.text for piece in kept)


def _types(data: Any) -> list[str]:
    named = (data.get(key) for key in ("event", "type")) if isinstance(data, dict) else ()
    return [name.lower() for name in named if isinstance(name, str)]


def _piece(event: StreamEvent, path: str | None) -> _Piece | None:
    text, holder = event.text, event.data
    if path:
        text, holder = (field_at(event.data, each) for each in (path, re.sub(r"[^.\[]*$", "", path)))
    kind = " ".join(dict.fromkeys([*event.kind.split(), *_types(holder)]))
    thought = isinstance(holder, dict) and holder.get("thought") is True  # Gemini's mark
    if (
        not isinstance(text, str)
        or text == "[DONE]"
        or thought
        or _ASIDE.search(kind)
        or _OF_A_TOOL.search(kind)
    ):
        return None
    return _Piece(kind, text, isinstance(event.data, dict) and event.data.get("partial") is True)


def _without_repeats(pieces: list[_Piece]) -> list[_Piece]:
    """Some servers follow the pieces with the whole text, and some send all the text so far each time."""
    texts = [piece.text for piece in pieces]
    if len({*texts}) > 2 and all(later.startswith(earlier) for earlier, later in pairwise(texts)):
        return pieces[-1:]
    kept: list[_Piece] = []
    run: list[_Piece] = []  # since the last whole text
    for piece in pieces:
        stands_apart = run and (piece.kind != run[-1].kind or (piece is pieces[-1] and len(run) > 1))
        repeats = stands_apart and piece.text.strip() == "".join(each.text for each in run).strip()
        if repeats or (run and run[-1].partial and not piece.partial):
            kept, run = [*kept, piece], []
        else:
            run.append(piece)
    return kept + run


def quoted(text: str) -> str:
    return " ".join(text[:QUOTED_LENGTH].split())
