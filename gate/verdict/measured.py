"""The verdict on a suite that was run."""

from collections.abc import Iterable
from dataclasses import replace
from statistics import fmean

from gate.sampling.counting import as_counted, is_failure
from gate.sampling.ledger import SIDES, Row, SuiteLedger
from gate.sampling.log import Records
from gate.sampling.manifest import Manifest
from gate.sampling.samples import to_sample
from gate.stats.decision import decide
from gate.stats.results import Decision
from gate.stats.sample import Sample
from gate.stats.scores import summarize
from gate.verdict import facts
from gate.verdict.details import case_details, count_groups, named_cases
from gate.verdict.model import Edits, SuiteVerdict, field_values
from gate.verdict.soundness import cached, mostly_fails

MOST_LOST = 0.1  # of the calls of a new suite that still counts as measured


def judge_measured(
    listed: SuiteVerdict, ledger: SuiteLedger, manifest: Manifest, records: Records
) -> SuiteVerdict:
    """`listed` holds what was known before any call."""
    logged, ledger = ledger.suite, as_counted(ledger)
    sample = to_sample(ledger, logged.indices(added=False))
    decision, problem = _decide(ledger, sample, manifest, records)
    overruns, unknown = facts.overruns(ledger, manifest.limits) if decision.delta else ((), [])
    if overruns:
        decision = replace(decision, verdict="hold", rules=(*decision.rules, "limit"))
    unchecked = (
        unknown and f"`limits.{unknown[0]}` can't be checked without token counts and, for cost, a price."
    )
    if decision.verdict == "pass" and (problem := logged.untried or unchecked or None):
        decision = replace(decision, verdict="error", outcome="not-evaluated")
    rows = [row for side in SIDES for row in ledger.rows[side].values()]
    base_rows, head_rows = (facts.regular_rows(ledger, ledger.rows[side]).values() for side in SIDES)
    return replace(
        listed,
        **field_values(decision),
        problem=problem,
        groups=count_groups(sample.cases),
        fingerprints_sent=any(row.fingerprinted for row in rows),
        base_facts=facts.side_facts(base_rows, logged.base_model),
        head_facts=facts.side_facts(head_rows, logged.head_model),
        edits=_edits(ledger),
        overruns=overruns,
        timeline=facts.timeline(rows),
        details=case_details(ledger, records, named_cases(decision)),
    )


def _decide(
    ledger: SuiteLedger, sample: Sample, manifest: Manifest, records: Records
) -> tuple[Decision, str | None]:
    state = ledger.suite.state
    stopped = ledger.stop
    if ledger.head_failed:
        return Decision(
            verdict="hold", outcome="regressed", rules=("no-answer",), cases=len(sample.cases)
        ), stopped
    unsound = mostly_fails(ledger, records) or cached(ledger)
    problem = " ".join(filter(None, (ledger.suite.problem, stopped))) or unsound
    if state == "changed" and (not problem or (not unsound and stopped and _runs_are_whole(sample))):
        decision = decide(sample, manifest.policy, suites=manifest.changed_suites)
        # A hold that whole runs had settled stands, even if the repeats that name its cases were cut short.
        if not problem or decision.verdict == "hold":
            return decision, _last_loss(ledger, records) if decision.doubt == "lost-calls" else None
    if state == "new":
        problem = problem or _unmeasured(ledger, sample, records)
    passes = state == "new" and not problem
    # Any other run that was cut short has no score worth showing.
    base_broken = state != "new" and _is_broken(ledger.rows["base"].values())
    head = summarize(sample.head) if passes or base_broken else None
    alone = Decision(
        verdict="pass" if passes else "error",
        outcome="new" if passes else "not-evaluated",
        cases=len(sample.cases),
        runs=len(head.runs) if head else 0,
        head=head,
        lost_calls=sample.base.lost + sample.head.lost,
    )
    return alone, problem


def _unmeasured(ledger: SuiteLedger, sample: Sample, records: Records) -> str | None:
    if sample.head.lost > MOST_LOST * sample.head.case.size:
        lost = f"{sample.head.lost:,} of {sample.head.case.size:,} calls"
        return f"{lost} got no score. {_last_loss(ledger, records)}"
    if not sample.head.answered().score.any():
        return "The new suite passes no case, so it could show no drop. Check its expected values."
    return None


def _is_broken(base: Iterable[Row]) -> bool:
    failed = [is_failure(row) for row in base if row.score is not None]
    return not failed or 2 * sum(failed) > len(failed)


def _runs_are_whole(sample: Sample) -> bool:
    base, head = sample.base.regular(), sample.head.regular()
    runs = int(head.run.max(initial=0))
    return (
        runs >= 2 and base.run.size == head.run.size == runs * len(sample.cases) and not base.lost + head.lost
    )


def _last_loss(ledger: SuiteLedger, records: Records) -> str | None:
    for side in reversed(SIDES):
        for _, row in sorted(ledger.rows[side].items()):
            if row.score is None:
                record = records.at(row.grade_place or row.place)
                return str(record.get("check_error") or record.get("error"))
    return None


def _edits(ledger: SuiteLedger) -> Edits:
    logged, head = ledger.suite, ledger.rows["head"]
    added = summarize(to_sample(ledger, logged.indices(added=True)).head)
    regular = facts.regular_rows(ledger, head).values()
    regraded = None
    if any(row.regraded is not None for row in regular):
        scores = [row.score if row.regraded is None else row.regraded for row in regular]
        regraded = fmean(score for score in scores if score is not None)
    return Edits(
        **field_values(logged.edits), added_score=added.mean if added else None, regraded_score=regraded
    )
