"""A prompt file's templates, in which only an exact {{key}} is filled in."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gate.core.case import Case
from gate.core.errors import GateError, Where
from gate.core.model import Message
from gate.files.templates import MAX_RENDERED_CHARACTERS

PLACEHOLDER = re.compile(r"\{\{([^{}]+)\}\}")


@dataclass(frozen=True)
class Messages:
    """A prompt file's messages, as roles and templates."""

    messages: tuple[tuple[str, str], ...]

    @property
    def reads(self) -> frozenset[str]:
        return frozenset(name for _, text in self.messages for name in PLACEHOLDER.findall(text))

    def render(self, case: Case) -> list[Message]:
        return [
            {"role": role, "content": fill(text, case.values, case.where)} for role, text in self.messages
        ]


def fill(text: str, values: Mapping[str, Any], where: Where) -> str:
    """Only an exact {{key}} is replaced, and only once."""
    shown = {name: go_text(values[name]) for name in {*PLACEHOLDER.findall(text)} & values.keys()}
    if sum(len(shown.get(name, "")) for name in PLACEHOLDER.findall(text)) > MAX_RENDERED_CHARACTERS:
        raise GateError(f"The text grows past the limit of {MAX_RENDERED_CHARACTERS:,} characters.", where)
    return PLACEHOLDER.sub(lambda found: shown.get(found[1], found[0]), text)


def go_text(value: Any) -> str:
    """As Go prints it."""
    if isinstance(value, list):
        return f"[{' '.join(map(go_text, value))}]"
    if isinstance(value, dict):
        return f"map[{' '.join(f'{key}:{go_text(value[key])}' for key in sorted(value))}]"
    if value is None:
        return "<nil>"
    return str(value).lower() if isinstance(value, bool) else str(value)
