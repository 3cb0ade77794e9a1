"""The edit that caused a hold, or why none is named, and what the team's code now sends."""

from collections.abc import Iterator, Sequence
from functools import partial

from gate.core.text import clip
from gate.log.causes import Cause, CauseSearch
from gate.report.blocks import Block, Fold, Room, Verbatim, first_few
from gate.report.cases import case_table, in_turn
from gate.report.prose import agree, count, quote, series, strong
from gate.report.scores import SIDES
from gate.report.wording import changed_suites, grouped, suite_names
from gate.verdict.format import SuiteVerdict, Verdict

PATH_LENGTH = 120
MOST_DIFFS = 3
GUILTY = "   ← the cause"
# By whether a case recovered with the cause undone, and with the cause left in.
RETRIALS = {
    (True, False): "Recovered only with the edit undone",
    (True, True): "Recovered either way",
    (False, True): "Recovered only with the edit left in",
    (False, False): "Did not recover",
}


def cause_blocks(verdict: Verdict, room: Room) -> Iterator[Block]:
    """A sentence and a diff for each search, which suites may share."""
    ranked = sorted(changed_suites(verdict), key=lambda suite: not suite.causes)
    searches = grouped(ranked, lambda suite: [suite.cause_search.suites] if suite.cause_search else [])
    told: list[list[Block]] = []
    for own in [*searches.values()][: room.suites]:
        is_all = all(suite in own for suite in ranked if suite.verdict != "pass")
        sentence = f"{suite_names(own)}: " * (not is_all) + cause_sentence(own[0])
        diffs = [_diff(cause.removed, cause.added) for cause in own[0].causes]
        told.append([sentence, *(Verbatim(clip(diff, room.problem), "diff") for diff in diffs if diff)])
    return first_few("The cause in other suites", told)


def retrial_fold(verdict: Verdict, room: Room) -> Iterator[Fold]:
    """The cases on which the causes were tested."""
    suites = changed_suites(verdict)[: room.suites]
    blocks: list[Block] = []
    for outcome, title in RETRIALS.items():
        if cases := in_turn(suites, partial(_retried, outcome)):
            table = case_table(cases, room.cases, sides=SIDES["run"], named=len(suites) > 1, answers=False)
            blocks += [f"{strong(title)} ({len(cases):,})", *table]
    if blocks and room.medium != "terminal":
        tested = sum(len(suite.retried) for suite in suites)
        yield Fold(f"Cases on which the cause was tested ({tested})", blocks)


def _retried(outcome: tuple[bool, bool], suite: SuiteVerdict) -> list[str]:
    return [each.case for each in suite.retried if (each.recovered, each.control) == outcome]


def sent_blocks(verdict: Verdict, room: Room) -> Iterator[Block]:
    """What changed in the requests of the team's code, with the cause marked."""
    changed = changed_suites(verdict)
    for diff, own in [*grouped(changed, _sent_diff).items()][:MOST_DIFFS]:
        whose = f"{suite_names(own)}: " * (len(changed) > 1)
        yield f"{whose}What the model is sent changed, in the changed files' own words:"
        yield Verbatim(clip(diff, room.problem), "diff")


def _sent_diff(suite: SuiteVerdict) -> Iterator[str]:
    """Nothing where the cause's own diff has every line."""
    if sent := suite.requests:
        guilty = [line for cause in suite.causes for line in (*cause.removed, *cause.added)]
        lines = _diff(sent.removed, sent.added).splitlines()
        marks = [any(line[2:].strip() in each for each in guilty) for line in lines]
        if not all(marks):
            yield "\n".join(line + GUILTY * mark for line, mark in zip(lines, marks, strict=True))


def _diff(removed: Sequence[str], added: Sequence[str]) -> str:
    return "\n".join([*(f"- {line}" for line in removed), *(f"+ {line}" for line in added)])


def cause_sentence(suite: SuiteVerdict) -> str:
    """How the search for the cause ended. The suite must have a `cause_search`."""
    search, causes = suite.cause_search, suite.causes
    assert search
    places = series([*dict.fromkeys(map(place, causes))])
    match search.outcome:
        case "only-edit":
            suites = agree(len(search.suites), "this suite", "these suites")
            return f"{strong(f'The cause is {places}')}, the only edit that reaches {suites}."
        case "traced":
            opening = strong(f"The cause is {places}:")
            return f"{opening} with that undone, the code sends the base's requests and gives its results."
        case "found" if len(causes) == 1:
            return f"{strong(f'The cause is {places}:')} with that edit undone, {_recovery(search, 'it')}."
        case "found":
            opening = strong(f"Two edits are the cause, {_at(causes)}:")
            return f"{opening} with both undone, {_recovery(search, 'both')}."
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


def _recovery(search: CauseSearch, edits: str) -> str:
    if search.cases == 1:
        return "the case that fell most recovers"
    every = "both" if search.cases == 2 else f"all {search.cases}"
    share = every if search.recovered == search.cases else f"{search.recovered} of the {search.cases}"
    control = f", against {search.control} with {edits} left in" if search.control else ""
    return f"{share} cases that fell most {agree(search.recovered, 'recovers', 'recover')}{control}"
