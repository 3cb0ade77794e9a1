"""Judges suites both ways where a change edits their tests or checks: by the base's, and by its own."""

from collections.abc import Sequence
from dataclasses import replace

from gate.log.expectations import by_base_tests, by_own_checks
from gate.log.file import RecordReader
from gate.log.index import SuiteCalls
from gate.log.manifest import Manifest
from gate.stats.results import Together
from gate.verdict.format import SuiteVerdict
from gate.verdict.measured import judge_measured
from gate.verdict.rules import by_both


def judge_both_ways(
    suites: Sequence[SuiteCalls], manifest: Manifest, records: RecordReader
) -> tuple[dict[str, SuiteVerdict], Together | None]:
    """The log scores code by its own tests, and any other answer by the base's checks."""
    verdicts, together = judge_measured(suites, manifest, records)
    views = []
    for each in suites:
        is_held = verdicts[each.suite.name].verdict == "hold"
        views.append(by_own_checks(each) if is_held else by_base_tests(each))
    edited = [each.suite.name for each, view in zip(suites, views, strict=True) if view is not each]
    if not edited:
        return verdicts, together
    others, others_together = judge_measured(views, manifest, records)
    for name in edited:
        first, second = verdicts[name], others[name]
        if first.verdict == "hold":
            verdicts[name] = by_both(by_base=first, by_own=second)
        elif second.verdict != "pass" and second.verdict != first.verdict:
            verdicts[name] = by_both(by_base=replace(second, edits=first.edits), by_own=first)
            together = others_together
    return verdicts, together
