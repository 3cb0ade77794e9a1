"""Geometry for the report's plots. Horizontal positions are percentages, so a plot fits any width."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from gate.report import figures
from gate.report.prose import count, quote
from gate.report.scores import axis
from gate.report.wording import backend_name, held_on_score, sole_backend
from gate.verdict.format import Score, Slice, SuiteVerdict

MOST_SLICES = 100
COLOURED_BACKENDS = 6  # as many as report.css has colours for; the rest are grey
RUN_ROW = 44  # pixels


@dataclass(frozen=True)
class Scale:
    """Maps a score to a horizontal position."""

    ticks: Sequence[float]  # in points

    def at(self, fraction: float) -> str:
        first, last = self.ticks[0], self.ticks[-1]
        return f"{(fraction * 100 - first) / (last - first):.2%}"

    def width(self, fraction: float) -> str:
        return self.at(self.ticks[0] / 100 + fraction)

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


@dataclass(frozen=True)
class Plot:
    """Rows over one axis."""

    ticks: list[tuple[str, str]]  # x, label
    rows: Sequence[RunRow | ChangeRow]
    left_out: int = 0


@dataclass(frozen=True)
class Bar:
    """One backend's calls in one slice of time."""

    x: str
    y: str
    width: str
    height: str
    colour: int
    tooltip: str


@dataclass(frozen=True)
class Timeline:
    """Calls by backend over the run."""

    bars: list[Bar]
    legend: list[str]  # in the order of the colours
    start: str
    end: str


def run_plot(suite: SuiteVerdict, head_label: str) -> Plot | None:
    both = (("Base", "base", suite.base), (head_label, "head", suite.head))
    sides = [(label, side, score) for label, side, score in both if score]
    if not sides:
        return None
    ends = [end * 100 for _, _, score in sides for end in (score.min, score.max)]
    scale = Scale(axis(min(ends), max(ends)))
    rows = [
        RunRow(label, side, figures.percent(score.mean), scale.at(score.mean), _dots(score, scale))
        for label, side, score in sides
    ]
    return Plot(scale.marks("{:g}%"), rows)


def _dots(score: Score, scale: Scale) -> list[tuple[str, int, str]]:
    """Runs with the same score are stacked, so that each can be seen."""
    places = [scale.at(run) for run in score.runs]
    totals, placed = Counter(places), Counter[str]()
    dots = []
    for number, (x, run) in enumerate(zip(places, score.runs, strict=True), 1):
        step = min(10, (RUN_ROW - 12) / totals[x])
        y = round(RUN_ROW / 2 + (placed[x] - (totals[x] - 1) / 2) * step)
        placed[x] += 1
        dots.append((x, y, f"Run {number}: {figures.percent(run)}"))
    return dots


def change_plot(suite: SuiteVerdict) -> Plot | None:
    if not (suite.base and suite.head and suite.delta):
        return None
    whole = Slice(
        cases=suite.cases,
        base=suite.base,
        head=suite.head,
        delta=suite.delta,
        noise_floor=suite.noise_floor,
        held=held_on_score(suite),
    )
    tags = sorted(suite.tags, key=lambda tag: (not tag.held, tag.delta.mean))
    backends = () if sole_backend(suite) else suite.fingerprints
    parts: list[tuple[str, Slice]] = [
        ("Whole suite", whole),
        *((backend_name(backend), backend) for backend in backends),
        *((f"tag {quote(tag.tag)}", tag) for tag in tags),
    ]
    shown = parts[:MOST_SLICES]
    floors = [part.noise_floor or 0.0 for _, part in shown]
    ends = [
        -max(floors),
        max(floors),
        *(end for _, part in shown for end in (part.delta.low, part.delta.high)),
    ]
    scale = Scale(axis(min(ends) * 100, max(ends) * 100, most=8))
    better = suite.outcome == "improved"
    rows = [_change_row(label, part, scale, better and part is whole) for label, part in shown]
    return Plot(scale.marks("{:+g}"), rows, left_out=len(parts) - len(shown))


def _change_row(label: str, part: Slice, scale: Scale, better: bool) -> ChangeRow:
    delta, floor = part.delta, part.noise_floor
    return ChangeRow(
        label=label,
        size=count(part.cases, "case"),
        value=figures.signed(delta.mean) + (", held" if part.held else ""),
        bounds=f"{figures.bounds(delta)} ({figures.level(delta)})",
        tone="hold" if part.held else "pass" if better else "plain",
        mean=scale.at(delta.mean),
        low=scale.at(delta.low),
        high=scale.at(delta.high),
        band=None if floor is None else (scale.at(-floor), scale.width(2 * floor)),
    )


def timeline(suite: SuiteVerdict) -> Timeline | None:
    totals = Counter[str]()
    for moment in suite.timeline:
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
    tallest = max(sum(moment.backends.values()) for moment in suite.timeline)
    slot = 1 / len(suite.timeline)
    bars = []
    for index, moment in enumerate(suite.timeline):
        stack, top = Counter[int](), 1.0
        for name, number in moment.backends.items():
            stack[colours[name]] += number
        for colour, number in sorted((+stack).items()):
            top -= number / tallest
            box = ((index + 0.06) * slot, max(top, 0), 0.88 * slot, number / tallest)
            x, y, width, height = (f"{part:.2%}" for part in box)
            tooltip = f"{labels[colour]}: {count(number, 'call')} at {figures.seconds(moment.seconds)}"
            bars.append(Bar(x, y, width, height, colour, tooltip))
    legend = [f"{label} {count(number, 'call')}" for label, number in zip(labels, calls, strict=True)]
    start, end = (figures.seconds(suite.timeline[index].seconds) for index in (0, -1))
    return Timeline(bars, legend, start, end)
