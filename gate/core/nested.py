"""Walks JSON-like data. A leaf is any value that is neither a mapping nor a list."""

from collections.abc import Callable, Iterator
from typing import Any


def leaves(data: Any) -> Iterator[Any]:
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from leaves(item)
    else:
        yield data


def map_leaves(change: Callable[[Any], Any], data: Any) -> Any:
    """A copy in plain dicts and lists, with each leaf changed."""
    if isinstance(data, dict):
        return {key: map_leaves(change, item) for key, item in data.items()}
    if isinstance(data, list):
        return [map_leaves(change, item) for item in data]
    return change(data)
