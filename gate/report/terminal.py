"""The verdict as plain text, for a terminal or a CI log."""

import io
import textwrap
from collections.abc import Iterable
from dataclasses import replace

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from gate.report.blocks import Block, Bullets, Cell, Fold, Room, Table, Verbatim
from gate.report.escape import log_safe
from gate.report.heading import headline
from gate.report.prose import as_plain
from gate.report.summary import summarise
from gate.verdict.format import Verdict
from gate.verdict.watch_format import WatchVerdict

WIDTH = 80
WIDEST = 100  # for a table of numbers, which can't be wrapped
ROOM = Room("terminal", cases=3, can_be_accepted=False)


def render_text(verdict: Verdict | WatchVerdict) -> str:
    summary = summarise(verdict, ROOM)
    body = render_blocks([*summary.overview, *summary.details])
    # The ends are left unwrapped, so that the verdict can be searched for and the command can be pasted.
    return "\n\n".join(filter(None, [headline(verdict), body, log_safe(as_plain(summary.footer))])) + "\n"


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
    for name, *rest in table.rows:
        # Indented, the second line is not taken for the next row's name.
        grid.add_row(*map(_cell, [replace(name, aside=name.aside and f"  {name.aside}"), *rest]))
    out, width = io.StringIO(), WIDEST if len(table.numeric) > 1 else WIDTH
    Console(file=out, width=width, height=25, color_system=None, legacy_windows=False).print(grid)
    return "\n".join(line.rstrip() for line in out.getvalue().splitlines())


def _cell(cell: Cell) -> Text:
    return Text(log_safe(as_plain("\n".join(line for line in (cell.text, cell.aside) if line))))
