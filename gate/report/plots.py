"""Geometry for the report's plots. Suites share each axis, on which positions are percentages."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Generic, TypeVar

from gate.report import figures, watch
from gate.report.figures import axis
from gate.report.prose import count, names, quote
from gate.report.wording import slices
from gate.stats.results import Score, Slice
from gate.verdict.format import Moment, SuiteVerdict
from gate.verdict.notable import held_on_score
from gate.verdict.watch_format import Night, WatchVerdict

MOST_SLICES = 100
COLOURED_BACKENDS = 6  # as many as report.css has colours for; the rest are grey
RUN_ROW = 30  # pixels
THINNEST_BAR = 0.004  # of the axis
MOST_DATES = 4
TIME_UNITS = (("h", 3600), ("min", 60), ("s", 1))

T = TypeVar("T")


@dataclass(frozen=True)
class Scale:
    """Maps a score to a horizontal position."""

    ticks: Sequence[float]  # in points

    def at(self, fraction: float) -> str:
        first, last = self.ticks[0], self.ticks[-1]
        return f"{min(max((fraction * 100 - first) / (last - first), 0), 1):.2%}"

    def width(self, fraction: float) -> str:
        return self.at(self.ticks[0] / 100 + fraction)

    def holds(self, fraction: float) -> bool:
        return self.ticks[0] - 1e-6 <= fraction * 100 <= self.ticks[-1] + 1e-6

    def marks(self, pattern: str) -> list[tuple[str, str]]:
        labels = (pattern.format(tick).replace("-", "−") if tick else "0" for tick in self.ticks)
        return [(self.at(tick / 100), label) for tick, label in zip(self.ticks, labels, strict=True)]


@dataclass(frozen=True)
class RunRow:
    """One side's runs, as dots."""

    label: str
    side: str
    value: str
    mean: str
    dots: list[tuple[str, int, str]]  # x, y, tooltip


@dataclass(frozen=True)
class ChangeRow:
    """One change, with its interval and its noise floor."""

    label: str
    size: str
    value: str
    bounds: str
    tone: str
    mean: str
    low: str
    high: str
    band: tuple[str, str] | None  # x, width
    runs_off: tuple[bool, bool]  # the interval goes on past the axis's left end, or its right


@dataclass(frozen=True)
class Share:
    """One backend's share of the calls in one slice of time."""

    x: str
    y: str
    width: str
    height: str
    colour: int
    tooltip: str


@dataclass(frozen=True)
class SuiteRows(Generic[T]):
    """What one suite has in a plot."""

    suite: SuiteVerdict
    rows: Sequence[T]
    left_out: int = 0


@dataclass(frozen=True)
class Plot(Generic[T]):
    """Suites over one axis."""

    ticks: list[tuple[str, str]]  # x, label
    groups: Sequence[SuiteRows[T]]
    legend: Sequence[str] = ()  # in the order of the colours


@dataclass(frozen=True)
class Point:
    """One night in a plot. Positions are percentages, from the left and from the top."""

    night: Night
    x: float
    y: float
    top: float  # of the noise band
    bottom: float
    facts: str  # its date, score, commit, backends and events


@dataclass(frozen=True)
class NightPlot:
    """One suite's plot."""

    name: str
    points: Sequence[Point]
    scores: Sequence[tuple[float, str]]  # y, label
    dates: Sequence[tuple[float, str]]  # x, label


def run_plot(suites: Sequence[SuiteVerdict], sides: tuple[str, str]) -> Plot[RunRow] | None:
    scores = [score for suite in suites for score in (suite.base, suite.head) if score]
    if not scores:
        return None
    scale = Scale(axis(min(score.min for score in scores) * 100, max(score.max for score in scores) * 100))
    groups = []
    for suite in suites:
        rows = [
            RunRow(label, side, figures.percent(score.mean), scale.at(score.mean), _dots(score, scale))
            for label, side, score in ((sides[0], "base", suite.base), (sides[1], "head", suite.head))
            if score
        ]
        groups += [SuiteRows(suite, rows)] if rows else []
    return Plot(scale.marks("{:g}%"), groups)


def _dots(score: Score, scale: Scale) -> list[tuple[str, int, str]]:
    """Each run's x, y and tooltip. Runs with the same score are stacked, so that each can be seen."""
    places = [scale.at(run) for run in score.runs]
    totals, placed = Counter(places), Counter[str]()
    dots = []
    for number, (x, run) in enumerate(zip(places, score.runs, strict=True), 1):
        step = min(8, (RUN_ROW - 10) / totals[x])
        y = round(RUN_ROW / 2 + (placed[x] - (totals[x] - 1) / 2) * step)
        placed[x] += 1
        dots.append((x, y, f"Run {number}: {figures.percent(run)}"))
    return dots


def change_plot(suites: Sequence[SuiteVerdict]) -> Plot[ChangeRow] | None:
    """Each suite's first row is the whole suite, and the others are its backends and tags."""
    compared = [(suite, parts) for suite in suites if (parts := _slices(suite))]
    shown = [part for _, parts in compared for _, part in parts[:MOST_SLICES]]
    if not shown:
        return None
    floor = max(part.noise_floor or 0.0 for part in shown)
    # A small tag's interval is so wide that fitting it in would squash all the others.
    fitted = [parts[0][1].delta for _, parts in compared] + [part.delta for part in shown if part.held]
    ends = [-floor, floor, *(part.delta.mean for part in shown)]
    ends += [end for delta in fitted for end in (delta.low, delta.high)]
    scale = Scale(axis(min(ends) * 100, max(ends) * 100, most=8))
    groups = []
    for suite, parts in compared:
        rows = [
            _change_row(label, part, scale, better=suite.outcome == "improved" and place == 0)
            for place, (label, part) in enumerate(parts[:MOST_SLICES])
        ]
        groups.append(SuiteRows(suite, rows, left_out=len(parts) - len(rows)))
    return Plot(scale.marks("{:+g}"), groups)


def _slices(suite: SuiteVerdict) -> list[tuple[str, Slice]]:
    if not (suite.base and suite.head and suite.delta):
        return []
    whole = Slice(
        cases=suite.cases,
        base=suite.base,
        head=suite.head,
        delta=suite.delta,
        noise_floor=suite.noise_floor,
        held=held_on_score(suite),
    )
    return [(quote(suite.name), whole), *slices(suite)]


def _change_row(label: str, part: Slice, scale: Scale, better: bool) -> ChangeRow:
    delta, floor = part.delta, part.noise_floor
    return ChangeRow(
        label=label,
        size=count(part.cases, "case"),
        value=figures.signed(delta.mean) + (", held" if part.held else ""),
        bounds=figures.bounds(delta),
        tone="hold" if part.held else "pass" if better else "plain",
        mean=scale.at(delta.mean),
        low=scale.at(delta.low),
        high=scale.at(delta.high),
        band=None if floor is None else (scale.at(-floor), scale.width(2 * floor)),
        runs_off=(not scale.holds(delta.low), not scale.holds(delta.high)),
    )


def timeline(suites: Sequence[SuiteVerdict]) -> Plot[Share] | None:
    moments = [moment for suite in suites for moment in suite.timeline]
    totals = Counter[str]()
    for moment in moments:
        totals.update(moment.backends)
    if not totals.total():
        return None
    busiest = sorted(totals, key=lambda name: (-totals[name], name))
    colours = {name: min(rank, COLOURED_BACKENDS) for rank, name in enumerate(busiest)}
    labels = [quote(name) if name else "unnamed" for name in busiest[:COLOURED_BACKENDS]]
    calls = [totals[name] for name in busiest[:COLOURED_BACKENDS]]
    if rest := busiest[COLOURED_BACKENDS:]:
        labels.append(count(len(rest), "other"))
        calls.append(sum(totals[name] for name in rest))
    start = min(map(_time, moments))
    span = max(_time(moment) + moment.length for moment in moments) - start or 1.0

    def bars(moment: Moment) -> Iterator[Share]:
        stack, top, since = Counter[int](), 1.0, _time(moment) - start
        for name, number in moment.backends.items():
            stack[colours[name]] += number
        for colour, number in sorted((+stack).items()):
            top -= (share := number / stack.total())
            box = (since / span, max(top, 0), max(moment.length / span, THINNEST_BAR), share)
            x, y, width, height = (f"{part:.2%}" for part in box)
            tooltip = f"{labels[colour]}: {count(number, 'call')} at {figures.seconds(since)}"
            yield Share(x, y, width, height, colour, tooltip)

    groups = [SuiteRows(suite, [bar for each in suite.timeline for bar in bars(each)]) for suite in suites]
    legend = [f"{label} {count(number, 'call')}" for label, number in zip(labels, calls, strict=True)]
    return Plot(_clock(span), [group for group in groups if group.rows], legend)


def _time(moment: Moment) -> float:
    return moment.seconds if moment.at is None else moment.at


def _clock(span: float) -> list[tuple[str, str]]:
    unit, size = next((each for each in TIME_UNITS if span >= 2 * each[1]), TIME_UNITS[-1])
    steps = (digit * 10.0**power for power in range(-3, 9) for digit in (1, 2, 5))
    step = next((step for step in steps if span / size < 6 * step), span / size)
    ticks = (step * number for number in range(int(span / size / step) + 1))
    return [(f"{tick * size / span:.2%}", f"{tick:g} {unit}") for tick in ticks]


def trends(verdict: WatchVerdict) -> list[NightPlot]:
    return [_trend(suite.name, suite.nights) for suite in watch.ranked(verdict) if suite.nights]


def _trend(name: str, nights: Sequence[Night]) -> NightPlot:
    """Nights are evenly spaced, so that two runs on one day can be told apart."""
    bands = [(max(night.score - night.noise, 0), min(night.score + night.noise, 1)) for night in nights]
    ticks = axis(100 * min(low for low, _ in bands), 100 * max(high for _, high in bands))

    def y(score: float) -> float:
        return round(100 * (ticks[-1] - 100 * score) / (ticks[-1] - ticks[0]), 2)

    points = []
    for number, (night, (low, high)) in enumerate(zip(nights, bands, strict=True)):
        x = round(100 * (number + 0.5) / len(nights), 2)
        points.append(Point(night, x, y(night.score), y(high), y(low), _facts(night)))
    dated = points[::-1][:: math.ceil(len(points) / MOST_DATES)]  # counted back from tonight
    dates = [(point.x, f"{datetime.fromtimestamp(point.night.at, UTC):%b %d}") for point in dated]
    return NightPlot(name, points, [(y(tick / 100), f"{tick:g}%") for tick in ticks], dates)


def _facts(night: Night) -> str:
    events = {"new prompts": night.new_prompts, "confirmed drop": night.dropped, "accepted": night.accepted}
    facts = [f"{figures.percent(night.score)} {figures.floor(night.noise)}", quote(night.commit[:7])]
    facts += [names(night.backends), *(event for event, happened in events.items() if happened)]
    return f"{watch.day(night.at)}: {', '.join(filter(None, facts))}"
