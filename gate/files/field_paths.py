"""Paths into JSON data, such as items[0].name."""

import re
from typing import Any

FIELD_PATH = re.compile(r"(\$\.?)?([^.\[\]]+|\[-?\d+\])(\.[^.\[\]]+|\[-?\d+\])*")
MISSING: Any = object()


def field_at(data: Any, path: str) -> Any:
    """MISSING if the data has nothing there."""
    for step in re.findall(r"[^.\[\]]+", re.sub(r"\A\$(?=[.\[])", "", path)):
        if isinstance(data, dict) and step in data:
            data = data[step]
        elif isinstance(data, list) and re.fullmatch(r"-?\d+", step) and -len(data) <= int(step) < len(data):
            data = data[int(step)]
        else:
            return MISSING
    return data
