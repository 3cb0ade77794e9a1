"""Puts the parts of a verdict's summary in order, for every format."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from gate.report import watch
from gate.report.blocks import Block, Fold, Room, Table
from gate.report.cases import case_folds
from gate.report.cause import cause_blocks, retrial_fold, sent_blocks
from gate.report.classes import class_folds, class_notes
from gate.report.costs import cost_fold
from gate.report.method import footer, method_fold
from gate.report.notes import note_blocks
from gate.report.pairwise import pairwise_blocks, pairwise_folds
from gate.report.scores import SIDES, score_table, slice_fold
from gate.report.story import problem_blocks, story, what_to_do
from gate.report.wording import changed_suites
from gate.verdict.format import SuiteVerdict, Verdict
from gate.verdict.watch_format import WatchVerdict

LONG_TABLE = 5  # rows
BlockMaker = Callable[[Verdict, Room], Iterator[Block]]


@dataclass(frozen=True)
class Summary:
    """What a report says under its heading."""

    overview: Sequence[Block]
    details: Sequence[Fold]  # folded away, where the medium can fold
    footer: str


def summarise(verdict: Verdict | WatchVerdict, room: Room) -> Summary:
    if verdict.source == "watch":
        table, lead = [*watch.table(verdict, room)], [*watch.findings(verdict, room)]
        rest = [*watch.notes(verdict, room), *_classes(verdict, room), *_cases(verdict, room)]
    else:
        table, lead, rest = (
            [block for section in sections for block in section(verdict, room)]
            for sections in ([score_table], LEAD, REST)
        )
    # A long table would push the cause and what to do off a phone's screen.
    is_long = any(isinstance(block, Table) and len(block.rows) > LONG_TABLE for block in table)
    blocks = [*lead, *table, *rest] if is_long else [*table, *lead, *rest]
    return Summary(
        [block for block in blocks if not isinstance(block, Fold)],
        [block for block in blocks if isinstance(block, Fold)],
        watch.footer(verdict) if verdict.source == "watch" else footer(verdict, room),
    )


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
    return problem_blocks(verdict.problem, changed_suites(verdict), room)


def _cases(verdict: Verdict | WatchVerdict, room: Room) -> Iterator[Block]:
    if room.medium != "page":  # which has a table of all the cases
        yield from case_folds(comparisons(verdict), SIDES[verdict.source], room)
    yield from class_folds(comparisons(verdict)[: room.suites], SIDES[verdict.source], room)


def _classes(verdict: Verdict | WatchVerdict, room: Room) -> Iterator[Block]:
    yield from class_notes(comparisons(verdict)[: room.suites])


# What happened, why, what to do, and what else bears on that. The rest is evidence.
LEAD: list[BlockMaker] = [_story, cause_blocks, sent_blocks, _problems, what_to_do, note_blocks]
REST: list[BlockMaker] = [
    _classes,
    pairwise_blocks,
    _cases,
    pairwise_folds,
    retrial_fold,
    slice_fold,
    cost_fold,
    method_fold,
]
