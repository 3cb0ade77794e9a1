"""The one error that users see: what is wrong, where, and the likely fix."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches


@dataclass(frozen=True, slots=True)
class Where:
    """A file, and perhaps a line in it."""

    file: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class GateError(ValueError):
    """Something that stops the gate from judging. It exits 2 and shows no traceback."""

    def __init__(self, problem: str, where: Where | None = None) -> None:
        super().__init__(f"{where}: {problem}" if where else problem)
        self.problem = problem
        self.where = where


@contextmanager
def as_gate_error(where: Where, prefix: str = "", suffix: str = "") -> Iterator[None]:
    """Turns a ValueError, from code that doesn't know the file and line, into a GateError."""
    try:
        yield
    except GateError:
        raise
    except ValueError as error:
        raise GateError(f"{prefix}{error}{suffix}", where) from None


def suggest(typed: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    names = sorted(known)
    if nearest := get_close_matches(typed.lower(), names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(names[:30])}." if names else ""
