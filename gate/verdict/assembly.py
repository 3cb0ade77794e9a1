"""Puts a suite's ruling and its numbers together, in the types of verdict.json."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

from gate.verdict.format import SuiteVerdict
from gate.verdict.rules import Evidence, rule_on

T = TypeVar("T")
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)  # far slower to build than to use


def suite_verdict(name: str, evidence: Evidence) -> SuiteVerdict:
    ruling, comparison = rule_on(evidence), evidence.comparison
    # The scores of a run that was cut short would only mislead.
    shown = comparison if ruling.verdict == "hold" or not evidence.stopped else None
    if shown is None:
        return SuiteVerdict(name=name, **vars(ruling))
    numbers = asdict(shown)
    if shown.delta and ruling.verdict == "pass" and shown.delta.low > -1:
        numbers["ruled_out"] = max(0.0, -shown.delta.low)
    return replace(
        published(SuiteVerdict, {"name": name, **numbers, **vars(ruling)}), overruns=evidence.overruns
    )


def published(kind: type[T], data: Mapping[str, Any]) -> T:
    """Leaves out whatever the format has no field for."""
    value: T = _adapter(kind).validate_python(data)
    return value
