"""The verdict on a pull request, from its call log."""

from dataclasses import replace

from gate.sampling.ledger import Ledger, SuiteLedger
from gate.sampling.log import Records
from gate.sampling.manifest import Manifest
from gate.stats.results import Decision, overall
from gate.verdict.model import Edits, Spend, SuiteVerdict, Verdict, field_values

NOT_JUDGED = Decision(verdict="error", outcome="not-evaluated")
NOT_RUN = {
    "unchanged": Decision(verdict="pass", outcome="unchanged"),
    "removed": Decision(verdict="hold", outcome="removed", rules=("removed",)),
    "leak": Decision(verdict="hold", outcome="not-evaluated", rules=("answer-leak",)),
    "refused": NOT_JUDGED,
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
        spend=spend(ledger),
        suites=suites,
    )


def spend(ledger: Ledger) -> Spend:
    totals = ledger.totals
    return Spend(
        judge_calls=totals.judge_calls,
        input_tokens=totals.input_tokens,
        output_tokens=totals.output_tokens,
        dollars=None if totals.unpriced else totals.nanodollars / 1e9,
    )


def _suite(ledger: SuiteLedger, manifest: Manifest, records: Records) -> SuiteVerdict:
    logged = ledger.suite
    listed = SuiteVerdict(
        **field_values(replace(NOT_RUN.get(logged.state, NOT_JUDGED), cases=logged.size)),
        name=logged.name,
        problem=logged.problem,
        model_changed=logged.model_changed,
        changed_files=logged.changed_files,
        edits=Edits(**field_values(logged.edits)),
    )
    if logged.state in NOT_RUN:
        return listed
    from gate.verdict.measured import judge_measured  # brings numpy, which most pull requests never need

    return judge_measured(listed, ledger, manifest, records)
