"""The settings that apply to a whole config."""

from dataclasses import dataclass

ACCEPT_LABEL = "evalverdict:accept"  # a maintainer adds it to let a verdict through
INPUT_VARIABLES = {"api-key": "OPENAI_API_KEY", "base-url": "OPENAI_BASE_URL"}  # which the action sets


@dataclass(frozen=True, kw_only=True)
class Budget:
    """The most that one run may use."""

    calls: int | None = None
    dollars: float | None = None
    minutes: float | None = None


@dataclass(frozen=True, kw_only=True)
class Limits:
    """How far the head may raise each figure per case, in percent of the base's."""

    tokens: float | None = None
    cost: float | None = None
    latency: float | None = None


@dataclass(frozen=True, kw_only=True)
class Price:
    """Dollars for a million tokens."""

    input: float
    output: float = 0.0
    cached_input: float | None = None
