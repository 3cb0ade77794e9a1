"""The verdict on a pull request, from its call log."""

from collections.abc import Iterable
from dataclasses import fields, replace
from statistics import fmean
from typing import Any

from gate.sampling.ledger import SIDES, Ledger, Row, SuiteLedger
from gate.sampling.log import Records
from gate.sampling.manifest import Manifest
from gate.stats import Decision, Sample, decide, overall, summarize
from gate.verdict import facts
from gate.verdict.details import case_details
from gate.verdict.model import CaseStatus, Edits, SuiteVerdict, Verdict

CODE_FAILURES = ("crashed", "timed-out")
NOT_RUN = {
    "unchanged": Decision(verdict="pass", outcome="unchanged"),
    "removed": Decision(verdict="hold", outcome="removed", rules=("removed",)),
    "leak": Decision(verdict="hold", outcome="not-evaluated", rules=("answer-leak",)),
    "refused": Decision(verdict="error", outcome="not-evaluated"),
}


def judge(ledger: Ledger) -> Verdict:
    manifest = ledger.manifest
    with Records() as records:
        suites = tuple(_suite(suite, manifest, records) for suite in ledger.suites.values())
    return Verdict(
        verdict=overall(suite.verdict for suite in suites),
        calls=ledger.totals.calls,
        config=manifest.config,
        base=manifest.base,
        head=manifest.head,
        policy=manifest.policy,
        settings_edited=manifest.settings_edited,
        spend=facts.spend(ledger.totals),
        suites=suites,
    )


def field_values(instance: Any) -> dict[str, Any]:
    return {field.name: getattr(instance, field.name) for field in fields(instance)}


def named_cases(decision: Decision) -> dict[CaseStatus, Iterable[str]]:
    return {
        "broke": decision.broke,
        "suspected": decision.suspected,
        "fixed": decision.fixed,
        "flaky": decision.flaky,
    }


def _suite(ledger: SuiteLedger, manifest: Manifest, records: Records) -> SuiteVerdict:
    logged = ledger.suite
    known: dict[str, Any] = {
        "name": logged.name,
        "model_changed": logged.model_changed,
        "changed_files": logged.changed_files,
    }
    if logged.state in NOT_RUN:
        decision = replace(NOT_RUN[logged.state], cases=logged.size)
        return SuiteVerdict(
            **field_values(decision),
            **known,
            problem=logged.problem,
            edits=Edits(**field_values(logged.edits)),
        )

    sample = ledger.sample([index for index, case in enumerate(logged.cases) if not case.added])
    decision, problem = _decide(ledger, sample, manifest, records)
    overruns, unknown = facts.overruns(ledger, manifest.limits) if decision.delta else ((), [])
    if overruns:
        decision = replace(decision, verdict="hold", rules=(*decision.rules, "limit"))
    elif unknown and decision.verdict == "pass":
        decision = replace(decision, verdict="error", outcome="not-evaluated")
        problem = f"`limits.{unknown[0]}` can't be checked without token counts and, for cost, a price."
    rows = [row for side in SIDES for row in ledger.rows[side].values()]
    base_rows, head_rows = (facts.regular_rows(ledger, ledger.rows[side]).values() for side in SIDES)
    return SuiteVerdict(
        **field_values(decision),
        **known,
        problem=problem,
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
    problem = " ".join(filter(None, (ledger.suite.problem, stopped))) or crash_problem(ledger, records)
    if state == "changed" and (not problem or (stopped and _runs_are_whole(sample))):
        decision = decide(sample, manifest.policy, suites=manifest.changed_suites)
        # A hold that whole runs had settled stands, even if the repeats that name its cases were cut short.
        if not problem or decision.verdict == "hold":
            return decision, _last_loss(ledger, records) if decision.doubt == "lost-calls" else None
    passes = state == "new" and not problem
    # Any other run that was cut short has no score worth showing.
    base_broken = state != "new" and not any(_is_answer(row) for row in ledger.rows["base"].values())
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


def _is_answer(row: Row) -> bool:
    return row.score is not None and row.kind not in CODE_FAILURES


def _runs_are_whole(sample: Sample) -> bool:
    base, head = sample.base.regular(), sample.head.regular()
    runs = int(head.run.max(initial=0))
    return (
        runs >= 2 and base.run.size == head.run.size == runs * len(sample.cases) and not base.lost + head.lost
    )


def crash_problem(ledger: SuiteLedger, records: Records) -> str | None:
    """Code that never ran is no yardstick. A head that always crashes against a sound base is simply held."""
    side = "base" if ledger.suite.state == "changed" else "head"
    rows = ledger.rows["base"] or ledger.rows["head"]
    if not rows or any(row.kind not in CODE_FAILURES for row in rows.values()):
        return None
    return f"The {side}'s code failed on every case. {records.at(rows[min(rows)].place)['error']}"


def _last_loss(ledger: SuiteLedger, records: Records) -> str | None:
    for side in reversed(SIDES):
        for _, row in sorted(ledger.rows[side].items()):
            if row.score is None:
                record = records.at(row.grade_place or row.place)
                return str(record.get("check_error") or record.get("error"))
    return None


def _edits(ledger: SuiteLedger) -> Edits:
    logged, head = ledger.suite, ledger.rows["head"]
    added = summarize(ledger.sample([index for index, case in enumerate(logged.cases) if case.added]).head)
    regular = facts.regular_rows(ledger, head).values()
    regraded = None
    if any(row.regraded is not None for row in regular):
        scores = [row.score if row.regraded is None else row.regraded for row in regular]
        regraded = fmean(score for score in scores if score is not None)
    return Edits(
        **field_values(logged.edits), added_score=added.mean if added else None, regraded_score=regraded
    )
