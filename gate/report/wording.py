"""What happened to a suite, in words. The heading, the table and the notes all start from here."""

from collections.abc import Sequence
from dataclasses import dataclass

from gate.log.manifest import AppliedPolicy
from gate.report import figures
from gate.report.prose import count, names, quote, series
from gate.stats.results import BackendSlice, Slice
from gate.verdict.format import Rule, SuiteVerdict, Verdict
from gate.verdict.notable import GLARING

# A rule that rests on the suite's score comes first, because the table's first row shows that score.
RULE_ORDER: tuple[Rule, ...] = (
    "removed", "answer-leak", "no-answer", "across-cases", "large-drop", "range",
    "together", "critical", "only-breaks", "tag", "fingerprint", "limit",
)  # fmt: skip
SCORE_RULES = frozenset({"across-cases", "large-drop", "range", "together"})
DOUBTS = {
    "no-cases": "has no cases that both sides answered",
    "never-passes": "never passed, on either side",
    "cannot-fail": "could not have been held, whatever this change did",
    "lost-calls": "lost calls that could change the verdict",
    "not-shown": "can't be shown to be as good as before",
}


@dataclass(frozen=True)
class Wording:
    """What happened to a suite, as a label and as a clause."""

    label: str  # for the table
    clause: str  # for the heading; it names the suite
    lower: bool = False  # a pass whose score is visibly down
    tolerated: bool = False  # lower, but by no more than the tolerance
    steady: bool = False  # a pass with no difference seen


def changed_suites(verdict: Verdict) -> list[SuiteVerdict]:
    """The suites that the change touches: first those that set the verdict, then those that fell or broke."""

    def rank(suite: SuiteVerdict) -> tuple[bool, ...]:
        notable = describe(suite, verdict.policy).lower or bool(suite.broke)
        return (
            suite.verdict != verdict.verdict,
            suite.verdict == "pass",
            "together" in suite.rules,
            not notable,
            suite.outcome != "improved",
            suite.delta is None,
        )

    return sorted((suite for suite in verdict.suites if suite.outcome != "unchanged"), key=rank)


def describe(suite: SuiteVerdict, policy: AppliedPolicy) -> Wording:
    name = quote(suite.name)
    if suite.verdict == "error":
        return Wording("not evaluated", f"{name} {DOUBTS.get(suite.doubt or '', 'was not evaluated')}")
    if suite.outcome == "removed":
        return Wording("removed", f"{name} was removed")
    if suite.verdict == "hold":
        return _hold(suite)
    if suite.outcome == "new":
        score = f" and scores {figures.percent(suite.head.mean)}" if suite.head else ""
        return Wording("new", f"{name} is new{score}")
    if suite.outcome == "unchanged":
        return Wording("unchanged", f"{name} is unchanged")
    return _pass(suite, suite.policy or policy)


def as_one(verdict: Verdict, suites: Sequence[SuiteVerdict]) -> SuiteVerdict | None:
    """The only compared suite, or else a suite with no name that has the figures of them all together."""
    compared, whole = [suite for suite in suites if suite.delta], verdict.together
    if whole is None or len(compared) < 2:
        return compared[0] if len(compared) == 1 else None
    backends = "differed" if any(suite.backends == "differed" for suite in compared) else compared[0].backends
    gained = whole.delta.low > 0 and whole.head.mean > whole.base.max and backends != "differed"
    return SuiteVerdict(
        name="",
        verdict="hold" if whole.held else "pass",
        outcome="regressed" if whole.held else "improved" if gained else "no-difference",
        cases=whole.cases,
        base=whole.base,
        head=whole.head,
        delta=whole.delta,
        noise_floor=whole.noise_floor,
        detectable_drop=whole.detectable_drop,
        needs=whole.needs,
        backends=backends,
        rules=("together",) if whole.held else (),
        runs=max(suite.runs for suite in compared),
        cases_down=sum(suite.cases_down for suite in compared),
        cases_up=sum(suite.cases_up for suite in compared),
        ruled_out=max(0.0, -whole.delta.low) if whole.delta.low > -1 else None,
    )


def saw_little(suite: SuiteVerdict, policy: AppliedPolicy) -> bool:
    """Whether the suite is too small or too noisy, and this run did not rule out a large drop either."""
    return bool(suite.needs) and (
        suite.ruled_out is None or suite.ruled_out > GLARING + policy.tolerance / 100
    )


def fall(part: SuiteVerdict | Slice) -> str:
    """The end of a clause, such as ", 84% → 76%". It is empty unless the score is lower."""
    if not (part.base and part.head) or (drop := part.base.mean - part.head.mean) < 0.001:
        return ""
    scores = part.base.mean, part.head.mean
    return ", " + " → ".join(f"{score:.0%}" if drop >= 0.025 else figures.percent(score) for score in scores)


def held_rules(suite: SuiteVerdict) -> list[Rule]:
    return [rule for rule in RULE_ORDER if rule in suite.rules]


def held_on_score(suite: SuiteVerdict) -> bool:
    return not SCORE_RULES.isdisjoint(suite.rules)


def sole_backend(suite: SuiteVerdict) -> BackendSlice | None:
    """The backend whose numbers are the whole suite's, and so need no row of their own."""
    whole = [each for each in suite.fingerprints if (each.cases, each.delta) == (suite.cases, suite.delta)]
    return whole[0] if whole and len(suite.fingerprints) == 1 else None


def slices(suite: SuiteVerdict) -> list[tuple[str, Slice]]:
    """A suite's backends and then its tags, each with a label. Tags that held, or fell most, come first."""
    labelled: list[tuple[str, Slice]] = []
    if not sole_backend(suite):
        labelled += [(backend_name(backend), backend) for backend in suite.fingerprints]
    tags = sorted(suite.tags, key=lambda tag: (not tag.held, tag.delta.mean))
    return [*labelled, *((f"tag {quote(tag.tag)}", tag) for tag in tags)]


def broken_critical(suite: SuiteVerdict) -> list[str]:
    broke = set(suite.broke)
    return [case.id for case in suite.details if case.critical and case.id in broke]


def backend_name(backend: BackendSlice) -> str:
    if backend.fingerprint is None:
        return count(backend.members, "rare backend")
    return f"backend {quote(backend.fingerprint)}" if backend.fingerprint else "an unnamed backend"


def _hold(suite: SuiteVerdict) -> Wording:
    name, rule = quote(suite.name), next(iter(held_rules(suite)), None)
    if suite.outcome == "confounded" and rule not in ("answer-leak", "limit"):
        clause = f"{name} is worse{fall(suite)}, but the two sides ran on different backends"
        return Wording("worse, backends differed", clause)
    match rule:
        case "answer-leak":
            return Wording("reads the answer", f"the prompt of {name} now reads the expected answer")
        case "no-answer":
            return Wording("gives no answers", f"with this change, {name} gives no answers")
        case "together":
            return Wording(
                "worse, with the others", f"{name} fell{fall(suite)}, and the suites together got worse"
            )
        case "critical":
            ids = broken_critical(suite)
            which = f"critical case{'s' * (len(ids) > 1)} {names(ids, 2)}" if ids else "a critical case"
            return Wording("critical case broke", f"{which} broke in {name}")
        case "only-breaks":
            broke = count(len(suite.broke), "case")
            return Wording(f"{broke} broke", f"{broke} broke in {name}")
        case "tag" if tags := [each for each in suite.tags if each.held]:
            tag = min(tags, key=lambda each: each.delta.mean)
            where = f"on cases tagged {quote(tag.tag)}"
            return Wording("worse on a tag", f"this change makes {name} worse {where}{fall(tag)}")
        case "fingerprint" if backends := [each for each in suite.fingerprints if each.held]:
            backend = min(backends, key=lambda each: each.delta.mean)
            where = f"on {backend_name(backend)}"
            return Wording("worse on a backend", f"this change makes {name} worse {where}{fall(backend)}")
        case "limit" if suite.overruns:
            rises = series([f"{over.measure} rose {over.rise:,.0%}" for over in suite.overruns])
            limits = "its limit" if len(suite.overruns) == 1 else "their limits"
            return Wording("over a limit", f"{rises} per case in {name}, past {limits}")
    return Wording("worse", f"this change makes {name} worse{fall(suite)}")


def _pass(suite: SuiteVerdict, policy: AppliedPolicy) -> Wording:
    name, delta = quote(suite.name) if suite.name else "the score over all the suites", suite.delta
    same = Wording("no difference seen", f"no difference seen in {name}", steady=True)
    if delta is None:
        return same
    size = figures.points(delta.mean)
    if suite.outcome == "improved":
        return Wording("better", f"{name} improved by {size} points")
    if delta.low > 0 and suite.backends == "differed":
        why = "but the two sides ran on different backends"
        return Wording("higher, backends differed", f"{name} is {size} points higher, {why}")
    if delta.low > 0:
        return Wording("higher, within noise", f"{name} is {size} points higher, but within the base's runs")
    if delta.mean >= GLARING:
        return Wording("higher, may be chance", f"{name} is {size} points higher, but that may be chance")
    apart = suite.ranges_apart and suite.noise_floor is not None
    if delta.mean < 0 and (delta.high < 0 or apart or delta.mean <= -GLARING):
        label, why = _why_not_held(suite, -delta.mean, delta.high, policy)
        clause = f"{name} is {size} points lower, {why}"
        return Wording(f"lower, {label}", clause, lower=True, tolerated=_is_tolerated(-delta.mean, policy))
    return same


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
    return "too few cases moved", "but too few cases moved to be sure"
