""".prompty files. benchmarks/prompty_parity.py records the .sent.json beside each sample."""

import json
from pathlib import Path

import pytest

from tests.native.test_kept_prompts import config, sent
from tests.support import suites

FOLDER = Path(__file__).with_name("prompty")
FILES = {f"prompts/{file.name}": file.read_bytes() for file in FOLDER.iterdir()}
FIRST = FILES["prompts/first.prompty"].decode()


def suite(name="first", **keys):
    return FILES | config(**{"model": None, "prompt": f"prompts/{name}.prompty", **keys})


def edited(old, new):
    assert old in FIRST
    return {"prompts/first.prompty": FIRST.replace(old, new)}


@pytest.mark.parametrize("name", ["first", "second"])
def test_the_request_is_the_one_that_the_package_sends(repo, model, cli, name):
    repo.write(suite(name) | {"cases.csv": suites.cases([0])})
    cli("noise", "--repeats", "2")
    assert model.requests[0].body == json.loads((FOLDER / f"{name}.sent.json").read_text())


@pytest.mark.parametrize(
    ("head", "outcome"),
    [
        (edited("Label this", "Carelessly label"), "regressed"),
        (edited("0.20", "0.9"), "no-difference"),
        ({"prompts/format.json": '{"type": "text"}'}, "no-difference"),
        (edited("I was charged", "I paid"), "unchanged"),
    ],
)
def test_an_edit_is_run_if_it_changes_the_request(gate, head, outcome):
    assert gate(head, base=suite()).suite["outcome"] == outcome


@pytest.mark.parametrize(
    ("keys", "old", "new", "named"),
    [
        (
            {"model": "small"},
            "gpt-4o-mini\n  parameters:\n    temperature: 0.20",
            "x\n  parameters:",
            "model",
        ),
        ({"params": {"max_completion_tokens": 9}}, "64", "1", "max_tokens"),
        ({"params": {"top_p": 1}}, "max_tokens: 64", "max_tokens: 64\n    top_p: 0", "top_p"),
        ({}, "2024-10-21", "2025-04-01", "connection"),
    ],
)
def test_an_edit_to_what_the_config_overrides_cannot_pass(gate, keys, old, new, named):
    result = gate(edited(old, new), base=suite(**keys))
    assert result.status == 2
    assert f"edits `{named}` in the .prompty file" in result.suite["problem"]


def test_an_edit_in_both_places_is_tested(gate):
    head = suite(model="large") | edited("gpt-4o-mini", "large")
    assert gate(head, base=suite(model="gpt-4o-mini")).status == 0


def test_a_file_with_only_a_body(load):
    files = suite(model="m") | {"prompts/first.prompty": b"Be brief.\r\nuser:\r\n{{ text }}\r\n"}
    assert sent(load(files)) == [("system", "Be brief."), ("user", "ticket 0")]


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("gpt-4o-mini", "${env:OPENAI_API_KEY}", "Give the suite a `model`"),
        ("0.20", "${env:HEAT}", "Give the suite `temperature` under `params`"),
        ("format.json", "../../x.json", "leads outside"),
        ("{{text}}", "{{txt}}", "first.prompty:28: 'txt' is not a column"),
        ("max_tokens: 64", "max_tokens: [", "not valid YAML"),
        ("max_tokens: 64", "stream: true", "Answers are read whole"),
        ("api: chat", "api: embedding", "'embedding' is not supported"),
        ("name: Triage", "template: mustache", "Mustache is not supported"),
        ("name: Triage", "inputs: [text]", "each need a `name`"),
        ("You sort", "![logo](logo.png) You sort", "An image that is no column"),
        ("twice.\n---", "twice.", "no closing"),
    ],
)
def test_what_cannot_be_sent_is_explained(refusal, old, new, problem):
    assert problem in refusal(suite() | edited(old, new))
