"""Data as JavaScript prints, parses and tests it."""

import json
import math
import re
from decimal import Decimal
from typing import Any

from gate.files.documents import STRICT_JSON

_STRING_OR_SMALL_NUMBER = re.compile(r'"(?:\\.|[^"\\])*+"|(\d(?:\.\d+)?)e-0(\d)')


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < math.inf


def shown(value: Any) -> str:
    """Text as it is, nothing as no text, and other data as JSON."""
    return "" if value is None else str(value) if isinstance(value, str) else stringify(value)


def stringify(value: Any, indent: int | None = None) -> str:
    separators = (",", ": " if indent else ":")
    text = json.dumps(
        _as_javascript_holds(value), ensure_ascii=False, indent=indent or None, separators=separators
    )
    return _STRING_OR_SMALL_NUMBER.sub(_respelt, text) if "e-0" in text else text


def _respelt(found: re.Match[str]) -> str:
    """Python's 1e-05 and 1e-07 are JavaScript's 0.00001 and 1e-7."""
    if not found[1]:
        return found[0]
    return f"{Decimal(found[0]):f}" if int(found[2]) < 7 else f"{found[1]}e-{found[2]}"


def _as_javascript_holds(value: Any) -> Any:
    """2.0 is 2, and keys that are whole numbers come first, in rising order."""
    if isinstance(value, dict):
        return {key: _as_javascript_holds(value[key]) for key in sorted(value, key=_key_order)}
    if isinstance(value, list | tuple):
        return [_as_javascript_holds(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e21 else value


def _key_order(key: str) -> int:
    last = 2**32 - 1
    return min(int(key), last) if re.fullmatch(r"0|[1-9][0-9]{0,9}", key) else last


def parse(text: str) -> Any:
    """Raises ValueError for what JSON.parse would refuse."""
    try:
        return STRICT_JSON.decode(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def parse_or(text: str, fallback: Any) -> Any:
    try:
        return parse(text)
    except ValueError:
        return fallback


def same(one: Any, other: Any) -> bool:
    """Deep equality in which true is not 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(item, other[key]) for key, item in one.items())
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    return isinstance(one, bool) == isinstance(other, bool) and bool(one == other)
