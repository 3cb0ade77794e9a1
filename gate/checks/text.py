"""Checks on an answer's text or on one of its values. Each says whether it holds, and what it saw."""

import json
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from gate.checks import patterns
from gate.checks.structured import Unreadable, parse_answer
from gate.clipping import clip
from gate.suite import expected
from gate.suite.model import Check
from gate.suite.numerals import last_number
from gate.suite.templates import as_text

Finding = tuple[bool, str]


def quoted(value: Any) -> str:
    return json.dumps(clip(as_text(value).strip(), 80), ensure_ascii=False)


def _plain(value: Any, ignore_case: bool = False) -> str:
    text = unicodedata.normalize("NFC", as_text(value).replace("\r\n", "\n").strip())
    return unicodedata.normalize("NFC", text.casefold()) if ignore_case else text


def same(actual: Any, wanted: Any, ignore_case: bool) -> bool:
    """Text is compared as typed. Where the answer is JSON data, `wanted` is read as the same type."""
    if isinstance(wanted, str) and isinstance(actual, dict | list):
        try:
            wanted = expected.data(wanted)
        except ValueError:
            return False
    if isinstance(actual, dict):
        keys = isinstance(wanted, dict) and actual.keys() == wanted.keys()
        return keys and all(same(actual[key], wanted[key], ignore_case) for key in actual)
    if isinstance(actual, list):
        sized = isinstance(wanted, list) and len(actual) == len(wanted)
        return sized and all(same(a, b, ignore_case) for a, b in zip(actual, wanted, strict=True))
    if actual is None or isinstance(actual, bool):
        return _plain(wanted, True) in (("null", "") if actual is None else (as_text(actual),))
    if isinstance(actual, int | float):
        try:
            return Decimal(str(actual)) == expected.number(wanted)
        except ValueError:
            return False
    return _plain(actual, ignore_case) == _plain(wanted, ignore_case)


def equals(check: Check, value: Any) -> Finding:
    holds = same(value, check.value, check.ignore_case)
    if not holds and isinstance(value, str) and as_text(check.value).lstrip().startswith(("{", "[")):
        try:
            holds = same(parse_answer(value), check.value, check.ignore_case)
        except Unreadable:
            holds = False
    return (
        holds,
        f"is {quoted(check.value)}" if holds else f"expected {quoted(check.value)}, got {quoted(value)}",
    )


def contains(check: Check, value: Any) -> Finding:
    text = _plain(value, check.ignore_case)
    wanted = check.value if isinstance(check.value, tuple) else (check.value,)
    found = [item for item in wanted if _plain(item, check.ignore_case) in text]
    if found and (check.kind == "contains-any" or len(found) == len(wanted)):
        return True, f"contains {_listed(found)}"
    return False, f"lacks {_listed([item for item in wanted if item not in found])}"


def _listed(items: list[str]) -> str:
    return ", ".join(map(quoted, items[:5])) + (f" and {len(items) - 5} more" if len(items) > 5 else "")


def starts_with(check: Check, value: Any) -> Finding:
    if _plain(value, check.ignore_case).startswith(_plain(check.value, check.ignore_case)):
        return True, f"starts with {quoted(check.value)}"
    return False, f"expected a start of {quoted(check.value)}, got {quoted(value)}"


def ends_with(check: Check, value: Any) -> Finding:
    holds = _plain(value, check.ignore_case).endswith(_plain(check.value, check.ignore_case))
    return holds, f"{'ends' if holds else 'does not end'} with {quoted(check.value)}"


def regex(check: Check, value: Any) -> Finding:
    holds = patterns.search(unicodedata.normalize("NFC", check.value), _plain(value), check.ignore_case)
    return holds, f"{'matches' if holds else 'does not match'} /{check.value[:80]}/"


def length(check: Check, value: Any) -> Finding:
    unit, text = (check.options or {}).get("unit", "characters"), _plain(value)
    if isinstance(value, list):
        unit, size = "items", len(value)
    else:
        size = len(text if unit == "characters" else text.split() if unit == "words" else text.splitlines())
    low, high = check.value
    bounds = f"at least {low}" if high is None else f"{low} to {high}"
    return low <= size and (high is None or size <= high), f"has {size} {unit}, against {bounds}"


def number(check: Check, value: Any) -> Finding:
    actual = last_number(as_text(value))
    if actual is None:
        raise Unreadable(f"no number in {quoted(value)}")
    allowed, percent = (check.options or {}).get("tolerance", (0, False))
    allowed = abs(check.value) * allowed / 100 if percent else allowed
    margin = f" ± {allowed}" if allowed else ""
    return abs(actual - check.value) <= allowed, f"got {actual}, against {check.value}{margin}"


TEXT_CHECKS: dict[str, Callable[[Check, Any], Finding]] = {
    "equals": equals,
    "contains": contains,
    "contains-any": contains,
    "contains-all": contains,
    "starts-with": starts_with,
    "ends-with": ends_with,
    "regex": regex,
    "length": length,
    "number": number,
}
