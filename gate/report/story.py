"""One paragraph for all of the suites: what moved, why that holds, and how sure a pass is."""

from collections.abc import Iterator, Sequence

from gate.log.manifest import AppliedPolicy
from gate.report import figures
from gate.report.judges import mostly_the_judge
from gate.report.prose import agree, capital, count, names, quote, strong
from gate.report.wording import as_one, broken_critical, describe, held_on_score, held_rules, saw_little
from gate.verdict.format import Overrun, Rule, SuiteVerdict, Verdict
from gate.verdict.notable import common_tag

MOST_REASONS = 5  # suites whose holds are explained
# The note on each of these already says what to do.
EXPLAINED: frozenset[Rule] = frozenset({"removed", "answer-leak", "no-answer", "limit"})


def story(verdict: Verdict, suites: Sequence[SuiteVerdict]) -> list[str]:
    reasons = (
        reason
        for suite in suites[:MOST_REASONS]
        for rule in held_rules(suite)
        if (reason := _why_held(rule, suite, suite.policy or verdict.policy, verdict))
    )
    return [*_case_moves(suites), *dict.fromkeys(reasons), *_certainty(verdict, suites)]


def next_step(verdict: Verdict) -> str:
    """What the author of a held change should do. It is empty where the notes already say so."""
    held = [suite for suite in verdict.suites if suite.verdict == "hold" and suite.outcome != "confounded"]
    if all(EXPLAINED.issuperset(suite.rules) for suite in held):
        return ""
    causes = {cause for suite in verdict.suites for cause in suite.causes}
    if not causes:
        return "Look at the cases below, mend the change and push."
    if len(causes) == 2 and any(
        each.cause_search and each.cause_search.outcome == "together" for each in held
    ):
        return "Undo one of them and push."
    return f"Undo or mend {agree(len(causes), 'that edit', 'those edits')} and push."


def _case_moves(suites: Sequence[SuiteVerdict]) -> Iterator[str]:
    broke, fixed, suspected = (
        [case for suite in suites for case in getattr(suite, move)]
        for move in ("broke", "fixed", "suspected")
    )
    held = any(suite.verdict == "hold" for suite in suites)
    were_fixed = f"{agree(len(fixed), 'was', 'were')} fixed"
    if broke:
        mended = f"{len(fixed):,} {were_fixed}" if fixed else "none was fixed"
        yield strong(f"{count(len(broke), 'case')} broke, {mended}.")
        yield from _common_tag(suites, len(broke))
        if len(broke) <= 3 or not held:
            yield f"Broke: {names(broke)}." + (f" Fixed: {names(fixed, 3)}." if fixed else "")
    elif fixed:
        mended = strong(f"{count(len(fixed), 'case')} {were_fixed}:")
        yield f"{mended} {names(fixed, 3)}."
    # When a hold has confirmed breaks, the unconfirmed ones add nothing, and are only listed in a fold.
    if suspected and not broke and any(map(held_on_score, suites)):
        yield f"{count(len(suspected), 'case')} fell: {names(suspected, 3)}."
    elif suspected and not (broke and held):
        yield (
            f"{count(len(suspected), 'case')} may have broken, with too few repeats to be sure: "
            f"{names(suspected, 3)}."
        )


def _common_tag(suites: Sequence[SuiteVerdict], broke: int) -> Iterator[str]:
    for suite in suites:
        if len(suite.broke) == broke and (found := common_tag(suite)):
            share = "All" if found[1] == broke else f"{found[1]:,} of the"
            yield f"{share} {broke:,} are tagged {quote(found[0])}."


def _why_held(rule: Rule, suite: SuiteVerdict, policy: AppliedPolicy, verdict: Verdict) -> str | None:
    """Why the rule held the suite, or None where the heading and the table already show it."""
    alone = not held_on_score(suite)
    unclear = suite.delta is not None and suite.delta.high >= 0
    weights = "is clear on the cases that the base passes reliably, and in the follow-up calls"
    match rule:
        case "large-drop" if unclear and verdict.together:
            return (
                "The interval spans zero because few cases moved, but a drop this large is held when it "
                "repeats, whatever the other suites gain."
            )
        case "large-drop" if unclear:
            return (
                f"The interval spans zero because few cases moved, but a drop of {policy.max_drop:g} points "
                "or more is held when it repeats."
            )
        case "across-cases" if unclear and "large-drop" not in suite.rules:
            return f"The interval spans zero, but the drop {weights}."
        case "together":
            fell = [each.name for each in verdict.suites if "together" in each.rules]
            if not (verdict.together and verdict.together.held):
                return f"The other suites also fell, taken together: {names(fell, 8)}."
            spans = verdict.together.delta.high >= 0
            return (
                f"No suite fell enough to be held by itself, but together they did: {names(fell, 8)}."
                + f" Their interval spans zero, but the drop {weights}." * spans
            )
        case "only-breaks" if alone and suite.runner:
            return (
                "Repeated runs confirm it. A test may stand for a whole data set, so one broken test holds a "
                "change. Each test that improves excuses only three."
            )
        case "only-breaks" if alone:
            return (
                "Repeated calls confirm it. However small the drop, two broken cases hold a change. "
                "Each case that improves excuses only three."
            )
        case "critical":
            ids = [
                id_ for each in verdict.suites if "critical" in each.rules for id_ in broken_critical(each)
            ]
            which = f"{names(ids)} {agree(len(ids), 'is', 'are')}" if ids else "A case that broke is"
            return f"{which} marked critical, which holds the change whatever the suite's score."
        case "tag" if alone:
            return "A clear drop on one tag is held, even when the suite as a whole would pass."
        case "fingerprint" if alone:
            return "A clear drop on one backend is held, even when the suite as a whole would pass."
        case "answer-leak":
            columns = names(suite.edits.leaked) or "an expected answer"
            return (
                f"The prompt now reads {columns}, which only the checks used. "
                "A model that is shown the expected answer proves nothing by repeating it."
            )
        case "removed":
            return "Deleting a suite lowers the bar, so it needs a maintainer's acceptance."
        case "limit":
            overruns = [(each, over) for each in verdict.suites for over in each.overruns]
            return " ".join(
                _over_limit(measure, overruns)
                for measure in dict.fromkeys(over.measure for _, over in overruns)
            )
    return None


def _over_limit(measure: str, overruns: Sequence[tuple[SuiteVerdict, Overrun]]) -> str:
    own = {suite.name: over for suite, over in overruns if over.measure == measure}
    worst = max(own.values(), key=lambda over: over.rise)
    rise = f"{'up to ' * (len(own) > 1)}{worst.rise:,.1%}"
    where = f" in {names([*own], 3)}" * (len({suite.name for suite, _ in overruns}) > 1)
    return f"{capital(measure)} per case rose {rise}{where}; the limit is {worst.limit * 100:g}%."


def _certainty(verdict: Verdict, suites: Sequence[SuiteVerdict]) -> Iterator[str]:
    """For a pass: how large a drop the run rules out, or that it could have missed a large one."""
    whole = as_one(verdict, suites)
    if whole is None or whole.outcome == "improved" or any(suite.verdict != "pass" for suite in suites):
        return
    policy, scope = whole.policy or verdict.policy, " over all the suites" * (whole not in suites)
    if describe(whole, policy).lower:
        up = f"{whole.cases_up:,}" if whole.cases_up else "none"
        yield f"{count(whole.cases_down, 'case')} went down and {up} went up."
    if saw_little(whole, policy):
        flaw = "too few cases" if whole.needs == "cases" else "too much noise"
        could_repeat = whole.runs >= (policy.most_runs or policy.repeats) or verdict.source == "compare"
        judges_noise = any(suite.judge and mostly_the_judge(suite.judge.noise_share) for suite in suites)
        more = whole.needs if could_repeat and not judges_noise else "cases"
        yield f"{strong(f'This run could see little, with {flaw}.')} A drop of 10 points could have passed."
        yield f"More {more} would help."
    elif whole.ruled_out:
        yield f"This run rules out a drop of more than {figures.points(whole.ruled_out)} points{scope}."
    elif whole.ruled_out is not None:
        yield f"This run rules out any drop{scope}."
