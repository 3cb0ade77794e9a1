"""How much one revision moves by itself, from its call log."""

from collections import Counter, defaultdict

import numpy as np

from gate.sampling.counting import as_counted
from gate.sampling.ledger import Ledger, Row, SuiteLedger
from gate.sampling.log import Records
from gate.sampling.samples import to_sample
from gate.stats.noise import judge_share, measure_noise
from gate.stats.policy import Policy
from gate.verdict import facts
from gate.verdict.details import case_details
from gate.verdict.from_log import spend
from gate.verdict.model import NoiseReport, SuiteNoise
from gate.verdict.soundness import cached, mostly_fails

LONG_ANSWER = 80  # characters


def measure(ledger: Ledger) -> NoiseReport:
    with Records() as records:
        suites = tuple(
            _suite(as_counted(suite), ledger.manifest.policy, records) for suite in ledger.suites.values()
        )
    return NoiseReport(calls=ledger.totals.calls, spend=spend(ledger), suites=suites)


def _suite(ledger: SuiteLedger, policy: Policy, records: Records) -> SuiteNoise:
    logged, rows = ledger.suite, ledger.rows["head"]
    if problem := ledger.stop or mostly_fails(ledger, records) or cached(ledger):
        return SuiteNoise(name=logged.name, noise=None, problem=problem)
    sample = to_sample(ledger, range(len(logged.cases)))
    noise = measure_noise(sample.cases, sample.backends, sample.head, policy)
    answers: defaultdict[int, dict[int, Row]] = defaultdict(dict)
    for (case, _), row in sorted(rows.items()):
        if row.kind != "lost":
            answers[case].setdefault(row.answer_hash, row)
    varied = {case: [*seen.values()] for case, seen in answers.items() if len(seen) > 1}
    # A judged answer is graded twice; the second grade is logged as `regraded`.
    twice = [
        (row.score, row.regraded, case)
        for (case, _), row in sorted(rows.items())
        if None not in (row.score, row.regraded)
    ]
    first, second, cases = np.array(twice, np.float64).reshape(-1, 3).T
    return SuiteNoise(
        name=logged.name,
        noise=noise,
        fingerprints_sent=any(row.fingerprinted for row in rows.values()),
        facts=facts.side_facts(rows.values(), logged.head_model),
        distinct_answers=dict(sorted(Counter(map(len, answers.values())).items())),
        brittle=tuple(logged.cases[case].id for case, seen in varied.items() if _is_brittle(seen, records)),
        judge_share=judge_share(first, second, cases.astype(np.int64)) if twice else None,
        details=case_details(ledger, records, {"flaky": noise.flaky if noise else ()}),
    )


def _is_brittle(answers: list[Row], records: Records) -> bool:
    row = answers[0]
    graded = records.at(row.grade_place or row.place).get("checks", ())
    exact = any(part["check"] == "equals" for check in graded for part in (check, *check.get("parts", ())))
    return exact and any(len(records.at(row.place)["answer"]) >= LONG_ANSWER for row in answers)
