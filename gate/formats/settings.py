"""The gate's own settings, which a config in any format may hold."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from gate.core.errors import Where
from gate.core.settings import Budget, Limits, Price
from gate.formats.sections import Section, validate
from gate.stats.policy import Policy, RuleName


class PolicySection(Section):
    """How the verdict is reached."""

    repeats: int | None = Field(default=None, ge=2, le=100)
    """The most whole runs on each side. Without it, 5, and up to 10 while the verdict is in doubt."""
    early_stop: bool = Policy.early_stop
    """Stop after two or more runs, once the verdict is settled."""
    false_hold_rate: float = Field(default=Policy.false_hold_rate, ge=0.0001, le=0.25)
    """The chance of a hold when the head behaves just like the base, for the whole pull request."""
    tolerance: float = Field(default=Policy.tolerance, ge=0, lt=100)
    """A drop of up to this many points, with the noise floor on top, is not held."""
    max_drop: float = Field(default=Policy.max_drop, gt=0, le=100)
    """A repeated drop of this many points holds, however few the cases; twice it, in one suite of several."""
    rule: RuleName = Policy.rule
    """`non-inferior` must also rule out a drop past `tolerance`. `range` compares best and worst runs."""

    def over(self, other: "PolicySection") -> Policy:
        """The other's policy, but for the keys that this one sets."""
        return Policy(**dict(other) | self.model_dump(exclude_unset=True))


class BudgetSection(Section):
    """The most that one run may use."""

    calls: int | None = Field(default=None, ge=1)
    """The most calls, a judge's included."""
    dollars: float | None = Field(default=None, gt=0)
    """The most to spend. Every model needs a known price."""
    minutes: float | None = Field(default=None, gt=0)
    """The most time to spend on calls."""


class LimitsSection(Section):
    """How much dearer or slower a pull request may make a suite."""

    tokens: float | None = Field(default=None, ge=0)
    """Hold when tokens per case rise by more than this percentage."""
    cost: float | None = Field(default=None, ge=0)
    """Hold when cost per case rises by more than this percentage."""
    latency: float | None = Field(default=None, ge=0)
    """Hold when latency per case rises by more than this percentage."""


class PriceSection(Section):
    """One model's prices."""

    input: float = Field(ge=0, le=1e9)
    """Dollars for a million input tokens."""
    output: float = Field(default=0, ge=0, le=1e9)
    """Dollars for a million output tokens."""
    cached_input: float | None = Field(default=None, ge=0, le=1e9)
    """Dollars for a million cached input tokens. Without it, `input`."""


class Settings(Section):
    """The sections that apply to every suite."""

    policy: PolicySection = Field(default_factory=PolicySection)
    """How the verdict is reached."""
    budget: BudgetSection = Field(default_factory=BudgetSection)
    """Reaching one of these before the verdict is settled is "could not judge"."""
    limits: LimitsSection = Field(default_factory=LimitsSection)
    """How much dearer or slower a pull request may make a suite."""
    prices: dict[str, PriceSection] = {}
    """Prices by model name, in place of the built-in ones."""
    find_cause: bool = True
    """After a hold, make more calls to find the edit that caused it."""

    def as_config_fields(self) -> dict[str, Any]:
        return {
            "policy": Policy(**dict(self.policy)),
            "budget": Budget(**dict(self.budget)),
            "limits": Limits(**dict(self.limits)),
            "prices": {name: Price(**dict(price)) for name, price in self.prices.items()},
            "find_cause": self.find_cause,
        }


def read_settings(document: Any, where: Where) -> dict[str, Any]:
    """The settings as keyword arguments for Config."""
    return validate(Settings, document or {}, where).as_config_fields()


def read_policy(values: Mapping[str, Any]) -> Policy:
    return Policy(**dict(validate(PolicySection, dict(values), Where("policy"))))
