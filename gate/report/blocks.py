"""The parts of a report, before any format. Strings are sentences (see `prose`), except in `Verbatim`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from gate.verdict.format import Status

MOST_UNFOLDED = 3


@dataclass(frozen=True)
class Cell:
    """One cell of a table."""

    text: str = ""
    aside: str = ""  # a range or a detail, shown less prominently
    status: Status | None = None  # shown as an icon or a colour; `aside` then says it in words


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


def first_few(title: str, groups: Sequence[Sequence[Block]]) -> Iterator[Block]:
    """Shows a few groups of blocks. Any others are folded, so that they don't bury what to do."""
    shown = groups if len(groups) <= MOST_UNFOLDED else groups[: MOST_UNFOLDED - 1]
    yield from chain(*shown)
    if rest := groups[len(shown) :]:
        yield f"{title} is below."
        yield Fold(f"{title} ({len(rest):,})", [*chain(*rest)])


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
