"""Checks a mapping's keys and types, so that nothing in a config is ever skipped in silence."""

from collections.abc import Collection, Mapping
from types import UnionType
from typing import Any, get_args

from gate.core.errors import GateError, Where, suggest
from gate.files.documents import Map, Written, locate, typed

Shape = Mapping[str, type | UnionType]
Number = int | float

_KINDS: dict[object, str] = {
    str: "text",
    dict: "a mapping",
    list: "a list",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
}


def unsupported(what: str, where: Where, fix: str = "") -> GateError:
    return GateError(f"{what} is not supported. {fix}".rstrip(), where)


def checked(data: Any, shape: Shape, what: str, where: Where, refused: Collection[str] = ()) -> Map:
    """`data`, validated and without its empty keys. `refused` are the format's keys that the gate lacks."""
    if not isinstance(data, dict):
        raise GateError(f"Expected {what} here: a mapping with keys such as '{next(iter(shape))}'.", where)
    result = Map(data.where if isinstance(data, Map) else where)
    result.lines = data.lines if isinstance(data, Map) else {}
    for key, value in data.items():
        if value is None or (key in refused and not value):
            continue
        if key in refused:
            raise unsupported(f"'{key}' in {what}", locate(data, key, where))
        if key not in shape:
            problem = f"'{key}' in {what} is unknown or not supported. {suggest(key, shape)}"
            raise GateError(problem, locate(data, key, where))
        if isinstance(value, Written) and not isinstance(value, shape[key]):
            value = typed(value)
        if not isinstance(value, shape[key]):
            kinds = get_args(shape[key]) or [shape[key]]
            wanted = [_KINDS[kind] for kind in kinds if kind is not int or float not in kinds]
            raise GateError(f"'{key}' must be {' or '.join(wanted)}.", locate(data, key, where))
        result[key] = value
    return result


def located(items: Any, where: Where) -> list[tuple[Any, Where]]:
    """Each item with its place. One item stands for a list of one."""
    if not isinstance(items, list):
        return [(items, where)]
    return [(item, locate(items, index, where)) for index, item in enumerate(items)]
