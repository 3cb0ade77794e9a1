"""Splits the difference between two texts into lines, sentences and fields that can each be undone."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import accumulate, pairwise, product
from typing import NamedTuple

import yaml

from gate.files.documents import DATA_SUFFIXES

LONG_LINE = 110  # characters; a longer line is split into sentences
MOST_COMPARED = 2500  # pairs of lines in one hunk; beyond it they are paired in order

_KEY = r"""["']?[\w-]+["']?:"""
# Each match is a piece of its own, and so is the text between two matches.
_ESCAPED_NEWLINE = r"(?:\\n)+"
_SENTENCES = (
    r"""^\s*(?:- )?["']*|(?<=[.!?])\s+(?![a-z\s])|(?<=[。\uff01\uff1f])"""
    r"""|(?<=[:=] )["']+|["']+(?=[\s)\]},]*$)"""
    r"|\n\s*(?:\n|[-*#]+ |\d+\. )"
)
_FIELDS = rf",\s*(?={_KEY})|\{{\s*(?={_KEY})|\s*[}}\]]+(?=,|$)|,$"
_FILLER = re.compile(r"(\s|,|\\n)*")

Span = tuple[int, int, int, int]  # the start and end in the old pieces, then in the new


class Splice(NamedTuple):
    """One difference: `new[start:end]` was `old`. `order` tells apart deletions at one place."""

    start: int
    end: int
    order: int
    old: str


def split(old: str, new: str, name: str) -> list[Splice]:
    """The differences, in order. `name` is the file's, which says whether its lines are prose or data."""
    before, after = _Lines(old, name), _Lines(new, name)
    found = (each for hunk in _hunks(before, after) for each in _within(before, after, hunk))
    return [Splice(start, end, order, text) for order, (start, end, text) in enumerate(found)]


def undo(new: str, splices: Iterable[Splice], name: str) -> str:
    text = _ended(new)
    for start, end, _, old in sorted(splices, reverse=True):
        text = text[:start] + old + text[end:]
    text = text if new.endswith("\n") else text.removesuffix("\n")
    return _with_commas_mended(text) if name.lower().endswith(".json") else text


def lines_of(text: str) -> list[str]:
    """The lines as git counts them, each with its newline."""
    return re.findall(r".*\n", _ended(text))


def _ended(text: str) -> str:
    return text if text.endswith("\n") or not text else f"{text}\n"


class _Lines:
    """A text's lines, and which of them are YAML's or JSON's own structure."""

    def __init__(self, text: str, name: str) -> None:
        self.lines = lines_of(text)
        # In JSON, a line gains a comma whenever another is added after it.
        is_json = name.lower().endswith(".json")
        self.keys = [line.rstrip().removesuffix(",") for line in self.lines] if is_json else self.lines
        self.offsets = [0, *accumulate(map(len, self.lines))]
        self.structure: set[int] = set()
        if name.lower().endswith(DATA_SUFFIXES):
            self.structure = {*range(len(self.lines))}
            with suppress(yaml.YAMLError, UnicodeError):
                for token in yaml.scan(_ended(text), Loader=yaml.CSafeLoader):
                    if isinstance(token, yaml.ScalarToken) and token.style in ("|", ">"):
                        assert token.start_mark and token.end_mark
                        self.structure -= {*range(token.start_mark.line + 1, token.end_mark.line)}
        elif front := re.match(r"---\n.*?\n---\n", text, re.DOTALL):
            self.structure = {*range(front[0].count("\n"))}

    def text(self, start: int, end: int) -> str:
        return "".join(self.lines[start:end])

    def block_end(self, start: int, limit: int) -> int:
        """The line after the key or item at `start` and all that is nested in it, such as a whole tool."""
        end, lines = start + 1, self.lines
        if start in self.structure and lines[start].strip():
            depth = _indent(lines[start])
            while end < limit and (not lines[end].strip() or _indent(lines[end]) > depth):
                end += 1
            end += end < limit and _indent(lines[end]) == depth and lines[end].strip()[0] in "}]"
        return end


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def _hunks(old: _Lines, new: _Lines) -> Iterator[Span]:
    """The runs of changed lines. One that could slide up or down starts on its least indented line."""
    spans = _differences(old.keys, new.keys)
    floor = 0
    for (a, b, c, d), following in zip(spans, [*spans[1:], (len(old.lines),)], strict=False):
        shift = 0
        if a == b or c == d:
            side, start, end = (new, c, d) if a == b else (old, a, b)
            lines, up, down = side.keys, 0, 0
            while a + up > floor and lines[start + up - 1] == lines[end + up - 1]:
                up -= 1
            while b + down < following[0] and lines[start + down] == lines[end + down]:
                down += 1
            shift = min(
                range(up, down + 1),
                key=lambda by: (lines[start + by].lstrip()[:1] in "}]", _indent(lines[start + by]), -by),
            )
        yield a + shift, b + shift, c + shift, d + shift
        floor = b + max(shift, 0)


def _differences(old: Sequence[str], new: Sequence[str]) -> list[Span]:
    # Without autojunk, a long file of repeated lines would take minutes.
    opcodes = SequenceMatcher(None, old, new, autojunk=len(new) > 2000).get_opcodes()
    return [(a, b, c, d) for kind, a, b, c, d in opcodes if kind != "equal"]


def _within(old: _Lines, new: _Lines, hunk: Span) -> Iterator[tuple[int, int, str]]:
    a, b, c, d = hunk
    if new.structure.isdisjoint(range(c, d)) and _rewrapped(old.text(a, b), new.text(c, d)):
        yield from _pieces(old.text(a, b), new.text(c, d), new.offsets[c], _SENTENCES, _unwrapped)
        return
    for a, b, c, d in _steps(old.lines, new.lines, hunk, old.block_end, new.block_end):
        before, after, start = old.text(a, b), new.text(c, d), new.offsets[c]
        is_data = (after and c in new.structure) or (before and a in old.structure)
        is_long = max(len(before), len(after)) > LONG_LINE
        if before.strip() and after.strip():
            patterns = [_ESCAPED_NEWLINE, *[_FIELDS] * bool(is_data), *[_SENTENCES] * is_long]
            yield from _pieces(before, after, start, "|".join(patterns), str)
        elif is_long and not is_data:
            yield from _sentences(before, after, start)
        else:
            yield start, start + len(after), before


def _rewrapped(old: str, new: str) -> bool:
    """Whether a line break has moved: two words that it parted are now on one line, or the reverse."""
    parted, joined = (
        [{*re.findall(rf"(?<!\S)(?=(\S*[\w,]){gap}(\w\S*))", text)} for text in (old, new)]
        for gap in (r" *\n *", " ")
    )
    return bool(parted[0] & joined[1] - parted[1] or parted[1] & joined[0] - parted[0])


def _unwrapped(piece: str) -> str:
    return " ".join(piece.split())


def _sentences(old: str, new: str, start: int) -> Iterator[tuple[int, int, str]]:
    """A splice for each sentence of an added or removed paragraph. A removed one returns as its own line."""
    text = new if new.strip() else old
    first = len(text) - len(text.lstrip())
    starts = [first, *(gap.end() for gap in re.finditer(r"(?<=[.!?]) +(?=[^a-z\s])|(?<=。)(?=\S)", text))]
    spans = [*pairwise([*starts, len(text.rstrip())])]
    if len(spans) == 1 or (old and new):
        yield start, start + len(new), old
    elif new:
        yield from ((start + a, start + b, "") for a, b in spans)
    else:
        yield from ((start, start, f"{old[: _indent(old)]}{old[a:b].rstrip()}\n") for a, b in spans)


def _pieces(
    old: str, new: str, start: int, pattern: str, key: Callable[[str], str]
) -> Iterator[tuple[int, int, str]]:
    before, after = ([*filter(None, re.split(f"({pattern}|\n$)", text))] for text in (old, new))
    offsets = [*accumulate(map(len, after), initial=start)]
    for hunk in _aligned([*map(key, before)], [*map(key, after)]):
        for a, b, c, d in _steps(before, after, hunk):
            yield offsets[c], offsets[d], "".join(before[a:b])


def _aligned(old: Sequence[str], new: Sequence[str]) -> list[Span]:
    """The spans that differ. Text is paired before separators, as any two separators would match."""
    spans: list[Span] = []
    for hunk in _joined(_differences(old, new), lambda gap: _FILLER.fullmatch("".join(old[gap]))):
        a, c = hunk[0], hunk[2]
        for i, j in [*_paired(old, new, hunk), (hunk[1], hunk[3])]:
            spans += [(a + e, a + f, c + g, c + h) for e, f, g, h in _differences(old[a:i], new[c:j])]
            if i < hunk[1] and old[i] != new[j]:
                spans.append((i, i + 1, j, j + 1))
            a, c = i + 1, j + 1
    return _joined(spans, lambda gap: not old[gap])


def _joined(spans: Iterable[Span], bridges: Callable[[slice], object]) -> list[Span]:
    """The spans, with two neighbours merged if `bridges` accepts the old pieces between them."""
    joined: list[Span] = []
    for a, b, c, d in spans:
        if joined and bridges(slice(joined[-1][1], a)):
            joined[-1] = (joined[-1][0], b, joined[-1][2], d)
        else:
            joined.append((a, b, c, d))
    return joined


def _just_one(start: int, limit: int) -> int:
    return start + 1


def _steps(
    old: Sequence[str],
    new: Sequence[str],
    hunk: Span,
    old_end: Callable[[int, int], int] = _just_one,
    new_end: Callable[[int, int], int] = _just_one,
) -> list[Span]:
    """Splits a hunk into pairs and lone pieces. Blanks and separators go with a neighbour."""
    steps: list[Span] = []
    a, c = hunk[0], hunk[2]
    for i, j in [*_paired(old, new, hunk), (hunk[1], hunk[3])]:
        while a < i:
            steps.append((a, a := old_end(a, i), c, c))
        while c < j:
            steps.append((a, a, c, c := new_end(c, j)))
        if i < hunk[1]:
            steps.append((a, a := a + 1, c, c := c + 1))

    def is_filler(step: Span) -> bool:
        return bool(_FILLER.fullmatch("".join([*old[step[0] : step[1]], *new[step[2] : step[3]]])))

    # A separator goes with a lone piece where it can, since undoing that piece leaves it over.
    joined: list[Span] = []
    for index, step in enumerate(steps):
        previous = steps[index - 1]
        lone_before = (previous[0] == previous[1] or previous[2] == previous[3]) and not is_filler(previous)
        leads = joined and is_filler(joined[-1])
        is_last = all(map(is_filler, steps[index:]))
        trails = joined and lone_before and not _starts_with_filler(joined[-1], old, new)
        if leads or (joined and is_filler(step) and (is_last or trails)):
            joined[-1] = (joined[-1][0], step[1], joined[-1][2], step[3])
        else:
            joined.append(step)
    return joined


def _starts_with_filler(step: Span, old: Sequence[str], new: Sequence[str]) -> bool:
    """Whether the step starts with a separator."""
    return bool(_FILLER.fullmatch([*old[step[0] : step[1]], *new[step[2] : step[3]]][0]))


def _paired(old: Sequence[str], new: Sequence[str], hunk: Span) -> list[tuple[int, int]]:
    """The pairs, in order, that have the most words in common. As many pieces as possible are paired."""
    rows, columns = (
        [index for index in range(start, end) if not _FILLER.fullmatch(side[index])]
        for side, start, end in ((old, *hunk[:2]), (new, *hunk[2:]))
    )
    if len(rows) * len(columns) > MOST_COMPARED:
        return [*zip(rows, columns, strict=False)]
    before, after = (
        {i: {*re.findall(r"\w+", side[i].lower())} for i in each}
        for side, each in ((old, rows), (new, columns))
    )
    best: dict[tuple[int, int], tuple[float, list[tuple[int, int]]]] = {}
    for (row, i), (column, j) in product(enumerate(rows), enumerate(columns)):
        likeness = len(before[i] & after[j]) / max(len(before[i] | after[j]), 1)
        score, pairs = best.get((row - 1, column - 1), (0, []))
        skipped = (best.get(key, (0, [])) for key in ((row - 1, column), (row, column - 1)))
        best[row, column] = max(
            *skipped, (score + 0.05 + likeness**2, [*pairs, (i, j)]), key=lambda each: each[0]
        )
    return best.get((len(rows) - 1, len(columns) - 1), (0, []))[1]


def _with_commas_mended(text: str) -> str:
    """The JSON with its commas put right, as undoing a line can leave one too many or too few."""
    text = re.sub(r",(?=[ \t]*\n\s*[}\]])", "", text)
    return re.sub(r"(?<=[^\s,:\[{])(?=[ \t]*\n\s*[^\s,:}\]])", ",", text)
