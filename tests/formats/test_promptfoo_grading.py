"""Where the gate departs from promptfoo, or promptfoo has no answer. test_parity.py covers the rest."""

import json
import unicodedata
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.core.case import CheckError
from gate.core.errors import Where
from gate.core.model import Model
from gate.formats.promptfoo import javascript
from gate.formats.promptfoo.assertions import split_list
from gate.formats.promptfoo.grading.plain import within_edits


def test_a_failure_says_which_assertion_and_why(project):
    asserts = [{"type": "icontains", "value": "PARIS"}, {"type": "not-contains", "value": "sorry"}]
    (case,) = project.suite(tests=[{"assert": asserts}]).cases
    (result,) = project.grade(case, "sorry, Paris")
    assert result.score == 0
    assert result.reason == "not-contains: contains 'sorry'"
    assert [part.passed for part in result.parts] == [True, False]
    assert not case.checks[0].remote


def test_equal_unicode_is_equal_unless_the_assertion_says_otherwise(project):
    composed = {"type": "equals", "value": "Tiếng Việt"}
    answer = unicodedata.normalize("NFD", composed["value"])
    assert project.check(composed, answer).passed
    assert not project.check(composed | {"normalizeUnicode": False}, answer).passed


@pytest.mark.parametrize(
    "assertion",
    [
        {"type": "llm-rubric", "value": "kind"},
        {"type": "not-llm-rubric", "value": "kind"},
        {"type": "llm-rubric", "rubricPrompt": "Grade {{ output }}"},
        {"type": "factuality", "value": "a"},
        {"type": "context-recall", "value": "a"},
    ],
)
@pytest.mark.parametrize("reply", ["{}", "Looks good to me."])
def test_a_judge_without_a_grade_is_an_error(project, assertion, reply):
    with pytest.raises(CheckError, match="the judge gave no"):
        project.check(assertion, "answer", project.judge(reply))


def test_only_the_checks_own_models_are_called(project):
    theirs = {"id": "openai:chat:lenient", "config": {"apiBaseUrl": "https://elsewhere.example"}}
    (case,) = project.suite(
        tests=[{"assert": [{"type": "llm-rubric", "value": "a", "provider": theirs}]}]
    ).cases
    judge = project.judge({"pass": True})
    project.grade(replace(case, checks=(replace(case.checks[0], models=(Model("trusted"),)),)), "a", judge)
    assert [model for model, _ in judge.asked] == [Model("trusted")]


def test_an_answer_is_not_a_template_to_the_judge(project):
    judge = project.judge({"pass": True})
    project.check({"type": "llm-rubric", "rubricPrompt": "Grade {{ output }}"}, '{{ 7*7 }} "', judge)
    assert judge.asked[0][1] == [{"role": "user", "content": 'Grade {{ 7*7 }} "'}]


def test_an_unknown_cost_is_an_error(project):
    assert project.check({"type": "cost", "threshold": 0.1}, "a", dollars=0.2).score == 0
    with pytest.raises(CheckError, match="no known cost"):
        project.check({"type": "cost", "threshold": 0.1}, "a")


@pytest.mark.parametrize(
    "assertion",
    [
        {"type": "not-javascript", "value": "(() => { for (;;) try { for (;;); } catch {} })()"},
        {"type": "javascript", "value": "(async () => { for (;;) await 1; })()"},
        {"type": "javascript", "value": "new Promise(() => {})"},
        {"type": "javascript", "value": "new Uint8Array(2 ** 29).length > 0"},
        {"type": "javascript", "value": "Buffer.from(output).length > 0"},
        {"type": "not-regex", "value": "^(a+)+$"},
    ],
)
def test_javascript_that_cannot_finish_is_an_error_not_a_grade(project, assertion, monkeypatch):
    monkeypatch.setattr(javascript, "MAX_CPU_SECONDS", 0.05)
    with pytest.raises(CheckError, match=r"limits|without Node"):
        project.check(assertion, "a" * 60 + "b")


class InProcess:
    async def call_function(self, function, arguments, source):
        names = {}
        exec(source, names)
        return names[function.rpartition(":")[2]](*arguments)


@pytest.mark.parametrize(
    ("kind", "code"),
    [
        ("javascript", "outptu.length > 0"),
        ("python", "os.path.exists(output)"),
        ("python", "json.lodas(output)"),
    ],
)
def test_a_broken_grader_is_an_error(project, kind, code):
    with pytest.raises(CheckError, match="is broken"):
        project.check({"type": kind, "value": code}, "nonsense", InProcess())


@pytest.mark.parametrize(
    ("kind", "code"),
    [
        ("javascript", "JSON.parse(output).a"),
        ("javascript", "eval(output) === 4"),
        ("python", "json.loads(output)"),
        ("python", "eval(output) == 4"),
    ],
)
def test_an_error_that_the_answer_causes_fails_it(project, kind, code):
    assert not project.check({"type": kind, "value": code}, "nonsense", InProcess()).passed


@pytest.mark.parametrize(
    ("form", "code"), [("json_object", "JSON.parse(output).a"), ("json_schema", "output.a")]
)
def test_an_assertion_gets_the_form_of_its_own_provider_whatever_was_sent(project, form, code):
    provider = {"id": "openai:chat:m", "config": {"response_format": {"type": form}}}
    tests = [{"assert": [{"type": "javascript", "value": code}]}]
    (case,) = project.suite(providers=[provider], tests=tests).cases
    assert project.grade(case, '{"a": true}')[0].passed


def test_javascript_keeps_nothing_between_answers_and_has_no_way_out():
    count = javascript.Script.inline("globalThis.n = (globalThis.n ?? 0) + 1")
    assert [count(), count()] == [1, 1]
    outside = "['std', 'os', 'process', 'require', 'fetch', 'print'].filter(name => name in globalThis)"
    assert javascript.Script.inline(outside)() == []


def test_words_of_node_in_strings_are_only_text():
    script = javascript.Script.inline("""const a = "import os; require('x')"; output.includes(a)""")
    script.validate()
    assert script("import os; require('x')") is True


@pytest.mark.parametrize(
    "code",
    [
        """!/["]/.test(output) && output.includes("import os")""",
        """const quote = /'/; output.replace(quote, '').includes('import os')""",
        """const odd = [ // marks\n /[/`]/];\nreturn !odd[0].test(output) && output.includes(`import os`)""",
        "!/; return |fetch(ed)/.test(output)",
        "const half = output.length / 2; const one = 2 / 2; half > one",
    ],
)
def test_a_pattern_is_not_code(code):
    script = javascript.Script.inline(code)
    script.validate()
    assert script("import os") is True


def test_node_is_still_found_after_a_pattern():
    with pytest.raises(ValueError, match="'require' is not supported"):
        javascript.Script.inline("""/'/.test(output) && require('fs')""").validate()


@pytest.mark.parametrize("text", ["[" * 5000 + "]" * 5000, "NaN", "\ud800", '{"a":' * 300])
@pytest.mark.parametrize("kind", ["is-json", "contains-json", "is-valid-openai-tools-call"])
def test_odd_answers_fail_without_a_crash(project, kind, text):
    assert not project.check({"type": kind, "value": {"required": ["b"], "type": "object"}}, text).passed


def distance(one, other):
    row = list(range(len(other) + 1))
    for line, letter in enumerate(one, 1):
        above, row = row, [line]
        for column, theirs in enumerate(other):
            row.append(min(above[column] + (letter != theirs), above[column + 1] + 1, row[-1] + 1))
    return row[-1]


@settings(derandomize=True, deadline=None)
@given(st.text("abc", max_size=8), st.text("abc", max_size=8), st.integers(0, 6))
def test_banded_edit_distance_agrees_with_the_full_table(one, other, most):
    assert within_edits(one, other, most) == (distance(one, other) <= most)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text('a,"\\ ', max_size=6), max_size=4))
def test_quoted_list_items_come_back_whole(items):
    assert split_list(", ".join(map(json.dumps, items)), Where("a")) == items
