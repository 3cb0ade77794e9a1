"""Data as JavaScript prints, parses and tests it."""

import json
import math
from typing import Any

from jinja2 import Undefined

from gate.suite.documents import STRICT_JSON


def is_nothing(value: Any) -> bool:
    return value is None or isinstance(value, Undefined)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < math.inf


def truthy(value: Any) -> bool:
    return isinstance(value, list | dict) or bool(value)


def shown(value: Any) -> str:
    """What a template prints."""
    if is_nothing(value):
        return ""
    if isinstance(value, list | tuple):
        return ",".join(map(shown, value))
    if isinstance(value, dict):
        return "[object Object]"
    if isinstance(value, str):
        return str(value)
    if callable(value):
        raise ValueError("a function is printed without being called")
    return stringify(value)


def stringify(value: Any, indent: int | None = None) -> str:
    separators = (",", ": " if indent else ":")
    return json.dumps(_whole(value), ensure_ascii=False, indent=indent or None, separators=separators)


def _whole(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _whole(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_whole(item) for item in value]
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e21:
        return int(value)
    return None if is_nothing(value) else value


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
