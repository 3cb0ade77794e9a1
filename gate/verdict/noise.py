"""How much one revision moves by itself, from its call log."""

from collections import Counter, defaultdict
from dataclasses import replace
from statistics import fmean

import numpy as np

from gate.log.counting import as_counted
from gate.log.file import RecordReader
from gate.log.index import CallSummary, RunCalls, SuiteCalls
from gate.log.manifest import LoggedCase
from gate.log.samples import to_sample
from gate.stats.noise import judge_share, measure_noise
from gate.stats.sample import Sample
from gate.verdict import facts
from gate.verdict.details import case_details
from gate.verdict.from_log import spend
from gate.verdict.judges import judge_facts, untrusted_judge
from gate.verdict.noise_format import NoiseReport, SuiteNoise, TagScore
from gate.verdict.soundness import cached, mostly_fails

LONG_ANSWER = 80  # characters


def measure(recorded: RunCalls) -> NoiseReport:
    with RecordReader() as records:
        suites = tuple(_suite(as_counted(suite), records) for suite in recorded.suites.values())
    measured = [_sample(recorded.suites[suite.name]) for suite in suites if suite.noise]
    are_alike = len({each.suite.pairwise for each in recorded.suites.values()}) == 1  # win rates stay apart
    together = measure_noise(Sample.joined(measured)) if len(measured) > 1 and are_alike else None
    return NoiseReport(
        calls=recorded.totals.calls,
        spend=spend(recorded),
        suites=suites,
        together=together,
    )


def _sample(recorded: SuiteCalls) -> Sample:
    return to_sample(recorded, range(len(recorded.suite.cases)))


def _suite(recorded: SuiteCalls, records: RecordReader) -> SuiteNoise:
    logged, rows = recorded.suite, recorded.rows["head"]
    if problem := recorded.stop or mostly_fails(recorded, records) or cached(recorded):
        return SuiteNoise(name=logged.name, noise=None, problem=problem)
    noise = measure_noise(_sample(recorded))
    answers: defaultdict[int, dict[int, CallSummary]] = defaultdict(dict)
    for (case, _), row in sorted(rows.items()):
        if row.kind != "lost" and (not logged.runner or records.call(row).answer):  # JUnit has no answers
            answers[case].setdefault(row.answer_hash, row)
    varied = {case: [*seen.values()] for case, seen in answers.items() if len(seen) > 1}
    # A judged answer is graded twice; the second grade is logged as `regraded`.
    twice = [
        (row.score, row.regraded, case)
        for (case, _), row in sorted(rows.items())
        if None not in (row.score, row.regraded)
    ]
    first, second, cases = np.array(twice, np.float64).reshape(-1, 3).T
    means = _case_means(recorded)
    return SuiteNoise(
        name=logged.name,
        noise=replace(noise, flaky=(), pass_all=()) if noise and logged.pairwise else noise,
        pairwise=logged.pairwise,
        problem=untrusted_judge(recorded),
        judge=judge_facts(recorded),
        fingerprints_sent=any(row.fingerprinted for row in rows.values()),
        facts=facts.side_facts(recorded, "head", logged.head_model),
        distinct_answers=dict(sorted(Counter(map(len, answers.values())).items())),
        failing=tuple(case.id for case, mean in means if mean == 0 and not logged.pairwise),
        tags=_tag_scores(means),
        brittle=tuple(logged.cases[case].id for case, seen in varied.items() if _is_brittle(seen, records)),
        judge_share=judge_share(first, second, cases.astype(np.int64)) if twice else None,
        details=case_details(recorded, records, {"flaky": noise.flaky if noise else ()}),
    )


def _case_means(recorded: SuiteCalls) -> list[tuple[LoggedCase, float]]:
    scores = defaultdict(list)
    for (index, _), row in sorted(recorded.rows["head"].items()):
        if row.score is not None:
            scores[index].append(row.score)
    return [(recorded.suite.cases[index], fmean(each)) for index, each in scores.items()]


def _tag_scores(means: list[tuple[LoggedCase, float]]) -> tuple[TagScore, ...]:
    tagged = defaultdict(list)
    for case, mean in means:
        for tag in set(case.tags):
            tagged[tag].append(mean)
    scores = (TagScore(tag, len(each), fmean(each)) for tag, each in tagged.items())
    return tuple(sorted(scores, key=lambda each: (each.score, each.tag)))


def _is_brittle(answers: list[CallSummary], records: RecordReader) -> bool:
    checks = records.grading(answers[0]).checks or ()
    exact = any(part.check == "equals" for check in checks for part in (check, *check.parts))
    return exact and any(len(records.call(row).answer) >= LONG_ANSWER for row in answers)
