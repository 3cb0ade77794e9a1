"""The edit that caused a hold, or why none is named."""

from collections.abc import Iterator, Sequence
from itertools import chain

from gate.core.text import clip
from gate.log.causes import Cause, CauseSearch
from gate.report.blocks import Block, Fold, Room, Verbatim
from gate.report.prose import agree, count, names, quote, series, strong
from gate.report.wording import changed_suites
from gate.verdict.format import SuiteVerdict, Verdict

PATH_LENGTH = 120
MOST_UNFOLDED = 2


def cause_blocks(verdict: Verdict, room: Room) -> tuple[list[Block], list[Fold]]:
    """A sentence and a diff for each search, and a fold for those that a comment has no room to show.

    Suites that were searched together share one sentence.
    """
    ranked = sorted(changed_suites(verdict), key=lambda suite: not suite.causes)
    searched = {suite.cause_search.suites: suite for suite in ranked if suite.cause_search}
    told = [[*_told(suite, room, named=len(ranked) > len(suites))] for suites, suite in searched.items()]
    told = told[: room.suites]
    if room.medium != "comment" or not room.folds or len(told) <= MOST_UNFOLDED + 1:
        return [*chain(*told)], []
    shown, rest = told[:MOST_UNFOLDED], told[MOST_UNFOLDED:]
    fold = Fold(f"The cause in other suites ({len(rest):,})", [*chain(*rest)])
    return [*chain(*shown), "The cause in the other suites is below."], [fold]


def _told(suite: SuiteVerdict, room: Room, *, named: bool) -> Iterator[Block]:
    assert suite.cause_search
    yield f"{names(suite.cause_search.suites)}: " * named + cause_sentence(suite)
    for cause in suite.causes:
        lines = [*(f"- {line}" for line in cause.removed), *(f"+ {line}" for line in cause.added)]
        if lines:
            yield Verbatim(clip("\n".join(lines), room.problem), "diff")


def cause_sentence(suite: SuiteVerdict) -> str:
    """How the search for the cause ended. The suite must have a `cause_search`."""
    search, causes = suite.cause_search, suite.causes
    assert search
    places = series([*dict.fromkeys(map(place, causes))])
    match search.outcome:
        case "only-edit":
            return f"{strong(f'The cause is {places}')}, the only edit that reaches {_suites(search)}."
        case "traced":
            opening = strong(f"The cause is {places}:")
            return f"{opening} with that undone, the code sends the base's requests and gives its results."
        case "found" if len(causes) == 1 and causes[0].removed and not causes[0].added:
            return (
                f"{strong(f'The cause is {places}:')} with that text back, {_recovery(search, 'it deleted')}."
            )
        case "found" if len(causes) == 1:
            return f"{strong(f'The cause is {places}:')} without it, {_recovery(search, 'it')}."
        case "found":
            opening = strong(f"Two edits are the cause, {_at(causes)}:")
            return f"{opening} without both, {_recovery(search, 'them')}."
        case "together":
            opening = strong(f"Two edits do harm together, {_at(causes)}:")
            return f"{opening} undo either, and {_recovery(search, 'both')}."
        case "rewritten":
            return "The prompt was rewritten whole, so no one edit can be named as the cause."
        case "too-many":
            return "This change has too many edits to search for the cause."
        case "stopped":
            return f"The search for the cause did not finish: {quote(search.problem or '', 300)}"
    tried = f" Its {count(search.edits, 'edit')} {agree(search.edits, 'was', 'were')} undone and tried again."
    return f"No one edit could be shown to explain the drop.{tried * bool(search.edits)}"


def place(cause: Cause) -> str:
    file = quote(cause.file, PATH_LENGTH)
    if cause.whole_file:
        return f"the change to {file}"
    if cause.removed and not cause.added:
        return f"the deletion at line {cause.line} of {file}"
    lines = f"line {cause.line}" if cause.line == cause.end_line else f"lines {cause.line}–{cause.end_line}"
    return f"{lines} of {file}"


def _at(causes: Sequence[Cause]) -> str:
    places = [*dict.fromkeys(map(place, causes))]
    return series(places) if len(places) > 1 else f"both in {places[0]}"


def _suites(search: CauseSearch) -> str:
    return agree(len(search.suites), "this suite", "these suites")


def _recovery(search: CauseSearch, edits: str) -> str:
    if search.cases == 1:
        return "the case that fell most recovers"
    share = (
        f"all {search.cases}"
        if search.recovered == search.cases
        else f"{search.recovered} of the {search.cases}"
    )
    control = f", against {search.control} with {edits}" if search.control else ""
    return f"{share} cases that fell most {agree(search.recovered, 'recovers', 'recover')}{control}"
