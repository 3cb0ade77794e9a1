"""The verdict as plain text, for a terminal or a CI log."""

import io
import textwrap
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from gate.report.blocks import Block, Bullets, Cell, Fold, Room, Table, Verbatim
from gate.report.cases import broken_cases, telling_cases
from gate.report.costs import cost_table
from gate.report.escape import log_safe
from gate.report.heading import heading
from gate.report.method import footer
from gate.report.prose import as_plain
from gate.report.summary import overview
from gate.report.wording import changed_suites
from gate.verdict.format import Verdict

WIDTH = 80
WIDEST = 100  # for a table of numbers, which can't be wrapped
ROOM = Room(cases=3)


def render_text(verdict: Verdict) -> str:
    suites = changed_suites(verdict)[: ROOM.suites]
    blocks = [
        *overview(verdict, ROOM),
        *broken_cases(verdict, suites, ROOM),
        *telling_cases(verdict, suites, ROOM),
        *cost_table(suites),
    ]
    # Left unwrapped, so that the verdict can be searched for and the command can be pasted.
    first, last = (log_safe(as_plain(line)) for line in (heading(verdict), footer(verdict, "\n")))
    return "\n\n".join(part for part in (first, render_blocks(blocks), last) if part) + "\n"


def render_blocks(blocks: Iterable[Block]) -> str:
    return log_safe("\n\n".join(map(_text, blocks)))


def _text(block: Block) -> str:
    match block:
        case str():
            return _fill(as_plain(block))
        case Bullets(items):
            return "\n".join(_fill(as_plain(item), "- ", "  ") for item in items)
        case Verbatim(text):
            return textwrap.indent(log_safe(text), "  ")
        case Table():
            return _table(block)
        case Fold(title, blocks):
            return "\n\n".join([title, *map(_text, blocks)])


def _fill(text: str, first: str = "", rest: str = "") -> str:
    return textwrap.fill(
        log_safe(text), WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )


def _table(table: Table) -> str:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column, cell in enumerate(table.header):
        numeric = column in table.numeric
        grid.add_column(_cell(cell), justify="right" if numeric else "left", no_wrap=numeric, overflow="fold")
    for row in table.rows:
        grid.add_row(*map(_cell, row))
    out, width = io.StringIO(), WIDEST if len(table.numeric) > 1 else WIDTH
    Console(file=out, width=width, height=25, color_system=None, legacy_windows=False).print(grid)
    return "\n".join(line.rstrip() for line in out.getvalue().splitlines())


def _cell(cell: Cell) -> Text:
    return Text(log_safe(as_plain("\n".join(line for line in (cell.text, cell.aside) if line))))
