"""One night of `watch`: what it compares, how many runs that takes, and what it remembers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gate.stats.drift import CONFIRMING_RUNS, Drift, Moments, Question, Status, compare

NIGHTLY_RUNS = 2
FIRST_RUNS = 10  # of requests that have no past yet
REMEMBERED_RUNS = 40  # then the level stands still, so that a slow slide adds up against it


@dataclass(frozen=True)
class Past:
    """What some requests scored on earlier nights."""

    level: Moments
    doubted: Moments  # last night's, if they settled nothing: they count again tonight


@dataclass(frozen=True)
class Version:
    """Today's prompts or the earlier ones, with their past and tonight's scores."""

    past: Past
    now: Moments
    runs: int

    def next_past(self, status: Status, *, seeded: bool = False) -> Past:
        """`status` is the provider's part. With a seed, each night repeats draws that must count once."""
        level, now = self.past.level, self.now
        new, room = level.count == 0, level.count < REMEMBERED_RUNS
        nothing = now.only(new & ~new)
        if status == "gain":
            return Past(now, nothing)
        if status == "drop":
            return Past(level + now.only(new), nothing)
        if seeded:
            fuller = new | ((now.count > level.count) & (level.count < FIRST_RUNS))
            return Past(level.only(~fuller) + now.only(fuller), nothing)
        level += self.past.doubted.only(room)
        if status == "doubt":
            return Past(level + now.only(new), now.only(~new))
        return Past(level + now.only(room), nothing)


@dataclass(frozen=True, kw_only=True)
class Watched:
    """One suite on one night. Drops are fractions."""

    today: Version
    earlier: Version | None = None  # None: the prompts are the same as then
    same_model: bool = True
    critical: NDArray[np.bool_]
    tolerance: float = 0.0
    max_drop: float = 0.1
    # The drops that earlier nights confirmed, if they have lasted.
    provider_drop: float | None = None
    team_drop: float | None = None
    team_doubted: bool = False  # last night's confirming runs of these same prompts settled nothing


@dataclass(frozen=True)
class Parts:
    """The two parts of a change in a suite's score. None where there is nothing to compare."""

    provider: Drift | None
    team: Drift | None


def assess(suites: Sequence[Watched]) -> list[Parts]:
    on_today = compare([_then_and_now(suite, suite.today) for suite in suites])
    on_earlier = compare(
        [_then_and_now(suite, suite.earlier) if suite.same_model else None for suite in suites]
    )
    provider = [*map(_providers_part, suites, on_today, on_earlier)]
    return [*map(Parts, provider, compare([*map(_both_now, suites, provider)]))]


def runs_wanted(suite: Watched, parts: Parts) -> tuple[int, int]:
    """Of today's prompts, and of the earlier ones."""
    team = parts.team and parts.team.status == "doubt" and not suite.team_doubted
    provider = parts.provider and parts.provider.status == "doubt"

    def wanted(version: Version | None) -> int:
        if version is None:
            return 0
        return (
            CONFIRMING_RUNS if team or provider else max(FIRST_RUNS - version.past.level.runs, NIGHTLY_RUNS)
        )

    return wanted(suite.today), wanted(suite.earlier)


def _then_and_now(suite: Watched, version: Version | None) -> Question | None:
    if version is None:
        return None
    after, confirming = version.past.doubted + version.now, version.runs >= CONFIRMING_RUNS
    return _question(suite, version.past.level, after, confirming, suite.provider_drop)


def _providers_part(suite: Watched, today: Drift | None, earlier: Drift | None) -> Drift | None:
    """Prompts that were merged after a drop have no better past, so the earlier ones are witnesses too."""
    if not (earlier and suite.earlier):
        return today
    rank = {"gain": 0, "steady": 0, "doubt": 1, "drop": 2}
    made_up_for = suite.today.now.level > earlier.before - (earlier.before - earlier.after) / 3
    if rank[earlier.status] and made_up_for:
        earlier = replace(earlier, status="steady")
    return today if today and rank[today.status] >= rank[earlier.status] else earlier


def _both_now(suite: Watched, provider: Drift | None) -> Question | None:
    if suite.earlier is None:
        return None
    # If only today's model got worse, that is not the doing of the team that moved to it.
    moved = not suite.same_model and provider and provider.status == "drop"
    after = suite.today.past.level if moved else suite.today.now
    confirming = min(suite.today.runs, suite.earlier.runs) >= CONFIRMING_RUNS
    return _question(suite, suite.earlier.now, after, confirming, suite.team_drop)


def _question(
    suite: Watched, before: Moments, after: Moments, confirming: bool, drop: float | None
) -> Question:
    return Question(
        before=before,
        after=after,
        critical=suite.critical,
        tolerance=suite.tolerance,
        max_drop=suite.max_drop,
        confirming=confirming,
        confirmed=drop,
    )
