"""Reading a judge's reply, which is often not the bare JSON that was asked for."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from gate.checks.structured import object_at, schema_violation, searching
from gate.core.answer import NO_ANSWER, Answer
from gate.core.case import CheckError, Services
from gate.core.model import Message, Model

TRIES = 2

_OBJECT_START = re.compile(r"""\{\s*(?:["']|//|\w+\s*:)""")
_FENCE = re.compile(r"```\w*")
_LAYOUT = re.compile(r"""\\+[nrt]|[\s"'\\]""")
_TRUTH = dict.fromkeys(("true", "yes", "y", "pass", "1"), True)
_TRUTH |= dict.fromkeys(("false", "no", "n", "fail", "0"), False)

_FIXES = {"cut-off": "Its reply was cut off, so raise the token limit in the judge's `params`."}
_USUAL_FIX = "Use a `judge` that replies in the form that it is asked for."

T = TypeVar("T")


class NoGrade(CheckError):
    """The judge replied, but with nothing that can be used as a grade."""


async def ask_and_read(
    services: Services,
    judge: Model,
    messages: list[Message],
    read: Callable[[Answer], T | None],
    wanted: str,
    **params: Any,
) -> T:
    """What `read` finds in the judge's reply. Raises NoGrade if it finds nothing in TRIES replies.

    Where `read` knows the cause and the fix, it raises NoGrade with them.
    """
    # The judge's own settings take precedence.
    params = {name: value for name, value in params.items() if name not in judge.params}
    for _ in range(TRIES):
        reply = await services.ask(judge, messages, **params)
        fix = _FIXES.get(reply.kind, _USUAL_FIX)
        try:
            if reply.kind not in NO_ANSWER and (found := read(reply)) is not None:
                return found
        except NoGrade as error:
            fix = str(error)
    said = (reply.error or reply.text)[:200] or reply.kind
    raise NoGrade(f"the judge gave no {wanted}. {fix} Its reply: {said}")


def final_object(reply: Answer, keys: Sequence[str], judged: str) -> dict[str, Any]:
    """The judge's last object with the first of `keys` that it uses. Empty if there is none to trust.

    Earlier objects are drafts. One that is also in `judged`, the text being graded, is a quotation.
    """
    with searching():
        objects = list(_outer_objects(reply.text))
    alone = len(objects) == 1 and not _FENCE.sub("", reply.text.replace(objects[0][0], "")).strip()
    if reply.kind == "cut-off" and not (alone and objects[0][0].endswith("}")):
        return {}  # the final grade may be in the part that was cut off
    if not alone:
        quotable = _without_layout(judged)
        objects = [(text, data) for text, data in objects if _without_layout(text) not in quotable]
    for key in keys:
        for text, data in reversed(objects):
            if data is None and key in text:
                return {}  # a draft must not stand in for a final grade that is malformed
            if data and data.get(key) is not None:
                return {name: value for name, value in data.items() if value is not None}
    return {}


def _outer_objects(text: str) -> Iterator[tuple[str, dict[str, Any] | None]]:
    """Each object's text and data. It never looks inside one, even one that can't be parsed."""
    end = 0
    while start := _OBJECT_START.search(text, end):
        data, end = object_at(text, start.start())
        yield text[start.start() : end], data


def _without_layout(text: str) -> str:
    return _LAYOUT.sub("", text).casefold()


def fitted(value: Any, schema: Any) -> Any:
    """`value` in the types that the JSON Schema asks for, as with "true" or "0.9". None if it doesn't fit."""
    value = _converted(value, schema)
    return value if schema_violation(value, schema) is None else None


def _converted(value: Any, schema: Any) -> Any:
    if isinstance(value, dict):
        known = schema.get("properties", {})
        return {key: _converted(item, known[key]) for key, item in value.items() if key in known}
    if isinstance(value, list):
        return [_converted(item, schema["items"]) for item in value] if "items" in schema else value
    word = str(value).strip().lower()
    if schema["type"] == "boolean":
        return _TRUTH.get(word, value)
    if schema["type"] in ("number", "integer"):
        try:
            return float(word) if math.isfinite(float(word)) else None
        except ValueError:
            return None
    return next((option for option in schema.get("enum", ()) if option.lower() == word), value)
