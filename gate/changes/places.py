"""Where an edit stands in the head commit, what it changed, and how to undo it."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from gate.changes.change import Change
from gate.changes.edits import Edit
from gate.changes.splices import LONG_LINE, Splice, lines_of
from gate.changes.undoing import Undoer, text_of
from gate.core.text import clip
from gate.files.tree import Tree
from gate.log.causes import Cause, Undo

MOST_LINES = 12  # that are quoted of each side
LINE_LENGTH = 400
LONGEST_UNDO = 20_000  # characters
CONTEXT = 3  # the lines that a diff shows around a change; only those can take a suggestion


def describe(undoer: Undoer, change: Change, edit: Edit, commit: Tree) -> Cause:
    """`commit` numbers the lines. It differs from the head when that is a test merge."""
    file, main = edit.parts[0]
    text = text_of(undoer.head, file) or ""
    lines = lines_of(text)
    numbers = _numbers(lines, lines_of(text_of(commit, file) or ""))
    before = lines_of(undoer.text_without(file, edit.parts) if main else text_of(undoer.base, file) or "")
    removed, added, changed = _difference(before, lines)
    if main is None:  # not quoted, since the file may hold anything
        line = _nearest(numbers, min(changed, default=0))
        return Cause(file=file, line=line, end_line=line, whole_file=True)
    own = sorted(part.splice for part in edit.parts if part.file == file and part.splice)
    if max(map(len, [*removed, *added]), default=0) > LONG_LINE:
        removed, added = [each.old for each in own], [text[each.start : each.end] for each in own]
    undone = undoer.without(change, edit.parts)
    is_enough = len(own) == len(edit.parts) and undone and not undone.needs_deleted
    first, last = _run_of_lines(text, main, own)
    return Cause(
        file=file,
        line=_nearest(numbers, first),
        end_line=_nearest(numbers, last),
        removed=_quoted(removed),
        added=_quoted(added),
        undo=_undo(before, lines, changed, numbers) if is_enough else None,
    )


def _difference(old: list[str], new: list[str]) -> tuple[list[str], list[str], list[int]]:
    """The lines removed and added, and the index in `new` of each that changed or follows a removal."""
    spans = [span for kind, *span in SequenceMatcher(None, old, new).get_opcodes() if kind != "equal"]
    return (
        [line for a, b, _, _ in spans for line in old[a:b]],
        [line for _, _, c, d in spans for line in new[c:d]],
        [index for _, _, c, d in spans for index in range(c, max(d, c + 1))],
    )


def _run_of_lines(text: str, main: Splice, own: Sequence[Splice]) -> tuple[int, int]:
    """The first and last line of the main splice, and of the others that follow it without a gap."""

    def span(splice: Splice) -> tuple[int, int]:
        added = text[splice.start : splice.end]
        first = text.count("\n", 0, splice.start + (len(added) - len(added.lstrip()) if added.strip() else 0))
        return first, first + added.strip().count("\n")

    first, last = span(main)
    for start, end in sorted(map(span, own)):
        last = max(last, end) if first <= start <= last + 1 else last
    return first, last


def _undo(old: list[str], new: list[str], changed: list[int], numbers: dict[int, int]) -> Undo | None:
    start = _shared_start(old, new)
    kept = _shared_start(old[start:][::-1], new[start:][::-1])
    if start + kept == len(new):  # a suggestion must replace a line, so a deletion borrows its neighbour
        start, kept = (start, kept - 1) if kept else (start - 1, 0)
    replaced, text = range(start, len(new) - kept), "".join(old[start : len(old) - kept])
    lines = [numbers.get(index) for index in replaced]
    is_one_hunk = all(min(abs(index - other) for other in changed) <= CONTEXT for index in replaced)
    if not (changed and lines[0] and is_one_hunk) or len(text) > LONGEST_UNDO:
        return None
    end = lines[0] + len(lines) - 1
    return Undo(line=lines[0], end_line=end, text=text) if lines == [*range(lines[0], end + 1)] else None


def _shared_start(old: list[str], new: list[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(old), len(new)))


def _numbers(lines: list[str], committed: list[str]) -> dict[int, int]:
    """By index, the number of each line that the commit has too."""
    blocks = SequenceMatcher(None, lines, committed, autojunk=len(lines) > 2000).get_matching_blocks()
    return {a + step: b + step + 1 for a, b, size in blocks for step in range(size)}


def _nearest(numbers: dict[int, int], index: int) -> int:
    return numbers[min(numbers, key=lambda other: abs(other - index))] if numbers else 1


def _quoted(texts: list[str]) -> tuple[str, ...]:
    lines = [line.rstrip() for text in texts for line in text.split("\n") if line.strip()]
    return (*(clip(line, LINE_LENGTH) for line in lines[:MOST_LINES]), *["…"] * (len(lines) > MOST_LINES))
