"""Every reason to hold or pass. docs/method.md gives the same account in words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gate.core.variant import State
from gate.verdict.format import Doubt, Outcome, Overrun, Rule, Status
from gate.verdict.watch_format import WatchOutcome

if TYPE_CHECKING:
    from gate.stats.results import Comparison

MOST_LOST = 0.1  # of the calls of a new suite that still counts as measured


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """All that is known of one suite. Each text says what is wrong, and how to mend it."""

    state: State = "changed"
    comparison: "Comparison | None" = None  # None unless both sides finished whole runs
    stopped: str | None = None  # the suite could not be run, or its calls ended early
    head_failed: bool = False  # the head's code can't be set up or hangs, where the base's works
    leaned: bool = False  # the base's runs are from the store
    unsound: str | None = None  # the base mostly gives no answer, a cache answers, or the judge is wrong
    untried: str | None = None  # a part of the change that the run did not test
    overruns: tuple[Overrun, ...] = ()
    unmeasured_limits: Sequence[str] = ()
    lost_because: str | None = None
    lost_share: float = 0  # of the head's calls
    head_passes: bool = False  # at least one call does, or some cases were not run


@dataclass(frozen=True)
class Ruling:
    """A suite's verdict and the reason for it."""

    verdict: Status
    outcome: Outcome
    rules: tuple[Rule, ...] = ()
    doubt: Doubt | None = None
    problem: str | None = None


def overall(statuses: Iterable[Status]) -> Status:
    """A pull request's verdict from its suites'. A hold stands whatever else could not be judged."""
    seen = set(statuses)
    return "hold" if "hold" in seen else "error" if "error" in seen else "pass"


def rule_on(evidence: Evidence) -> Ruling:
    """A suite passes only when nothing holds it and nothing casts doubt on the test."""
    return _hold(evidence) or _doubt(evidence) or _pass(evidence)


def rule_on_night(provider: str | None, team: str | None, *, untried: bool) -> tuple[Status, WatchOutcome]:
    """For `watch`, from the status of each part. `untried`: the earlier prompts could not be run."""
    if "drop" in (provider, team):
        return "hold", "dropped"
    if untried:
        return "error", "not-evaluated"
    return "pass", "in-doubt" if "doubt" in (provider, team) else "steady" if provider or team else "started"


def _hold(evidence: Evidence) -> Ruling | None:
    # A pull request may not lower its own bar.
    if evidence.state == "removed":
        return Ruling("hold", "removed", ("removed",), problem=evidence.stopped)
    if evidence.state == "leak":
        return Ruling("hold", "not-evaluated", ("answer-leak",))
    if evidence.head_failed:
        return Ruling("hold", "regressed", ("no-answer",), problem=evidence.stopped)
    comparison = evidence.comparison
    if comparison is None or evidence.leaned:  # a hold never rests on stored answers
        return None
    # A drop that whole runs have shown stands, even if the calls ended early.
    over_limit: tuple[Rule, ...] = ("limit",) if evidence.overruns else ()
    if comparison.drops:
        confounded = comparison.backends == "differed"
        return Ruling("hold", "confounded" if confounded else "regressed", (*comparison.drops, *over_limit))
    return (
        Ruling("hold", _pass(evidence).outcome, over_limit) if over_limit and not evidence.stopped else None
    )


def _doubt(evidence: Evidence) -> Ruling | None:
    # The suite ran, and works.
    if problem := evidence.stopped or evidence.unsound:
        return _cannot_judge(problem)
    if evidence.state in ("new", "regraded") and evidence.lost_share > MOST_LOST:
        return _cannot_judge(f"{evidence.lost_share:.0%} of the calls got no score. {evidence.lost_because}")
    if evidence.state == "new" and not evidence.head_passes:
        return _cannot_judge(
            "The new suite passes no case, so it could show no drop. Check its expected values."
        )
    if evidence.state == "regraded" and not evidence.head_passes:
        return _cannot_judge(
            "No case passes this change's checks, so no drop could show. Check its rubrics and its judge."
        )
    if evidence.state in ("new", "unchanged", "regraded"):
        return None
    # Every call counts.
    comparison = evidence.comparison
    if comparison and comparison.hangs_on_lost_calls:
        return _cannot_judge(evidence.lost_because, "lost-calls")
    if not (comparison and comparison.base and comparison.head and comparison.delta):
        return _cannot_judge(None, "no-cases")
    if comparison.drops:
        return _cannot_judge("Only the base's stored answers show a drop. Run it again with --fresh.")
    # The test could have failed. A head that only gains needs no such test.
    if comparison.base.max == comparison.head.max == 0:
        return _cannot_judge(None, "never-passes")
    if not comparison.could_drop and (comparison.cases_down or not comparison.cases_up):
        return _cannot_judge(None, "cannot-fail")
    # Under `rule: non-inferior`, a drop was ruled out.
    if comparison.not_shown:
        return _cannot_judge(None, "not-shown")
    # The change was tried, and its limits were checked.
    if evidence.untried:
        return _cannot_judge(evidence.untried)
    for name in evidence.unmeasured_limits:
        return _cannot_judge(f"`limits.{name}` can't be checked without token counts and, for cost, a price.")
    return None


def _pass(evidence: Evidence) -> Ruling:
    if (comparison := evidence.comparison) is None:
        return Ruling("pass", "new" if evidence.state == "new" else "unchanged")
    # A gain on another backend may be that backend's.
    return Ruling(
        "pass", "improved" if comparison.gained and comparison.backends != "differed" else "no-difference"
    )


def _cannot_judge(problem: str | None, doubt: Doubt | None = None) -> Ruling:
    return Ruling("error", "not-evaluated", doubt=doubt, problem=problem)
