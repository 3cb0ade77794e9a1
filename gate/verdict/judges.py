"""What a run shows of a suite's judge, and of an edit to it."""

from collections import defaultdict
from statistics import fmean

from gate.core.variant import BASE, HEAD
from gate.log.agreement import agreements
from gate.log.index import SuiteCalls
from gate.log.judges import FEWEST_PAIRS
from gate.verdict.format import JudgeAgreement, JudgeFacts, Regrading

FEWEST_CASES = 5  # a rubric that only a few cases have may well never fail


def untrusted_judge(recorded: SuiteCalls) -> str | None:
    return next((each.problem for each in agreements(recorded) if not each.trusted), None)


def judge_facts(recorded: SuiteCalls) -> JudgeFacts | None:
    facts = JudgeFacts(
        agreements=tuple(
            JudgeAgreement(
                side=each.side,
                examples=len(each.examples),
                missed=tuple(miss.example.id for miss in each.misses),
                trusted=each.trusted,
            )
            for each in agreements(recorded)
            if each.finished
        ),
        never_failed=_never_failed(recorded),
        noise_share=_noise_share(recorded),
        regrading=_regrading(recorded) if recorded.suite.state == "regraded" else None,
    )
    return None if facts == JudgeFacts() else facts


def _never_failed(recorded: SuiteCalls) -> tuple[str, ...]:
    grader, rubrics = BASE if recorded.suite.state == "changed" else HEAD, recorded.judge.rubrics
    tests = (each for each in recorded.judge.tests.values() if (each.test, each.side) == ("example", grader))
    can_fail = {check.rubric for test in tests for check in test.checks or () if not check.passed}
    never = {
        text: len(use.cases)
        for text, use in rubrics.items()
        if len(use.scores) == 1 and 0 not in use.scores and text not in can_fail
    }
    fewest = FEWEST_CASES if can_fail or len(never) < len(rubrics) else 0
    return tuple(sorted((text for text in never if never[text] >= fewest), key=lambda t: (-never[t], t)))


def _noise_share(recorded: SuiteCalls) -> float | None:
    """Only the model's part of a gap between two answers' grades shows again in fresh grades."""
    tests, gaps = recorded.judge.tests, []
    for side, index in sorted({(side, index) for test, side, index, _ in tests if test == "again"}):
        first = [recorded.rows[side][index, run].score for run in (1, 2)]
        again = [each.score if (each := tests.get(("again", side, index, run))) else None for run in (1, 2)]
        if len(scores := [score for score in (*first, *again) if score is not None]) == 4:
            gaps.append((scores[0] - scores[1], scores[2] - scores[3]))
    total = sum(gap * gap for gap, _ in gaps)
    if len(gaps) < FEWEST_PAIRS or not total:
        return None
    return round(min(max(1 - sum(gap * fresh for gap, fresh in gaps) / total, 0.0), 1.0), 4)


def _regrading(recorded: SuiteCalls) -> Regrading | None:
    """Here `score` is under the head's checks, and `regraded` under the base's."""
    new: defaultdict[str, list[float]] = defaultdict(list)
    old: defaultdict[str, list[float]] = defaultdict(list)
    for (index, _), row in sorted(recorded.rows[HEAD].items()):
        if row.score is not None:
            new[id := recorded.suite.cases[index].id].append(row.score)
            old[id] += [] if row.regraded is None else [row.regraded]
    if recorded.stop or not new:
        return None
    both = [id for id in new if old[id]]
    if 2 * len(both) <= len(new):
        return Regrading(cases=len(new), base=None, head=fmean(map(fmean, new.values())))
    return Regrading(
        cases=len(both),
        base=fmean(fmean(old[id]) for id in both),
        head=fmean(fmean(new[id]) for id in both),
        up=tuple(id for id in both if max(old[id]) < min(new[id])),
        down=tuple(id for id in both if min(old[id]) > max(new[id])),
    )
