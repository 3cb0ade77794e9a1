"""The scores to show for a hold in which a runner's passes are void, since the head edits its assertions.

Without those passes, only the head's failures would be left, and any drop would read as a total one.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from gate.core.variant import HEAD
from gate.log.file import RecordReader
from gate.log.index import SuiteCalls
from gate.log.manifest import Manifest
from gate.stats.results import Together
from gate.verdict.format import SuiteVerdict
from gate.verdict.measured import judge_measured


def judge_with_void_passes(
    suites: Sequence[SuiteCalls], manifest: Manifest, records: RecordReader
) -> tuple[dict[str, SuiteVerdict], Together | None]:
    verdicts, together = judge_measured(suites, manifest, records)
    held = {name for name, suite in verdicts.items() if suite.verdict == "hold"}
    void = {name: cases for each in suites if (name := each.suite.name) in held and (cases := _void(each))}
    if not void:
        return verdicts, together
    restored = [_with_own_scores(each) if each.suite.name in void else each for each in suites]
    shown, shown_together = judge_measured(restored, manifest, records)
    if any(shown[name].verdict != suite.verdict for name, suite in verdicts.items()):
        return verdicts, together
    for name, cases in void.items():
        shown[name] = replace(shown[name], edits=replace(shown[name].edits, void_passes=cases))
    return shown, shown_together


def _void(recorded: SuiteCalls) -> int:
    rows = recorded.rows[HEAD].items()
    return len({index for (index, _), row in rows if row.score is None and row.regraded is not None})


def _with_own_scores(recorded: SuiteCalls) -> SuiteCalls:
    """Each void pass counts as the head's own assertions scored it."""
    head = {
        key: replace(row, score=row.regraded, regraded=None, passed=row.regraded == 1)
        if row.score is None
        else row
        for key, row in recorded.rows[HEAD].items()
    }
    return replace(recorded, rows=defaultdict(dict, recorded.rows | {HEAD: head}))
