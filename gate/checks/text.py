"""Checks on an answer's text, or on one of its values."""

import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from gate.checks import patterns
from gate.checks.equality import normal, quoted, same
from gate.checks.kind import FIELD, IGNORE_CASE, SCALAR, CheckContext, Finding, Kind, one_text, require
from gate.checks.structured import Unreadable, parse_answer
from gate.core.case import Attempt
from gate.files import cells
from gate.files.templates import as_text


@dataclass(frozen=True, kw_only=True)
class TextKind(Kind):
    """A check that compares text."""

    options = FIELD | IGNORE_CASE
    searches = True
    ignore_case: bool = False

    def normal(self, value: Any) -> str:
        return normal(value, self.ignore_case)


class Equals(TextKind):
    """The answer is this text or JSON."""

    name, types, searches = "equals", (*SCALAR, "object", "array"), False

    @classmethod
    def read(cls, value: Any, config: CheckContext) -> dict[str, Any]:
        return {"value": value if isinstance(value, dict | list) else as_text(value)}

    @property
    def expects_empty(self) -> bool:
        return self.value == "" and not self.negate

    async def look(self, subject: Any, attempt: Attempt) -> Finding:
        holds, wanted = same(subject, self.value, self.ignore_case), quoted(self.value)
        if not holds and isinstance(subject, str) and as_text(self.value).lstrip().startswith(("{", "[")):
            with suppress(Unreadable):
                holds = same(parse_answer(subject), self.value, self.ignore_case)
        return Finding(holds, f"is {wanted}" if holds else f"expected {wanted}, got {quoted(subject)}")


class Contains(TextKind):
    """The answer holds this text."""

    name = "contains"
    needs_all = True

    async def look(self, subject: Any, attempt: Attempt) -> Finding:
        text, wanted = self.normal(subject), self.value if isinstance(self.value, tuple) else (self.value,)
        found = [item for item in wanted if self.normal(item) in text]
        holds = len(found) == len(wanted) if self.needs_all else bool(found)
        shown = found if holds else [item for item in wanted if item not in found]
        more = f" and {len(shown) - 5} more" if len(shown) > 5 else ""
        return Finding(holds, f"{'contains' if holds else 'lacks'} {', '.join(map(quoted, shown[:5]))}{more}")


class ContainsAll(Contains):
    """The answer holds every one of these."""

    name, types = "contains-all", ("array", "string")

    @classmethod
    def read(cls, value: Any, config: CheckContext) -> dict[str, Any]:
        require(items := tuple(cells.items(value)))
        return {"value": items}


class ContainsAny(ContainsAll):
    """The answer holds at least one of these."""

    name, needs_all = "contains-any", False


class StartsWith(TextKind):
    """The answer starts with this text."""

    name = "starts-with"

    async def look(self, subject: Any, attempt: Attempt) -> Finding:
        if self.normal(subject).startswith(self.normal(self.value)):
            return Finding(True, f"starts with {quoted(self.value)}")
        return Finding(False, f"expected a start of {quoted(self.value)}, got {quoted(subject)}")


class EndsWith(TextKind):
    """The answer ends with this text."""

    name = "ends-with"

    async def look(self, subject: Any, attempt: Attempt) -> Finding:
        holds = self.normal(subject).endswith(self.normal(self.value))
        return Finding(holds, f"{'ends' if holds else 'does not end'} with {quoted(self.value)}")


class Regex(TextKind):
    """This Python regular expression matches somewhere in the answer."""

    name = "regex"

    @classmethod
    def read(cls, value: Any, config: CheckContext) -> dict[str, Any]:
        return {"value": one_text(value)}

    def validate(self) -> None:
        patterns.compile_pattern(self.value, self.ignore_case)

    async def look(self, subject: Any, attempt: Attempt) -> Finding:
        holds = patterns.search(unicodedata.normalize("NFC", self.value), normal(subject), self.ignore_case)
        return Finding(holds, f"{'matches' if holds else 'does not match'} /{self.value[:80]}/")
