"""Values as text."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


@lru_cache(maxsize=4096)
def canonical(column: str) -> str:
    """The spelling under which "Expected Label" and expected_label are one column."""
    return re.sub(r"[\s-]+", "_", column.strip().casefold())


@lru_cache(maxsize=4096)
def snake_case(key: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", "_", key).lower()


def column(values: Mapping[str, Any], name: str) -> str | None:
    """The key in `values` that `name` means, in any letter case."""
    if name in values:
        return name
    return next((key for key in values if canonical(key) == canonical(name)), None)
