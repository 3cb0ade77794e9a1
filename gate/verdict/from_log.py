"""The verdict on a pull request, from its call log."""

from dataclasses import replace

from gate.log.file import RecordReader
from gate.log.index import RunCalls, SuiteCalls
from gate.verdict.causes import with_causes
from gate.verdict.format import Edits, Kept, Spend, SuiteVerdict, Verdict
from gate.verdict.rules import Evidence, overall, suite_verdict


def judge(recorded: RunCalls) -> Verdict:
    manifest = recorded.manifest
    measured: dict[str, SuiteVerdict] = {}
    together = None
    if were_run := [suite for suite in recorded.suites.values() if suite.suite.is_run]:
        from gate.verdict.expectations import judge_both_ways  # brings numpy, which few pull requests need

        with RecordReader() as records:
            measured, together = judge_both_ways(were_run, manifest, records)
    suites = tuple(_suite(each, measured.get(name)) for name, each in recorded.suites.items())
    verdict = Verdict(
        verdict=overall(suite.verdict for suite in suites),
        calls=recorded.totals.calls,
        config=manifest.config,
        base=manifest.base,
        head=manifest.head,
        policy=manifest.policy,
        settings_edited=manifest.settings_edited,
        shutdowns=manifest.shutdowns,
        spend=spend(recorded),
        picked=manifest.picked,
        together=together,
        fresh=manifest.fresh,
        key=manifest.key,
        suites=tuple(with_causes(suite, recorded) for suite in suites),
    )
    if manifest.kept:
        kept = Kept(**vars(manifest.kept), calls=verdict.calls, dollars=spend(recorded).dollars)
        return replace(verdict, kept=kept, calls=0, spend=Spend(dollars=0.0))
    return verdict


def spend(recorded: RunCalls) -> Spend:
    totals = recorded.totals
    return Spend(
        judge_calls=totals.judge_calls,
        cause_calls=totals.cause_calls,
        input_tokens=totals.input_tokens,
        output_tokens=totals.output_tokens,
        dollars=None if totals.unpriced else totals.nanodollars / 1e9,
    )


def _suite(recorded: SuiteCalls, suite: SuiteVerdict | None) -> SuiteVerdict:
    logged = recorded.suite
    if suite is None:  # it was not run, or it is a runner that gave no results
        stopped = " ".join(filter(None, (logged.problem, recorded.stop))) or None
        evidence = Evidence(state=logged.state, stopped=stopped, head_failed=recorded.head_failed)
        suite = replace(
            suite_verdict(logged.name, evidence), cases=logged.size, edits=Edits(**vars(logged.edits))
        )
    return replace(
        suite,
        policy=logged.policy,
        runner=logged.runner,
        skipped=recorded.tests.skipped if recorded.tests else 0,
        skipped_example=recorded.tests.skipped_example if recorded.tests else "",
        base_broken=suite.base_broken or recorded.base_failed or logged.state == "base-broken",
        model_changed=logged.model_changed,
        changed_files=logged.changed_files,
    )
