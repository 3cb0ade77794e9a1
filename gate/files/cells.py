"""Expected values as people type them: numbers, lists and truth values."""

import csv
import json
import re
import unicodedata
from decimal import Decimal
from typing import Any

from gate.files.numerals import only_number
from gate.files.templates import as_text

_TRUE = {"true", "yes", "y", "1", "x", "1.0", "on", "t"}
_FALSE = {"false", "no", "n", "0", "", "0.0", "off", "f", "null"}


def truth(value: Any) -> bool:
    word = as_text(value).strip().lower()
    if word not in _TRUE | _FALSE:
        raise ValueError(f"'{word}' should be true or false")
    return word in _TRUE


def number(value: Any) -> Decimal:
    typed = as_text(value).strip()
    text = re.sub(r"[\s'’$€£]", "", typed).replace("−", "-")  # noqa: RUF001
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):
        readings = f"{text.replace(',', '')} or {text.replace(',', '.')}"
        raise ValueError(f"'{typed}' could be {readings}; write it one of those ways")
    if re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", text):
        text = text.replace(",", "")
    elif re.fullmatch(r"[-+]?(\d+|\d{1,3}(\.\d{3})+),\d+", text):
        text = text.replace(".", "").replace(",", ".")
    if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?", text):
        return Decimal(text)
    if (written := only_number(typed)) is None:
        raise ValueError(f"'{typed}' is not a number")
    return written


class NumberColumn:
    """Reads a column's numbers. 2.500 is two and a half, unless the column also has decimal commas."""

    def __init__(self) -> None:
        self._dotted = self._decimal_comma = ""

    def read(self, value: Any) -> Decimal:
        text = as_text(value).strip()
        if re.fullmatch(r"[-+]?[1-9]\d{0,2}\.\d{3}", text):
            self._dotted = text
        elif re.search(r",(\d{1,2}|\d{4,})$", text):
            self._decimal_comma = text
        if self._dotted and self._decimal_comma:
            seen = f"beside '{self._decimal_comma}', '{self._dotted}' could be thousands or a decimal"
            raise ValueError(f"{seen}; leave out thousands separators, and use one decimal mark")
        return number(value)


def items(value: Any) -> list[str]:
    """A list, a JSON list, or text split at commas, where double quotes protect a comma."""
    if isinstance(value, str) and re.match(r'\s*\[\s*["\]\d]', value):
        value = data(value)
    if not isinstance(value, list | tuple):
        lines = [] if value is None else re.split(r"[\r\n]", as_text(value))
        value = [cell for row in csv.reader(lines, skipinitialspace=True) for cell in row]
    return [text for item in value if item is not None and (text := as_text(item).strip())]


def tags(value: Any) -> tuple[str, ...]:
    listed = items(re.sub(r"[;|]", ",", value) if isinstance(value, str) else value)
    return tuple(dict.fromkeys(unicodedata.normalize("NFKC", tag).casefold() for tag in listed))


def data(value: Any) -> Any:
    """Data as it is, or the JSON that a cell holds."""
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"'{value[:60]}' is not valid JSON ({error})") from None
