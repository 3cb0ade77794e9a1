"""Puts the parts of a verdict's summary in order, for every format."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gate.core.text import clip
from gate.report import watch
from gate.report.blocks import Block, Bullets, Fold, Room, Verbatim
from gate.report.cases import case_folds
from gate.report.cause import cause_blocks
from gate.report.classes import class_folds, class_notes
from gate.report.costs import cost_fold, cost_table
from gate.report.escape import one_line
from gate.report.method import footer, method_blocks
from gate.report.notes import sent_blocks, suite_notes
from gate.report.pairwise import pairwise_blocks
from gate.report.plan import shutdown_notes
from gate.report.prose import agree, count, names, quote
from gate.report.reuse import reuse_notes
from gate.report.scores import SIDES, quiet_suites, run_chart, score_table
from gate.report.story import story
from gate.report.wording import as_one, changed_suites, held_on_score
from gate.verdict.format import SuiteVerdict, Verdict
from gate.verdict.watch_format import WatchVerdict


@dataclass(frozen=True)
class Summary:
    """What a report says under its heading."""

    overview: Sequence[Block]
    details: Sequence[Block]  # folded away, where the medium can fold
    footer: str


def summarise(verdict: Verdict | WatchVerdict, room: Room, advice: Sequence[str] = ()) -> Summary:
    suites = comparisons(verdict)[: room.suites]
    # The page has a table of all the cases instead.
    cases = [] if room.medium == "page" else [*case_folds(suites, SIDES[verdict.source], room)]
    cases += class_folds(suites, SIDES[verdict.source], room)
    if verdict.source == "watch":
        return Summary([*watch.overview(verdict, room), *class_notes(suites)], cases, watch.footer(verdict))
    causes, more_causes = cause_blocks(verdict, room)
    details = [*more_causes, *cases, *_background(verdict, suites, room)]
    return Summary([*_overview(verdict, room, causes, advice)], details, footer(verdict, room))


def comparisons(verdict: Verdict | WatchVerdict) -> list[SuiteVerdict]:
    """The changed suites, or the parts of a watch's suites. Those that set the verdict come first."""
    if verdict.source == "watch":
        parts = (part for suite in verdict.suites for part in watch.compared_parts(suite))
        return sorted(parts, key=lambda part: part.verdict != "hold")
    return changed_suites(verdict)


def _overview(verdict: Verdict, room: Room, causes: list[Block], advice: Sequence[str]) -> Iterator[Block]:
    changed = changed_suites(verdict)
    suites = changed[: room.suites]
    if verdict.problem:
        yield Verbatim(clip(verdict.problem, room.problem))
    if suites and (len(suites) > 1 or suites[0].base or suites[0].head):
        quiet = quiet_suites(verdict, suites) if room.medium == "comment" else []
        yield score_table(verdict, suites, room, quiet)
    if len(changed) > len(suites):
        yield f"Not shown: {count(len(changed) - len(suites), 'changed suite')}. See {quote('report.html')}."
    if room.medium == "terminal":
        yield from _chart(verdict, suites)
    if paragraph := " ".join(story(verdict, changed)):
        yield paragraph
    yield from class_notes(suites)
    yield from causes
    yield from pairwise_blocks(suites, room)
    yield from sent_blocks(suites, room, named=len(changed) > 1)
    yield from _problems(suites, room, named=len(changed) > 1)
    unchanged = [suite for suite in verdict.suites if suite.outcome == "unchanged"]
    yield from _notes(verdict, [*suites, *unchanged], room)
    yield from advice
    yield from reuse_notes(verdict)
    if verdict.settings_edited:
        edited = names(verdict.settings_edited)
        yield f"This change edits {edited}. Until it is merged, the base's settings apply."
    yield from shutdown_notes(verdict.shutdowns, quote)
    if verdict.picked:
        yield f"Only {names(verdict.picked)} {agree(len(verdict.picked), 'was', 'were')} looked at."
    if idle := [suite.name for suite in unchanged if not (suite.judge and suite.judge.regrading)]:
        yield f"Unchanged, so not compared: {names(idle)}."


def _background(verdict: Verdict, suites: Sequence[SuiteVerdict], room: Room) -> Iterator[Block]:
    """What the comment's overview left out, then the cost and the method."""
    if room.medium == "terminal":
        yield from cost_table(suites)
        return
    if room.medium == "comment":
        chart = [*_chart(verdict, suites)]
        if quiet_suites(verdict, suites):
            yield Fold("Each suite", [score_table(verdict, suites, room), *chart])
        elif chart:
            yield Fold("The runs", chart)
    yield from cost_fold(verdict, suites)
    if method := method_blocks(verdict, suites):
        yield Fold("How this was decided", method)


def _chart(verdict: Verdict, suites: Sequence[SuiteVerdict]) -> Iterator[Block]:
    """A chart of each side's runs, if the verdict rests on a single score and some of its runs differ."""
    alone = [suite for suite in suites if held_on_score(suite) and "together" not in suite.rules]
    suite = alone[0] if len(alone) == 1 else as_one(verdict, suites)
    if not (suite and suite.base and suite.head and (suite.verdict == "pass" or held_on_score(suite))):
        return
    if suite.base.min < suite.base.max or suite.head.min < suite.head.max:
        # Letters outside ASCII have no fixed width, and would push the axis out of line.
        title = clip(one_line(suite.name or "all"), 20) if suite.name.isascii() else "runs"
        base, head = SIDES[verdict.source]
        yield Verbatim(run_chart(title, {base: suite.base, head: suite.head}))


def _problems(suites: Sequence[SuiteVerdict], room: Room, named: bool) -> Iterator[Block]:
    """A problem that several suites share, such as a missing key, is shown once."""
    sufferers = defaultdict(list)
    for suite in suites:
        if suite.problem:
            sufferers[suite.problem].append(suite.name)
    for problem, suite_names in sufferers.items():
        if named:
            yield f"{names(suite_names)}:"
        yield Verbatim(clip(problem, room.problem))


def _notes(verdict: Verdict, suites: Sequence[SuiteVerdict], room: Room) -> Iterator[Block]:
    """A note that several suites share is shown once."""
    about = defaultdict(list)
    for suite in suites:
        for note in suite_notes(suite, verdict.policy):
            about[note].append(suite.name)
    everywhere = [suite.name for suite in suites if suite.outcome != "unchanged" or len(suites) == 1]
    notes = [_about(where, note, where == everywhere) for note, where in about.items()]
    if len(notes) > 1:
        yield Bullets(notes[: room.notes])
    else:
        yield from notes
    if rest := len(notes[room.notes :]):
        yield f"And {count(rest, 'more note')}: see {quote('report.html')}."


def _about(suites: Sequence[str], note: str, is_everywhere: bool) -> str:
    """The note with the suites that it is about. "In each" keeps a count from being read as their sum."""
    if len(suites) > 1 and any(map(str.isdigit, note)):
        return f"In each {'suite' if is_everywhere else f'of {names(suites, 3)}'}: {note}"
    return note if is_everywhere else f"{names(suites, 3)}: {note}"
