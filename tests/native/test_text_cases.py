"""A text file with one input a line."""

import pytest

from gate.files.documents import parse_yaml
from tests.support import suites

CONFIG = suites.CONFIG.replace("cases.csv", "inputs.txt").replace('equals: "{{ label }}"', "contains: team")
LINES = ["text", 'Well, "señor"; a\tb', "{{ 7*7 }} {% if {#", "# 007", "one\u2028line"]
TICKETS = [f"ticket {number}" for number in range(12)]


def inputs(lines):
    return {"evalverdict.yml": CONFIG, "inputs.txt": "\n".join(lines)}


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", " \n\n\t\n"])
@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_line_reaches_the_model_as_typed(load, newline, codec):
    suite = load({"evalverdict.yml": CONFIG, "inputs.txt": newline.join(LINES).encode(codec)})
    assert [suite.render(case)[0]["content"] for case in suite.cases] == [f"Label this: {x}" for x in LINES]


def test_a_repeated_line_is_one_case(load):
    cases = load(inputs(["a", "", "b", "a ", "c"])).cases
    assert [(case.values["text"], case.where.line) for case in cases] == [("a", 1), ("b", 3), ("c", 5)]


def test_reordered_lines_change_nothing(gate):
    result = gate(inputs(reversed(TICKETS)), base=inputs(TICKETS))
    assert (result.suite["outcome"], result.verdict["calls"]) == ("unchanged", 0)


def test_edited_and_added_lines_cannot_hide_a_drop(gate):
    head = inputs(["ticket 99", "an easier ticket 1", *reversed(TICKETS[1:])])
    result = gate(head | {"prompt.md": suites.DAMAGED}, base=inputs(TICKETS))
    assert (result.status, result.suite["cases"]) == (1, 12)
    assert set(result.suite["broke"]) == set(TICKETS[::2])
    assert (result.suite["edits"]["added"], result.suite["edits"]["deleted"]) == (2, 1)


@pytest.mark.parametrize("cases", ["", "    cases:\n", "    cases: []\n", "    cases: inputs.txt\n"])
def test_with_no_cases_the_error_shows_the_shortest_suite(refusal, cases):
    message = refusal(
        {"evalverdict.yml": CONFIG.replace("    cases: inputs.txt\n", cases), "inputs.txt": "\n"}
    )
    assert parse_yaml(message.split("\n", 1)[1], "shown.yml") == {
        "prompt": "Answer this customer: {{ text }}",
        "cases": "questions.txt",
        "checks": [{"pairwise": "Which reply helps the customer more?"}],
    }


def test_a_prompt_that_reads_another_column_is_told_of_text(refusal):
    assert "Choose from: text." in refusal(inputs(TICKETS) | {"prompt.md": "Answer: {{ question }}"})
