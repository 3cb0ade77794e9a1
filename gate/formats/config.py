"""A config file, whichever format it is in."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from gate.core.model import Endpoint
from gate.core.settings import Budget, Limits, Price
from gate.core.suite import Suite
from gate.files.tree import Tree
from gate.stats.policy import Policy


@dataclass(frozen=True, kw_only=True)
class Config:
    """One config file at one revision."""

    path: str
    tree: Tree
    suites: Mapping[str, Suite]
    policy: Policy = field(default_factory=Policy)
    budget: Budget = field(default_factory=Budget)
    limits: Limits = field(default_factory=Limits)
    prices: Mapping[str, Price] = field(default_factory=dict)
    find_cause: bool = True
    endpoints: frozenset[Endpoint] = frozenset()  # declared, even if no suite uses them yet
    naming_an_endpoint: str = (
        "add it under `endpoints`, with its `base_url`, in a pull request that doesn't use it yet."
    )
    is_promptfoo: bool = False
    # For a format whose suites are named after what is under test: pairs the base's suites with the head's.
    match_suites: Callable[["Config", "Config"], Iterator[tuple[Suite | None, Suite | None]]] | None = None
