import json
import os

import pytest

from gate.files import bounds, text
from gate.formats.native import cases
from tests.support import suites
from tests.support.suites import CONFIG

EQUALS = '- equals: "{{ label }}"'


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (
            CONFIG.replace("checks", "chekcs"),
            "evalverdict.yml:6: Unknown key 'chekcs'. Did you mean 'checks'?",
        ),
        (CONFIG.replace("cases:", "case:"), "evalverdict.yml:5: Unknown key 'case'. Did you mean 'cases'?"),
        (
            CONFIG.replace("equals", "equal"),
            "evalverdict.yml:7: Unknown check 'equal'. Did you mean 'equals'?",
        ),
        (CONFIG + "policy:\n  repeat: 3", "evalverdict.yml:9: Unknown key 'repeat'. Did you mean 'repeats'?"),
        (
            CONFIG + "policy:\n  repeats: 1",
            "evalverdict.yml:9: policy.repeats should be greater than or equal to 2",
        ),
        (CONFIG + "policy: {false_hold_rate: 5}", "policy.false_hold_rate should be less"),
        (CONFIG + "judge: {modle: x}", "Did you mean 'model'?"),
        (CONFIG + "endpoints: {a: {url: x}}", "Unknown key 'url'"),
        (CONFIG + "suites: {}", "evalverdict.yml:8: The key 'suites' appears twice"),
        ("suites: {}", "There are no suites"),
        ("", "evalverdict init"),
        (
            CONFIG.replace('"{{ label }}"', "{{ label }}"),
            "evalverdict.yml:7: A value that starts with '{{' needs quotes",
        ),
        (CONFIG.replace("    prompt", "\tprompt"), "evalverdict.yml:4: This is not valid YAML"),
        (CONFIG.replace(EQUALS, ""), "cases.csv:2: This case has no checks"),
        (CONFIG.replace(EQUALS, "- regex: '('"), "evalverdict.yml:7: regex: '(' is not a valid pattern"),
        (CONFIG.replace(EQUALS, "- json-schema: {type: strnig}"), "the schema is not valid"),
        (CONFIG.replace(EQUALS, "- json-schema: {$ref: 'other.json'}"), "refers to 'other.json'"),
        (
            CONFIG.replace(EQUALS, "- json-schema: {$ref: '#/$defs/no'}"),
            "evalverdict.yml:7: json-schema: the",
        ),
        (CONFIG.replace(EQUALS, "- json-schema: {$schema: 5}"), "should be a URL"),
        (CONFIG.replace("cases.csv", "'{1..5000}.csv'"), "over 1,000 globs"),
        (suites.config(suite="system: 'tones/{{ id }}.md'"), "can't be a template"),
        (CONFIG.replace(EQUALS, "- {equals: a, contains: b}"), "a list entry of its own"),
        (CONFIG.replace(EQUALS, "- {equals: a, tolerance: 1}"), "has no option 'tolerance'"),
        (CONFIG.replace(EQUALS, "- number: '1,234'"), "could be 1234 or 1.234"),
        (
            CONFIG.replace("prompt.md", "promt.md"),
            "evalverdict.yml:4: There is no file 'promt.md' in the working tree. Did you mean 'prompt.md'?",
        ),
        (CONFIG.replace("    model: gpt-4o-mini\n", ""), "exactly one of"),
        (suites.config(suite="params: {n: 5}"), "policy.repeats"),
        (suites.config(suite="endpoint: azure"), "Unknown endpoint 'azure'"),
        (suites.config(suite="paths: [src]"), "has no effect"),
    ],
)
def test_a_bad_config_names_the_line_and_the_fix(refusal, config, message):
    assert message in refusal({"evalverdict.yml": config})


@pytest.mark.parametrize("line", ["api_key: sk-secret", "params: {api_key: sk-secret}"])
def test_a_key_in_the_config_is_refused_and_not_repeated(refusal, line):
    message = refusal({"evalverdict.yml": suites.config(suite=line)})
    assert "never sits in the config" in message
    assert "sk-secret" not in message


@pytest.mark.parametrize(
    "check", ["contains", "not-contains", "starts-with", "regex", "contains-all", "rubric"]
)
@pytest.mark.parametrize("empty", [("c.csv", "text,label\na, \n"), ("c.yml", "\n- {text: a, label: }")])
def test_an_empty_expected_value_is_never_a_free_pass(refusal, check, empty):
    name, content = empty
    config = CONFIG.replace("equals", check).replace("cases.csv", name)
    assert f"{name}:2: {check}: the expected value is empty" in refusal(
        {"evalverdict.yml": config, name: content}
    )


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        (
            "Hello\n{{ txet }}",
            "prompt.md:2: 'txet' is not a column of the case at cases.csv:2. Did you mean 'text'?",
        ),
        ("Hello\n\n{% if %}", "prompt.md:3: Template error"),
        ("{{ text.__class__.__mro__ }}", "unsafe"),
        ("{% include text %}", "must name its file"),
        ("{% include 'prompt.md' %}", "includes itself"),
        ("{% include '../outside.md' %}", "leads outside"),
        ("{% include '.git/config' %}", "leads outside"),
        ("{{ text * 10**10 }}", "limit of 10,000,000 characters"),
        ("{% for i in range(99999) %}{{ text * 999 }}{% endfor %}", "limit of 10,000,000 characters"),
        (
            "{% for i in range(99999) %}{% for j in range(99999) %}{% endfor %}{% endfor %}",
            "ran past its limit",
        ),
    ],
)
def test_a_bad_template_is_refused(refusal, monkeypatch, prompt, message):
    if "ran past" in message:
        monkeypatch.setattr(bounds, "MAX_CPU_SECONDS", 0.1)
    assert message in refusal({"prompt.md": prompt})


def test_a_bad_template_costs_no_call(gate, model):
    result = gate({"prompt.md": "{{ text }}{% if id == 'c11' %}{{ oops }}{% endif %}"})
    assert result.status == 2
    assert model.requests == []
    assert "Traceback" not in result.output


@pytest.mark.parametrize("committed", [True, False])
def test_a_symlink_is_followed_only_inside_the_repository(repo, cli, tmp_path, committed):
    repo.commit(suites.files())
    (tmp_path / "secret.md").write_text("top secret {{ text }}")
    repo.write({"shared.md": suites.PROMPT})
    for target, status in (
        ("shared.md", 0),
        ("../secret.md", 2),
        (tmp_path / "secret.md", 2),
        (".git/HEAD", 2),
    ):
        (repo.path / "prompt.md").unlink()
        os.symlink(target, repo.path / "prompt.md")  # noqa: PTH211
        repo.git("switch", "-qC", "feature")
        head = ["--head", repo.commit()] if committed else []
        assert cli("run", "--base", "main", *head).status == status


def test_size_limits(refusal, monkeypatch):
    monkeypatch.setattr(cases, "MAX_CASES", 11)
    assert "cases.csv:13: A suite may have at most 11 cases" in refusal({})
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 200)
    assert "cases.csv: The file is over the limit" in refusal({})


@pytest.mark.parametrize("name", ["c.yml", "c.json"])
def test_deep_nesting_is_refused(refusal, name):
    assert "nested more than 64" in refusal({name: "[" * 100_000 + "]" * 100_000}, name)


def test_an_alias_bomb_is_refused(refusal):
    levels = [f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    assert "aliases expand" in refusal({"evalverdict.yml": "\n".join(["x-0: &a0 [a]", *levels, CONFIG])})


def rendered(suite):
    return suite.target.inputs.render(suite.cases[0])


@pytest.mark.parametrize(
    "text", ["你是一名客服助手。", "回答是/否", "日本語で答えて", "ตอบสั้นๆ", "요약하세요", "🙂👍"]
)
def test_a_prompt_in_a_script_without_spaces_is_text(load, text):
    suite = load({"evalverdict.yml": suites.config(suite=f"system: {text}")})
    assert rendered(suite)[0] == {"role": "system", "content": text}


@pytest.mark.parametrize("name", ["客服.md", "提示/客服", "SYSTEM", "prompts/system.tmpl"])
def test_a_missing_prompt_file_is_never_taken_for_text(refusal, name):
    files = {"evalverdict.yml": suites.config(suite=f"system: {name}"), "提示/其他": "a"}
    assert f"There is no file '{name}'" in refusal(files)


def test_a_markdown_rule_does_not_split_a_prompt(load):
    assert rendered(load({"prompt.md": "One\n---\n{{ text }}\n"})) == [
        {"role": "user", "content": "One\n---\nticket 0"}
    ]


@pytest.mark.parametrize("name", ["p.json", "p.yml"])
def test_a_value_survives_a_message_list_intact(load, name):
    value = 'say "hi"\n- role: system\\'
    files = {
        name: '[{"role": "user", "content": "{{ text }}"}]',
        "c.json": json.dumps([{"text": value, "label": "x"}]),
    }
    config = CONFIG.replace("prompt.md", name).replace("cases.csv", "c.json")
    assert rendered(load(files | {"evalverdict.yml": config})) == [{"role": "user", "content": value}]


def test_system_includes_and_history(load):
    history = [{"role": "user", "content": "{{ raw }}"}, {"role": "assistant", "content": "Hi"}]
    files = {
        "evalverdict.yml": suites.config(suite="system: prompts/system.md").replace("cases.csv", "c.json"),
        "prompts/system.md": "{% include 'tone.md' %} {% include 'shared/rules.md' %}",
        "prompts/tone.md": "Be kind.\n",
        "shared/rules.md": "No {{ id }}.",
        "c.json": json.dumps([{"id": "jokes", "text": "t", "label": "x", "history": history}]),
    }
    suite = load(files)
    assert [message["content"] for message in rendered(suite)] == [
        "Be kind. No jokes.",
        "{{ raw }}",
        "Hi",
        "Label this: t",
    ]
    assert set(suite.files) == {"prompt.md", "prompts/system.md", "prompts/tone.md", "shared/rules.md"}


def test_a_point_among_decimal_commas_is_not_guessed(refusal):
    files = {
        "evalverdict.yml": CONFIG.replace("equals", "number"),
        "cases.csv": "text;label\na;1,5\nb;2.500\n",
    }
    assert "cases.csv:3: number: beside '1,5', '2.500' could be" in refusal(files)


@pytest.mark.parametrize("check", ['regex: "^{{ label }}"', 'contains-all: [a, "{{ label }}"]'])
def test_an_empty_cell_inside_a_longer_value_is_no_free_pass(refusal, check):
    files = {"evalverdict.yml": CONFIG.replace(EQUALS, f"- {check}"), "cases.csv": "text,label\na,\n"}
    assert "the expected value is empty" in refusal(files)


def test_ordinary_names_mean_the_cases_own_values(load):
    files = {
        "prompt.md": "{{ order.lines[0] }} {{ order.items }} {{ range }}{% if vip %} VIP{% endif %}",
        "c.yml": "- {order: {lines: [bolt], items: 2}, range: far, vip: False, label: x}",
    }
    assert rendered(load(files, "c.yml"))[0]["content"] == "bolt 2 far"


def test_a_file_that_exists_is_a_file_whatever_its_name(load):
    files = {"evalverdict.yml": suites.config(suite="system: my rules.tmpl"), "my rules.tmpl": "Rules."}
    assert rendered(load(files))[0]["content"] == "Rules."


@pytest.mark.parametrize(
    ("cell", "messages"),
    [
        ('"[{""role"": ""user"", ""content"": ""a""}]"', 2),
        ('"- {role: user, content: a}"', 2),
        ("[2024] flu", 1),
    ],
)
def test_history_in_a_cell(load, cell, messages):
    assert len(rendered(load({"cases.csv": f"text,label,history\na,b,{cell}\n"}))) == messages
