"""Tables of the cases that moved."""

from collections.abc import Callable, Iterator, Sequence

from gate.report.blocks import Block, Cell, Fold, Room, Table
from gate.report.prose import count, quote, series, strong
from gate.report.scores import MISSING
from gate.verdict.format import CaseDetail, CaseSide, SuiteVerdict

EXCERPT = 120  # characters of an input, an answer or a failed check
MOST_OTHERS = 10
OTHER_MOVES = {
    "suspected": ("unconfirmed", "May have broken"),
    "fixed": ("fixed", "Fixed"),
    "flaky": ("flaky", "Flaky, with scores that vary from run to run"),
}


def case_folds(suites: Sequence[SuiteVerdict], sides: Sequence[str], room: Room) -> Iterator[Fold]:
    """The cases that broke, did worst, or moved in another way. `sides` are the two columns' titles."""

    def tables(cases_of: Callable[[SuiteVerdict], Sequence[str]], most: int) -> Iterator[Block]:
        for suite in suites:
            if ids := cases_of(suite):
                if len(suites) > 1:
                    yield f"In {quote(suite.name)}:"
                yield from _table(suite, ids, sides, most, _with_answer)

    few = min(room.cases, MOST_OTHERS)
    if broken := [*tables(lambda suite: suite.broke, room.cases)]:
        yield Fold(f"Cases that broke ({sum(len(suite.broke) for suite in suites):,})", broken)
    if worst := [*tables(_worst, few)]:
        yield Fold("Cases that did worst", worst)
    if room.medium != "terminal":
        yield from _other_moves(suites, sides, few)


def _worst(suite: SuiteVerdict) -> list[str]:
    """The ids of the cases to look at when a suite did not pass and yet no case broke outright."""
    if suite.broke:
        return []
    if suite.doubt == "never-passes":
        return [case.id for case in suite.compared]
    if suite.verdict == "hold" and suite.rules != ("limit",):
        return [case.id for case in sorted(suite.details, key=_drop, reverse=True) if _drop(case) > 0]
    return []


def _drop(case: CaseDetail) -> float:
    base, head = (side.mean if side else None for side in (case.base, case.head))
    return 0.0 if base is None or head is None else base - head


def _other_moves(suites: Sequence[SuiteVerdict], sides: Sequence[str], most: int) -> Iterator[Fold]:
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
            blocks += _table(suite, largest_first, sides, most, show)
    if blocks:
        yield Fold(f"Cases that are {series(totals, 'or')}", blocks)


def critical_first(suite: SuiteVerdict, ids: Sequence[str]) -> list[CaseDetail]:
    """These cases, with the critical ones first. One whose details were not kept has only its id."""
    details = {case.id: case for case in suite.details}
    cases = (details.get(id_) or CaseDetail(id=id_, input="", status="changed") for id_ in ids)
    return sorted(cases, key=lambda case: not case.critical)


def passes(side: CaseSide) -> str:
    if side.graded:
        return f"mean {side.mean:.2f} of {count(side.calls, 'call')}"
    return f"{side.passes}/{side.calls} passed"


def _table(
    suite: SuiteVerdict, ids: Sequence[str], sides: Sequence[str], most: int, show: Callable[[CaseSide], str]
) -> Iterator[Block]:
    rows = [
        [_case(case), *(Cell(show(side)) if side else MISSING for side in (case.base, case.head))]
        for case in critical_first(suite, ids)[:most]
    ]
    yield Table([Cell("Case"), *map(Cell, sides)], rows)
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
