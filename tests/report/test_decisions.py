"""The wording against what the statistics really decide, on seeded random suites."""

import re
from dataclasses import replace

import numpy as np
import pytest

from gate.log.manifest import AppliedPolicy
from gate.report.comment import render_comment
from gate.report.heading import headline
from gate.report.page import render_html
from gate.stats import policy as stats
from gate.stats.layout import CaseInfo, Layout, SuiteInfo
from gate.stats.sample import Calls, Sample
from gate.verdict.format import Verdict
from tests.report.markdown import Rendered
from tests.support.judging import decide


def random_verdict(seed):
    rng = np.random.default_rng(seed)
    size, runs, backends = rng.choice([1, 4, 30, 120]), rng.choice([1, 2, 5, 8]), rng.choice([1, 1, 3, 30])
    base = rng.choice([0, 0.5, 1], size, p=[0.2, 0.1, 0.7])
    head = np.where(rng.random(size) < rng.choice([0, 0.05, 0.4]), rng.choice([0, 0.5, 1]), base)
    case, run = np.divmod(np.arange(size * runs), runs)

    def calls(chances, first_backend):
        score = (rng.random(case.size) < chances[case]).astype(float)
        backend = first_backend + rng.integers(backends, size=case.size)
        return Calls(case, run + 1, score, backend, np.zeros(case.size, bool))

    cases = [CaseInfo(f"case-{n}", (f"tag-{n % 3}",), critical=n == 0) for n in range(size)]
    names = [f"fp_{n}" for n in range(2 * backends)]
    layout = Layout([SuiteInfo(cases)])
    sample = Sample(layout, names, calls(base, 0), calls(head, backends * (rng.random() < 0.15)))
    policy = AppliedPolicy(
        tolerance=float(rng.choice([0, 0, 5])), rule="range" if rng.random() < 0.15 else "paired"
    )
    decision = decide(sample.as_given(stats.Policy(tolerance=policy.tolerance, rule=policy.rule)))
    suite = replace(decision, name="triage", fingerprints_sent=True)
    return Verdict(verdict=suite.verdict, policy=policy, suites=(suite,))


@pytest.mark.parametrize("seed", range(60))
def test_the_heading_agrees_with_the_numbers(seed):
    verdict = random_verdict(seed)
    (suite,), heading, comment = verdict.suites, headline(verdict), Rendered(render_comment(verdict))
    table = " ".join(cell for row in comment.rows for cell in row)
    assert all(number in table for number in re.findall(r"\d+\.\d+", heading))
    if suite.verdict == "hold" and suite.delta.high >= 0:
        assert re.search("spans zero|broken cases hold|critical|one tag|one backend|best run", comment.live)
    if "no difference seen" in heading:
        assert suite.delta.low <= 0 <= suite.delta.high
        assert abs(suite.delta.mean) < 0.1
    if "both ways" in heading:
        assert suite.cases_down and suite.cases_up
    assert not re.search(r"\bnan\b|\bNone\b|\binf\b", comment.live + render_html(verdict))
