"""What `watch` found, in the words and blocks that only a watch needs."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime

from gate.core.text import clip
from gate.report import figures
from gate.report.blocks import Block, Bullets, Cell, Room, Table, Verbatim
from gate.report.costs import spent
from gate.report.prose import count, names, quote, strong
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
        more = f"; {count(len(deciding) - 1, 'more suite')} dropped" if deciding[1:] else ""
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
    return sorted(verdict.suites, key=lambda suite: ("hold", "error", "pass").index(suite.verdict))


def overview(verdict: WatchVerdict, room: Room) -> Iterator[Block]:
    suites = ranked(verdict)[: room.suites]
    if verdict.problem:
        yield Verbatim(clip(verdict.problem, room.problem))
    if any(suite.score is not None for suite in suites):
        header = [Cell("Suite"), Cell("Now"), Cell("The provider's part", "same requests, then → now")]
        header += [Cell("The team's part", "earlier prompts → today's"), Cell()]
        rows = [_row(suite, has_earlier=bool(verdict.earlier)) for suite in suites]
        yield Table(header, rows, numeric=frozenset({1, 2, 3}))
    if left_out := len(verdict.suites) - len(suites):
        yield f"Not shown: {count(left_out, 'suite')}. See {quote('report.html')}."
    for suite in suites:
        yield from suite_blocks(verdict, suite, room)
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
            return Cell(otherwise if suite.score is not None else "")
        change = strong(figures.signed(part.change)) if part.status == "drop" else figures.signed(part.change)
        scores = f"{figures.percent(part.before)} → {figures.percent(part.after)}"
        return Cell(f"{change} {figures.floor(part.margin)}", scores)

    return [
        Cell(quote(suite.name)),
        Cell("" if suite.score is None else figures.percent(suite.score)),
        cell(suite.provider, "unknown"),
        cell(suite.team, "unknown" if suite.team_problem or suite.newer or not has_earlier else "no change"),
        Cell(LABELS[suite.outcome], status=suite.verdict),
    ]


def suite_blocks(verdict: WatchVerdict, suite: WatchedSuite, room: Room) -> Iterator[Block]:
    name = quote(suite.name)
    if suite.problem:
        yield from (f"{name} could not be measured:", Verbatim(clip(suite.problem, room.problem)))
    then = _earlier(verdict)
    if suite.team_problem:
        yield (
            f"The prompts that {name} had at {then} can't be run, so the team's part is unknown. Unless "
            "they mostly gave answers or a drop is open, today's take their place from now on."
        )
        yield Verbatim(clip(suite.team_problem, room.problem))
    if suite.provider and suite.provider.status == "drop":
        lead = strong(f"The same requests to {name} get worse answers than they did.")
        yield f"{lead} {_when(suite)}{_broke(suite.provider)}"
    if suite.team and suite.team.status == "drop":
        yield (
            f"{strong(f'The prompts of {name} do worse than those of {then}.')}{_broke(suite.team)} "
            "These commits touched them:"
        )
        lines = [f"{quote(each.id[:7])} {day(each.at)} {quote(each.subject, 100)}" for each in suite.commits]
        if rest := len(lines[room.cases :]):
            lines[room.cases :] = [f"and {rest:,} more"]
        yield Bullets(lines)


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


def _broke(part: Part) -> str:
    return f" {count(len(part.broke), 'case')} broke: {names(part.broke)}." if part.broke else ""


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
