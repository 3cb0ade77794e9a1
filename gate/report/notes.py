"""What else a reviewer must know, each thing once."""

from collections import Counter
from collections.abc import Iterator, Sequence

from gate.log.manifest import AppliedPolicy
from gate.report import figures
from gate.report.blocks import Block, Bullets, Room
from gate.report.edits import edit_notes
from gate.report.judges import JUDGES_NOISE, judge_notes, mostly_the_judge
from gate.report.plan import shutdown_notes
from gate.report.prose import agree, count, left_out, names, quote, series, strong
from gate.report.wording import changed_suites, grouped, suite_names
from gate.verdict.format import SideFacts, SuiteVerdict, Verdict
from gate.verdict.notable import same_requests, saw_little

FAILURES = {"too-long": "over the context limit"}
NO_SCORE = ("lost", "check-error")
UNITS = ((2 * 86_400, 86_400, "day"), (2 * 3600, 3600, "hour"), (60, 60, "minute"))  # from, length, name


def note_blocks(verdict: Verdict, room: Room) -> Iterator[Block]:
    changed = changed_suites(verdict)
    unchanged = [suite for suite in verdict.suites if suite.outcome == "unchanged"]
    about = grouped((*changed, *unchanged), lambda suite: suite_notes(suite, verdict.policy))
    everywhere = changed or unchanged[:1] * (len(unchanged) == 1)
    own = [_about(suites, note, suites == everywhere) for note, suites in about.items()]
    notes = [*_reuse(verdict), *own[: room.notes], *call_notes(changed), *_on_the_run(verdict)]
    notes += left_out(len(own), room.notes, "note")
    yield from [Bullets(notes)] if len(notes) > 1 else notes


def _about(suites: Sequence[SuiteVerdict], note: str, is_everywhere: bool) -> str:
    """The note with the suites that it is about. "In each" keeps a count from being read as their sum."""
    if len(suites) > 1 and any(map(str.isdigit, note)):
        return f"In each {'suite' if is_everywhere else f'of {suite_names(suites)}'}: {note}"
    return note if is_everywhere else f"{suite_names(suites)}: {note}"


def _age(seconds: float) -> str:
    spelt = (count(int(seconds // length), name) for least, length, name in UNITS if seconds >= least)
    return next(spelt, "less than a minute")


def _reuse(verdict: Verdict) -> Iterator[str]:
    if kept := verdict.kept:
        origin = f", on {quote(kept.head[:7])}" if kept.head else ""
        saved = count(kept.calls, "call") + (f" and {figures.dollars(kept.dollars)}" if kept.dollars else "")
        yield (
            f"{strong('This verdict was kept')} from {_age(kept.age)} ago{origin}, since no request, check "
            f"or policy has changed. That saved {saved}. For new answers, re-run the job, or pass "
            f"{quote('--fresh')}."
        )
    elif verdict.fresh and verdict.calls:
        yield "This run sampled afresh, and took nothing from the store."


def _on_the_run(verdict: Verdict) -> Iterator[str]:
    if verdict.settings_edited:
        edited = names(verdict.settings_edited)
        yield f"This change edits {edited}. Until it is merged, the base's settings apply."
    yield from shutdown_notes(verdict.shutdowns, quote)
    if verdict.picked:
        yield f"Only {names(verdict.picked)} {agree(len(verdict.picked), 'was', 'were')} looked at."
    unchanged = (suite for suite in verdict.suites if suite.outcome == "unchanged")
    if idle := [suite.name for suite in unchanged if not (suite.judge and suite.judge.regrading)]:
        yield f"Unchanged, so not compared: {names(idle)}."


def call_notes(suites: Sequence[SuiteVerdict]) -> Iterator[str]:
    """The calls that went wrong, got no score or were not needed, each as one total over the suites."""

    def within(some: Sequence[SuiteVerdict]) -> str:
        return f" in {suite_names(some)}" * (len(some) < len(suites))

    if failed := [suite for suite in suites if failure_counts(suite.base_facts, suite.head_facts)]:
        base = failure_counts(*(suite.base_facts for suite in failed)) or "none"
        head = failure_counts(*(suite.head_facts for suite in failed)) or "none"
        yield f"Calls that went wrong{within(failed)}: {head} with this change; {base} on the base."
    if lost := [suite for suite in suites if suite.lost_calls and suite.doubt != "lost-calls"]:
        judged = all(suite.verdict != "error" and suite.delta for suite in lost)
        same = " The verdict is the same however they would have scored." * judged
        yield f"{count(sum(suite.lost_calls for suite in lost), 'call')}{within(lost)} got no score.{same}"
    sent = [suite.requests for suite in suites if suite.requests and suite.head]
    if spared := sum(each.shared + each.stored for each in sent):
        total = spared + sum(each.live for each in sent)
        yield f"Of {count(total, 'request')} to a model, {spared:,} needed no call."


def failure_counts(*sides: SideFacts | None) -> str:
    """Such as "12 cut off, 1 refused". Calls that got no score are left out, and have a note of their own."""
    kinds = sum((Counter(facts.failures) for facts in sides if facts), Counter[str]())
    return ", ".join(
        f"{times:,} {FAILURES.get(kind, kind.replace('-', ' '))}"
        for kind, times in sorted(kinds.items())
        if kind not in NO_SCORE
    )


def suite_notes(suite: SuiteVerdict, policy: AppliedPolicy) -> list[str]:
    return [
        *_not_compared(suite),
        *_backends(suite),
        *_weak_spots(suite, suite.policy or policy),
        *edit_notes(suite),
        *_requests(suite),
        *_runner(suite),
        *judge_notes(suite),
    ]


def _not_compared(suite: SuiteVerdict) -> Iterator[str]:
    if suite.outcome == "new":
        yield "The base has no such suite, so it was only measured. It gates changes once it is merged."
    if suite.unpaired:
        yield f"Only one side has results for {count(suite.unpaired, 'case')}."


def _backends(suite: SuiteVerdict) -> Iterator[str]:
    base, head = (facts.model if facts else None for facts in (suite.base_facts, suite.head_facts))
    if suite.model_changed and base and head and base != head:
        yield f"The model changed from {quote(base)} to {quote(head)}, which is part of what was tested."
    elif suite.model_changed:
        yield "The model or its parameters changed, which is part of what was tested."
    elif suite.backends == "differed" and suite.outcome != "confounded":
        yield (
            "The backends differed: the provider served the two sides from different ones, "
            "so a change in score may be theirs and not the prompt's."
        )
    if suite.backends == "changed":
        yield "The backend changed during the run, and the verdict allows for that."
    if suite.base and suite.head and suite.delta:
        allowance = suite.delta.mean - (suite.head.mean - suite.base.mean)
        if abs(allowance) >= 0.0005:
            yield (
                "The sides got different mixes of backends. The table's change allows for that, so it is not "
                "quite the difference of the two scores."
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


def _requests(suite: SuiteVerdict) -> Iterator[str]:
    if not ((sent := suite.requests) and suite.head):
        return
    if not sent.live + sent.shared + sent.stored:
        yield (
            "The gate saw no call to a model, so it shared none and knows no cost. If the code makes some, "
            f"list their host under {quote('proxy')}; Node must be 22.21 or later, but not 23."
        )
    elif same_requests(suite):
        yield (
            f"{strong('This change altered none of the requests that the gate saw,')} so both sides got "
            "the same replies. If it edits a prompt, no case reaches that prompt."
        )


def _runner(suite: SuiteVerdict) -> Iterator[str]:
    if suite.runner and suite.verdict == "pass" and (suite.broke or suite.suspected):
        yield (
            "If a test that fell stands for many cases, such as an overall accuracy, give it the property "
            f"{quote('critical')}, so that it can hold a change whatever the other tests do."
        )
    if suite.skipped:
        verb = agree(suite.skipped, "is", "are")
        example = f", such as {quote(suite.skipped_example, 200)}" * bool(suite.skipped_example)
        yield f"{count(suite.skipped, 'test')} that the base never scores {verb} left out{example}."
    if suite.runner and suite.head and suite.head_facts and suite.requests is None:
        unseen = {"fingerprints": suite.fingerprints_sent, "cost": suite.head_facts.dollars is not None}
        if lacking := [name for name, seen in unseen.items() if not seen]:
            effect = "" if suite.fingerprints_sent else ", so a change of backend would go unnoticed"
            yield f"The runner's results have no {series(lacking, 'or')}{effect}."
