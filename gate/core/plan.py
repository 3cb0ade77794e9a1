"""What a run would call and cost, worked out beforehand."""

from dataclasses import dataclass, field

from gate.core.settings import Budget
from gate.core.variant import State


@dataclass(frozen=True)
class Cost:
    """Calls, tokens and dollars. `dollars` is None when a price is unknown, as for the team's own code."""

    calls: float = 0
    input_tokens: float = 0
    output_tokens: float = 0
    dollars: float | None = 0.0

    def __add__(self, other: "Cost") -> "Cost":
        dollars = None if self.dollars is None or other.dollars is None else self.dollars + other.dollars
        tokens = self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens
        return Cost(self.calls + other.calls, *tokens, dollars)

    def __mul__(self, times: float) -> "Cost":
        dollars = None if self.dollars is None else self.dollars * times
        return Cost(self.calls * times, self.input_tokens * times, self.output_tokens * times, dollars)


@dataclass(frozen=True)
class PlannedSuite:
    """What one suite could cost."""

    name: str
    state: State
    cases: int
    least: Cost
    likely: Cost  # for a harmless change
    most: Cost
    problem: str | None
    runs: tuple[int, int] | None = None  # a runner's fewest and most, if its calls are unknown
    is_recorded: bool = False  # the team's code is priced by its last recorded run


@dataclass(frozen=True)
class Plan:
    """Every suite's cost, beside the budget."""

    suites: list[PlannedSuite]
    budget: Budget
    shutdowns: dict[str, str]  # dates by model
    cause: Cost = field(default_factory=Cost)  # the most that finding a hold's cause could add
    watch: Cost = field(default_factory=Cost)  # of a month of `watch`
