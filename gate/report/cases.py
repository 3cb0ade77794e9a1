"""Tables of the cases that moved."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, zip_longest
from operator import attrgetter

from gate.report.blocks import Block, Cell, Fold, Room, Table
from gate.report.prose import count, left_out, quote, strong
from gate.report.scores import MISSING
from gate.verdict.format import CaseDetail, CaseSide, SuiteVerdict

EXCERPT = 120  # characters of an input, an answer or a failed check
MOST_OTHERS = 10
OTHER_MOVES = {
    "suspected": "May have broken",
    "fixed": "Fixed",
    "maybe_fixed": "May be fixed",
    "flaky": "Flaky, with scores that vary from run to run",
}
Named = tuple[str, CaseDetail]  # a suite's name, and one of its cases


def case_folds(suites: Sequence[SuiteVerdict], sides: Sequence[str], room: Room) -> Iterator[Fold]:
    """The cases that broke, did worst, or moved in another way. `sides` are the two columns' titles."""
    table, few = partial(case_table, sides=sides, named=len(suites) > 1), min(room.cases, MOST_OTHERS)
    if broke := moved(suites, "broke"):
        yield Fold(f"Cases that broke ({len(broke):,})", table(broke, room.cases))
    if worst := in_turn(suites, _worst):
        yield Fold("Cases that did worst", table(worst, few))
    # No case is shown twice, and one that is evidence of the drop is not shown as merely flaky.
    shown = {(suite, case.id) for suite, case in worst[:few]}
    retried = {(each.suite, each.case) for suite in suites for each in suite.retried}
    others: list[Block] = []
    for move, title in OTHER_MOVES.items():
        cases, told = moved(suites, move), shown | retried if move == "flaky" else shown
        if rest := [(suite, case) for suite, case in cases if (suite, case.id) not in told]:
            apart = f", with {len(cases) - len(rest):,} in another list" * (len(rest) < len(cases))
            others.append(f"{strong(title)} ({len(cases):,}{apart})")
            others += table(rest, few, answers=move != "flaky")
    if others and room.medium != "terminal":
        yield Fold("Other cases that moved" if broke or worst else "Cases that moved", others)


def moved(suites: Sequence[SuiteVerdict], move: str) -> list[Named]:
    """The cases that the suites list under `move`, such as "broke"."""
    return in_turn(suites, attrgetter(move))


def in_turn(suites: Sequence[SuiteVerdict], ids_of: Callable[[SuiteVerdict], Sequence[str]]) -> list[Named]:
    """A case of each suite in turn, so that a short list has some of each."""
    lists = ([(suite.name, case) for case in critical_first(suite, ids_of(suite))] for suite in suites)
    return [*filter(None, chain(*zip_longest(*lists)))]


def _worst(suite: SuiteVerdict) -> list[str]:
    """The ids of the cases to look at when a suite did not pass and yet no case broke outright."""
    if suite.doubt == "never-passes":
        return [case.id for case in suite.compared]
    if suite.verdict == "hold" and suite.rules != ("limit",) and not suite.broke:
        return [case.id for case in suite.details if _drop(case) > 0]
    return []


def _drop(case: CaseDetail) -> float:
    base, head = (side.mean if side else None for side in (case.base, case.head))
    return 0.0 if base is None or head is None else base - head


def critical_first(suite: SuiteVerdict, ids: Sequence[str]) -> list[CaseDetail]:
    """These cases, the critical ones and the largest moves first. One with no details has only its id."""
    details = {case.id: case for case in suite.details}
    cases = (details.get(id_) or CaseDetail(id=id_, input="", status="changed") for id_ in ids)
    return sorted(cases, key=lambda case: (not case.critical, -abs(_drop(case))))


def is_graded(case: CaseDetail) -> bool:
    """Whether to show means and not passes. Both sides are shown alike, so that they can be compared."""
    return bool(case.reference) or any(side and side.graded for side in (case.base, case.head))


def passes(side: CaseSide, case: CaseDetail) -> str:
    if side.mean is not None and is_graded(case):
        return f"mean {side.mean:.2f} of {count(side.calls, 'call')}"
    return f"{side.passes}/{side.calls} passed"


def case_name(suite: str, case: CaseDetail, *, named: bool) -> str:
    return quote(case.id) + f" in {quote(suite)}" * named


def _result(side: CaseSide | None, case: CaseDetail, *, answers: bool) -> Cell:
    if side is None:
        return MISSING
    lines = [passes(side, case)]
    if answers and side.examples:
        example = side.examples[0]
        lines += [quote(example.answer, EXCERPT)] if example.answer else []
        lines += [f"✗ {quote(failure, EXCERPT)}" for failure in example.failed[:1]]
    return Cell("\n".join(lines))


def case_table(
    cases: Sequence[Named], most: int, *, sides: Sequence[str], named: bool, answers: bool = True
) -> list[Block]:
    rows = []
    for suite, case in cases[:most]:
        lines = [case_name(suite, case, named=named) + " (critical)" * case.critical]
        lines += [quote(case.input, EXCERPT)] if case.input and case.input != case.id else []
        results = (_result(side, case, answers=answers) for side in (case.base, case.head))
        rows.append([Cell("\n".join(lines)), *results])
    return [Table([Cell("Case"), *map(Cell, sides)], rows), *left_out(len(cases), most, "case")]
