from dataclasses import replace

import pytest

from gate.report.heading import headline
from gate.report.noise import render_noise
from gate.report.terminal import render_text
from gate.stats.results import Noise
from gate.verdict.format import Spend
from gate.verdict.noise_format import NoiseReport, SuiteNoise
from tests.report.verdicts import HOSTILE, SCENARIOS, case, facts, score

NOISY = SuiteNoise(
    name="triage",
    noise=Noise(
        cases=48,
        score=score(0.85, 0.94, 0.88),
        noise_floor=0.061,
        flaky=("vague", "terse"),
        pass_all=(0.89, 0.82, 0.77),
        detectable_drop=0.14,
        needs="repeats",
        backends={"fp_a1": 44, "fp_b2": 100},
    ),
    fingerprints_sent=True,
    facts=facts(failures={"cut-off": 2}),
    distinct_answers={1: 46, 2: 2},
    brittle=("essay",),
    judge_share=0.62,
    details=(case("vague", "flaky"),),
)


def noise_text(suite):
    return " ".join(render_noise(NoiseReport(calls=144, spend=Spend(), suites=(suite,))).split())


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_summary_opens_with_the_verdict_and_fits_a_terminal(name):
    text = render_text(SCENARIOS[name])
    first, *rest = text.splitlines()
    assert first == headline(SCENARIOS[name])
    # A problem is left as its author wrote it.
    assert max(len(line) for line in rest if "OPENAI_API_KEY" not in line) <= 100


def test_the_summary_has_the_numbers_and_the_answers():
    text = render_text(SCENARIOS["regressed"])
    for part in ("83.0–85.0", "−11.8 to −4.2", "±2.4", "refund-0", "shipping", "412 → 350"):
        assert part in text
    assert text.endswith("reproduce: evalverdict run --base 1a2b3c4\n")


def test_the_terminal_does_not_change_the_text(monkeypatch):
    before = render_text(SCENARIOS["regressed"])
    for name, value in {"COLUMNS": "30", "FORCE_COLOR": "1", "TERM": "dumb"}.items():
        monkeypatch.setenv(name, value)
    assert render_text(SCENARIOS["regressed"]) == before


@pytest.mark.parametrize(
    "part",
    [
        "triage scores 89.0%, and moves by ±6.1 points with nothing changed.",
        "Each run 85.0%, 94.0%, 88.0% Range 85.0–94.0",
        "14.0 points would usually be caught",
        "Flaky cases 2 of 48",
        "46 cases gave 1, 2 cases gave 2",
        "pass^3 77.0%",
        "fp_b2 (100 calls), fp_a1 (44 calls)",
        "62% of the score's variance",
        "2 cut off",
        "vague 4/5 1× shipping 4× billing",
        "Most of the noise is the judge's.",
        "with `field`, or its meaning with a `rubric`",
        "Its cost is unknown.",
    ],
)
def test_noise_reports(part):
    assert part in noise_text(NOISY)


def test_noise_says_what_it_could_not_measure():
    once = replace(NOISY.noise, score=score(0.9), noise_floor=None, backends={"": 48})
    text = noise_text(SuiteNoise(name="triage", noise=once))
    assert "A single run has no noise floor" in text
    assert "Fingerprints none sent" in text
    text = noise_text(SuiteNoise(name="triage", noise=None, problem=HOSTILE))
    assert "triage could not be measured" in text
    assert "::error::" not in text
