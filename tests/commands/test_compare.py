import json

import pytest

import gate


def rows(failing=0, cases=40, runs=3):
    return [
        {"case": f"c{case}", "run": run, "score": int(case >= failing)}
        for case in range(cases)
        for run in range(runs)
    ]


def as_csv(results):
    return "case,run,score\n" + "".join("{case},{run},{score}\n".format(**row) for row in results)


def test_the_python_api_passes_and_holds():
    assert gate.compare(iter(rows(2)), iter(rows(2))).verdict == "pass"
    assert gate.compare(rows(), rows(12)).verdict == "hold"
    assert gate.compare(rows(), rows(12), tolerance=50, max_drop=60).verdict == "pass"


def test_the_python_api_raises_when_it_cannot_judge():
    with pytest.raises(gate.GateError, match="Could not judge"):
        gate.compare(rows(40), rows(40))
    with pytest.raises(gate.GateError, match="head, row 121"):
        gate.compare(rows(), [*rows(), {"case": "x", "run": 0, "score": float("inf")}])
    with pytest.raises(gate.GateError, match="tolerance"):
        gate.compare(rows(), rows(), tolerance=-1)


@pytest.mark.parametrize(
    ("name", "head"),
    [
        ("h.csv", as_csv(rows(12))),
        ("h.jsonl", "\n".join(map(json.dumps, reversed(rows(12))))),
        ("h.json", json.dumps(rows(12))),
        (
            "h.csv",
            (
                "Results\n\n"
                + as_csv(rows(12)).title().replace("\nC", "\nc").replace(",", ";").replace(";1\n", ";1,0\n")
            ).encode("utf-16"),
        ),
        ("h.csv", as_csv(rows(12)).replace(",1\n", ",TRUE\n").replace(",0\n", ",fail\n")),
    ],
)
def test_results_in_any_spelling_give_one_verdict(repo, cli, name, head):
    repo.write({"b.csv": as_csv(rows()), name: head})
    result = cli("compare", "b.csv", name)
    assert result.status == 1
    assert result.suite["delta"]["mean"] == pytest.approx(-0.3)


def test_unequal_runs_and_missing_cases_are_judged_and_told(repo, cli):
    repo.write({"b.csv": as_csv(rows(runs=5)), "h.csv": as_csv(rows(12, cases=37, runs=2)[1:])})
    result = cli("compare", "b.csv", "h.csv")
    assert result.status == 1
    assert result.suite["cases"] == 37
    assert result.suite["unpaired"] == 3
    assert "3 cases" in result.comment


@pytest.mark.parametrize(
    ("name", "text"),
    [("h.csv", as_csv), ("h.json", json.dumps), ("h.jsonl", lambda rows: "\n".join(map(json.dumps, rows)))],
)
def test_a_score_of_nan_is_a_lost_call(repo, cli, name, text):
    repo.write({"b.csv": as_csv(rows()), name: text([rows()[0] | {"score": float("nan")}, *rows(12)[1:]])})
    assert cli("compare", "b.csv", name).status == 1


def test_a_single_run_has_no_noise_floor(repo, cli):
    repo.write({"b.csv": as_csv(rows(runs=1)), "h.csv": as_csv(rows(2, runs=1))})
    result = cli("compare", "b.csv", "h.csv")
    assert result.status == 0
    assert result.suite["noise_floor"] is None
    assert "noise floor" in result.output


@pytest.mark.parametrize(
    ("head", "message"),
    [
        ("case,run,score\nc1,0,1\nc2,0,85\n", "h.csv:3: The score '85' is not between 0 and 1"),
        ("case,run,score\nc1,0,1\nc1,0,0\n", "h.csv:3: Case 'c1' has a second row for run 0"),
        ("case,run,score\nother,0,1\n", "no case in common"),
        ("case,run,points\nc1,0,1\n", "no 'score' column"),
        ("", "There are no results"),
    ],
)
def test_bad_results_exit_2_and_name_the_row(repo, cli, head, message):
    repo.write({"b.csv": as_csv(rows()), "h.csv": head})
    result = cli("compare", "b.csv", "h.csv")
    assert result.status == 2
    assert message in result.verdict["problem"]
