import copy
import io
import json
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from gate.checks.grading import validate_checks
from gate.core.errors import GateError
from gate.formats.promptfoo.matching import matched
from gate.formats.promptfoo.variables import read_by_code
from gate.targets.endpoints import base_url

YES = [{"type": "equals", "value": "yes"}]


def asserting(**assertion):
    return {"tests": [{"vars": {"q": "one"}, "assert": [assertion]}]}


def configured(**config):
    return {"providers": [{"id": "openai:gpt-4o", "config": config}]}


def one_test(**keys):
    return {"tests": [{"vars": {"q": "one"}, "assert": YES, **keys}]}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (asserting(type="moderation"), "'moderation' is not supported"),
        (asserting(type="not-rouge-n", value="a"), "'not-rouge-n' is not supported"),
        (asserting(type="contians", value="a"), "Did you mean 'contains'?"),
        (asserting(type="contains", vaule="a"), "Did you mean 'value'?"),
        (asserting(type="contains", value="{{ missing }}"), "'contains' has no value"),
        (asserting(type="contains-all", value=[]), "'contains-all' has no value"),
        (asserting(type="contains-any", value=["a", ""]), "'contains-any' has no value"),
        (asserting(type="contains-all", value='"a, b'), "don't pair up"),
        (asserting(type="cost"), "needs a threshold"),
        (asserting(type="regex", value="(?i)a"), "not a valid JavaScript regex"),
        (asserting(type="javascript", value="output ==="), "SyntaxError"),
        (asserting(type="javascript", value="require('fs')"), "'require' is not supported"),
        (asserting(type="javascript", value="process.env.KEY"), "'process' is not supported"),
        (asserting(type="javascript", value="file://check.ts"), "'file://check.ts' here is not supported"),
        (asserting(type="javascript", value="context.logProbs[0] > -1"), "'logProbs' in a script's context"),
        (asserting(type="python", value="context['providerResponse'].get('metadata')"), "'metadata' in a"),
        (asserting(type="python", value="output ==="), "is not valid"),
        (asserting(type="is-json", value={"type": "objekt"}), "the schema is not valid"),
        (asserting(type="is-json", value={"format": "ipv6"}), "'ipv6' is not supported"),
        (asserting(type="similar", value="a", provider="openai:gpt-4o"), "makes no embeddings"),
        (asserting(type="context-relevance"), "needs a var named 'query'"),
        (one_test(provider="openai:gpt-4o"), "'provider' in a test is not supported"),
        (one_test(options={"storeOutputAs": "a"}), "'storeOutputAs'"),
        (one_test(options={"temperature": 1}), "'temperature'"),
        (one_test(providers=["openai:gpt-4o-mimi"]), "Did you mean 'openai:gpt-4o-mini'?"),
        (one_test(vars={"q": "file://../secret.txt"}), "leads outside"),
        (one_test(vars={"q": "file://make.py"}), "'file://make.py' here is not supported"),
        (one_test(vars={"q": "{{ env.HOME }}"}), "'env' in the var 'q' is not supported"),
        (one_test(vars={name: list("abcdefghij") for name in "uvwxyz"}), "100,000 cases"),
        (
            one_test(vars={"q": ["a", "b"]}, options={"transformVars": "({n: vars.q.length})"}),
            "transformVars",
        ),
        ({"tests": [{"vars": {"q": "one"}}]}, "No test has an assertion"),
        ({"tests": []}, "There are no tests"),
        ({"tests": "https://example.com/tests.csv"}, "not supported"),
        ({"tests": [{"$ref": "#/tests/0"}]}, "circle"),
        ({"defaultTests": {"assert": YES}}, "Did you mean 'defaultTest'?"),
        (asserting(type="python", value="any(os.path.exists(w) for w in output)"), "uses 'os' without"),
        (asserting(type="javascript", value="Buffer.byteLength(output) < 9"), "'Buffer' is not supported"),
        (asserting(type="javascript", value="outptu.length > 0"), "ReferenceError"),
        ({"extensions": ["file://hook.js:run"]}, "'extensions'"),
        ({"prompts": ["file://prompt.py:make"]}, "'prompt.py:make' is not supported"),
        ({"prompts": ["{{ env.HOME }}"]}, "'env' is not supported"),
        ({"prompts": ["{{ _conversation | dump }}"]}, "'_conversation' is not supported"),
        ({"prompts": ["{{ q | urlize }}"]}, "'urlize' is not supported"),
        ({"prompts": ["{% include 'a.txt' %}"]}, "include"),
        ({"prompts": ["{{ q.__class__.mro() }}"]}, "'mro' is not supported"),
        ({"prompts": ["{% for i in range(99999) %}{{ q | indent(999, true) }}{% endfor %}"]}, "limit"),
        ({"providers": ["bedrock:claude"]}, "'bedrock:claude' is not supported"),
        ({"providers": ["openai:assistant:a1"]}, "'openai:assistant:a1' is not supported"),
        (configured(temprature=1), "Did you mean 'temperature'?"),
        (configured(temperature="hot"), "must be a number"),
        (configured(user="{{ q }}"), "The template '{{ q }}'"),
        (configured(apiBaseUrl="https://example.com/{{ env.KEY }}"), "plain http(s) address"),
        ({"metadata": {"evalverdict": {"policy": {"repeat": 3}}}}, "Did you mean 'repeats'?"),
    ],
)
def test_refusals_name_the_cause_and_the_line(project, keys, words):
    message = project.refusal(**keys)
    assert words in message
    assert message.split(":")[0] == "config.yaml" and message.split(":")[1].isdigit()


@pytest.mark.parametrize(
    "keys",
    [
        configured(apiKey="sk-written-down"),
        configured(headers={"Authorization": "Bearer sk-written-down"}),
        {"env": {"OPENAI_API_KEY": "sk-written-down"}},
    ],
)
def test_a_key_in_the_config_is_refused_and_not_repeated(project, keys):
    message = project.refusal(**keys)
    assert "puts a key in the config" in message and "sk-written-down" not in message


def test_endpoints_of_targets_and_judges_are_declared(project):
    judge = {"id": "openai:chat:j", "config": {"apiHost": "judge.example", "apiKey": "{{ env.JUDGE_KEY }}"}}
    local = {"apiBaseUrl": "http://localhost:8000/v1", "apiKeyRequired": False}
    providers = [{"openai:chat:m": {"config": local}}, "openrouter:a/b"]
    config = project.load(providers=providers, **asserting(type="llm-rubric", value="ok", provider=judge))
    assert {(base_url(endpoint, {}), endpoint.key_variables) for endpoint in config.endpoints} == {
        ("http://localhost:8000/v1", ()),
        ("https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",)),
        ("https://judge.example/v1", ("JUDGE_KEY",)),
    }


def test_settings_tags_and_critical_come_from_metadata(project):
    settings = {"evalverdict": {"policy": {"repeats": 3}, "budget": {"calls": 9}}}
    config = project.load(metadata=settings, **one_test(metadata={"tags": ["refunds"], "critical": True}))
    (case,) = next(iter(config.suites.values())).cases
    assert config.policy.repeats == 3
    assert config.budget.calls == 9
    assert case.tags == ("refunds",)
    assert case.critical


def workbook(*rows):
    book, saved = Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("t.csv", "\ufeffMy tests;\r\nQ;__Expected\r\n;\r\nseñor;contains:sí\r\n".encode()),
        ("t.csv", "q,__expected\r\nseñor,contains:sí\r\n".encode()),
        ("t.tsv", "q\t__expected\nseñor\tcontains:sí\n".encode("utf-16")),
        ("t.xlsx", workbook(["q", "__expected"], ["señor", "contains:sí"])),
    ],
    ids=["excel", "utf-8", "utf-16", "xlsx"],
)
def test_tables_as_people_save_them(project, name, data):
    suite = project.suite(tests=f"file://{name}", files={name: data})
    (case,) = suite.cases
    assert suite.target.inputs.render(case) == [{"role": "user", "content": "Answer señor"}]
    assert [project.grade(case, text)[0].passed for text in ("pues sí", "no")] == [True, False]
    assert suite.case_files == (name,)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("q,__expected\na,contains:", "t.csv:2: 'contains' has no value"),
        ("q,__expected\na,contians: b", "t.csv:2: 'contians' is not an assertion type"),
        ("q,__expected\na,is-html", "t.csv:2: The assertion type 'is-html' is not supported"),
        ("q,__expcted\na,b", "Did you mean '__expected'?"),
        ("q,__providerOutput\na,b", "'__providerOutput' is not supported"),
        ('q,__expected\nhi,{"answer":"","b":1}', "t.csv:2: "),
    ],
)
def test_a_bad_row_is_named(project, table, words):
    assert words in project.refusal(tests="file://t.csv", files={"t.csv": table})


@pytest.mark.parametrize("typed", ["no", "yes", "007", "1.10", "2024-01-05"])
@pytest.mark.parametrize("value", ["{typed}", "'{{{{ a }}}}'"])
def test_expected_values_are_compared_as_typed(project, typed, value):
    test = f"- vars:\n    a: {typed}\n  assert:\n  - type: equals\n    value: {value.format(typed=typed)}\n"
    (case,) = project.suite(tests="file://t.yaml", files={"t.yaml": test}).cases
    assert project.grade(case, typed)[0].passed


@pytest.mark.parametrize(
    "prompt", ['[{"role": "user", "content": "{{ q }}"}]', '- role: user\n  content: "{{ q }}"']
)
def test_quotes_and_newlines_survive_a_message_list(project, prompt):
    value = 'say "hi",\nthen: \\ stop'
    assert project.requests(prompts=[prompt], **one_test(vars={"q": value})) == [
        [{"role": "user", "content": value}]
    ]


def test_transform_vars_with_a_clock_and_dice_gives_both_sides_the_same(project):
    default = {"options": {"transformVars": "({q: Date.now() + ' ' + Math.random() + new Date().toJSON()})"}}
    first = project.requests(defaultTest=default)
    assert first == project.requests(defaultTest=default) != project.requests()


def test_reads_include_what_other_values_and_code_name(project):
    default = {"vars": {"system": "Hint: {{ label }}"}, "options": {"transformVars": "({q: vars.other})"}}
    keys = one_test(vars={"q": "a", "label": "b", "other": "c", "unread": "d", "graded": "e"})
    keys["tests"][0]["assert"] = [{"type": "javascript", "value": "output === context.vars.graded"}]
    suite = project.suite(prompts=["{{ system }} {{ q }}"], defaultTest=default, **keys)
    assert suite.reads == {"system", "q", "label", "other"}
    assert suite.graded_columns == {"graded"}


@pytest.mark.parametrize(
    ("code", "reads"),
    [
        ("context['vars']['label']", True),
        ('context.get("vars", {}).get("label")', True),
        ('given = context["vars"]\nreturn given["label"]', True),
        ("given: dict = context.get('vars') or {}  # all\ngiven.get('label')", True),
        ("context.vars?.label", True),
        ("const v = context.vars; v.label", True),
        ("const {q, label} = context.vars", True),
        ("(output, {vars: {label}}) => 1", True),
        ("reply = rag(context['vars']['q'])\nreply['label']", False),
        ("q = context['vars']['q']\nq['label']", False),
        ("({q: vars.q + ' (label it)', label: 1})", False),
    ],
)
def test_code_reads_only_the_vars_that_it_looks_up(code, reads):
    assert ("label" in read_by_code(code)) == reads


def test_a_provider_or_a_transform_that_only_uses_a_vars_name_does_not_read_it(project):
    code = "def call_api(prompt, options, context):\n    return rag(context['vars']['topic'])['label']\n"
    default = {"options": {"transformVars": "({q: vars.q + ' (give a label)'})"}}
    keys = one_test(vars={"q": "a", "topic": "b", "label": "c"})
    suite = project.suite(providers=["file://p.py"], defaultTest=default, files={"p.py": code}, **keys)
    assert suite.reads == {"q", "topic"}


@pytest.mark.parametrize(
    ("key", "words"), [("Tests", "Did you mean 'tests'?"), ("rows", "There are no tests")]
)
def test_tests_under_another_key_are_refused(project, key, words):
    config = "prompts: ['{{ q }}']\nproviders: [openai:m]\ndefaultTest: {assert: [type: is-json]}\n"
    assert words in project.refusal(f"{config}{key}: [vars: {{q: a}}]")


def test_a_config_in_javascript_is_refused_by_name(project):
    project.path = "promptfooconfig.ts"
    assert "TypeScript is not supported" in project.refusal("export default {\n a: 1,\n b: 2};")


def pairs(project, base, head):
    def shown(suite):
        return suite and f"{suite.target.inputs.raw} / {suite.target.model.name}"

    return {shown(new): shown(old) for old, new in matched(project.load(**base), project.load(**head))}


def test_unlabelled_prompts_pair_by_wording_through_inserts_moves_and_edits(project):
    base = {"prompts": ["Translate {{q}} well", "Sum up {{q}}"]}
    head = {"prompts": ["Brand new", "Sum up {{q}}", "Translate {{q}} badly"]}
    assert pairs(project, base, head) == {
        "Brand new / gpt-4o-mini": None,
        "Sum up {{q}} / gpt-4o-mini": "Sum up {{q}} / gpt-4o-mini",
        "Translate {{q}} badly / gpt-4o-mini": "Translate {{q}} well / gpt-4o-mini",
    }


def test_a_changed_model_pairs_with_the_one_that_it_replaces(project):
    base = {"prompts": ["A", "B"], "providers": ["openai:old", "openai:kept"]}
    head = {"prompts": ["B", "A"], "providers": ["openai:kept", "openai:new"]}
    expected = {
        f"{p} / {new}": f"{p} / {old}" for p in "AB" for new, old in [("new", "old"), ("kept", "kept")]
    }
    assert pairs(project, base, head) == expected


def test_a_label_outranks_the_wording(project):
    def labelled(live, draft):
        return {"prompts": [{"label": "live", "raw": live}, {"label": "draft", "raw": draft}]}

    assert pairs(project, labelled("A", "B"), labelled("B", "A"))["B / gpt-4o-mini"] == "A / gpt-4o-mini"


def places(data, path=()):
    yield path
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(len(data)):
            yield from places(data[key], (*path, key))


WHOLE = yaml.safe_load(Path(__file__).with_name("every_key.yaml").read_text())
ODD = [
    None,
    "",
    "x",
    "file://x",
    "{{",
    "{{ a b }}",
    0,
    -1.5,
    True,
    [],
    [[]],
    [1, "a"],
    {},
    {"a": 1},
    [{"a": []}],
]


def test_the_config_that_is_damaged_below_is_valid(project):
    assert len(project.load(json.dumps(WHOLE), files={"p.py": ""}).suites) == 5


@settings(max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(list(places(WHOLE))[1:]), st.sampled_from(ODD))
def test_no_damage_to_a_config_ends_in_a_traceback(project, path, value):
    document = inner = copy.deepcopy(WHOLE)
    for step in path[:-1]:
        inner = inner[step]
    inner[path[-1]] = value
    with suppress(GateError):
        for suite in project.load(json.dumps(document), files={"p.py": ""}).suites.values():
            validate_checks(suite.cases)
            assert all(suite.render(case) for case in suite.cases)
