"""The parts of a report, before any format. Strings are sentences (see `prose`), except in `Verbatim`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from gate.verdict.format import Status


@dataclass(frozen=True)
class Cell:
    """One cell of a table."""

    text: str = ""
    aside: str = ""  # a range or a detail, shown less prominently
    status: Status | None = None  # shown as an icon or a colour


@dataclass(frozen=True)
class Table:
    """A header and rows of cells."""

    header: Sequence[Cell]
    rows: Sequence[Sequence[Cell]]
    numeric: frozenset[int] = frozenset()  # the columns to align right


@dataclass(frozen=True)
class Bullets:
    """A list of sentences."""

    items: Sequence[str]


@dataclass(frozen=True)
class Verbatim:
    """Untrusted lines, shown as they are."""

    text: str
    language: Literal["text", "diff"] = "text"


@dataclass(frozen=True)
class Fold:
    """Blocks that are hidden until the reader opens them."""

    title: str  # holds no untrusted text
    blocks: Sequence["Block"]


Block = str | Table | Bullets | Verbatim | Fold


@dataclass(frozen=True)
class Room:
    """Where a report is shown, and how much it may show there."""

    medium: Literal["comment", "terminal", "page"] = "comment"
    suites: int = 30
    slices: int = 40  # rows for backends and tags
    cases: int = 20  # in each table of cases
    notes: int = 30
    problem: int = 4000  # characters
    folds: bool = True
    can_be_accepted: bool = True  # by a label, which takes a pull request
