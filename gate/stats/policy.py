"""The bar that a pull request must clear."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Policy:
    """`tolerance` and `max_drop` are in points, as in the config."""

    repeats: int = 5
    early_stop: bool = True
    false_hold_rate: float = 0.025
    tolerance: float = 0.0
    max_drop: float = 10.0
    rule: Literal["paired", "range"] = "paired"
