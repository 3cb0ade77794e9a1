"""For all of the suites at once: what moved, why that holds or how sure a pass is, and what to do."""

from collections.abc import Iterator, Sequence

from gate.core.settings import ACCEPT_LABEL
from gate.core.text import clip
from gate.report import figures
from gate.report.blocks import Block, Room, Verbatim, first_few
from gate.report.cases import Named, case_name, moved
from gate.report.judges import mostly_the_judge
from gate.report.prose import agree, count, first_of, quote, series, strong
from gate.report.reasons import MEND, UNJUDGED, WORSE
from gate.report.wording import Suite, as_one, changed_suites, describe, fill, grouped, reasons, suite_names
from gate.stats.results import TagSlice
from gate.verdict.format import SuiteVerdict, Verdict
from gate.verdict.notable import (
    carrying,
    common_tag,
    dropped,
    held_on_score,
    saw_little,
    saw_no_change,
    shared_tag,
)

MOST_NAMED = 3  # cases


def story(verdict: Verdict, suites: Sequence[SuiteVerdict]) -> list[str]:
    why = [fill(text, own) for text, own in grouped(suites, _why).items()]
    if len(suites) > 1 and verdict.together and verdict.together.held and verdict.together.delta.high >= 0:
        why.append(WORSE.if_unclear.format(suites="all the suites together"))
    return [*_sure(suites), *_where(verdict, suites), *why, *_unsure(suites), *_certainty(verdict, suites)]


def problem_blocks(problem: str | None, suites: Sequence[Suite], room: Room) -> Iterator[Block]:
    """The run's own problem, and then those of its suites."""
    if problem:
        yield Verbatim(clip(problem, room.problem))
    told: list[list[Block]] = []
    for text, own in grouped(suites[: room.suites], lambda suite: [suite.problem]).items():
        whose = [f"{suite_names(own)}:"] * (len(own) < len(suites))
        told.append([*whose, Verbatim(clip(text, room.problem))])
    yield from first_few("The problem in other suites", told)


def what_to_do(verdict: Verdict, room: Room) -> Iterator[str]:
    """A paragraph, unless the change passed."""
    to_do = grouped(changed_suites(verdict), lambda suite: [each.to_do for each in reasons(suite)[:1]])
    steps = [fill(text, own) for text, own in to_do.items()]
    if causes := {cause for suite in verdict.suites for cause in suite.causes}:
        either = any(each.cause_search and each.cause_search.outcome == "together" for each in verdict.suites)
        edits = {1: "that edit", 2: "one of them" if either else "both edits"}.get(len(causes), "those edits")
        steps = [f"Undo or mend {edits} and push.", *(step for step in steps if step != MEND)]
    if verdict.problem and not steps:
        steps = [UNJUDGED.to_do]
    if verdict.verdict == "hold" and verdict.source == "run" and room.can_be_accepted:
        steps.append(f"To merge it as it is, a maintainer can add the label {quote(ACCEPT_LABEL)}.")
    if steps:
        yield " ".join([strong("What to do:"), *steps])


def _why(suite: SuiteVerdict) -> Iterator[str]:
    """The leading rule's explanation, and any other rule that is not one more way to see the same drop."""
    found, leading = reasons(suite), 2 if suite.outcome == "confounded" else 1
    delta = (suite if held_on_score(suite) else next(iter(carrying(suite)), suite)).delta
    for each in found[:leading]:
        yield each.if_unclear if each.if_unclear and delta and delta.high >= 0 else each.why
    yield from (f"Also, {other.clause}." for other in found[leading:] if other.clause != WORSE.clause)


def sure_moves(suites: Sequence[SuiteVerdict]) -> str:
    """Such as "14 cases broke, 1 was fixed"."""
    broke, fixed = sum(len(suite.broke) for suite in suites), sum(len(suite.fixed) for suite in suites)
    return ", ".join(_counts("case", (broke, "broke"), (fixed, f"{agree(fixed, 'was', 'were')} fixed")))


def _sure(suites: Sequence[SuiteVerdict]) -> Iterator[str]:
    broke, fixed = moved(suites, "broke"), moved(suites, "fixed")
    if sure := sure_moves(suites):
        listed = _listed(broke or fixed, suites)
        if listed and not (broke and fixed):
            yield f"{strong(f'{sure}:')} {listed}."
        else:
            yield strong(f"{sure}.") + f" Broke: {listed}." * bool(listed)


def _unsure(suites: Sequence[SuiteVerdict]) -> Iterator[str]:
    fell, rose, sure = moved(suites, "suspected"), moved(suites, "maybe_fixed"), sure_moves(suites)
    ways = (len(fell), "went from passing to failing"), (len(rose), "went from failing to passing")
    if unsure := _counts("more case" if sure else "case", *ways):
        listed = "" if sure or (fell and rose) else _listed(fell or rose, suites)
        yield f"{series(unsure)}, in too few calls to be sure{listed and f': {listed}'}."


def _listed(cases: Sequence[Named], suites: Sequence[SuiteVerdict]) -> str:
    """The first few names. It is empty for a hold with more, which has a table of them."""
    if len(cases) > MOST_NAMED and any(suite.verdict != "pass" for suite in suites):
        return ""
    homes = {suite for suite, _ in cases}
    shown = first_of([case_name(*each, named=len(homes) > 1) for each in cases[:MOST_NAMED]], len(cases))
    return shown + f" in {quote(cases[0][0])}" * (len(homes) == 1 < len(suites))


def _counts(noun: str, *moves: tuple[int, str]) -> list[str]:
    """Only the first count has the noun. A move that no case made is left out."""
    made = [(number, verb) for number, verb in moves if number]
    return [f"{f'{n:,}' if place else count(n, noun)} {verb}" for place, (n, verb) in enumerate(made)]


def _where(verdict: Verdict, suites: Sequence[SuiteVerdict]) -> Iterator[str]:
    """The tag that carries the drop, or else one that most of the broken cases have."""
    held = dropped(verdict) if len(suites) > 1 else suites
    tag = next(iter(carrying(held[0])), None) if len(held) == 1 else shared_tag(verdict)
    if isinstance(tag, TagSlice) and (others := sum(suite.cases for suite in held) - tag.cases) > 0:
        net = sum(suite.cases * suite.delta.mean for suite in held if suite.delta)
        drop, rest = figures.points(tag.delta.mean), (net - tag.cases * tag.delta.mean) / others
        yield (
            f"The {count(tag.cases, 'case')} tagged {quote(tag.tag)} fell by {drop} points, and the other "
            f"{others:,} moved by {figures.signed(rest)}."
        )
    elif found := common_tag(suites):
        broke = sum(len(suite.broke) for suite in suites)
        share = "All" if found[1] == broke else f"{found[1]:,} of the"
        yield f"{share} {broke:,} that broke are tagged {quote(found[0])}."


def weakest(suites: Sequence[SuiteVerdict]) -> SuiteVerdict | None:
    """The suite that rules out least. It speaks for suites that can't be pooled, as with a win rate."""
    compared = (suite for suite in suites if suite.delta and not saw_no_change(suite))
    return max(compared, key=lambda suite: 1 if suite.ruled_out is None else suite.ruled_out, default=None)


def _certainty(verdict: Verdict, suites: Sequence[SuiteVerdict]) -> Iterator[str]:
    """For a pass: how large a drop the run rules out, or that it could have missed a large one."""
    whole = as_one(verdict, suites) or weakest(suites)
    passed = all(suite.verdict == "pass" for suite in suites)
    if not (whole and passed) or whole.outcome == "improved" or all(map(saw_no_change, suites)):
        return
    policy, is_one_of_many = whole.policy or verdict.policy, not as_one(verdict, suites)
    scope = " in any suite" if is_one_of_many else " over all the suites" * (whole not in suites)
    if policy.rule != "range" and any(suite.broke for suite in suites):
        yield f"Too few broke to hold the change{', given those that improved' * bool(whole.cases_up)}."
    if describe(whole, policy).lower and not is_one_of_many:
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
