"""What the run cost, and how the change moves the cost of each case."""

from collections.abc import Callable, Iterator

from gate.report import figures
from gate.report.blocks import Block, Cell, Fold, Room, Table
from gate.report.prose import count, quote, series
from gate.report.wording import changed_suites
from gate.verdict.format import Spend, SuiteVerdict, Verdict

MEASURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "input_tokens": ("Input tokens", figures.tokens),
    "output_tokens": ("Output tokens", figures.tokens),
    "dollars": ("Cost", figures.dollars),
    "latency": ("Latency", figures.seconds),
}


def spent(calls: int, spend: Spend) -> str:
    kinds = (spend.judge_calls, "to a judge"), (spend.cause_calls, "to find the cause")
    among = series([f"{number:,} {kind}" for number, kind in kinds if number])
    used = f" ({spend.input_tokens:,} tokens in, {spend.output_tokens:,} out)" if spend.input_tokens else ""
    cost = "Its cost is unknown" if spend.dollars is None else f"It cost {figures.dollars(spend.dollars)}"
    return f"This run made {count(calls, 'call')}{used}{among and f', including {among}'}. {cost}."


def cost_fold(verdict: Verdict, room: Room) -> Iterator[Fold]:
    suites = changed_suites(verdict)[: room.suites]
    measured = [suite for suite in suites if any(_figures(suite, measure)[1] for measure in MEASURES)]
    rows = [
        [Cell(quote(suite.name)), *(_moved(suite, measure) for measure in MEASURES)] for suite in measured
    ]
    header = [Cell("Per case"), *(Cell(title) for title, _ in MEASURES.values())]
    blocks: list[Block] = [Table(header, rows, numeric=frozenset({1, 2, 3, 4}))] if rows else []
    if verdict.spend and verdict.calls and room.medium != "terminal":  # whose footer is in sight
        blocks.append(spent(verdict.calls, verdict.spend))
    if blocks:
        yield Fold("Tokens, cost and latency", blocks)


def _figures(suite: SuiteVerdict, measure: str) -> tuple[float | None, float | None]:
    return getattr(suite.base_facts, measure, None), getattr(suite.head_facts, measure, None)


def _moved(suite: SuiteVerdict, measure: str) -> Cell:
    _, show = MEASURES[measure]
    base, head = _figures(suite, measure)
    before, after = ("unknown" if figure is None else show(figure) for figure in (base, head))
    change = figures.relative(head / base - 1) if base and head is not None else ""
    if before == after or change == "same" or suite.base is None:
        return Cell(after, "same" if change and suite.base else "")
    return Cell(f"{before} → {after}", change)
