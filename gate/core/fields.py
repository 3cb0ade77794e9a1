"""Copies between dataclasses, so that a file format can have types of its own."""

from typing import Any, TypeVar

T = TypeVar("T")


def copy_as(kind: type[T], source: object, /, **given: Any) -> T:
    """A `kind` with the `given` fields, and those of its others that `source` has too."""
    names = (name for name in kind.__dataclass_fields__ if hasattr(source, name))  # type: ignore[attr-defined]
    return kind(**{name: getattr(source, name) for name in names} | given)
