"""Tables of the cases that moved."""

from collections.abc import Callable, Iterator, Sequence

from gate.report.blocks import Block, Cell, Fold, Room, Table
from gate.report.prose import count, quote, series, strong
from gate.report.scores import MISSING, head_label
from gate.verdict.format import CaseDetail, CaseSide, SuiteVerdict, Verdict

EXCERPT = 120  # characters of an input, an answer or a failed check
MOST_OTHERS = 10
OTHER_MOVES = {
    "suspected": ("unconfirmed", "May have broken"),
    "fixed": ("fixed", "Fixed"),
    "flaky": ("flaky", "Flaky, with scores that vary from run to run"),
}


def broken_cases(verdict: Verdict, suites: Sequence[SuiteVerdict], room: Room) -> Iterator[Fold]:
    blocks: list[Block] = []
    for suite in (suite for suite in suites if suite.broke):
        blocks += [f"In {quote(suite.name)}:"] if len(suites) > 1 else []
        blocks += _table(verdict, suite, suite.broke, room.cases, _with_answer)
    if blocks:
        yield Fold(f"Cases that broke ({sum(len(suite.broke) for suite in suites):,})", blocks)


def telling_cases(verdict: Verdict, suites: Sequence[SuiteVerdict], room: Room) -> Iterator[Fold]:
    """Answers to look at when a suite is stopped and yet no case broke outright."""
    blocks: list[Block] = []
    for suite in (suite for suite in suites if not suite.broke):
        if suite.doubt == "never-passes":
            cases = suite.compared
        elif suite.verdict == "hold" and suite.rules != ("limit",):
            cases = sorted((case for case in suite.details if _drop(case) > 0), key=_drop, reverse=True)
        else:
            continue
        if ids := [case.id for case in cases]:
            blocks += [f"In {quote(suite.name)}:"] if len(suites) > 1 else []
            blocks += _table(verdict, suite, ids, min(room.cases, MOST_OTHERS), _with_answer)
    if blocks:
        yield Fold("Cases that did worst", blocks)


def _drop(case: CaseDetail) -> float:
    base, head = (side.mean if side else None for side in (case.base, case.head))
    return 0.0 if base is None or head is None else base - head


def other_cases(verdict: Verdict, suites: Sequence[SuiteVerdict], room: Room) -> Iterator[Fold]:
    blocks: list[Block] = []
    totals = []
    for move, (adjective, title) in OTHER_MOVES.items():
        moved = [(suite, ids) for suite in suites if (ids := getattr(suite, move))]
        totals += [f"{adjective} ({sum(len(ids) for _, ids in moved):,})"] if moved else []
        for suite, ids in moved:
            blocks.append(strong(title) + (f" ({quote(suite.name)})" if len(suites) > 1 else ""))
            show = passes if move == "flaky" else _with_answer
            drops = {case.id: _drop(case) for case in suite.details}
            largest_first = sorted(ids, key=lambda id_: -abs(drops.get(id_, 0.0)))
            blocks += _table(verdict, suite, largest_first, min(room.cases, MOST_OTHERS), show)
    if blocks:
        yield Fold(f"Cases that are {series(totals, 'or')}", blocks)


def critical_first(suite: SuiteVerdict, ids: Sequence[str]) -> list[CaseDetail]:
    """A case beyond the cap on details has only its id."""
    details = {case.id: case for case in suite.details}
    cases = (details.get(id_) or CaseDetail(id=id_, input="", status="changed") for id_ in ids)
    return sorted(cases, key=lambda case: not case.critical)


def passes(side: CaseSide) -> str:
    return (
        f"{graded_mean(side)} of {count(side.calls, 'call')}"
        if side.graded
        else f"{side.passes}/{side.calls} passed"
    )


def graded_mean(side: CaseSide) -> str:
    """Empty for scores that are only pass or fail, since the count of passes says it all."""
    return f"mean {side.mean:.2f}" if side.graded else ""


def _table(
    verdict: Verdict, suite: SuiteVerdict, ids: Sequence[str], most: int, show: Callable[[CaseSide], str]
) -> Iterator[Block]:
    rows = [
        [_case(case), *(Cell(show(side)) if side else MISSING for side in (case.base, case.head))]
        for case in critical_first(suite, ids)[:most]
    ]
    yield Table([Cell("Case"), Cell("Base"), Cell(head_label(verdict))], rows)
    if rest := len(ids) - len(rows):
        yield f"And {count(rest, 'more case')}: see {quote('report.html')}."


def _case(case: CaseDetail) -> Cell:
    lines = [quote(case.id) + (" (critical)" if case.critical else "")]
    lines += [quote(case.input, EXCERPT)] if case.input and case.input != case.id else []
    return Cell("\n".join(lines))


def _with_answer(side: CaseSide) -> str:
    lines = [passes(side)]
    for example in side.examples[:1]:
        lines += [quote(example.answer, EXCERPT)] if example.answer else []
        lines += [f"✗ {quote(failure, EXCERPT)}" for failure in example.failed[:1]]
    return "\n".join(lines)
