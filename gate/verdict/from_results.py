"""The verdict on results that were made elsewhere."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from gate.stats.decision import decide
from gate.stats.policy import Policy
from gate.stats.results import Decision
from gate.stats.sample import Sample
from gate.suite.foreign_results.promptfoo import Output
from gate.suite.results import to_sample
from gate.verdict.details import count_groups, named_cases, rank
from gate.verdict.model import CaseDetail, CaseSide, SuiteVerdict, Verdict, field_values


def judge_results(
    base: Iterable[Any], head: Iterable[Any], names: tuple[str, str], policy: Policy
) -> Verdict:
    sample, missing, added = to_sample(base, head, names)
    decision = decide(sample, policy, suites=1, live=False)
    problem = None
    if missing and decision.doubt == "lost-calls":
        problem = (
            f"{missing} of the {len(sample.cases)} cases in {names[0]} have no partner in {names[1]}, "
            "and count as lost calls. Run the same cases on both sides."
        )
    elif decision.doubt == "lost-calls" and isinstance(head, Output):
        problem = "A provider's error counts as lost, and so does a pass under edited assertions."
    suite = SuiteVerdict(
        **field_values(decision),
        name="results",
        fingerprints_sent=any(sample.backends),
        problem=problem,
        groups=count_groups(sample.cases),
        unpaired=missing + added,
        details=_details(sample, decision),
    )
    return Verdict(
        verdict=suite.verdict, source="compare", base=names[0], head=names[1], policy=policy, suites=(suite,)
    )


def _details(sample: Sample, decision: Decision) -> tuple[CaseDetail, ...]:
    scores: defaultdict[int, list[list[float | None]]] = defaultdict(lambda: [[], []])
    for side, calls in enumerate((sample.base, sample.head)):
        for case, score in zip(calls.case.tolist(), calls.score.tolist(), strict=True):
            scores[case][side].append(None if math.isnan(score) else score)
    details = []
    for ranked in rank([case.id for case in sample.cases], scores, named_cases(decision)):
        case, (base, head) = sample.cases[ranked.index], map(_side, scores[ranked.index])
        details.append(
            CaseDetail(
                id=case.id,
                input="",
                status=ranked.status,
                tags=case.tags,
                critical=case.critical,
                base=base,
                head=head,
            )
        )
    return tuple(details)


def _side(scores: Sequence[float | None]) -> CaseSide:
    known = [score for score in scores if score is not None]
    return CaseSide(passes=known.count(1.0), calls=len(known), mean=fmean(known) if known else None)
