"""What else a reviewer must know of a suite."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from gate.core.text import clip
from gate.log.manifest import AppliedPolicy
from gate.report import figures
from gate.report.blocks import Block, Room, Verbatim
from gate.report.judges import JUDGES_NOISE, judge_notes, mostly_the_judge
from gate.report.prose import agree, count, names, quote, series, strong
from gate.report.wording import saw_little
from gate.verdict.format import Edits, SideFacts, SuiteVerdict

FAILURES = {"too-long": "with too long a prompt"}
MOST_DIFFS = 3
NO_SCORE = ("lost", "check-error")


def suite_notes(suite: SuiteVerdict, policy: AppliedPolicy) -> list[str]:
    return [
        *_not_compared(suite),
        *_backends(suite),
        *_weak_spots(suite, suite.policy or policy),
        *_failures(suite),
        *_edits(suite.edits),
        *_requests(suite),
        *_runner(suite),
        *judge_notes(suite),
    ]


def _not_compared(suite: SuiteVerdict) -> Iterator[str]:
    if suite.doubt == "no-cases":
        yield "No case has a score on both sides. Check that the two sides' case ids match."
    elif suite.doubt == "never-passes":
        yield "A suite that always fails can't show a drop. Check its expected values against the answers."
    elif suite.doubt == "cannot-fail":
        yield (
            "Even a change that failed every case would pass. Add cases that the base passes, run it more "
            f"often, or lower the {quote('tolerance')}."
        )
    elif suite.doubt == "not-shown":
        fix = f"It would take about {count(suite.cases_needed, 'case')}." if suite.cases_needed else ""
        yield (
            f"Under {quote('rule: non-inferior')}, the interval must rule out a drop beyond the "
            f"{quote('tolerance')}. {fix or 'At this score, no number of cases would: raise it.'}"
        )
    elif suite.doubt == "lost-calls":
        yield (
            f"{count(suite.lost_calls, 'call')} got no score, and the verdict depends on how they would have "
            f"scored.{'' if suite.unpaired or suite.runner else ' Run the check again.'}"
        )
    elif suite.outcome == "not-evaluated" and suite.head and not suite.base:
        yield (
            f"This change scores {strong(figures.percent(suite.head.mean))}, but the base has no score to "
            "compare it with. If it repairs the base, a maintainer can accept it."
        )
    elif suite.outcome == "new":
        yield "The base has no such suite, so it was only measured. It gates changes once it is merged."
    if suite.unpaired:
        yield f"Only one side has results for {count(suite.unpaired, 'case')}."


def _backends(suite: SuiteVerdict) -> Iterator[str]:
    base, head = (facts.model if facts else None for facts in (suite.base_facts, suite.head_facts))
    if suite.model_changed and base and head and base != head:
        yield f"The model changed from {quote(base)} to {quote(head)}, which is part of what was tested."
    elif suite.model_changed:
        yield "The model or its parameters changed, which is part of what was tested."
    elif suite.backends == "differed" or suite.outcome == "confounded":
        advice = " Run the check again to compare like with like." if suite.verdict == "hold" else ""
        yield (
            "The backends differed: the provider served the two sides from different ones, "
            f"so a change in score may be theirs and not the prompt's.{advice}"
        )
    if suite.backends == "changed":
        yield "The backend changed during the run, and the verdict allows for that."
    if suite.base and suite.head and suite.delta:
        allowance = suite.delta.mean - (suite.head.mean - suite.base.mean)
        if abs(allowance) >= 0.0005:
            yield (
                "The sides got different mixes of backends. Going by how each serves the base, that explains "
                f"{figures.signed(-allowance)} points, which the change leaves out."
            )


def _weak_spots(suite: SuiteVerdict, policy: AppliedPolicy) -> Iterator[str]:
    if suite.delta is None or suite.verdict == "error":
        return
    if suite.noise_floor is None:
        yield (
            "With a single run of the base, no noise floor can be measured. "
            "Only a drop that is consistent across cases can be caught."
        )
    if suite.groups and suite.groups < suite.units:
        yield (
            f"The {quote('group')} column makes only {count(suite.groups, 'group')}, too few to test "
            f"across, so each case counts by itself. For a category, use {quote('tags')}."
        )
    if suite.verdict != "pass":
        return
    if suite.judge and mostly_the_judge(suite.judge.noise_share):
        yield JUDGES_NOISE
    if saw_little(suite, policy) and suite.groups and suite.units < suite.cases:
        yield (
            f"The {quote('group')} column makes its {count(suite.cases, 'case')} count as {suite.groups:,}. "
            f"If that column is only a category, rename it to {quote('tags')}."
        )


def failure_counts(facts: SideFacts | None) -> str:
    """Such as "12 cut off, 1 refused". Calls that got no score are left out, and have a note of their own."""
    kinds = sorted(facts.failures.items()) if facts else []
    return ", ".join(
        f"{times:,} {FAILURES.get(kind, kind.replace('-', ' '))}"
        for kind, times in kinds
        if kind not in NO_SCORE
    )


def _failures(suite: SuiteVerdict) -> Iterator[str]:
    base, head = failure_counts(suite.base_facts), failure_counts(suite.head_facts)
    if base or head:
        yield f"Calls that went wrong: {head or 'none'} with this change; {base or 'none'} on the base."
    if suite.lost_calls and suite.doubt != "lost-calls":
        judged = suite.verdict != "error" and suite.delta is not None
        same = " The verdict is the same whether scored for or against this change." * judged
        yield f"{count(suite.lost_calls, 'call')} got no score.{same}"


def _edits(edits: Edits) -> Iterator[str]:
    changes = [
        phrase.format(count(number, "case"))
        for number, phrase in (
            (edits.added, "adds {}"),
            (edits.edited, "edits the inputs of {}"),
            (edits.deleted, "deletes {}"),
            (edits.regraded, "edits the checks or expected values of {}"),
            (edits.relabelled, "relabels {}"),
            (edits.judge, "edits the judge"),
            (edits.judge_examples, "edits its examples" if edits.judge else "edits the judge's examples"),
        )
        if number
    ]
    if edits.columns:
        yield f"The base's cases lack {names(edits.columns)}, so this change supplies those inputs itself."
    if not changes:
        return
    note = f"This change {series(changes)}. Until it is merged, only the base's cases and checks count."
    if edits.added_score is not None:
        which = series(
            [word for word, number in (("added", edits.added), ("edited", edits.edited)) if number]
        )
        note += f" It scores {figures.percent(edits.added_score)} on the {which} cases."
    if edits.regraded_score is not None:
        note += f" Under its own checks it scores {figures.percent(edits.regraded_score)}."
    yield note


def _requests(suite: SuiteVerdict) -> Iterator[str]:
    if not ((sent := suite.requests) and suite.head):
        return
    total = sent.live + sent.shared + sent.stored
    if not total:
        yield (
            "The gate saw no call to a model, so it shared none and knows no cost. If the code makes some, "
            f"list their host under {quote('proxy')}; Node must be 22.21 or later, but not 23."
        )
    elif suite.base and not sent.differing:
        yield (
            f"{strong('This change altered none of the requests that the gate saw,')} so both sides got "
            "the same replies. If it edits a prompt, this suite doesn't cover that prompt."
        )
    if sent.shared + sent.stored:
        yield f"Of {count(total, 'request')} to a model, {sent.shared + sent.stored:,} needed no call."


def sent_blocks(suites: Sequence[SuiteVerdict], room: Room, *, named: bool) -> Iterator[Block]:
    """What changed in the requests of the team's code. A diff that several suites share is shown once."""
    diffs = defaultdict(list)
    for suite in suites:
        if (sent := suite.requests) and (sent.removed or sent.added):
            lines = [*(f"- {line}" for line in sent.removed), *(f"+ {line}" for line in sent.added)]
            diffs["\n".join(lines)].append(suite.name)
    for diff, own in [*diffs.items()][:MOST_DIFFS]:
        yield (
            f"{names(own, 3)}: " * named + "What the model is sent changed, in the changed files' own words:"
        )
        yield Verbatim(clip(diff, room.problem), "diff")


def _runner(suite: SuiteVerdict) -> Iterator[str]:
    if suite.edits.test_files:
        yield (
            f"This change edits the tests in {names(suite.edits.test_files, 3)}. Until it is merged, both "
            "sides get the base's copy, so those edits were not run."
        )
    if void := suite.edits.void_passes:
        yield (
            f"{count(void, 'case')} {agree(void, 'passes', 'pass')} under assertions that this change edits. "
            "Its score counts those passes, so the true drop may be larger."
        )
    if suite.runner and suite.verdict == "pass" and (suite.broke or suite.suspected):
        yield (
            "If a test that fell stands for many cases, such as an overall accuracy, give it the property "
            f"{quote('critical')}, so that it can hold a change whatever the other tests do."
        )
    if suite.skipped:
        verb = agree(suite.skipped, "is", "are")
        yield f"{count(suite.skipped, 'test')} {verb} left out, as skipped, unscored or renamed each run."
    if suite.runner and suite.head and suite.head_facts and suite.requests is None:
        unseen = {"fingerprints": suite.fingerprints_sent, "cost": suite.head_facts.dollars is not None}
        if lacking := [name for name, seen in unseen.items() if not seen]:
            effect = "" if suite.fingerprints_sent else ", so a change of backend would go unnoticed"
            yield f"The runner's results have no {series(lacking, 'or')}{effect}."
