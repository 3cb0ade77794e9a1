"""The report.html of `watch`, with each suite's score over time."""

from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from gate.report import figures, watch
from gate.report.blocks import Room
from gate.report.page import asset, content_policy, environment_for
from gate.report.page_links import Links
from gate.report.prose import as_plain, capital, names
from gate.report.scores import axis
from gate.verdict.watch_format import Night, WatchVerdict

ROOM = Room(suites=10_000, cases=200, problem=100_000)
MOST_DATES = 4


@dataclass(frozen=True)
class Point:
    """One night in a plot. Positions are percentages, from the left and from the top."""

    night: Night
    x: float
    y: float
    top: float  # of the noise band
    bottom: float
    tooltip: str


@dataclass(frozen=True)
class Trend:
    """One suite's plot."""

    name: str
    points: Sequence[Point]
    scores: Sequence[tuple[float, str]]  # y, label
    dates: Sequence[tuple[float, str]]  # x, label


def render_page(verdict: WatchVerdict) -> str:
    style = asset("report.css") + asset("watch.css")
    return (
        environment_for(Links([]))
        .get_template("watch.html")
        .render(
            status=verdict.verdict,
            word=watch.word(verdict),
            title=watch.heading(verdict),
            reason=capital(watch.reason(verdict)),
            footer=watch.footer(verdict),
            blocks=[*watch.overview(verdict, ROOM), *watch.folds(verdict, ROOM)],
            trends=[_trend(suite.name, suite.nights) for suite in watch.ranked(verdict) if suite.nights],
            style=Markup(style),
            policy=content_policy(style),
        )
    )


def _trend(name: str, nights: Sequence[Night]) -> Trend:
    """Nights are evenly spaced, so that two runs on one day can be told apart."""
    bands = [(max(night.score - night.noise, 0), min(night.score + night.noise, 1)) for night in nights]
    ticks = axis(100 * min(low for low, _ in bands), 100 * max(high for _, high in bands))

    def y(score: float) -> float:
        return round(100 * (ticks[-1] - 100 * score) / (ticks[-1] - ticks[0]), 2)

    points = [
        Point(
            night,
            round(100 * (number + 0.5) / len(nights), 2),
            y(night.score),
            y(high),
            y(low),
            _tooltip(night),
        )
        for number, (night, (low, high)) in enumerate(zip(nights, bands, strict=True))
    ]
    dated = points[:: -max(-(-len(points) // MOST_DATES), 1)]
    dates = [(point.x, watch.day(point.night.at)[5:]) for point in dated]
    return Trend(name, points, [(y(tick / 100), f"{tick:g}%") for tick in ticks], dates)


def _tooltip(night: Night) -> str:
    events = {"new prompts": night.new_prompts, "confirmed drop": night.dropped, "accepted": night.accepted}
    facts = [
        f"{figures.percent(night.score)} {figures.floor(night.noise)}",
        night.commit[:7],
        names(night.backends),
    ]
    return as_plain(
        f"{watch.day(night.at)}: {', '.join(filter(None, [*facts, *filter(events.get, events)]))}"
    )
