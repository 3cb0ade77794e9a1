"""The samples are real output of promptfoo 0.126.0 and Inspect 0.3.298, less stack traces and local paths."""

import json
from pathlib import Path

import pytest

from gate.core.errors import GateError
from gate.results.promptfoo import Output
from gate.results.sides import read_results as read
from gate.results.sides import read_sides
from gate.stats.policy import Policy
from gate.verdict.from_results import judge_results

SAMPLES = Path(__file__).with_name("samples")


def scores(rows):
    found = {}
    for row in sorted(rows, key=lambda row: row["run"]):
        found.setdefault(row["case"], {})[row["run"]] = row["score"]
    return found


def edited(tmp_path, name, edit):
    data = json.loads((SAMPLES / name).read_text())
    edit(data)
    (tmp_path / name).write_text(json.dumps(data))
    return tmp_path / name


def test_promptfoo_repeats_are_runs_and_errors_are_not_wrong_answers():
    rows = read(SAMPLES / "promptfoo.json")
    found = scores(rows)
    assert len(found) == 10
    assert found["steady | country: Peru, notes: file://notes.txt"] == {1: 1, 2: 1}
    assert found["flaky | country: Peru, notes: file://notes.txt"] == {1: None, 2: None}
    assert found["steady | country: Japan"] == {1: 0, 2: 0}
    assert found["steady | country: Chad"] == {1: 0, 2: 0}  # its transform could not read the answer
    france = [found[case] for case in found if case.startswith("steady | country: France")]
    assert france == [{1: 1, 2: 1}, {1: None, 2: None}]  # the second test's judge was down
    assert ["europe", "steady"] in [row["tags"] for row in rows]


def test_promptfoo_cases_pair_whatever_their_place_checkout_and_shared_vars(tmp_path):
    def edit(data):
        text = json.dumps(data).replace("/checkout", "/elsewhere").replace('"dry"', '"warm"')
        data.update(json.loads(text.replace("Capital of", "Name the capital of")))
        data["results"]["prompts"].reverse()
        for result in data["results"]["results"]:
            result["testIdx"], result["promptIdx"] = 99 - result["testIdx"], 1 - result["promptIdx"]

    base, head = read(SAMPLES / "promptfoo.json"), read(edited(tmp_path, "promptfoo.json", edit))
    base.pair(head)
    assert scores(base) == scores(head)


def output(providers="m", prompts=("Ask",), failing="", system="", expected="", config=None, q=True):
    """Twenty tests, of which the provider or the prompt named in `failing` passes none."""
    columns = [{"provider": name, "label": text, "raw": text} for name in providers for text in prompts]
    results = [
        {
            "testIdx": test * 3 + repeat,
            "promptIdx": index,
            "success": failing not in column.values(),
            "testCase": {"vars": {"q": q and test, "system": system}, "assert": [f"{expected}{test}"]},
        }
        for test in range(20)
        for repeat in range(3)
        for index, column in enumerate(columns)
    ]
    return Output({"results": {"results": results, "prompts": columns}, "config": config})


def listed(*systems):
    return {"system": systems[0], "config": {"defaultTest": {"vars": {"system": [*systems]}}}}


@pytest.mark.parametrize(
    ("base", "head", "verdict", "cases"),
    [
        ({"providers": "ab"}, {"providers": "ca", "failing": "c"}, "hold", 40),
        ({"providers": "a"}, {"providers": "ca", "failing": "c"}, "pass", 20),
        ({"prompts": ["One", "Two"]}, {"prompts": ["New", "One", "Two"], "failing": "New"}, "pass", 40),
        ({"prompts": ["One", "Two"]}, {"prompts": ["Too", "One"], "failing": "Too"}, "hold", 40),
        ({"q": False}, {"q": False, "expected": "edited", "failing": "m"}, "hold", 20),
        ({}, {"expected": "loosened"}, "error", 0),
        ({"system": "Think"}, {"system": "Guess", "failing": "m"}, "hold", 20),
        (listed("Think", "Muse"), listed("Guess", "Muse"), "pass", 20),
    ],
)
def test_promptfoo_results_pair_across_both_files(base, head, verdict, cases):
    (suite,) = judge_results(output(**base), output(**head), ("b", "h"), Policy()).suites
    assert suite.verdict == verdict
    assert suite.cases == cases


def graded(config=None, **test):
    case = {"vars": {"q": "a", "most": "9"}, "assert": [{"value": "file://../grade.js:f {{most}}"}], **test}
    column = {"provider": "m", "label": "Ask", "raw": "Ask"}
    result = {"testIdx": 0, "promptIdx": 0, "success": True, "testCase": case}
    config = {"defaultTest": {"vars": {"most": case["vars"]["most"]}}, **(config or {})}
    return Output({"results": {"results": [result], "prompts": [column]}, "config": config})


@pytest.mark.parametrize(
    ("edit", "files", "score"),
    [
        ({}, ["evals/upgrade.js"], 1),
        ({"options": {"prefix": "Please"}}, [], 1),
        ({"assert": [{"value": "file://../grade.js:f {{most}}"}, {"type": "is-json"}]}, [], 1),
        ({}, ["evals/grade.js"], None),
        ({"threshold": 0.1}, [], None),
        ({"options": {"transform": "'yes'"}}, [], None),
        ({"options": {"provider": "a-kinder-judge"}}, [], None),
        ({"providerOutput": "yes"}, [], None),
        ({"vars": {"q": "a", "most": "99"}}, [], None),
        ({"config": {"providers": [{"id": "m", "transform": "'yes'"}]}}, [], None),
    ],
)
def test_a_promptfoo_pass_counts_only_under_the_bases_grading(edit, files, score):
    graded().pair(head := graded(**edit), files)
    assert head[0]["score"] == score


def test_an_inspect_pass_counts_only_for_the_bases_target(tmp_path):
    head = edited(tmp_path, "inspect.json", lambda data: data["samples"][0].update(target="P"))
    assert scores(read_sides(SAMPLES / "inspect.json", head)[1])["France"] == {1: None, 2: 1}


@pytest.mark.parametrize(("kept", "score", "verdict"), [(16, 1, "error"), (19, 1, "pass"), (9, 0, "hold")])
def test_a_head_that_lacks_many_cases_cannot_pass(kept, score, verdict):
    def rows(cases, score):
        return [{"case": case, "run": run, "score": score} for case in range(cases) for run in (1, 2, 3)]

    (suite,) = judge_results(rows(20, 1), rows(kept, score), ("b", "h"), Policy()).suites
    assert suite.verdict == verdict
    assert ("no partner" in (suite.problem or "")) == (verdict == "error")


def test_a_grader_that_promptfoo_found_broken_is_a_lost_call(tmp_path):
    def edit(data):
        reason = (
            "Custom function threw error: x is not defined\nStack Trace: ReferenceError: x is not defined"
        )
        for result in data["results"]["results"]:
            result["gradingResult"] = {"componentResults": [{"reason": reason}]}

    assert {row["score"] for row in read(edited(tmp_path, "promptfoo.json", edit))} == {None}


@pytest.mark.parametrize("name", ["inspect.json", "inspect.eval"])
def test_inspect_epochs_are_runs_and_errors_are_not_wrong_answers(name):
    rows = read(SAMPLES / name)
    assert scores(rows) == {"France": {1: 1, 2: 1}, "Peru": {1: 1, 2: None}, "Japan": {1: 0, 2: 0}}
    assert rows[0]["tags"] == ["europe"]


def test_inspect_samples_pair_by_a_named_id_else_by_input(tmp_path):
    def edit(data):
        for sample in data["samples"]:
            sample["id"] = "fr" if sample["input"] == "France" else 50 - sample["id"]

    assert scores(read(edited(tmp_path, "inspect.json", edit))).keys() == {"fr", "Peru", "Japan"}


@pytest.mark.parametrize(
    ("name", "edit", "words"),
    [
        ("inspect.json", lambda data: data.update(status="cancelled"), "did not finish"),
        ("inspect.json", lambda data: data.update(samples=None), "no results"),
        ("inspect.json", lambda data: data["samples"][0]["scores"]["match"].update(value=7), "from 0 to 1"),
        ("promptfoo.json", lambda data: data["results"]["results"][0].pop("testCase"), "damaged"),
    ],
)
def test_results_that_cannot_be_judged_are_refused(tmp_path, name, edit, words):
    with pytest.raises(GateError, match=words):
        read(edited(tmp_path, name, edit))


def test_a_cut_off_archive_is_refused(tmp_path):
    (tmp_path / "a.eval").write_bytes((SAMPLES / "inspect.eval").read_bytes()[:5000])
    with pytest.raises(GateError, match="not a readable Inspect log"):
        read(tmp_path / "a.eval")


def test_compare_holds_when_right_answers_turn_wrong(tmp_path, cli):
    def log(grade):
        def edit(data):
            sample = data["samples"][0] | {"scores": {"match": {"value": grade}}}
            data["samples"] = [sample | {"id": f"s{n}", "epoch": run} for n in range(9) for run in (1, 2, 3)]

        return edited(tmp_path, "inspect.json", edit).rename(tmp_path / f"{grade}.json")

    result = cli("compare", log("C"), log("I"), "--out", "out")
    assert result.status == 1
    assert result.suite["cases"] == 9
    assert result.suite["runs"] == 3
