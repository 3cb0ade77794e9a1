import asyncio
import unicodedata

import pytest

from gate.checks.grading import grade
from gate.checks.kind import CheckContext
from gate.core.answer import Answer
from gate.core.case import Attempt, Case, CheckError
from gate.core.errors import GateError, Where
from gate.core.model import Model
from gate.files import bounds
from gate.files.documents import parse_yaml
from gate.files.source import Source
from gate.files.working_tree import WorkingTree
from gate.formats.native.checks import read_checks

HERE = Where("checks.yml", 1)
ORDER = """Here you are:
```json
{"id": "007", "total": 1.1, "rush": true, "note": null, "items": [{"sku": "A"}]}
```"""


def calling(name, arguments):
    return Answer(tool_calls=[{"function": {"name": name, "arguments": arguments}}])


@pytest.fixture
def apply(tmp_path):
    def apply(written, answer):
        source = Source(WorkingTree(tmp_path), "evalverdict.yml")
        context = CheckContext(source, HERE, None, Model("e"))
        (spec,) = read_checks([parse_yaml(written, "checks.yml")], HERE, context)
        case = Case(None, {}, (spec.for_case({}, HERE),), HERE)
        answer = Answer(text=answer) if isinstance(answer, str) else answer
        return asyncio.run(grade(Attempt(answer, case, {}, None)))[0]

    return apply


@pytest.mark.parametrize(
    ("check", "passing", "failing"),
    [
        ("equals: no", " no\n", "No"),
        ("equals: 1.10", "1.10", "1.1"),
        ("equals: straße\nignore_case: true", "STRASSE", "strase"),
        ("equals: Việt", unicodedata.normalize("NFD", "Việt"), "Viet"),
        ("equals: {a: [1, 2]}", '{"a":[1,2.0]}', '{"a":[2,1]}'),
        ("contains: ab", "cabs", "AB"),
        ("contains-any: [x, y]", "why", "z"),
        ("contains-all: '\"1,000\",stock'", "1,000 in stock", "1 of 000 stock"),
        ("starts_with: pos\nignore_case: yes", " Positive.", "not positive"),
        ("ends-with: '.'", "Done.\n", "Done"),
        (r"regex: ^\d{3}$", "123\n", "1234"),
        ("length: {min: 2, max: 3}", "éé", "four"),
        ("length: {max: 2}\nunit: words", "two words", "now three words"),
        ("number: 1200.5", "2 items cost $1,200.50.", "1200"),
        ("number: -3\ntolerance: 0.1", "about −3.1", "3"),
        ("number: 200\ntolerance: 2%", "204", "205"),
        ("number: 12,5", "12.5", "125"),
        ("number: 1/3", r"\frac{2}{6}", "3"),
        (r"number: $-\frac{3}{4}$", "-0.75", "3/4"),
        (r"number: 12,\!400", "12400", "400"),
        ("json: ", ORDER, "{'a': 1}"),
        ("json: ", '```\n{"code": "```"}\n```', "```json\n{} and more\n```"),
        ("json: true", "[]", "NaN"),
        ("json-schema: {required: [id]}", ORDER, "{}"),
        ("json-schema: {maximum: 1.50}\nfield: total", ORDER, '{"total": 2}'),
        ("equals: 007\nfield: id", ORDER, '{"id": "7"}'),
        ("equals: 1.10\nfield: total", ORDER, '{"total": 1.2}'),
        ("equals: TRUE\nfield: rush", ORDER, '{"rush": 1}'),
        ("equals: null\nfield: note", ORDER, '{"note": "x"}'),
        ("equals: A\nfield: $.items[0].sku", ORDER, '{"items": [{"sku": "B"}]}'),
        ("length: {max: 1}\nfield: items", ORDER, '{"items": [1, 2]}'),
        ("contains: Os\nfield: city", calling("f", '{"city": "Oslo"}'), calling("f", '{"city": "Lima"}')),
        ("tool-call: ", calling("f", "{}"), "text"),
        ("tool-call: none", "text", calling("f", "{}")),
        ("tool-call: f", calling("f", "{}"), calling("g", "{}")),
        ("tool-call: f\narguments: {n: 2}", calling("f", '{"n": 2, "m": 1}'), calling("f", '{"n": 3}')),
        ("tool-call: f\narguments: {n: 2}", calling("f", '{"n": 2.0}'), calling("f", '{"n": 2')),
        ("max-tokens: 5", Answer(text="a", output_tokens=5), Answer(text="a", output_tokens=6)),
        ("max-latency: 1.5", Answer(text="a", latency=1.5), Answer(text="a", latency=1.6)),
    ],
)
def test_each_check_and_its_negation(apply, check, passing, failing):
    for written, outcomes in ((check, [True, False]), (f"not-{check}", [False, True])):
        results = [apply(written, answer) for answer in (passing, failing)]
        assert [result.passed for result in results] == outcomes
        assert [result.score for result in results] == outcomes
        assert all(0 < len(result.reason) < 200 for result in results)


@pytest.mark.parametrize("answer", ["prose", '{"other": 1}', "[" * 100_000])
@pytest.mark.parametrize("name", ["equals", "not-equals"])
def test_a_missing_field_fails_even_a_negated_check(apply, name, answer):
    assert not apply(f"{name}: x\nfield: a", answer).passed


def test_a_token_limit_without_a_count_is_an_error(apply):
    with pytest.raises(CheckError):
        apply("max-tokens: 5", "text")


@pytest.mark.parametrize("check", ["regex: ^(a+)+$", "json-schema: {pattern: ^(a+)+$}\nfield: x"])
def test_a_runaway_pattern_is_stopped(apply, monkeypatch, check):
    apply(check, '{"x": "a"}')
    monkeypatch.setattr(bounds, "MAX_CPU_SECONDS", 0.1)
    with pytest.raises(GateError, match="ran past its limit"):
        apply(check, '{"x": "%s!"}' % ("a" * 60) if "field" in check else "a" * 60 + "!")
