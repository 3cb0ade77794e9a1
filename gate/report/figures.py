"""Numbers as people read them. Scores come in as fractions and go out as points."""

import math

from gate.stats.results import Interval, Score


def points(fraction: float) -> str:
    """The size in points, with no sign. It has a second decimal where one would round to 0 or 100."""
    size = abs(fraction) * 100
    return f"{size:.2f}" if 0.005 <= size < 0.05 or 99.95 <= size < 99.995 else f"{size:.1f}"


def signed(fraction: float) -> str:
    size = points(fraction)
    return size if size == "0.0" else f"{'−' if fraction < 0 else '+'}{size}"


def percent(fraction: float) -> str:
    return f"{points(fraction)}%"


def floor(noise_floor: float | None) -> str:
    return "unknown" if noise_floor is None else f"±{points(noise_floor)}"


def run_range(score: Score) -> str:
    return f"{points(score.min)}–{points(score.max)}" if len(score.runs) > 1 else "one run"


def bounds(delta: Interval) -> str:
    return f"{signed(delta.low)} to {signed(delta.high)}"


def relative(rise: float) -> str:
    size = f"{abs(rise):,.0%}"
    return "same" if size == "0%" else f"{'−' if rise < 0 else '+'}{size}"


def dollars(amount: float) -> str:
    """Cents, or two significant digits where cents would show nothing."""
    decimals = 1 - math.floor(math.log10(amount)) if 0 < amount < 0.1 else 2
    return f"${amount:,.{decimals}f}"


def tokens(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.1f}".removesuffix(".0")


def seconds(duration: float) -> str:
    return f"{duration * 1000:.0f} ms" if 0 < duration < 1 else f"{duration:,.1f} s"


def axis(low: float, high: float, most: int = 5) -> list[float]:
    """Round ticks, in points, that span `low` to `high` in at most `most` steps."""
    for step in (1, 2, 5, 10, 20, 25, 50, 100):
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        if last - first <= most:
            break
    if first == last:
        first, last = (first - 1, last) if last > 0 else (first, last + 1)
    return [tick * step for tick in range(first, last + 1)]
