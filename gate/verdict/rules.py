"""Every reason to hold or pass. docs/method.md gives the same account in words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from gate.core.variant import State
from gate.stats.results import Comparison
from gate.verdict.format import Doubt, Overrun, Rule, Ruling, Status, SuiteVerdict
from gate.verdict.watch_format import WatchOutcome

MOST_LOST = 0.1  # of the calls of a new suite that still counts as measured


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """All that is known of one suite. Each text says what is wrong, and how to mend it."""

    state: State = "changed"
    comparison: Comparison | None = None  # None unless both sides finished whole runs
    stopped: str | None = None  # the suite could not be run, or its calls ended early
    head_failed: bool = False  # the head's code can't be set up or hangs, where the base's works
    unsound: str | None = None  # the base mostly gives no answer, a cache answers, or the judge is wrong
    untried: str | None = None  # a part of the change that the run did not test
    same_requests: bool = False  # the code was seen to ask a model, and both sides asked the same
    overruns: tuple[Overrun, ...] = ()
    unmeasured_limits: Sequence[str] = ()
    lost_because: str | None = None
    lost_share: float = 0  # of the head's calls
    head_passes: bool = False  # at least one call does, or some cases were not run


def overall(statuses: Iterable[Status]) -> Status:
    """A pull request's verdict from its suites'. A hold stands whatever else could not be judged."""
    seen = set(statuses)
    return "hold" if "hold" in seen else "error" if "error" in seen else "pass"


def suite_verdict(name: str, evidence: Evidence) -> SuiteVerdict:
    """A suite passes only when nothing holds it and nothing casts doubt on the test."""
    ruling = _hold(evidence) or _doubt(evidence) or _pass(evidence)
    # The scores of a run that was cut short would only mislead.
    if evidence.comparison is None or (evidence.stopped and ruling.verdict != "hold"):
        return SuiteVerdict(name=name, **vars(ruling))
    measures, change = evidence.comparison.measures, evidence.comparison.measures.delta
    ruled_out = max(0.0, -change.low) if change and ruling.verdict == "pass" and change.low > -1 else None
    return SuiteVerdict(
        name=name, **vars(ruling), **vars(measures), ruled_out=ruled_out, overruns=evidence.overruns
    )


def by_both(*, by_base: SuiteVerdict, by_own: SuiteVerdict) -> SuiteVerdict:
    """A drop that only the base's tests or checks show is a change of expectations. It still holds."""
    if not (by_base.outcome == "regressed" and by_base.base and by_base.head and by_own.head):
        return by_base
    edits = replace(by_base.edits, regraded_score=by_own.head.mean)
    # Calls stop once a hold is settled, so the head's own tests may not have shown a drop that is there.
    is_mostly_back = by_own.head.mean > (by_base.base.mean + by_base.head.mean) / 2
    if by_own.verdict == "hold" or not is_mostly_back:
        return replace(by_base, edits=edits)
    return replace(by_base, outcome="expectations", rules=("expectations", *by_base.rules), edits=edits)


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
    if comparison is None:
        return None
    # A drop that whole runs have shown stands, even if the calls ended early.
    over_limit: tuple[Rule, ...] = ("limit",) if evidence.overruns else ()
    if comparison.drops:
        confounded = comparison.measures.backends == "differed"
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
    if not (comparison and (seen := comparison.measures).base and seen.head and seen.delta):
        return _cannot_judge(None, "no-cases")
    # The test could have failed. A head that only gains needs no such test.
    if seen.base.max == seen.head.max == 0:
        return _cannot_judge(None, "never-passes")
    if not comparison.could_drop and (seen.cases_down or not seen.cases_up):
        return _cannot_judge(None, "cannot-fail")
    # Under `rule: non-inferior`, a drop was ruled out, or there is no change to rule one out for.
    is_same = evidence.same_requests and not (seen.cases_down or seen.cases_up)
    if comparison.not_shown and not is_same:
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
        "pass",
        "improved" if comparison.gained and comparison.measures.backends != "differed" else "no-difference",
    )


def _cannot_judge(problem: str | None, doubt: Doubt | None = None) -> Ruling:
    return Ruling("error", "not-evaluated", doubt=doubt, problem=problem)
