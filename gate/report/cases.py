"""Tables of the cases that moved."""

from collections.abc import Iterator, Sequence

from gate.report.blocks import Block, Cell, Fold, Room, Table
from gate.report.prose import count, quote
from gate.report.scores import MISSING, head_label
from gate.verdict.model import CaseDetail, CaseSide, SuiteVerdict, Verdict

EXCERPT = 120  # characters of an input, an answer or a failed check


def case_folds(verdict: Verdict, suites: Sequence[SuiteVerdict], room: Room) -> Iterator[Fold]:
    for title, moved in (
        ("Cases that broke", [suite.broke for suite in suites]),
        ("Cases that may have broken", [suite.suspected for suite in suites]),
        ("Cases that were fixed", [suite.fixed for suite in suites]),
        ("Flaky cases, which pass on some runs only", [suite.flaky for suite in suites]),
    ):
        blocks: list[Block] = []
        for suite, ids in zip(suites, moved, strict=True):
            if ids:
                blocks += [f"In {quote(suite.name)}:"] if len(suites) > 1 else []
                blocks += _case_table(verdict, suite, ids, room.cases)
        if blocks:
            yield Fold(f"{title} ({sum(map(len, moved)):,})", blocks)


def most_notable(suite: SuiteVerdict, ids: Sequence[str], most: int) -> list[CaseDetail]:
    details = {case.id: case for case in suite.details}
    cases = (details.get(id_) or CaseDetail(id=id_, input="", status="changed") for id_ in ids)
    return sorted(cases, key=lambda case: not case.critical)[:most]


def passes(side: CaseSide) -> str:
    return f"{side.passes} of {side.calls} passed"


def _case_table(verdict: Verdict, suite: SuiteVerdict, ids: Sequence[str], most: int) -> list[Block]:
    rows = [[_case(case), _side(case.base), _side(case.head)] for case in most_notable(suite, ids, most)]
    table = Table([Cell("Case"), Cell("Base"), Cell(head_label(verdict))], rows)
    rest = len(ids) - len(rows)
    return [table, f"And {count(rest, 'more case')}: see {quote('report.html')}."] if rest else [table]


def _case(case: CaseDetail) -> Cell:
    shown = quote(case.input, EXCERPT) if case.input and case.input != case.id else ""
    return Cell(quote(case.id) + (" (critical)" if case.critical else ""), shown)


def _side(side: CaseSide | None) -> Cell:
    if side is None:
        return MISSING
    lines = []
    for example in side.examples[:1]:
        lines += [quote(example.answer, EXCERPT)] if example.answer else []
        lines += [f"✗ {quote(failure, EXCERPT)}" for failure in example.failed[:1]]
    return Cell("\n".join([passes(side), *lines]))
