"""What the search for a hold's cause found, as the call log and verdict.json have it."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Undo:
    """The text that, in place of these lines, undoes an edit."""

    line: int
    end_line: int  # the last, which is included
    text: str


@dataclass(frozen=True, kw_only=True)
class Cause:
    """An edit that caused a hold. Lines are numbered as in the head commit."""

    file: str
    line: int  # for a deletion, the line that now stands there
    end_line: int  # the last, which is included
    whole_file: bool = False  # it was undone as one, and `line` is only its first change
    removed: tuple[str, ...] = ()  # lines, or the sentences of a long one; clipped
    added: tuple[str, ...] = ()
    undo: Undo | None = None  # None when it is no simple replacement of lines


@dataclass(frozen=True)
class Retried:
    """A case that fell, and whether it recovered when the search asked it again."""

    suite: str
    case: str
    recovered: bool  # with the causes undone
    control: bool  # on the head as it is


@dataclass(frozen=True, kw_only=True)
class CauseSearch:
    """How the search for a hold's cause ended."""

    outcome: Literal[
        "found", "only-edit", "traced", "together", "unexplained", "rewritten", "too-many", "stopped"
    ]
    suites: tuple[str, ...] = ()  # those with the same edits, which were searched as one
    edits: int = 0  # how many the change was split into
    cases: int = 0  # those that fell most, and were asked again
    recovered: int = 0  # of those, how many passed without the causes
    control: int = 0  # and how many passed with them
    retried: tuple[Retried, ...] = ()  # each of those cases; older releases logged only the counts
    problem: str | None = None  # why it stopped
