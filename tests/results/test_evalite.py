"""evalite's JSON output, in the shapes of its versions 0 and 1. tests/real runs the tool itself."""

import json

import pytest

from gate.results.runner import by_test, paired_rows, read_folder


def result(given, *scores, status="success", output="team1"):
    return {
        "input": given,
        "output": output,
        "status": status,
        "colOrder": 0,
        "duration": 250,
        "averageScore": sum(scores) / max(len(scores), 1),
        "scores": [{"name": "exact", "score": score} for score in scores],
    }


@pytest.mark.parametrize(("outer", "inner"), [("evals", "results"), ("suites", "evals")])
def test_trials_are_averaged_and_only_the_apps_own_errors_fail(tmp_path, outer, inner):
    results = [
        result("two trials", 1, 0),
        result("two trials", 1, 1),
        result({"text": "throws"}, status="fail", output={"name": "TypeError", "message": "no text"}),
        result("outage", status="fail", output={"name": "Error", "message": "Rate limit reached"}),
        result("no scorer"),
    ]
    data = {"run": {"runType": "full"}, outer: [{"name": "labels", "filepath": "a.eval.ts", inner: results}]}
    (tmp_path / "evalite.json").write_text(json.dumps(data))
    assert {case: each.score for case, each in by_test(read_folder(tmp_path)["evalite.json"])} == {
        "labels | two trials": 0.75,
        'labels | {"text": "throws"}': 0,
        "labels | outage": None,
        "labels | no scorer": None,
    }


def test_the_cases_of_a_file_that_no_longer_loads_fail(tmp_path):
    def side(*names):
        evals = [{"name": name, "filepath": name, "results": [result("case", 1)]} for name in names]
        (tmp_path / "evalite.json").write_text(json.dumps({"run": {"runType": "full"}, "evals": evals}))
        return read_folder(tmp_path)

    _, head = paired_rows(side("a", "b"), side("a"), [])
    assert {row["case"]: row["score"] for row in head} == {"a | case": 1, "b | case": 0}
