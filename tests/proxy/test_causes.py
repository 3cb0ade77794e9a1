"""A hold names the line in the team's code."""

import pytest

from gate.engine import tracing
from tests.proxy.test_suites import (
    APP,
    CASES,
    DAMAGED,
    GRADED,
    PYTHON,
    README,
    RUNNER,
    app,
    both_ways,
    every_kind,
    kind,
    push,
)

__all__ = ["kind", "push"]

TIDIED = APP.replace("import json", "# Labels tickets.\nimport json").replace("timeout=30", "timeout=31")
HARMFUL = app("Label this", "Carelessly label this", TIDIED)
TWO_LINES = APP.replace('"Label this: "', '(\n    "Be brief. "\n    "Label this: "\n)')
BOTH_EDITED = app("Label this", "Carelessly label this", TWO_LINES.replace("Be brief", "Be short"))


def places(result):
    return [
        (cause["file"], None if cause["whole_file"] else cause["line"]) for cause in result.suite["causes"]
    ]


def searched(result):
    return [each for each in result.records("request") if each["side"].startswith("cause:")]


@every_kind
def test_the_one_line_that_alters_a_request_is_named_with_no_call(push):
    result = push(HARMFUL | README, "--fresh")
    assert (places(result), searched(result)) == ([("app.py", 4)], [])
    assert result.suite["causes"][0]["undo"] == {
        "line": 4,
        "end_line": 4,
        "text": 'PROMPT = "Label this: "\n',
    }
    assert "The cause is line 4 of `app.py`" in result.comment


@both_ways
def test_a_broken_parsers_line_is_named_with_no_key_and_follows_a_push(push, model):
    push(README)
    broken = app(".strip()", ".strip().replace('1', '').replace('2', '').replace('3', '')", TIDIED)
    result = push(broken, OPENAI_API_KEY="")
    assert (places(result), model.requests) == ([("app.py", 15)], [])
    moved = push({"app.py": "\n" + broken["app.py"]}, OPENAI_API_KEY="")
    assert moved.verdict["kept"] and places(moved) == [("app.py", 16)]


def test_a_change_of_one_line_needs_no_proxy(push):
    assert places(push(DAMAGED, suite="proxy: false")) == [("app.py", 3)]


def test_a_line_is_not_named_for_what_a_files_line_ends_did(push):
    script = {
        "run.sh": f"{PYTHON} command.py\n",
        "evalverdict.yml": f"suites:\n  app: {{command: sh run.sh, {GRADED}}}",
    }
    result = push({"run.sh": f"# Labels tickets.\r\n{PYTHON} command.py\r\n"}, base=script)
    assert places(result) == [("run.sh", None)]


@both_ways
def test_of_two_lines_that_alter_requests_the_harmful_one_is_found(push):
    result = push(BOTH_EDITED, base={"app.py": TWO_LINES})
    assert (places(result), result.suite["cause_search"]["outcome"]) == ([("app.py", 5)], "found")
    assert 0 < sum(each["source"] == "live" for each in searched(result)) <= 200


@both_ways
def test_lines_that_cannot_be_undone_apart_fall_back_to_the_file(push):
    result = push({"app.py": DAMAGED["app.py"].replace("PROMPT", "WORDING")} | README)
    assert (places(result), searched(result)) == ([("app.py", None)], [])


def test_two_lines_that_each_hide_the_other_leave_no_innocent_line_named(push):
    flags = APP.replace('"Label this: "', '"Carelessly: " if A or B else "Label this: "')
    base = "A = 0\nC = 0\nB = 0\n" + flags
    result = push({"app.py": "A = 1\nC = 1\nB = 1\n" + flags}, base={"app.py": base})
    assert places(result) == [("app.py", None)]


def test_the_file_is_named_once_the_variants_run_out(push, monkeypatch):
    monkeypatch.setattr(tracing, "MOST_VARIANTS", 2)
    assert places(push(HARMFUL)) == [("app.py", None)]


@pytest.mark.parametrize("kind", ["runner"])
def test_a_runner_whose_runs_cost_too_much_falls_back_to_the_file(push):
    many = RUNNER.replace(f"range({CASES})", "range(60)")
    result = push(BOTH_EDITED, base={"app.py": TWO_LINES, "runner.py": many})
    assert (places(result), searched(result)) == ([("app.py", None)], [])
