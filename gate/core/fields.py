"""Passing one dataclass's fields on to another."""

from typing import Any, TypeVar

T = TypeVar("T")


def fields_of(kind: type[T], value: T) -> dict[str, Any]:
    """The fields that `value` has from being a `kind`, as keywords for another subclass of it."""
    return {name: getattr(value, name) for name in kind.__dataclass_fields__}  # type: ignore[attr-defined]
