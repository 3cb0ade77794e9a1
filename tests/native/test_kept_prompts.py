"""Prompts as teams keep them: in Python constants, as format strings, and with nothing to fill in."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.core.errors import GateError, Where
from gate.files.constants import read_constant
from gate.files.format_strings import FormatString
from tests.support import suites

HERE = Where("prompts.py", 1)


def config(**keys):
    suite = {"model": "m", "cases": "cases.csv", "checks": [{"equals": "{{ label }}"}], **keys}
    return {"evalverdict.yml": json.dumps({"suites": {"triage": suite}})}


def sent(suite):
    return [(message["role"], message["content"]) for message in suite.render(suite.cases[0])]


@pytest.mark.parametrize(
    "source",
    [
        'P = ("a\\n" "b")',
        'P: str = r"\\d {x}\\n"',
        'A = "a"\nP = A + "b"\nA = "later"',
        'N = 3\nP = f"Use {N} words: {{text}}"',
        'P = "a"\nP += "b"; P += P',
        'import textwrap\nP = textwrap.dedent("""\n    a\n      b\n""").strip()',
        'from inspect import cleandoc\nP = cleandoc("""a\n    b""")',
        'RULES = ["a", "b"]\nP = "\\n".join(RULES)',
        'P = [{"role": "user", "content": "a"}]\ndef other():\n    P = 1',
    ],
)
def test_a_constant_has_the_value_that_python_gives_it(source):
    names = {}
    exec(source, names)
    assert read_constant(source, "prompts.py", "P", HERE)[0] == names["P"]


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ('P = "a"\nif DEBUG:\n    P += "b"', "prompts.py:2: 'P' is set or changed here"),
        ('P = "a"\ndef f():\n    global P', "prompts.py:2: 'P' is set or changed here"),
        ('P = [{"role": "user"}]\nP[0]["role"] = "x"', "prompts.py:2: 'P' is set or changed here"),
        ("P = []\nP.append(1)", "prompts.py:2: 'P' is set or changed here"),
        ('from other import A\nP = A + "b"', "prompts.py:1: 'A' comes from another file"),
        ('\nP = open("x").read()', "prompts.py:2: `open('x').read()` has a value only when the code runs"),
        ('P = f"{text}"', "`text` has a value only"),
        ("PP = 'a'", "sets no constant 'P'"),
        ("\nP = (", "prompts.py:2: This is not valid Python"),
        ('P = "ab"\n' + "P += P\n" * 40, "over the limit"),
        ('P = "ab"\n' + "P += P\n" * 17 + "P = P.join(P)", "too large"),
    ],
)
def test_what_is_no_constant_is_refused(source, problem):
    with pytest.raises(GateError) as raised:
        read_constant(source, "prompts.py", "P", HERE)
    assert problem in str(raised.value)


def test_a_constant_in_a_class():
    source = 'A = "a"\nclass Prompts:\n    B = A + "b"\n    P = B + "c"\n'
    assert read_constant(source, "prompts.py", "Prompts.P", HERE) == ("abc", Where("prompts.py", 4))
    with pytest.raises(GateError, match="changed here"):
        read_constant(source + 'Prompts.P = "d"', "prompts.py", "Prompts.P", HERE)


PIECES = [
    "{a}",
    "{{",
    "}}",
    "{a!r}",
    "{n:03d}",
    "{a:>4}",
    "{d[k]}",
    "{l[0]}",
    "{l}",
    "{",
    "}",
    "{}",
    "\n",
    "é",
]


@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
@settings(derandomize=True, deadline=None, max_examples=300)
def test_a_format_string_gives_what_python_gives(source):
    values = {"a": "x{n}", "n": 7, "d": {"k": 1.5}, "l": ["p", "q"]}
    try:
        expected = source.format(**values)
    except (ValueError, LookupError):
        with pytest.raises(GateError):
            FormatString(source, HERE).render(values, HERE)
    else:
        assert FormatString(source, HERE).render(values, HERE) == expected


@pytest.mark.parametrize(
    ("prompt", "problem"),
    [
        ('One\nReply as {"team": "x"}. {text}', "p.txt:2: '{\"team\"}' should name a column"),
        ("{txt}", "Did you mean 'text'?"),
        ("{text.__class__}", "has no text.__class__"),
        ("{text:>999999999}", "should name a column"),
        ("{text:.2f}", "Template error"),
    ],
)
def test_a_bad_format_string_is_explained(refusal, prompt, problem):
    assert problem in refusal(config(prompt="p.txt", template="format") | {"p.txt": prompt})


PROMPTS = """\
raise SystemExit("This file must never run.")
SYSTEM = 'Reply as {"team": "{{ name }}"}.\\n'
TRIAGE = "Label this: {text}"
CHAT = [("system", "Be brief."), ("human", "{text}")]
"""
SYSTEM = ("system", 'Reply as {"team": "{{ name }}"}.\n')


@pytest.mark.parametrize(
    ("keys", "messages"),
    [
        ({"prompt": "p.py:CHAT", "template": "format"}, [("system", "Be brief."), ("user", "ticket 0")]),
        (
            {"system": "p.py:SYSTEM", "prompt": "{{ text }}", "template": "none"},
            [SYSTEM, ("user", "ticket 0")],
        ),
        (
            {
                "system": "p.py:SYSTEM",
                "prompt": "p.py:TRIAGE",
                "template": {"system": "none", "prompt": "format"},
            },
            [SYSTEM, ("user", "Label this: ticket 0")],
        ),
    ],
)
def test_each_syntax(load, keys, messages):
    assert sent(load(config(**keys) | {"p.py": PROMPTS})) == messages


@pytest.mark.parametrize(
    ("old", "new", "outcome"),
    [("Label", "Carelessly label", "regressed"), ("Be brief", "Be long", "unchanged")],
)
def test_only_an_edit_to_the_named_constant_is_run(gate, old, new, outcome):
    base = config(prompt="app/p.py:TRIAGE", template="format") | {"app/p.py": PROMPTS}
    result = gate({"app/p.py": PROMPTS.replace(old, new)}, base=base)
    assert result.suite["outcome"] == outcome
    assert result.suite["changed_files"] == ["app/p.py"] * (outcome == "regressed")


def test_a_format_string_that_reads_the_answer_is_held(gate):
    base = config(prompt="p.py:TRIAGE", template="format") | {"p.py": PROMPTS}
    assert gate({"p.py": PROMPTS.replace("this:", "{label}")}, base=base).suite["rules"] == ["answer-leak"]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (
            {"prompt": "Use {x}. Label {text}"},
            "{text} was sent as it is. Write {{ text }}, or set `template: format`",
        ),
        ({"prompt": "Label ${text}"}, "${text} was sent as it is"),
        ({"prompt": "Label %(text)s"}, "%(text)s was sent as it is"),
        ({"prompt": "Label {{ text }}", "template": "format"}, "two braces stand for one. Write {text}"),
        ({"prompt": "prompt.md", "template": "none"}, "Under `template: none`"),
        ({"prompt": "Label this."}, "It reads no column. Put one in, such as {{ text }}"),
        ({"prompt": "Label {text}", "cases": [{"text": "one", "label": "a"}]}, "{text} was sent as it is"),
        ({"prompt": "Label {{ text[:3] }}"}, "don't tell the cases apart"),
    ],
)
def test_a_prompt_that_sends_every_case_the_same_request_is_refused(refusal, keys, cause):
    problem = refusal(config(**keys))
    assert problem.startswith("evalverdict.yml:1: The prompt sends every case the same request.")
    assert cause in problem


def test_a_history_or_a_single_case_is_enough(load):
    turns = [{"label": "a", "history": [{"role": "user", "content": word}]} for word in ("one", "two")]
    assert len(load(config(prompt="Sum it up.", cases=turns)).cases) == 2
    assert sent(load(config(prompt="Fill in {x}.", cases=[{"label": "a"}]))) == [("user", "Fill in {x}.")]


def test_a_change_that_drops_the_input_never_passes(gate, model):
    result = gate({"prompt.md": suites.PROMPT.replace("{{ text }}", "{text}")})
    assert (result.status, model.requests) == (2, [])


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"prompt": "p.py"}, "as in p.py:PROMPT"),
        ({"prompt": "q.py:TRIAGE"}, "There is no file 'q.py'"),
        ({"prompt": "p.py:triage"}, "CHAT, SYSTEM, TRIAGE"),
        ({"prompt": "prompt.md", "template": "fstring"}, "'jinja', 'format' or 'none'"),
    ],
)
def test_a_wrong_name_is_explained(refusal, keys, problem):
    assert problem in refusal(config(**keys) | {"p.py": PROMPTS})
