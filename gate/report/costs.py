"""What the run cost, and how the change moves the cost of each case."""

from collections.abc import Callable, Iterator, Sequence

from gate.report import figures
from gate.report.blocks import Block, Cell, Fold, Table
from gate.report.prose import count, quote
from gate.verdict.format import Spend, SuiteVerdict, Verdict
from gate.verdict.notable import NOTABLE_COST

MEASURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "input_tokens": ("Input tokens", figures.tokens),
    "output_tokens": ("Output tokens", figures.tokens),
    "dollars": ("Cost", figures.dollars),
    "latency": ("Latency", figures.seconds),
}


def price(spend: Spend) -> str:
    return "cost unknown" if spend.dollars is None else figures.dollars(spend.dollars)


def spent(calls: int, spend: Spend) -> str:
    made = count(calls, "call") + (f", {spend.judge_calls:,} of them to a judge" if spend.judge_calls else "")
    used = f" ({spend.input_tokens:,} tokens in, {spend.output_tokens:,} out)" if spend.input_tokens else ""
    cost = "Its cost is unknown" if spend.dollars is None else f"It cost {figures.dollars(spend.dollars)}"
    return f"This run made {made}{used}. {cost}."


def cost_fold(verdict: Verdict, suites: Sequence[SuiteVerdict]) -> Iterator[Fold]:
    if verdict.spend and (verdict.calls or verdict.kept):
        blocks: list[Block] = [*cost_table(suites), spent(verdict.calls, verdict.spend)]
        move = _notable_move(suites[0]) if len(suites) == 1 else ""
        yield Fold(f"Tokens, cost and latency{move}", blocks)


def cost_table(suites: Sequence[SuiteVerdict]) -> Iterator[Table]:
    measured = [suite for suite in suites if any(_figures(suite, measure)[1] for measure in MEASURES)]
    rows = [
        [Cell(quote(suite.name)), *(_moved(suite, measure) for measure in MEASURES)] for suite in measured
    ]
    if rows:
        header = [Cell("Per case"), *(Cell(title) for title, _ in MEASURES.values())]
        yield Table(header, rows, numeric=frozenset({1, 2, 3, 4}))


def _figures(suite: SuiteVerdict, measure: str) -> tuple[float | None, float | None]:
    return getattr(suite.base_facts, measure, None), getattr(suite.head_facts, measure, None)


def _rise(suite: SuiteVerdict, measure: str) -> float | None:
    base, head = _figures(suite, measure)
    return head / base - 1 if base and head is not None else None


def _moved(suite: SuiteVerdict, measure: str) -> Cell:
    _, show = MEASURES[measure]
    base, head = ("unknown" if figure is None else show(figure) for figure in _figures(suite, measure))
    rise = _rise(suite, measure)
    move = head if base == head or suite.base is None else f"{base} → {head}"
    return Cell(move, "" if rise is None else figures.relative(rise))


def _notable_move(suite: SuiteVerdict) -> str:
    """A large change in cost or tokens, for the fold's title. Latency varies too much to count."""
    for measure in ("dollars", "input_tokens", "output_tokens"):
        if (rise := _rise(suite, measure)) and abs(rise) >= NOTABLE_COST:
            return f" ({MEASURES[measure][0].lower()} per case {figures.relative(rise)})"
    return ""
