"""Hashes of values that are the same in every process, and differ whenever the values do."""

import dataclasses
import secrets
from collections.abc import Mapping
from functools import cache
from hashlib import sha256
from pathlib import Path
from types import FunctionType, NoneType

from gate.core.errors import Where

NOT_DIGESTED = {"digest": False}  # as a dataclass field's `metadata`
DIGESTED_IF_SET = {"digest": "if set"}  # for a new field, so that it ends no baseline of `watch`


def digest(*values: object) -> str:
    """Where in a file a value was written doesn't count. A value of an unknown type matches nothing."""
    return sha256(ascii(_plain(values)).encode()).hexdigest()[:32]


def _plain(value: object) -> object:
    if isinstance(value, str | int | float | bytes | NoneType):
        return value
    if isinstance(value, Mapping):
        return "map", [(_plain(key), _plain(item)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [*map(_plain, value)]
    if isinstance(value, set | frozenset):
        return "set", sorted(ascii(_plain(item)) for item in value)
    if isinstance(value, Where):
        return None
    if dataclasses.is_dataclass(value):
        fields = ((each.metadata, getattr(value, each.name)) for each in dataclasses.fields(value))
        kept = (item for mark, item in fields if mark != NOT_DIGESTED and (mark != DIGESTED_IF_SET or item))
        return type(value).__qualname__, [*map(_plain, kept)]
    if isinstance(value, FunctionType) and "<" not in value.__qualname__:  # no lambda or closure
        return value.__module__, value.__qualname__
    if type(value).__module__ in ("datetime", "decimal", "fractions"):
        return type(value).__qualname__, str(value)
    return secrets.token_hex()


@cache
def gate_version() -> str:
    """A hash of evalverdict's own code. An action that follows a branch changes under one version number."""
    root = Path(__file__).parents[1]
    files = sorted(file for suffix in ("py", "js") for file in root.rglob(f"*.{suffix}"))
    return digest([sha256(file.read_bytes()).hexdigest() for file in files])
