"""The prompt's diffs for report.html: each edit once, with its changed words marked."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import accumulate, chain, groupby

from gate.log.causes import Cause
from gate.report.escape import visible
from gate.report.prose import count, names, quote
from gate.verdict.format import CaseDetail, SuiteVerdict
from gate.verdict.prompt_diff import edit_between, words

MOST_COMPARISONS = 20_000_000  # of one word with another; past this, whole lines are marked
KINDS = {"-": "removed", "+": "added"}

Line = tuple[str, list[str]]  # its kind, and its text in parts, of which every second one has changed


@dataclass
class Diff:
    """One edit, as the first case that got it shows it."""

    number: int
    text: str
    example: str  # that case's id
    cases: Counter[str] = field(default_factory=Counter)  # by suite
    causes: set[Cause] = field(default_factory=set)  # those of its suites

    @property
    def title(self) -> str:
        return f"{count(self.cases.total(), 'case')} of {names([*self.cases], 8)}"

    @property
    def source(self) -> str:
        return f"as sent for {quote(self.example)}"


class Diffs:
    """The distinct edits of all suites."""

    def __init__(self, suites: Sequence[SuiteVerdict]) -> None:
        by_edit: dict[Hashable, Diff] = {}
        self._by_text: dict[str, Diff] = {}
        for suite in suites:
            for case in suite.details:
                if not (text := case.prompt_diff):
                    continue
                if text not in self._by_text:
                    self._by_text[text] = by_edit.setdefault(_edit(text), Diff(len(by_edit), text, case.id))
                self._by_text[text].cases[suite.name] += 1
                self._by_text[text].causes.update(suite.causes)
        self._all = [*by_edit.values()]
        # Each suite's commonest edit is shown above the cases, and any other under the cases that got it.
        numbers = (Counter(self.number(case) for case in each.details if case.prompt_diff) for each in suites)
        commonest = {number for each in numbers for number, _ in each.most_common(1)}
        self.main = [diff for diff in self._all if diff.number in commonest]

    def number(self, case: CaseDetail) -> int | None:
        return self._by_text[case.prompt_diff].number if case.prompt_diff else None

    def data(self) -> list[dict[str, object]]:
        return [{"example": visible(diff.example), "lines": _with_causes(diff)} for diff in self._all]


def _with_causes(diff: Diff) -> list[tuple[str, list[str], list[int] | None]]:
    """The diff's lines. One that holds a cause also has the places of the changed parts that are its."""
    lines, guilty = [*marked(diff.text)], defaultdict[int, list[int]](list)
    for cause in diff.causes:
        for kind, texts in (("removed", cause.removed), ("added", cause.added)):
            sent = {number: "".join(parts) for number, (each, parts) in enumerate(lines) if each == kind}
            for text in (visible(text).strip() for text in texts):
                if (number := _line_of(text, sent)) is not None:
                    guilty[number] += _parts_within(text, lines[number][1])
    return [(kind, parts, guilty.get(number)) for number, (kind, parts) in enumerate(lines)]


def _line_of(text: str, sent: Mapping[int, str]) -> int | None:
    """The line that has most of these words. A file's text is not sent as it is written, but filled in."""
    wanted = {word for word in words(text) if word.isalnum()}
    shared = {number: len(wanted.intersection(words(line))) for number, line in sent.items()}
    best = max(
        sent, key=lambda number: (shared[number], text in sent[number], -len(sent[number])), default=None
    )
    return best if best is not None and 2 * shared[best] > len(wanted) else None


def _parts_within(text: str, parts: Sequence[str]) -> list[int]:
    """The changed parts that overlap the text, which may be one sentence of a long line."""
    start, edges = "".join(parts).find(text), [0, *accumulate(map(len, parts))]
    changed = range(1, len(parts), 2)
    return [n for n in changed if start < 0 or (edges[n] < start + len(text) and start < edges[n + 1])]


def _edit(diff: str) -> Hashable:
    lines = diff.split("\n")
    old, new = ([line[1:] for line in lines if line[:1] == sign] for sign in "-+")
    # A move, or a change of spacing, loses and gains no word. Its whole diff then tells it from other edits.
    return edit_between(old, new) or diff, len(old), len(new)


def marked(diff: str) -> Iterator[Line]:
    lines = [visible(line) for line in diff.split("\n")]
    for changed, group in groupby(lines[lines[0].startswith("@") :], lambda line: line[:1] in ("-", "+")):
        block = [*group]
        if not changed:
            yield from (("gap", [""]) if line[:1] == "@" else ("same", [line[1:]]) for line in block)
            continue
        old, new = ("\n".join(line[1:] for line in block if line[0] == sign) for sign in "-+")
        if len({line[0] for line in block}) == 1:
            yield from ((KINDS[line[0]], [line[1:]]) for line in block)
            continue
        before, after = _changed_words(old, new)
        removed, added = [("removed", line) for line in before], [("added", line) for line in after]
        # Where lines pair off, each is put next to its new wording.
        yield from chain(*zip(removed, added, strict=True)) if len(before) == len(after) else removed + added


def _changed_words(old: str, new: str) -> tuple[list[list[str]], list[list[str]]]:
    before, after = words(old), words(new)
    lost, gained = [True] * len(before), [True] * len(after)
    if len(before) * len(after) <= MOST_COMPARISONS:
        for a, b, size in SequenceMatcher(str.isspace, before, after, autojunk=False).get_matching_blocks():
            lost[a : a + size] = gained[b : b + size] = [False] * size
    return _parts(before, lost), _parts(after, gained)


def _parts(pieces: Sequence[str], changed: Sequence[bool]) -> list[list[str]]:
    lines = [[""]]
    for place, piece in enumerate(pieces):
        if piece == "\n":
            lines.append([""])
            continue
        between = piece == " " and 0 < place < len(pieces) - 1 and changed[place - 1] and changed[place + 1]
        if (changed[place] or between) == len(lines[-1]) % 2:
            lines[-1].append("")
        lines[-1][-1] += piece
    return lines
