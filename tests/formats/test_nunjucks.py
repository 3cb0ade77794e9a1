"""samples/nunjucks.json holds what the real Nunjucks 3.2.4 rendered, with `autoescape: false`."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.core.errors import GateError, Where
from gate.formats.promptfoo import nunjucks
from gate.formats.promptfoo.values import stringify

HERE = Where("prompt.txt", 1)
REAL = json.loads((Path(__file__).parent / "samples" / "nunjucks.json").read_text())


@pytest.mark.parametrize(("template", "text"), REAL["rendered"].items(), ids=range(len(REAL["rendered"])))
def test_a_template_gives_what_nunjucks_gives(template, text):
    assert nunjucks.render(template, REAL["vars"], HERE) == text


@pytest.mark.parametrize(
    ("template", "words"),
    [
        ("{{ s | indent(width=2) }}", "named argument 'width'"),
        ("{{ s is sequence }}", "test 'sequence'"),
        ("{{ cycler(1, 2) }}", "function 'cycler'"),
        ("{% block a %}{% endblock %}", "tag 'block'"),
        ("{% for s in empty %}{% else %}{{ s }}{% endfor %}", "'s' has no value"),
        ("{% if s %}", "endif %} is missing"),
        ("{{ s.trim }}", "'trim' is part of JavaScript"),
        ("{{ s['constr' + 'uctor'] }}", "'constructor' is part of JavaScript"),
        ("{{ years.__proto__ }}", "'__proto__' is part of JavaScript"),
        ("{{ s | replace(r/(/, '') }}", "Template error"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "stack|limit"),
        ("{{ " + "(" * 5000 + " }}", "nests too deeply"),
    ],
    ids=lambda value: value[:40],
)
def test_the_rest_is_refused_by_name(template, words):
    with pytest.raises(GateError, match=words):
        nunjucks.render(template, REAL["vars"], HERE)


def test_an_endless_template_is_stopped_and_the_next_one_runs():
    with pytest.raises(GateError, match="ran past its limit"):
        nunjucks.render("{{ range(1 / 0) }}", {}, HERE)
    assert nunjucks.render("{{ 1 + 1 }}", {}, HERE) == "2"


@pytest.mark.parametrize(
    ("prompt", "value", "name"),
    [
        ("{{ user }}", "", "user"),
        ("{{ user.orders | join(', ') | upper }}", "", "user.orders[0]"),
        ('[{"role": "user", "content": "{{ 1 ~ user }}"}]', "", "user"),
        ("{{ note }}", "About {{ user }}", "user"),
        ("{{ note }}", "About {{ user.orders }}", "user.orders[0]"),
    ],
)
def test_an_object_that_would_lose_its_contents_is_named(project, prompt, value, name):
    test = {"vars": {"user": {"orders": [{"id": 1}]}, "note": value}, "assert": [{"type": "is-json"}]}
    message = project.refusal(prompts=[prompt], tests=[test])
    assert f"'{name}' is an object, and would be written as [object Object]" in message


def test_a_rubric_prompt_gets_objects_as_json(project):
    assertion = {"type": "llm-rubric", "rubricPrompt": "{{ user }} {{ rows }}"}
    test = {"vars": {"user": {"a": 1}, "rows": [{"b": 2}]}, "assert": [assertion]}
    judge = project.judge({"pass": True})
    project.grade(project.suite(tests=[test]).cases[0], "answer", judge)
    assert judge.asked[0][1][0]["content"] == '{"a":1} {"b":2}'


def test_a_typed_number_is_a_number_to_an_assertion_that_computes(project):
    test = "- vars: {a: 1.10}\n  assert: [{type: equals, value: '{{ a + 1 }}'}]"
    (case,) = project.suite(tests="file://t.yaml", files={"t.yaml": test}).cases
    assert project.grade(case, "2.1")[0].passed


@pytest.mark.parametrize(
    ("template", "names"),
    [
        ("{% for a in b %}{{ a.c }}{{ loop.index }}{% endfor %}", "b"),
        ("{% for a in b %}{% endfor %}{{ a }}", "ab"),
        ("{% set a = b %}{{ a }}", "b"),
        ("{% if b %}{% set a = 1 %}{% endif %}{{ a }}", "ab"),
        ("{% macro m(a, b=c) %}{{ a }}{{ d }}{% endmacro %}{{ m(b=e) }}{{ {f: range(1)} | dump }}", "cde"),
    ],
)
def test_the_vars_that_a_template_reads(template, names):
    assert nunjucks.names(template, HERE) == set(names)


quick = settings(derandomize=True, deadline=None, max_examples=150, database=None)
PIECES = """{{ }} {% %} {# #} -%} if for in set macro raw endif endfor else not is s n list
    ( ) [ ] { } , . : = | ' " r/ - + // ** 1 dump range \\"""


@quick
@given(st.sampled_from(["{{", "{%"]), st.lists(st.sampled_from(PIECES.split()), max_size=8))
def test_any_template_gives_text_or_a_message(opening, pieces):
    with suppress(GateError):
        assert isinstance(nunjucks.render(" ".join([opening, *pieces, "}}"]), REAL["vars"], HERE), str)


@quick
@given(st.text(st.characters(exclude_categories=())))
def test_any_value_arrives_whole(value):
    value = json.loads(json.dumps(value))  # joins two halves of a surrogate pair, as any reader does
    assert nunjucks.render("<{{ value }}>", {"value": value}, HERE) == f"<{value}>"


# Past 15 digits, the embedded engine can write one more than Node does, as for 2 ** -24.
numbers = st.floats(-1e15, 1e15, allow_subnormal=False).map(lambda number: float(f"{number:.15g}"))


@quick
@given(st.dictionaries(st.text("0129ae-", max_size=3), numbers))
def test_data_is_written_as_javascript_writes_it(data):
    assert stringify(data) == nunjucks.render("{{ data | dump }}", {"data": data}, HERE)
