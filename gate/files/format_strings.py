"""Templates in the syntax of Python's str.format."""

import re
from collections.abc import Mapping
from contextlib import suppress
from string import Formatter
from typing import Any

from gate.core.errors import GateError, Where, suggest
from gate.core.text import canonical, column
from gate.files.documents import typed
from gate.files.field_paths import MISSING, field_at
from gate.files.templates import MAX_RENDERED_CHARACTERS, TextTemplate, too_large

_FIELD = re.compile(r"(?!\d)(\w[\w -]*)((?:\.\w+|\[[^\[\].]+\])*)")
_BRACES = "To show a brace as text, double it."


class FormatString(TextTemplate):
    """`{name}` is a column. `{name.key}` and `{name[0]}` reach into its data, never into objects."""

    def __init__(self, source: str, where: Where) -> None:
        self._pieces: list[tuple[str, re.Match[str] | None, str, str | None, Where]] = []
        try:
            for text, field, spec, conversion in Formatter().parse(source):
                where = Where(where.file, where.line and where.line + text.count("\n"))
                named = _FIELD.fullmatch(field or "")
                if field is not None and (not named or re.search(r"\{|\d{5}", spec or "")):
                    shown = " ".join(field.split())[:40]
                    raise GateError(f"'{{{shown}}}' should name a column, as in {{text}}. {_BRACES}", where)
                self._pieces.append((text, named, spec or "", conversion, where))
        except ValueError as error:
            raise GateError(f"Template error: {error}. {_BRACES}", where) from None
        self.reads = frozenset(canonical(named[1]) for _, named, *_ in self._pieces if named)
        self.files = []

    def render(self, values: Mapping[str, Any], case: Where) -> str:
        filled, size = [], 0
        for text, named, spec, conversion, where in self._pieces:
            try:
                value = _formatted(_value(named, values, case, where), spec, conversion) if named else ""
            except GateError:
                raise
            except (ValueError, TypeError, OverflowError) as error:
                raise GateError(f"Template error: {error}. The case is at {case}.", where) from None
            filled += [text, value]
            if (size := size + len(text) + len(value)) > MAX_RENDERED_CHARACTERS:
                raise too_large(where)
        return "".join(filled)


def _value(named: re.Match[str], values: Mapping[str, Any], case: Where, where: Where) -> Any:
    if (key := column(values, named[1])) is None:
        raise GateError(
            f"'{named[1]}' is not a column of the case at {case}. {suggest(named[1], values)}", where
        )
    if (value := field_at(values[key], named[2])) is MISSING:
        raise GateError(f"The case at {case} has no {named[0]}.", where)
    return "" if value is None else value if isinstance(value, str) else typed(value)


def _formatted(value: Any, spec: str, conversion: str | None) -> str:
    value = Formatter().convert_field(value, conversion)
    with suppress(ValueError):
        return format(value, spec)
    # A table's numbers arrive as text, which a format such as .2f refuses.
    return format(int(value) if re.fullmatch(r"-?\d+", str(value)) else float(value), spec)
