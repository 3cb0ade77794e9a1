"""Reads a pass from an older release's log, in which stored answers stand in for the base's runs."""

from collections import defaultdict
from dataclasses import replace

from gate.core.variant import BASE
from gate.log.index import SuiteCalls


def with_stored_base(recorded: SuiteCalls) -> SuiteCalls:
    """The stored runs come first. The base's own calls follow, as follow-ups unless they make a whole run."""
    runs, own = max(run for _, run in recorded.stored), recorded.rows[BASE]
    is_whole = sum(run == 1 for _, run in own) == recorded.suite.size
    later = {
        (case, run + runs): replace(row, extra=row.extra or not is_whole) for (case, run), row in own.items()
    }
    return replace(recorded, rows=defaultdict(dict, recorded.rows | {BASE: recorded.stored | later}))
