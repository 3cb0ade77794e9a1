"""The samples are real output of promptfoo 0.126.0 and Inspect 0.3.298, less stack traces and local paths."""

import json
from pathlib import Path

import pytest

from gate.errors import GateError
from gate.suite.foreign_results import read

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

    assert scores(read(edited(tmp_path, "promptfoo.json", edit))) == scores(read(SAMPLES / "promptfoo.json"))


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
        ("inspect.json", lambda data: data.update(samples=None), "no graded results"),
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


@pytest.mark.parametrize(
    ("name", "text"), [("a.csv", "case,run,score"), ("a.json", "[]"), ("a.json", "{}\n{}")]
)
def test_other_files_are_left_to_other_readers(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read(tmp_path / name) is None


def test_compare_holds_when_right_answers_turn_wrong(tmp_path, cli):
    def log(grade):
        def edit(data):
            sample = data["samples"][0] | {"scores": {"match": {"value": grade}}}
            data["samples"] = [sample | {"id": f"s{n}", "epoch": run} for n in range(9) for run in (1, 2, 3)]

        return edited(tmp_path, "inspect.json", edit).rename(tmp_path / f"{grade}.json")

    result = cli("compare", log("C"), log("I"), "--out", "out")
    assert (result.status, result.suite["cases"], result.suite["runs"]) == (1, 9, 3)
