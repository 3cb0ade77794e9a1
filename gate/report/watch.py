"""What `watch` found, in the words and blocks that only a watch needs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Literal

from gate.core.settings import ACCEPT_LABEL
from gate.core.text import clip
from gate.report import figures
from gate.report.blocks import Block, Bullets, Cell, Room, Table, Verbatim
from gate.report.costs import spent
from gate.report.pairwise import tonights_results
from gate.report.prose import count, left_out, names, quote, strong
from gate.report.reasons import UNJUDGED
from gate.report.scores import MISSING
from gate.report.story import problem_blocks
from gate.report.wording import grouped, suite_names
from gate.verdict.format import SuiteVerdict
from gate.verdict.watch_format import Night, Part, WatchedSuite, WatchVerdict

WORDS = {"pass": "Steady", "hold": "Drop", "error": "Could not judge"}
LABELS = {
    "dropped": "dropped",
    "steady": "steady",
    "in-doubt": "lower, but unconfirmed",
    "started": "first measured",
    "not-evaluated": "not evaluated",
}


def day(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).date().isoformat()


def word(verdict: WatchVerdict) -> str:
    started = verdict.verdict == "pass" and all(suite.outcome == "started" for suite in verdict.suites)
    return "Started" if started else WORDS[verdict.verdict]


def reason(verdict: WatchVerdict) -> str:
    deciding = [suite for suite in ranked(verdict) if suite.verdict == verdict.verdict]
    which = quote(deciding[0].name) if len(deciding) == 1 else count(len(deciding), "suite")
    if verdict.verdict == "error":
        return f"{which} could not be evaluated" if deciding else "the watch could not finish"
    if verdict.verdict == "hold":
        more = f"; {suite_names(deciding[1:])} dropped too" if deciding[1:] else ""
        return clause(deciding[0]) + more
    if word(verdict) == "Started":
        return "later nights will be compared with this one"
    return f"no confirmed drop in {which}"


def clause(suite: WatchedSuite) -> str:
    if suite.outcome != "dropped":
        return f"{quote(suite.name)}: {LABELS[suite.outcome]}"
    causes = ((suite.provider, "at the provider"), (suite.team, "through changes to its prompts"))
    losses = [f"{_loss(part)} {where}" for part, where in causes if part and part.status == "drop"]
    return f"{quote(suite.name)} lost {', and '.join(losses)}"


def _loss(part: Part) -> str:
    return f"{figures.points(part.change)} points" if part.change < 0 else count(len(part.broke), "case")


def ranked(verdict: WatchVerdict) -> list[WatchedSuite]:
    """The suites that dropped come first, and of those the one that lost most."""

    def rank(suite: WatchedSuite) -> tuple[int, float]:
        change = sum(part.change for part in (suite.provider, suite.team) if part and part.status == "drop")
        return ("hold", "error", "pass").index(suite.verdict), change

    return sorted(verdict.suites, key=rank)


def table(verdict: WatchVerdict, room: Room) -> Iterator[Block]:
    suites = ranked(verdict)[: room.suites]
    if any(suite.score is not None for suite in suites):
        header = [Cell("Suite"), Cell("Now"), Cell("Provider's part", "same requests, then → now")]
        header.append(Cell("Team's part", "earlier prompts → today's"))
        rows = [_row(suite, has_earlier=bool(verdict.earlier)) for suite in suites]
        yield Table(header, rows, numeric=frozenset({1, 2, 3}))
    yield from left_out(len(verdict.suites), len(suites), "suite")


def findings(verdict: WatchVerdict, room: Room) -> Iterator[Block]:
    """What went wrong, and what to do."""
    suites = ranked(verdict)[: room.suites]
    yield from problem_blocks(verdict.problem, suites, room)
    yield from suite_blocks(verdict, suites, room)
    if verdict.verdict != "pass":
        steps = _next_steps(suites, room) if verdict.verdict == "hold" else [UNJUDGED.to_do]
        yield " ".join([strong("What to do:"), *steps])


def notes(verdict: WatchVerdict, room: Room) -> Iterator[Block]:
    suites = ranked(verdict)[: room.suites]
    for suite in suites:
        yield from tonights_results(suite)
    if verdict.accepted:
        yield "The scores of the night before were accepted, and are the baseline from now on."
    if verdict.suites and not verdict.earlier:
        yield f"The clone is too shallow to have last month's prompts. Run {quote('git fetch --unshallow')}."
    if verdict.earlier and (newer := [suite.name for suite in suites if suite.newer]):
        yield (
            f"The team's part is unknown for {names(newer)}, which the config did not have at "
            f"{_earlier(verdict)}."
        )
    if started := [suite.name for suite in suites if suite.score is not None and not suite.provider]:
        yield (
            f"The store has no earlier scores for the requests of {names(started)}, so the provider's part "
            "is unknown. If you read this every night, the store is not being kept."
        )


def _row(suite: WatchedSuite, *, has_earlier: bool) -> list[Cell]:
    def cell(part: Part | None, otherwise: str) -> Cell:
        if part is None:
            return MISSING if suite.score is None else Cell(otherwise)
        change = strong(figures.signed(part.change)) if part.status == "drop" else figures.signed(part.change)
        scores = f"{figures.percent(part.before)} → {figures.percent(part.after)}"
        return Cell(f"{change} {figures.floor(part.margin)}", scores)

    return [
        Cell(quote(suite.name), LABELS[suite.outcome], suite.verdict),
        MISSING if suite.score is None else Cell(figures.percent(suite.score)),
        cell(suite.provider, "unknown"),
        cell(suite.team, "unknown" if suite.team_problem or suite.newer or not has_earlier else "no change"),
    ]


def suite_blocks(verdict: WatchVerdict, suites: Sequence[WatchedSuite], room: Room) -> Iterator[Block]:
    """Each part that dropped or is unknown. What several suites share is said once."""
    then = _earlier(verdict)
    for problem, own in grouped(suites, lambda suite: [suite.team_problem]).items():
        yield (
            f"The prompts that {suite_names(own)} had at {then} can't be run, so the team's part is unknown. "
            "Unless they mostly gave answers or a drop is open, today's take their place from now on."
        )
        yield Verbatim(clip(problem, room.problem))
    for when, own in grouped(_dropped(suites, "provider"), lambda suite: [_when(suite)]).items():
        lead = strong(f"The same requests to {suite_names(own)} get worse answers than they did.")
        yield f"{lead} {when}{_broke([suite.provider for suite in own])}"
    for commits, own in grouped(_dropped(suites, "team"), lambda suite: [suite.commits]).items():
        lead = strong(f"The prompts of {suite_names(own)} do worse than those of {then}.")
        yield f"{lead}{_broke([suite.team for suite in own])} These commits touched the prompts:"
        lines = [f"{quote(each.id[:7])} {day(each.at)} {quote(each.subject, 100)}" for each in commits]
        if rest := len(lines[room.cases :]):
            lines[room.cases :] = [f"and {rest:,} more"]
        yield Bullets(lines)


def _dropped(suites: Sequence[WatchedSuite], whose: Literal["provider", "team"]) -> list[WatchedSuite]:
    return [suite for suite in suites if (part := getattr(suite, whose)) and part.status == "drop"]


def _next_steps(suites: Sequence[WatchedSuite], room: Room) -> Iterator[str]:
    if _dropped(suites, "provider"):
        yield "Pin an earlier version of the model, or adapt the prompts to the new answers."
    if _dropped(suites, "team"):
        yield "Undo or mend the commits that did the harm."
    if room.medium != "comment":  # the issue says how to accept it there
        yield f"To accept the new scores, run {quote('evalverdict watch --accept')}"
        yield f"or give the watch's issue the label {quote(ACCEPT_LABEL)}."


def _earlier(verdict: WatchVerdict) -> str:
    return f"{quote(verdict.earlier.id[:7])} ({day(verdict.earlier.at)})" if verdict.earlier else ""


def _when(suite: WatchedSuite) -> str:
    assert suite.first_seen
    confirmed = f"The drop was first confirmed on {day(suite.first_seen.at)}."
    old, new = suite.last_steady, suite.nights[-1]
    if old is None:
        return confirmed
    if {*old.backends} != {*new.backends}:
        backends = f"The backend changed from {_backends(old)} to {_backends(new)}."
    else:
        backends = f"The backend is still {_backends(new)}." if new.backends else "No backend is named."
    return f"They were last steady on {day(old.at)}. {confirmed} {backends}"


def _backends(night: Night) -> str:
    return names(night.backends) or "an unnamed one"


def _broke(parts: Sequence[Part | None]) -> str:
    """The table of cases names them."""
    broke = sum(len(part.broke) for part in parts if part)
    return f" {count(broke, 'case')} broke." if broke else ""


def compared_parts(suite: WatchedSuite) -> Iterator[SuiteVerdict]:
    """The comparison behind each part, named so that the two can be told apart among the cases."""
    for whose, part in (("provider", suite.provider), ("team", suite.team)):
        if part and part.comparison:
            name = f"{whose}: {suite.name}"
            yield replace(part.comparison, name=name, verdict="hold" if part.status == "drop" else "pass")


def footer(verdict: WatchVerdict) -> str:
    if not (verdict.spend and verdict.head):
        return ""
    return (
        f"{quote(verdict.config or '')} at {quote(verdict.head[:7])}. {spent(verdict.calls, verdict.spend)}"
    )
