"""The table of scores, and the chart of each side's runs."""

import math
from collections.abc import Iterator, Sequence

from gate.report import figures
from gate.report.blocks import Cell, Room, Table
from gate.report.prose import count, quote, strong
from gate.report.wording import (
    as_one,
    backend_name,
    changed_suites,
    describe,
    held_on_score,
    slices,
    sole_backend,
)
from gate.stats.results import Interval, Score, Slice, TagSlice
from gate.verdict.format import SuiteVerdict, Verdict

CHART_WIDTH = 50
FEWEST_QUIET = 3
MISSING = Cell("–")
# What the base and the head are called, by the command that compared them.
SIDES = {"run": ("Base", "This PR"), "compare": ("Base", "Head"), "watch": ("Before", "Now")}


def score_table(
    verdict: Verdict, suites: Sequence[SuiteVerdict], room: Room, quiet: Sequence[str] = ()
) -> Table:
    """A row for each suite, with its backends and tags. The suites named in `quiet` share one row."""
    if not any(suite.base or suite.head for suite in suites):
        results = [[Cell(quote(suite.name)), _result(suite, verdict)] for suite in suites]
        return Table([Cell("Suite"), Cell("Result")], results)
    rows = [*_together(verdict, suites)]
    for suite in (suite for suite in suites if suite.name not in quiet):
        rows += _suite_rows(suite, verdict, room)
    steady = Cell("no difference seen", status="pass")
    if quiet and not (len(quiet) == len(changed_suites(verdict)) and rows):
        rows.append([Cell(count(len(quiet), "more suite")), *[Cell()] * 4, steady])
    header = [
        Cell("Suite"),
        *(Cell(title, "range of runs") for title in SIDES[verdict.source]),
        Cell("Change", "95% interval"),
        Cell("Noise floor"),
        Cell("Result"),
    ]
    return Table(header, rows, numeric=frozenset({1, 2, 3, 4}))


def quiet_suites(verdict: Verdict, suites: Sequence[SuiteVerdict]) -> list[str]:
    """The names of the suites with no difference and no broken case, if there are enough to share a row."""
    quiet = [suite.name for suite in suites if describe(suite, verdict.policy).steady and not suite.broke]
    return quiet if len(quiet) >= FEWEST_QUIET else []


def _together(verdict: Verdict, suites: Sequence[SuiteVerdict]) -> Iterator[list[Cell]]:
    """The row of all the suites together. It is left out where one suite decides the verdict by itself."""
    whole = as_one(verdict, suites)
    if whole and not whole.name and (whole.verdict == "hold" or verdict.verdict == "pass"):
        backends = {_backend(suite) for suite in suites if suite.delta}
        name = Cell(
            f"All {sum(bool(suite.delta) for suite in verdict.suites):,} suites",
            backends.pop() if len(backends) == 1 else "",
        )
        result = Cell("worse", status="hold") if whole.verdict == "hold" else _result(whole, verdict)
        yield [name, *_numbers(whole, whole.verdict == "hold"), result]


def _result(suite: SuiteVerdict, verdict: Verdict) -> Cell:
    wording = describe(suite, verdict.policy)
    # The calls stop once one suite holds, so another that is lower gets no mark of a pass.
    if (
        wording.lower
        and not wording.tolerated
        and any(each.outcome in ("regressed", "confounded") for each in verdict.suites)
    ):
        return Cell(f"lower, {count(len(suite.broke), 'case')} broke" if suite.broke else "lower")
    return Cell(wording.label, status=suite.verdict)


def _suite_rows(suite: SuiteVerdict, verdict: Verdict, room: Room) -> Iterator[list[Cell]]:
    """The suite's own row, then each backend's when there are several, and those of the tags that held."""
    held = held_on_score(suite) and "together" not in suite.rules
    yield [Cell(quote(suite.name), _backend(suite)), *_numbers(suite, held), _result(suite, verdict)]
    under = [(label, part) for label, part in slices(suite) if part.held or not isinstance(part, TagSlice)]
    under.sort(key=lambda row: not row[1].held)
    for label, part in under[: room.slices]:
        result = Cell("worse", status="hold") if part.held else Cell()
        yield [Cell(f"↳ {label}", count(part.cases, "case")), *_numbers(part, part.held), result]
    if rest := len(under[room.slices :]):
        yield [Cell(f"↳ {rest:,} more"), *[Cell()] * 5]


def _backend(suite: SuiteVerdict) -> str:
    backend = sole_backend(suite)
    return backend_name(backend) if backend and suite.fingerprints_sent else ""


def _numbers(row: SuiteVerdict | Slice, held: bool) -> list[Cell]:
    floor = Cell(figures.floor(row.noise_floor)) if row.delta or row.noise_floor is not None else MISSING
    return [_score(row.base), _score(row.head), _change(row.delta, held), floor]


def _score(score: Score | None) -> Cell:
    return Cell(figures.percent(score.mean), figures.run_range(score)) if score else MISSING


def _change(delta: Interval | None, held: bool) -> Cell:
    if delta is None:
        return MISSING
    change = figures.signed(delta.mean)
    return Cell(strong(change) if held else change, figures.bounds(delta))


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
