"""When two values count as the same, and how one is quoted in a reason."""

import json
import unicodedata
from decimal import Decimal
from typing import Any

from gate.core.text import clip
from gate.files import cells
from gate.files.templates import as_text


def quoted(value: Any) -> str:
    return json.dumps(clip(as_text(value).strip(), 80), ensure_ascii=False)


def normal(value: Any, ignore_case: bool = False) -> str:
    text = unicodedata.normalize("NFC", as_text(value).replace("\r\n", "\n").strip())
    return unicodedata.normalize("NFC", text.casefold()) if ignore_case else text


def same(actual: Any, wanted: Any, ignore_case: bool) -> bool:
    """Text is compared as typed. Where the answer is JSON data, `wanted` is read as the same type."""
    if isinstance(wanted, str) and isinstance(actual, dict | list):
        try:
            wanted = cells.data(wanted)
        except ValueError:
            return False
    if isinstance(actual, dict):
        keys = isinstance(wanted, dict) and actual.keys() == wanted.keys()
        return keys and all(same(actual[key], wanted[key], ignore_case) for key in actual)
    if isinstance(actual, list):
        sized = isinstance(wanted, list) and len(actual) == len(wanted)
        return sized and all(same(a, b, ignore_case) for a, b in zip(actual, wanted, strict=True))
    if actual is None or isinstance(actual, bool):
        return normal(wanted, True) in (("null", "") if actual is None else (as_text(actual),))
    if isinstance(actual, int | float):
        try:
            return Decimal(str(actual)) == cells.number(wanted)
        except ValueError:
            return False
    return normal(actual, ignore_case) == normal(wanted, ignore_case)
