"""What a reviewer must know about a suite's judge."""

from collections.abc import Iterator

from gate.core.variant import BASE
from gate.report import figures
from gate.report.prose import agree, count, names, quote, strong
from gate.verdict.format import JudgeAgreement, JudgeFacts, Regrading, SuiteVerdict
from gate.verdict.notable import MOSTLY_THE_JUDGE

JUDGES_NOISE = "Most of the noise is the judge's. A more specific rubric or a stronger judge would lower it."


def mostly_the_judge(share: float | None) -> bool:
    return share is not None and share >= MOSTLY_THE_JUDGE


def judge_notes(suite: SuiteVerdict) -> Iterator[str]:
    if suite.judge is None or suite.verdict == "error":
        return
    if suite.judge.regrading:
        yield _regraded(suite.judge.regrading, suite.cases)
    for each in suite.judge.agreements:
        # The base's judge is mentioned only if it missed an example.
        if each.missed or each.side != BASE:
            whose = "The judge" if each.side == BASE else "With this change, the judge"
            yield f"{whose} agrees with {agreed(each)}."
    yield from never_failed(suite.judge, " on either side" if suite.base else "")


def agreed(agreement: JudgeAgreement) -> str:
    missed = f"; it missed {names(agreement.missed, 3)}" if agreement.missed else ""
    return f"{agreement.examples - len(agreement.missed):,} of {count(agreement.examples, 'example')}{missed}"


def never_failed(judge: JudgeFacts | None, where: str = "") -> Iterator[str]:
    """A warning about rubrics that passed every answer, unless the judge already failed its examples."""
    if judge and (rubrics := judge.never_failed) and all(each.trusted for each in judge.agreements):
        which = f"{agree(len(rubrics), 'rubric', 'rubrics')} {names(rubrics, 2)}"
        yield (
            f"The {which} never failed an answer{where}, so the judge may pass anything. "
            f"To test it, add answers that should fail to {quote('judge_examples')}."
        )


def _regraded(regrading: Regrading, size: int) -> str:
    some = f" on {regrading.cases:,} of the {count(size, 'case')}" if regrading.cases < size else ""
    after = figures.percent(regrading.head)
    if regrading.base is None:
        return f"Its checks give a score of {strong(after)}{some}. The base's could not grade those answers."
    move = strong(f"{figures.percent(regrading.base)} to {after}")
    note = f"With the same answers, its checks take the score{some} from {move}."
    if some:
        change = (regrading.head - regrading.base) * regrading.cases / size
        note += f" For the suite, that is {figures.signed(change)} points."
    for label, ids in (("Higher", regrading.up), ("Lower", regrading.down)):
        note += f" {label}: {names(ids, 3)}." if ids else ""
    return note
