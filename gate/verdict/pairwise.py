"""What the log shows of a `pairwise` suite, beyond its score."""

from gate.checks.pairwise import TIE, text_of
from gate.core.variant import BASE, HEAD
from gate.log.file import RecordReader
from gate.log.index import SuiteCalls
from gate.log.records import ReferenceRecord
from gate.verdict.format import PairwiseFacts, Results


def pairwise_facts(recorded: SuiteCalls, runs: int) -> PairwiseFacts | None:
    """The results of the first `runs` runs, which are those in the score that is shown."""
    if not (recorded.suite.pairwise and runs):
        return None

    def results(side: str) -> Results | None:
        rows = (row for (_, run), row in recorded.regular(side).items() if run <= runs)
        # Each answer's wins less its losses, over its two comparisons.
        leads = [round(4 * (row.score - TIE)) for row in rows if row.score is not None]
        wins, losses = sum(lead for lead in leads if lead > 0), -sum(lead for lead in leads if lead < 0)
        return Results(wins, 2 * len(leads) - wins - losses, losses) if leads else None

    planted = [(test.score or 0) > TIE for test in recorded.judge.tests.values() if test.test == "planted"]
    return PairwiseFacts(results(BASE), results(HEAD), planted=len(planted), planted_won=sum(planted))


def reference_of(recorded: SuiteCalls, case: int, records: RecordReader) -> str:
    """Empty if the case has none."""
    place = recorded.references.get(case)
    return text_of(records.at(place, ReferenceRecord).as_answer()) if place else ""
