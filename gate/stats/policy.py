"""What a config asks of a suite."""

from dataclasses import dataclass
from typing import Literal

from gate.stats.thresholds import MOST_RUNS, USUAL_RUNS

RuleName = Literal["paired", "non-inferior", "range"]


@dataclass(frozen=True, kw_only=True)
class Policy:
    """`tolerance` and `max_drop` are in points, as in the config."""

    repeats: int | None = None
    early_stop: bool = True
    false_hold_rate: float = 0.025
    tolerance: float = 0.0
    max_drop: float = 10.0
    rule: RuleName = "paired"

    @property
    def usual_runs(self) -> int:
        return self.repeats or USUAL_RUNS

    @property
    def most_runs(self) -> int:
        return self.usual_runs if self.repeats or self.rule == "range" else MOST_RUNS
