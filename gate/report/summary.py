"""Puts the parts of a verdict's summary in order, for every format."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from gate.core.text import clip
from gate.report import watch
from gate.report.blocks import Block, Room, Table, Verbatim
from gate.report.cases import case_folds
from gate.report.cause import cause_blocks, cause_folds, sent_blocks
from gate.report.classes import class_folds, class_notes
from gate.report.costs import cost_blocks
from gate.report.method import footer, method_fold
from gate.report.notes import note_blocks
from gate.report.pairwise import pairwise_blocks, pairwise_folds
from gate.report.scores import SIDES, score_table, slice_fold
from gate.report.story import story, what_to_do
from gate.report.wording import by_text, changed_suites, suite_names
from gate.verdict.format import SuiteVerdict, Verdict
from gate.verdict.watch_format import WatchVerdict

LONG_TABLE = 5  # rows
BlockMaker = Callable[[Verdict, Room], Iterator[Block]]


@dataclass(frozen=True)
class Summary:
    """What a report says under its heading."""

    overview: Sequence[Block]
    details: Sequence[Block]  # folded away, where the medium can fold
    footer: str


def summarise(verdict: Verdict | WatchVerdict, room: Room) -> Summary:
    if verdict.source == "watch":
        overview = [*watch.overview(verdict, room), *_classes(verdict, room)]
        return Summary(overview, [*_cases(verdict, room)], watch.footer(verdict))
    overview, details = (
        [block for section in sections for block in section(verdict, room)]
        for sections in (OVERVIEW, DETAILS)
    )
    # A long table goes last, or it would push the cause and what to do off a phone's screen.
    overview.sort(key=lambda block: isinstance(block, Table) and len(block.rows) > LONG_TABLE)
    return Summary(overview, details, footer(verdict, room))


def comparisons(verdict: Verdict | WatchVerdict) -> list[SuiteVerdict]:
    """The changed suites, or the parts of a watch's suites. Those that set the verdict come first."""
    if verdict.source == "watch":
        parts = (part for suite in verdict.suites for part in watch.compared_parts(suite))
        return sorted(parts, key=lambda part: part.verdict != "hold")
    return changed_suites(verdict)


def _story(verdict: Verdict, _: Room) -> Iterator[Block]:
    if sentences := story(verdict, changed_suites(verdict)):
        yield " ".join(sentences)


def _problems(verdict: Verdict, room: Room) -> Iterator[Block]:
    changed = changed_suites(verdict)
    if verdict.problem:
        yield Verbatim(clip(verdict.problem, room.problem))
    for problem, suites in by_text(changed[: room.suites], lambda suite: [suite.problem]).items():
        if len(suites) < len(changed):
            yield f"{suite_names(suites)}:"
        yield Verbatim(clip(problem, room.problem))


def _cases(verdict: Verdict | WatchVerdict, room: Room) -> Iterator[Block]:
    if room.medium != "page":  # which has a table of all the cases
        yield from case_folds(comparisons(verdict), SIDES[verdict.source], room)
    yield from class_folds(comparisons(verdict)[: room.suites], SIDES[verdict.source], room)


def _classes(verdict: Verdict | WatchVerdict, room: Room) -> Iterator[Block]:
    yield from class_notes(comparisons(verdict)[: room.suites])


# What happened, why, and what to do. Then what is folded.
OVERVIEW: list[BlockMaker] = [
    score_table,
    _story,
    _classes,
    cause_blocks,
    sent_blocks,
    pairwise_blocks,
    _problems,
    what_to_do,
    note_blocks,
]
DETAILS: list[BlockMaker] = [_cases, pairwise_folds, cause_folds, slice_fold, cost_blocks, method_fold]
