"""The bar that a suite must clear."""

from dataclasses import dataclass
from typing import Literal

USUAL_RUNS, MOST_RUNS = 5, 10  # when `repeats` is unset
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
