"""Rubrics, similarity and Python functions, through the whole gate."""

import json
import random

import pytest

from tests.support import suites
from tests.support.model_server import ModelServer, Reply, completion, failure
from tests.support.suites import CONFIG, DAMAGED, REWORDED, labeller


def checked_by(check, top=""):
    return {"evalverdict.yml": suites.config(top).replace('- equals: "{{ label }}"', check)}


RUBRIC = checked_by("- rubric: Names {{ label }}.", "judge: fair")


def task(request):
    return json.loads(request.body["messages"][-1]["content"])


def fair(request):
    named = task(request)["answer"] in task(request)["rubric"]
    return json.dumps(
        {"reason": "It does." if named else "No team.", "pass": named, "score": 0.9 if named else 0.2}
    )


def with_judge(judge):
    return lambda request: labeller(request) if request.body["model"] == "gpt-4o-mini" else judge(request)


def test_the_bases_judge_grades_both_sides_without_knowing_which(gate, model):
    model.answer = with_judge(fair)
    lenient = checked_by("- rubric: Names {{ label }}.", "judge: lenient")
    result = gate({"prompt.md": DAMAGED, **lenient}, base=RUBRIC)
    judged = [request for request in model.requests if request.body["model"] != "gpt-4o-mini"]
    assert result.status == 1
    assert result.suite["edits"]["judge"]
    assert {request.body["model"] for request in judged} == {"fair"}
    assert {request.body["response_format"]["type"] for request in judged} == {"json_schema"}
    assert {"rubric": "Names team1.", "input": {"text": "ticket 1"}, "answer": "team1"} in map(task, judged)
    assert not any("Carelessly" in request.text for request in judged)
    assert len(result.records("judge")) == result.verdict["spend"]["judge_calls"] == len(judged)
    assert result.verdict["calls"] == len(model.requests)
    assert "No team." in result.comment


def test_a_scored_rubric_gives_the_judges_score(gate, model):
    model.answer = with_judge(fair)
    result = gate(
        {"prompt.md": REWORDED},
        base=checked_by("- {rubric: 'Names {{ label }}.', scored: true}", "judge: fair"),
    )
    assert result.suite["head"]["mean"] == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("scale", "reply", "score"),
    [
        ("[1, 5]", {"pass": True, "score": 4}, 0.75),
        ("[1, 5]", {"score": "5"}, 1),
        ("[5, 1]", {"pass": False, "score": 4}, 0.25),
        ("'-1, 1'", {"pass": True, "score": 0}, 0.5),
    ],
)
def test_a_scales_ends_are_0_and_1(gate, model, scale, reply, score):
    model.answer = with_judge(lambda request: json.dumps(reply))
    base = checked_by(f"- {{rubric: Is polite., scale: {scale}}}", "judge: fair")
    result = gate({"prompt.md": REWORDED}, base=base | {"cases.csv": suites.cases(range(3))})
    assert result.suite["head"]["mean"] == score
    worst, best = scale.strip("[]'").split(", ")
    assert any(f"from {worst} (not met at all) to {best} (" in request.text for request in model.requests)


@pytest.mark.parametrize("scale", ["5", "[3, 3]", "[1, 3, 5]", "[bad, good]", "null"])
def test_a_scale_has_two_different_ends(gate, scale):
    result = gate(checked_by(f"- {{rubric: Is polite., scale: {scale}}}"))
    assert (result.status, result.verdict["calls"]) == (2, 0)
    assert "evalverdict.yml:8: rubric: " in result.output


@pytest.mark.parametrize(
    ("option", "reply", "advice"),
    [
        ("", '{"pass": true, "score": 4}', "score of 4 is outside 0 to 1. Give the rubric the `scale`"),
        (", scale: [1, 5]", '{"pass": true, "score": 0.5}', "score of 0.5 is outside 1 to 5"),
        (", scale: [5, 1]", '{"pass": true, "score": 5}', "A `scale` has the worst score first."),
        (", scale: [1, 5]", '{"pass": true}', "Use a `judge` that"),
        ("", completion('{"reason": "It is', finish_reason="length"), "raise the token limit"),
    ],
)
def test_a_judge_with_no_usable_grade_stops_the_run_at_once(gate, model, option, reply, advice):
    model.answer = with_judge(lambda request: reply)
    base = checked_by(f"- {{rubric: 'Is polite, from 1 to 5.'{option}}}", "judge: fair")
    result = gate({"prompt.md": REWORDED}, base=base | {"cases.csv": suites.cases(range(100))})
    assert result.status == 2
    assert advice in result.suite["problem"]
    # Before the stop, 4 cases can fail on both sides and 10 more answers be under way, at 3 calls each.
    assert len(model.requests) <= 60


def test_a_judge_that_fails_on_a_few_cases_stops_nothing(gate, model):
    model.answer = with_judge(lambda request: "No." if suites.ticket(request) < 4 else fair(request))
    result = gate({"prompt.md": DAMAGED}, base=RUBRIC | {"cases.csv": suites.cases(range(40))})
    assert (result.status, result.suite["problem"], result.suite["cases"]) == (1, None, 36)


@pytest.mark.parametrize(
    "reply", ["{}", "Looks good, pass!", '{"pass": "maybe"}', '{"pass": true, "score": 9}', failure(404)]
)
def test_a_judges_failure_is_never_a_grade(gate, model, reply):
    model.answer = with_judge(lambda request: reply)
    result = gate({"prompt.md": REWORDED}, base=RUBRIC | {"cases.csv": suites.cases(range(3))})
    assert result.status == 2
    assert all(record["score"] is None for record in result.records("grade"))


def test_resume_asks_neither_target_nor_judge_again(gate, model, cli):
    model.answer = with_judge(fair)
    log = gate({"prompt.md": REWORDED}, base=RUBRIC).out / "calls.jsonl"
    lines = log.read_text().splitlines(True)
    log.write_text("".join(line for line in lines if json.loads(line)["type"] not in ("grade", "end")))
    model.requests.clear()
    assert cli("run", "--base", "main", "--resume").status == 0
    assert model.requests == []


def test_a_judge_may_have_its_own_endpoint_and_key(gate, model):
    other = ModelServer()
    other.answer = fair
    top = f"endpoints: {{other: {{base_url: '{other.url}', key_env: JUDGE_PASS}}}}\n"
    top += "judge: {model: j, endpoint: other}"
    result = gate(
        {"prompt.md": REWORDED}, base=checked_by("- rubric: Names {{ label }}.", top), JUDGE_PASS="judge-key"
    )
    other.close()
    assert result.status == 0
    assert len(model.requests) == 48
    assert len(other.requests) == 48
    assert {request.headers["authorization"] for request in other.requests} == {"Bearer judge-key"}


def test_noise_shows_the_judges_share(repo, model, cli):
    chance = random.Random(0)
    model.answer = with_judge(lambda request: json.dumps({"pass": chance.random() < 0.5}))
    repo.write(suites.files(60) | RUBRIC)  # enough for any order of the draws
    result = cli("noise")
    assert json.loads((result.out / "noise.json").read_text())["suites"][0]["judge_share"] > 0.6
    assert "judge" in result.output


def test_similarity_uses_the_endpoints_embeddings(gate, model):
    def answer(request):
        if not request.path.endswith("/embeddings"):
            return labeller(request)
        vectors = ([0.1, 1] if text == "unsure" else [1, 0.1] for text in request.body["input"])
        return Reply(
            {"data": [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]}
        )

    model.answer = answer
    result = gate({"prompt.md": DAMAGED}, base=checked_by('- similar: "{{ label }}"'))
    assert result.status == 1
    assert result.suite["head"]["mean"] == 0.5
    assert "similarity 0.20" in result.comment


PYTHON = {"evalverdict.yml": CONFIG.replace('equals: "{{ label }}"', "python: check.py:grade")}
EXACT = "def grade(answer, case):\n    return 1 if answer == case['label'] else 0.25\n"


def test_a_python_check_comes_from_the_base(gate):
    head = {"prompt.md": DAMAGED, "check.py": "def grade(answer, case):\n    return True\n"}
    result = gate(head, base=PYTHON | {"check.py": EXACT})
    assert result.status == 1
    assert result.suite["head"]["mean"] == 0.625
    assert result.suite["edits"]["regraded_score"] == 1


def test_a_column_that_a_python_check_reads_counts_as_an_answer(gate):
    result = gate({"prompt.md": "{{ text }} {{ label }}"}, base=PYTHON | {"check.py": EXACT})
    assert result.suite["rules"] == ["answer-leak"]


@pytest.mark.parametrize(
    ("body", "problem"), [("1 / 0", "ZeroDivisionError"), ("return None", "returned null")]
)
def test_a_python_checks_failure_is_never_a_grade(gate, body, problem):
    result = gate(
        {"prompt.md": REWORDED}, base=PYTHON | {"check.py": f"def grade(answer, case):\n    {body}\n"}
    )
    assert result.status == 2
    assert problem in result.suite["problem"]


def test_a_judge_that_cannot_work_is_found_out_early(gate, model):
    model.answer = with_judge(lambda request: failure(404))
    result = gate(
        {"prompt.md": REWORDED}, "--concurrency", "4", base=RUBRIC | {"cases.csv": suites.cases(range(99))}
    )
    assert result.status == 2
    assert len(result.records()) < 16


def test_a_retired_model_that_was_also_the_judge_still_gives_the_heads_score(gate, model):
    def answer(request):
        if request.body["model"] == "retired":
            return failure(404)
        return fair(request) if "response_format" in request.body else labeller(request)

    model.answer = answer
    head = checked_by("- rubric: Names {{ label }}.")
    result = gate(head, base={"evalverdict.yml": head["evalverdict.yml"].replace("gpt-4o-mini", "retired")})
    assert result.status == 2
    assert result.suite["head"]["mean"] == 1
