"""Reads a pass from an older release's log, in which stored answers stand in for the base's runs."""

from collections import defaultdict
from dataclasses import replace
from statistics import fmean

from gate.core.variant import BASE, HEAD, SIDES
from gate.log.file import RecordReader
from gate.log.index import SuiteCalls
from gate.log.records import StoredRecord
from gate.verdict.format import Reuse


def with_stored_base(recorded: SuiteCalls) -> SuiteCalls:
    """The stored runs come first. The base's own calls follow, as follow-ups unless they make a whole run."""
    runs, own = max(run for _, run in recorded.stored), recorded.rows[BASE]
    is_whole = sum(run == 1 for _, run in own) == recorded.suite.size
    later = {
        (case, run + runs): replace(row, extra=row.extra or not is_whole) for (case, run), row in own.items()
    }
    return replace(recorded, rows=defaultdict(dict, recorded.rows | {BASE: recorded.stored | later}))


def reuse(recorded: SuiteCalls, records: RecordReader) -> Reuse:
    """The saving is against two runs of each side, the least that a fresh run makes."""
    stored = [records.at(row.place, StoredRecord) for row in recorded.stored.values()]
    spared = max(sum(2 * recorded.suite.size - len(recorded.regular(side)) for side in SIDES), 0)
    prices = [each.list_dollars + each.judge_dollars for each in stored if each.list_dollars is not None]
    return Reuse(
        answers=len(stored),
        age=max(
            round(max(row.at for row in recorded.rows[HEAD].values()) - min(each.at for each in stored)), 0
        ),
        saved_calls=round(spared * fmean(1 + each.judge_calls for each in stored)),
        saved_dollars=round(spared * fmean(prices), 9) if len(prices) == len(stored) else None,
    )
