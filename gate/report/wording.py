"""What happened to a suite, in words. The heading, the table and the notes all start from here."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from gate.log.manifest import AppliedPolicy
from gate.report import figures
from gate.report.prose import agree, count, names, quote, series
from gate.report.reasons import BASE_BROKEN, CONFOUNDED, DOUBTS, HOLDS, UNJUDGED, WORSE, Reason
from gate.stats.results import BackendSlice, Slice, TagSlice
from gate.verdict.format import SuiteVerdict, Verdict
from gate.verdict.notable import GLARING, carrying, dropped, held_on_score, same_requests, saw_no_change
from gate.verdict.watch_format import WatchedSuite

NO_DIFFERENCE = "no difference seen"

T = TypeVar("T")
Suite = TypeVar("Suite", bound=SuiteVerdict | WatchedSuite)


@dataclass(frozen=True)
class Wording:
    """What happened to a suite, as a label and as a clause."""

    label: str  # for the table
    clause: str  # for the heading; it names the suite
    lower: bool = False  # a pass whose score is visibly down
    tolerated: bool = False  # lower, but by no more than the tolerance
    steady: bool = False  # a pass with no move that noise doesn't explain


def changed_suites(verdict: Verdict) -> list[SuiteVerdict]:
    """The suites that the change touches: first those that set the verdict, then those that fell or broke."""

    def rank(suite: SuiteVerdict) -> tuple[float, ...]:
        notable = suite.verdict != "pass" or suite.broke or describe(suite, verdict.policy).lower
        return (
            suite.verdict != verdict.verdict,
            suite.verdict == "pass",
            "together" in suite.rules,
            not notable,
            suite.outcome != "improved",
            suite.delta is None,
            suite.delta.mean if suite.delta and notable else 0,
        )

    return sorted((suite for suite in verdict.suites if suite.outcome != "unchanged"), key=rank)


def fallen(verdict: Verdict) -> list[SuiteVerdict]:
    """The suites whose answers got worse, in the order of the table."""
    return changed_suites(replace(verdict, suites=tuple(dropped(verdict))))


def describe(suite: SuiteVerdict, policy: AppliedPolicy) -> Wording:
    name = quote(suite.name)
    for reason in reasons(suite):
        return Wording(fill(reason.label, [suite]), fill(reason.clause, [suite]))
    if suite.outcome == "new":
        score = f" and scores {figures.percent(suite.head.mean)}" if suite.head and not suite.pairwise else ""
        return Wording("new", f"{name} is new{score}")
    if suite.outcome == "unchanged":
        return Wording("unchanged", f"{name} is unchanged")
    return _pass(suite, suite.policy or policy)


def reasons(suite: SuiteVerdict) -> list[Reason]:
    """Why the suite did not pass. The first reason leads."""
    if suite.verdict == "error":
        return [BASE_BROKEN if suite.base_broken else DOUBTS[suite.doubt] if suite.doubt else UNJUDGED]
    held = [reason for rule, reason in HOLDS.items() if rule in suite.rules] or [WORSE]
    return [CONFOUNDED] * (suite.outcome == "confounded") + held if suite.verdict == "hold" else []


def fill(text: str, suites: Sequence[SuiteVerdict], whole: SuiteVerdict | Slice | None = None) -> str:
    """One of a `Reason`'s texts, about these suites. `whole` has figures for all of them, or for one tag."""
    parts = [whole] if whole else [next(iter(carrying(suite)), suite) for suite in suites]
    broke = (case for suite in suites for case in suite.details if case.status == "broke")
    critical = [*dict.fromkeys(case.id for case in broke if case.critical)]
    needed = max(suite.cases_needed or 0 for suite in suites)
    overruns = sorted((over for suite in suites for over in suite.overruns), key=lambda over: over.rise)
    rises = [
        f"{each.measure} per case rose {'up to ' * (len(suites) > 1)}{each.rise:,.1%} "
        f"(the limit is {each.limit * 100:g}%)"
        for each in {over.measure: over for over in overruns}.values()
    ]
    return text.format(
        suites=suite_names(suites),
        on=_where(parts[0]),
        fall=_fall(parts),
        both_scores=_both_scores(suites),
        own_score=_own_score(suites[0]),
        broke=count(sum(len(suite.broke) for suite in suites), "case"),
        critical=f"critical {agree(len(critical), 'case', 'cases')} {names(critical, 2)}".strip(),
        enough_breaks="A test may stand for a whole data set, so one broken test holds a change"
        if all(suite.runner for suite in suites)
        else "However small the drop, two broken cases hold a change",
        leaked=names([column for suite in suites for column in suite.edits.leaked]) or "an expected answer",
        rises=series(rises),
        lost=count(sum(suite.lost_calls for suite in suites), "call"),
        enough_cases=f"Add more: it would take about {count(needed, 'case')}."
        if needed
        else f"Raise the {quote('tolerance')}: at this score, no number of cases would do.",
    )


def _both_scores(suites: Sequence[SuiteVerdict]) -> str:
    suite, *others = suites
    if others or not suite.head or suite.edits.regraded_score is None:
        return ""
    own = f"{suite.edits.regraded_score:.0%} by its own"
    return f", {suite.head.mean:.0%} by the base's {graders(suite)} and {own}"


def _own_score(suite: SuiteVerdict) -> str:
    score = suite.edits.regraded_score
    return "" if score is None else f"; {figures.percent(score)} by its own {graders(suite)}"


def graders(suite: SuiteVerdict) -> str:
    return "tests" if suite.runner else "checks"


def grouped(suites: Iterable[Suite], facts_of: Callable[[Suite], Iterable[T | None]]) -> dict[T, list[Suite]]:
    """The suites that have each fact, so that what several of them share is said once."""
    found = defaultdict(list)
    for suite in suites:
        for fact in facts_of(suite):
            if fact is not None and fact != "":
                found[fact].append(suite)
    return found


def suite_names(suites: Sequence[SuiteVerdict | WatchedSuite]) -> str:
    return names([suite.name for suite in suites], 3, "suite")


def as_one(verdict: Verdict, suites: Sequence[SuiteVerdict]) -> SuiteVerdict | None:
    """The only compared suite, or else a suite with no name that has the figures of them all together."""
    compared, whole = [suite for suite in suites if suite.delta], verdict.together
    if whole is None or len(compared) < 2:
        return compared[0] if len(compared) == 1 else None
    backends = "differed" if any(suite.backends == "differed" for suite in compared) else compared[0].backends
    gained = whole.delta.low > 0 and whole.head.mean > whole.base.max and backends != "differed"
    held = whole.held or all(map(held_on_score, compared))
    return SuiteVerdict(
        **{name: figure for name, figure in vars(whole).items() if name != "held"},
        name="",
        verdict="hold" if held else "pass",
        outcome="regressed" if held else "improved" if gained else "no-difference",
        backends=backends,
        rules=("across-cases",) if held else (),
        runs=max(suite.runs for suite in compared),
        cases_down=sum(suite.cases_down for suite in compared),
        cases_up=sum(suite.cases_up for suite in compared),
        ruled_out=max(0.0, -whole.delta.low) if whole.delta.low > -1 else None,
    )


def slices(suite: SuiteVerdict) -> list[tuple[str, Slice]]:
    """A suite's backends and then its tags, each with a label. Tags that held, or fell most, come first."""
    is_sole = [(each.cases, each.delta) for each in suite.fingerprints] == [(suite.cases, suite.delta)]
    tags = sorted(suite.tags, key=lambda tag: (not tag.held, tag.delta.mean))
    return [(slice_name(part), part) for part in (*(() if is_sole else suite.fingerprints), *tags)]


def slice_name(part: Slice) -> str:
    if isinstance(part, TagSlice):
        return f"tag {quote(part.tag)}"
    assert isinstance(part, BackendSlice)
    if part.fingerprint is None:
        return count(part.members, "rare backend")
    return f"backend {quote(part.fingerprint)}" if part.fingerprint else "an unnamed backend"


def _where(part: SuiteVerdict | Slice) -> str:
    """Such as " on backend `fp_a1`". It is empty for a whole suite."""
    if isinstance(part, TagSlice):
        return f" on cases tagged {quote(part.tag)}"
    return f" on {slice_name(part)}" if isinstance(part, BackendSlice) else ""


def _fall(parts: Sequence[SuiteVerdict | Slice]) -> str:
    """The end of a clause, such as ", 84% → 76%". It is empty unless the score is lower."""
    if len(parts) > 1:
        drop = max(-part.delta.mean if part.delta else 0 for part in parts)
        return f", by up to {figures.points(drop)} points" * (drop >= 0.001)
    base, head = parts[0].base, parts[0].head
    if not (base and head) or (drop := base.mean - head.mean) < 0.001:
        return ""
    scores = base.mean, head.mean
    return ", " + " → ".join(f"{score:.0%}" if drop >= 0.025 else figures.percent(score) for score in scores)


def _pass(suite: SuiteVerdict, policy: AppliedPolicy) -> Wording:
    name, delta = quote(suite.name) if suite.name else "the score over all the suites", suite.delta
    if saw_no_change(suite):
        return Wording("nothing changed", f"nothing that the gate saw changed in {name}", steady=True)
    same = Wording(NO_DIFFERENCE, f"{NO_DIFFERENCE} in {name}", steady=True)
    if delta is None:
        return same
    size, unclear = figures.points(delta.mean), f"no clear difference in {name}"
    if suite.outcome == "improved":
        return Wording("better", f"{name} improved by {size} points")
    if delta.low > 0 and suite.backends == "differed":
        why = "but the two sides ran on different backends"
        return Wording("higher, backends differed", f"{name} is {size} points higher, {why}")
    if delta.low > 0 or delta.mean >= GLARING:
        return Wording("higher, may be chance", unclear, steady=True)
    apart = suite.ranges_apart and suite.noise_floor is not None
    if not (delta.mean < 0 and (delta.high < 0 or apart or delta.mean <= -GLARING)):
        return same
    is_noise = -delta.mean <= (suite.noise_floor or 0) or same_requests(suite)
    if is_noise and delta.high >= 0 and not (suite.broke or suite.suspected):
        return Wording("lower, may be chance", unclear, steady=True)
    label, why = (text and f", {text}" for text in _why_not_held(suite, -delta.mean, delta.high, policy))
    clause = f"{name} is {size} points lower{why}"
    return Wording(f"lower{label}", clause, lower=True, tolerated=_is_tolerated(-delta.mean, policy))


def _is_tolerated(drop: float, policy: AppliedPolicy) -> bool:
    return drop * 100 <= policy.tolerance + 1e-9


def _why_not_held(suite: SuiteVerdict, drop: float, high: float, policy: AppliedPolicy) -> tuple[str, str]:
    tolerance = f"the tolerance of {policy.tolerance:g}"
    if _is_tolerated(drop, policy):
        return "within tolerance", f"within {tolerance}"
    if high < 0 and policy.rule == "range":
        return "ranges overlap", "but the two sides' runs overlap"
    if high < 0 and policy.tolerance:
        return "near tolerance", f"not clearly past {tolerance}"
    runs = sorted(suite.head.runs) if suite.runner and suite.head else []
    if len(runs) > 1 and runs[1] - runs[0] >= drop * len(runs) / 2:
        return "mostly in one run", "but mostly in one run"
    if high >= 0 and suite.cases_up and suite.cases_down:
        return "moved both ways", "but cases moved both ways"
    if suite.noise_floor is not None and drop <= suite.noise_floor:
        return "within noise", f"within its noise floor of {figures.floor(suite.noise_floor)}"
    if suite.broke:  # that is sure, and the story says why it holds nothing
        return "", ""
    return "too few cases moved", "but too few cases moved to be sure"
