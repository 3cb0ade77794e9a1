"""The verdict on results that were made elsewhere."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from gate.log.manifest import AppliedPolicy
from gate.results.promptfoo import Output
from gate.results.rows import Row, ToolRows
from gate.results.scores import paired_sample
from gate.stats.comparison import compare
from gate.stats.policy import Policy
from gate.stats.sample import Sample
from gate.verdict.details import count_groups, named_cases, rank
from gate.verdict.format import CaseDetail, CaseSide, Edits, SuiteVerdict, Verdict
from gate.verdict.rules import Evidence, suite_verdict


def judge_results(
    base: Iterable[Any], head: Iterable[Any], names: tuple[str, str], policy: Policy
) -> Verdict:
    sample, missing, added = paired_sample(base, head, names)
    rows: list[Row] = head if isinstance(head, Output | ToolRows) else []
    runner = bool(rows)  # a tool's results get the same rules, whoever ran the tool
    (comparison,) = compare(sample.as_given(policy, runner=runner)).suites
    void = set()
    if comparison.drops and any("own_score" in row for row in rows):  # or a drop would look total
        own = [row | {"score": row.get("own_score", row["score"])} for row in rows]
        restored, _, _ = paired_sample(base, own, names)
        if (shown := compare(restored.as_given(policy, runner=runner)).suites[0]).drops:
            sample, comparison, void = restored, shown, {row["case"] for row in rows if "own_score" in row}
    lost_because = None
    if missing:
        lost_because = (
            f"{missing} of the {len(sample.cases)} cases in {names[0]} have no partner in {names[1]}, "
            "and count as lost calls. Run the same cases on both sides."
        )
    elif isinstance(head, Output):
        lost_because = "A provider's error counts as lost, and so does a pass under edited assertions."
    else:
        lost_because = next((row.get("reason") for row in rows if row["score"] is None), None)
    suite = suite_verdict("results", Evidence(comparison=comparison, lost_because=lost_because))
    suite = replace(
        suite,
        runner=runner,
        fingerprints_sent=any(sample.backends),
        groups=count_groups(sample.cases),
        unpaired=missing + added,
        edits=Edits(void_passes=len(void)),
        details=_details(sample, suite),
    )
    applied = replace(AppliedPolicy.of(policy), most_runs=None)
    return Verdict(
        verdict=suite.verdict, source="compare", base=names[0], head=names[1], policy=applied, suites=(suite,)
    )


def _details(sample: Sample, suite: SuiteVerdict) -> tuple[CaseDetail, ...]:
    scores: defaultdict[int, list[list[float | None]]] = defaultdict(lambda: [[], []])
    for side, calls in enumerate((sample.base, sample.head)):
        for case, score in zip(calls.case.tolist(), calls.score.tolist(), strict=True):
            scores[case][side].append(None if math.isnan(score) else score)
    details = []
    for index, status in rank([case.id for case in sample.cases], scores, named_cases(suite)):
        case, (base, head) = sample.cases[index], map(_side, scores[index])
        details.append(
            CaseDetail(
                id=case.id,
                input="",
                tags=case.tags,
                critical=case.critical,
                status=status,
                base=base,
                head=head,
            )
        )
    return tuple(details)


def _side(scores: Sequence[float | None]) -> CaseSide:
    known = [score for score in scores if score is not None]
    return CaseSide(passes=known.count(1.0), calls=len(known), mean=fmean(known) if known else None)
