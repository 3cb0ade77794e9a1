"""What the run cost, and how the change moves the cost of each case."""

from collections.abc import Callable, Sequence

from gate.report import figures
from gate.report.blocks import Block, Cell, Table
from gate.report.prose import count, quote
from gate.verdict.model import Spend, SuiteVerdict, Verdict

MEASURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "input_tokens": ("Input tokens", figures.tokens),
    "output_tokens": ("Output tokens", figures.tokens),
    "dollars": ("Cost", figures.dollars),
    "latency": ("Latency", figures.seconds),
}


def price(spend: Spend) -> str:
    return "cost unknown" if spend.dollars is None else figures.dollars(spend.dollars)


def spent(calls: int, spend: Spend) -> str:
    made = count(calls, "call") + (
        f" and {count(spend.judge_calls, 'judge call')}" if spend.judge_calls else ""
    )
    used = f" ({spend.input_tokens:,} tokens in, {spend.output_tokens:,} out)" if spend.input_tokens else ""
    if spend.dollars is None:
        return f"This run made {made}{used}. Its cost is unknown."
    return f"This run made {made}{used} and cost {figures.dollars(spend.dollars)}."


def cost_blocks(verdict: Verdict, suites: Sequence[SuiteVerdict]) -> list[Block]:
    if verdict.spend is None or not verdict.calls:
        return []
    rows = [
        [Cell(quote(suite.name)), *(_moved(suite, measure, show) for measure, (_, show) in MEASURES.items())]
        for suite in suites
        if suite.head_facts
    ]
    header = [Cell("Per case"), *(Cell(title) for title, _ in MEASURES.values())]
    table = [Table(header, rows, numeric=frozenset({1, 2, 3, 4}))] if rows else []
    return [*table, spent(verdict.calls, verdict.spend)]


def _moved(suite: SuiteVerdict, measure: str, show: Callable[[float], str]) -> Cell:
    base, head = (getattr(facts, measure, None) for facts in (suite.base_facts, suite.head_facts))
    after = "unknown" if head is None else show(head)
    if base is None:
        return Cell(after if head is None or suite.base is None else f"unknown → {after}")
    return Cell(
        f"{show(base)} → {after}", figures.relative(head / base - 1) if base and head is not None else ""
    )
