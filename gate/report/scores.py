"""The table of scores, and the chart of each side's runs."""

import math
from collections.abc import Sequence

from gate.report import figures
from gate.report.blocks import Cell, Room, Table
from gate.report.prose import count, quote, strong
from gate.report.reading import backend_name, held_tags, read
from gate.stats.results import Interval, Score, Slice
from gate.verdict.model import SuiteVerdict, Verdict

CHART_WIDTH = 50
MISSING = Cell("–")


def head_label(verdict: Verdict) -> str:
    return "This PR" if verdict.source == "run" else "Head"


def score_table(verdict: Verdict, suites: Sequence[SuiteVerdict], room: Room) -> Table:
    parts = [(suite, slices(suite, room)) for suite in suites]
    deltas = [row.delta for suite, rows in parts for row in (suite, *(part for _, part in rows)) if row.delta]
    levels = {figures.level(delta) for delta in deltas}
    shared = levels.pop() if len(levels) == 1 else None
    rows = []
    for suite, labelled in parts:
        result = Cell(read(suite, verdict.policy).label, status=suite.verdict)
        name = Cell(quote(suite.name), _backend(suite))
        rows.append([name, *_numbers(suite, shared, suite.verdict == "hold"), result])
        for label, part in labelled:
            result = Cell("worse", status="hold") if part.held else Cell()
            name = Cell(f"↳ {label}", count(part.cases, "case"))
            rows.append([name, *_numbers(part, shared, part.held), result])
    header = [
        Cell("Suite"),
        Cell("Base", "runs"),
        Cell(head_label(verdict), "runs"),
        Cell("Change", f"{shared} interval" if shared else "interval"),
        Cell("Noise floor"),
        Cell("Result"),
    ]
    return Table(header, rows, numeric=frozenset({1, 2, 3, 4}))


def slices(suite: SuiteVerdict, room: Room) -> list[tuple[str, Slice]]:
    """The rows under a suite: each backend when there are several, and the tags that held it."""
    backends = sorted(suite.fingerprints, key=lambda backend: not backend.held)
    if len(backends) == 1 and backends[0].delta.mean == (suite.delta and suite.delta.mean):
        backends = [backend for backend in backends if backend.held and "fingerprint" in suite.rules]
    return [
        *((backend_name(backend), backend) for backend in backends[: room.slices]),
        *((f"tag {quote(tag.tag)}", tag) for tag in held_tags(suite)[: room.slices]),
    ]


def _backend(suite: SuiteVerdict) -> str:
    if len(suite.fingerprints) == 1 and suite.fingerprints_sent and suite.backends != "differed":
        return f"on {backend_name(suite.fingerprints[0])}"
    return ""


def _numbers(row: SuiteVerdict | Slice, shared_level: str | None, held: bool) -> list[Cell]:
    floor = Cell(figures.floor(row.noise_floor)) if row.delta or row.noise_floor is not None else MISSING
    return [_score(row.base), _score(row.head), _change(row.delta, shared_level, held), floor]


def _score(score: Score | None) -> Cell:
    return Cell(figures.percent(score.mean), figures.run_range(score)) if score else MISSING


def _change(delta: Interval | None, shared_level: str | None, held: bool) -> Cell:
    if delta is None:
        return MISSING
    change = figures.signed(delta.mean)
    bounds = figures.bounds(delta) if shared_level else f"{figures.bounds(delta)}, {figures.level(delta)}"
    return Cell(strong(change) if held and delta.mean < 0 else change, bounds)


def axis(low: float, high: float, most: int = 5) -> list[float]:
    """Round ticks, in points, that span `low` to `high` in at most `most` steps."""
    for step in (1, 2, 5, 10, 20, 25, 50, 100):
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        if last - first <= most:
            break
    if first == last:
        first, last = (first - 1, last) if last > 0 else (first, last + 1)
    return [tick * step for tick in range(first, last + 1)]


def run_chart(title: str, sides: dict[str, Score]) -> str:
    """Each side's lowest run, mean and highest run, on one axis."""
    scores = sides.values()
    ticks = axis(min(score.min for score in scores) * 100, max(score.max for score in scores) * 100)
    gap = CHART_WIDTH // max(len(ticks) - 1, 3)
    margin = max(len(label) for label in (title, *sides)) + 2

    def column(score: float) -> int:
        return round((score * 100 - ticks[0]) / (ticks[1] - ticks[0]) * gap)

    lines = [title.ljust(margin) + "".join(f"{tick:g}%".ljust(gap) for tick in ticks)]
    for label, score in sides.items():
        low, high = column(score.min), column(score.max)
        marks = [" "] * low + ["─"] * (high - low + 1)
        marks[low], marks[high] = "├", "┤"
        marks[min(max(column(score.mean), low), high)] = "●"
        lines.append(label.ljust(margin + 1) + "".join(marks))
    return "\n".join(line.rstrip() for line in lines)
