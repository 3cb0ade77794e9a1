"""Each recorded.json is real promptfoo 0.126.0's side, from `benchmarks.promptfoo_parity --record`."""

import json
from pathlib import Path

import pytest

from tests.support.canned import as_the_gate_grades, run_gate

CONFIGS = Path(__file__).with_name("configs")


@pytest.mark.parametrize("name", ["assertions", "requests", "tables", "vendors"])
def test_requests_and_grades_equal_promptfoos(name, model, repo):
    passes, bodies, refusal = run_gate(CONFIGS / name / "promptfooconfig.yaml", model, repo)
    recorded = as_the_gate_grades(json.loads((CONFIGS / name / "recorded.json").read_text()))
    assert refusal is None
    assert [bodies[key] for key in passes if passes[key] != recorded.get(key)] == []
    assert passes == recorded
