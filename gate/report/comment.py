"""The pull request's comment, or the text of a watch's issue, in GitHub's Markdown."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gate.report.blocks import Block, Bullets, Cell, Fold, Room, Table, Verbatim
from gate.report.escape import fence, span, visible
from gate.report.heading import heading, word
from gate.report.prose import as_markdown, quote
from gate.report.summary import summarise
from gate.verdict.format import Verdict
from gate.verdict.watch_format import WatchVerdict

ICONS = {"pass": "✅", "hold": "🛑", "error": "⚠️"}
# Tried in turn, until the comment fits. Dropping whole parts keeps the Markdown valid, which a cut would not.
ROOMS = (
    Room(),
    Room(cases=5),
    Room(suites=10, slices=10, cases=3, problem=1500),
    Room(suites=3, slices=3, notes=10, cases=2, problem=1000),
    Room(suites=3, slices=2, notes=5, problem=500, folds=False),
    Room(suites=1, slices=1, notes=2, problem=200, folds=False),
)
SHORTENED = f"Shortened to fit. The rest is in {quote('report.html')}."
FENCE_WIDTH = 96  # GitHub scrolls a longer line of code out of sight


def render_comment(
    verdict: Verdict | WatchVerdict, *, limit: int = 60_000, can_be_accepted: bool = True
) -> str:
    """The fullest comment that fits in `limit` bytes of UTF-8."""
    for comment in _versions(verdict, can_be_accepted):
        if len(comment.encode()) <= limit:
            return comment
    return word(verdict)[: max(limit, 0)]


def _versions(verdict: Verdict | WatchVerdict, can_be_accepted: bool) -> Iterator[str]:
    opening = f"### {ICONS[verdict.verdict]} "
    title = opening + as_markdown(heading(verdict))
    for room in ROOMS:
        summary = summarise(verdict, replace(room, can_be_accepted=can_be_accepted))
        blocks = [*summary.overview, *(summary.details if room.folds else [SHORTENED])]
        closing = [f"<sub>{as_markdown(summary.footer)}</sub>"] if summary.footer else []
        yield "\n\n".join([title, *map(markdown, blocks), *closing]) + "\n"
    yield f"{title}\n\n{as_markdown(SHORTENED)}\n"
    yield f"{opening}{word(verdict)}\n"


def markdown(block: Block) -> str:
    match block:
        case str():
            return as_markdown(block)
        case Bullets(items):
            return "\n".join(f"- {as_markdown(item)}" for item in items)
        case Verbatim(text, "diff"):
            parts = ((line[:2], _wrap(line[2:])) for line in text.split("\n"))
            return fence("\n".join(textwrap.indent(rest, sign) for sign, rest in parts), "diff")
        case Verbatim(text):
            # Spans of code wrap to the screen, where a fence would scroll. A backslash breaks the line.
            return "> " + "\\\n> ".join(span(line) for line in visible(text).split("\n") if line.strip())
        case Table(header, rows, numeric):
            rule = "".join("--:|" if column in numeric else "---|" for column in range(len(header)))
            return "\n".join([_row(header), f"|{rule}", *map(_row, rows)])
        case Fold(title, blocks):
            return "\n\n".join([f"<details><summary>{title}</summary>", *map(markdown, blocks), "</details>"])


def _wrap(line: str) -> str:
    return line if len(line) <= FENCE_WIDTH else textwrap.fill(line, FENCE_WIDTH, break_on_hyphens=False)


def _row(cells: Sequence[Cell]) -> str:
    return f"| {' | '.join(map(_cell, cells))} |"


def _cell(cell: Cell) -> str:
    text = as_markdown(f"{ICONS[cell.status]} {cell.text}" if cell.status else cell.text)
    if cell.aside:
        text += f"<br><sub>{as_markdown(cell.aside)}</sub>"
    return text.replace("|", "\\|").replace("\n", "<br>")
