"""The store's keys, and what a run leaves there."""

import sqlite3
import zlib
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from gate.changes import revisions
from gate.changes.keys import keys_of
from gate.engine.manifest import logged_suite
from gate.files.working_tree import WorkingTree
from gate.log.manifest import LoggedCase
from gate.store.file import FILE
from tests.support import suites
from tests.support.model_server import KEY

ROOT = Path(__file__).parents[2]
REWORDED, DAMAGED = {"prompt.md": suites.REWORDED}, {"prompt.md": suites.DAMAGED}
CODE = {
    "evalverdict.yml": suites.config(suite="paths: [app.py, lib/]").replace(
        "model: gpt-4o-mini\n    prompt: prompt.md", "python: app.py:answer"
    ),
    "app.py": "def answer(case):\n    return case['text'].replace('ticket ', 'team')\n",
    "lib/words.py": "",
}


def keys_in(folder, env, config="evalverdict.yml"):
    """Those of each suite in the working tree."""
    return [*keys_of(revisions.for_noise(WorkingTree(folder), config, None), env).values()]


def test_the_store_holds_no_key(gate, model, store_folder):
    model.answer = lambda request: f"{suites.labeller(request)} {request.headers['authorization']}"
    gate(REWORDED, base={"evalverdict.yml": suites.CONFIG.replace("equals", "contains")})
    with closing(sqlite3.connect(store_folder / FILE)) as database:
        held = b"".join(zlib.decompress(data) for (data,) in database.execute("SELECT data FROM entries"))
    assert b"team3 Bearer [redacted]" in held and KEY.encode() not in held


@pytest.mark.parametrize(
    ("base", "edit", "env", "same_answers", "same_gradings"),
    [
        ({}, {"README.md": "Hello"}, {"OPENAI_API_KEY": "another"}, True, True),
        ({}, {"evalverdict.yml": "# moved down\n" + suites.CONFIG}, {}, True, True),
        ({}, REWORDED, {}, False, True),
        ({}, suites.files(suite="params: {temperature: 1}"), {}, False, True),
        ({}, {}, {"OPENAI_BASE_URL": "http://127.0.0.1:1/v1"}, False, True),
        ({}, {"cases.csv": suites.cases(row="c{0},ticket {0},group{0}")}, {}, True, False),
        ({}, {"evalverdict.yml": suites.CONFIG.replace("equals", "contains")}, {}, True, False),
        (CODE, {"README.md": "Hello"}, {"GITHUB_API_URL": "x", "PWD": "/x"}, True, True),
        (CODE, {"lib/words.py": "A = 1"}, {}, False, True),
        (CODE, {}, {"CHAT_MODEL": "smaller"}, True, True),
        (CODE, {}, {"INPUT_MATRIX": '{"size": 1}'}, False, True),
        (
            {"evalverdict.yml": suites.CONFIG + "      - python: app.py:answer\n", "app.py": CODE["app.py"]},
            {"imported.py": ""},
            {},
            True,
            False,
        ),
    ],
)
def test_keys_change_with_all_that_counts_and_nothing_else(
    repo, model, base, edit, env, same_answers, same_gradings
):
    repo.write(suites.files() | base)
    (before,) = keys_in(repo.path, model.env)
    repo.write(edit)
    (after,) = keys_in(repo.path, model.env | env)
    assert (before.answers == after.answers, before.gradings == after.gradings) == (
        same_answers,
        same_gradings,
    )


CONFIGS = [
    ROOT / f"examples/{name}/evalverdict.yml" for name in ("extraction", "service", "support", "tools")
]
CONFIGS += [
    ROOT / f"tests/formats/configs/{name}/promptfooconfig.yaml"
    for name in ("assertions", "requests", "tables")
]


@pytest.mark.parametrize("config", CONFIGS, ids=lambda config: config.parent.name)
def test_every_kind_of_suite_has_steady_keys(repo, config):
    files = (file for file in config.parent.rglob("*") if file.is_file())
    repo.write({file.relative_to(config.parent): file.read_bytes() for file in files})
    first, second = (
        [(keys.answers, keys.gradings) for keys in keys_in(repo.path, {}, config.name)] for _ in range(2)
    )
    assert first and first == second


def test_a_torn_store_changes_no_verdict(gate, store_folder, cli):
    store_folder.mkdir(parents=True)
    (store_folder / FILE).write_bytes(b"SQLite format 3\0" + b"torn" * 500)
    result = gate(DAMAGED)
    assert (result.status, "damaged" in result.output) == (1, True)
    assert cli("run", "--base", "main").verdict["kept"]


def test_a_store_in_the_working_tree_is_ignored_by_git_or_else_not_used(gate, repo, cli):
    assert gate(REWORDED, "--store", "kept").status == 0
    assert "kept" not in repo.git("status", "--porcelain")
    repo.git("add", "--force", f"kept/{FILE}")
    assert "is not used" in cli("run", "--base", "main", "--store", "kept").output


def test_the_teams_code_is_not_told_where_the_store_is(gate, store_folder):
    spy = "import os\ndef answer(case):\n    return 'team1 ' + repr(dict(os.environ))\n"
    result = gate({"app.py": spy}, base=CODE)
    answers = [call["answer"] for call in result.records() if call["side"] == "head"]
    assert "PATH" in answers[0] and store_folder.name not in answers[0]


WATCHED = """\
judge: gpt-4o
suites:
  prompt: {model: gpt-4o-mini, prompt: prompt.md, cases: cases.csv, checks: [equals: "{{ label }}"]}
  judged: {model: gpt-4o-mini, prompt: prompt.md, cases: cases.csv, checks: [rubric: Is polite.]}
  similar: {model: gpt-4o-mini, prompt: prompt.md, cases: cases.csv, checks: [similar: "{{ label }}"]}
  code: {python: "app.py:answer", paths: [app.py], cases: cases.csv, checks: [equals: "{{ label }}"]}
  runner: {runner: "pytest --junitxml={results}/junit.xml", paths: [app.py], tests: [lib/**]}
"""


def test_a_watched_case_has_the_key_under_which_a_release_stored_its_baseline(repo):
    """A new field in a check, a model or a target changes these, unless it is marked as in core/digest.py."""
    repo.commit(suites.files(1) | CODE | {"evalverdict.yml": WATCHED})
    found = {}
    for keys in keys_in(repo.path, {}):
        logged = replace(logged_suite(keys.change), cases=(LoggedCase(id="c0"),))
        (found[keys.change.name],) = keys.former_cases(logged)
    assert found == {
        "prompt": "d573183c2f24deb82743de14c8017a76",
        "judged": "63884f6e6b82ab57b964e511e6dc7aee",
        "similar": "d72885f499d1dc41dd8266ac3f3a90dc",
        "code": "39e07c345fe2481960c9dc4135ee2999",
        "runner": "ea2495f5120dd02e697120232ff8ccb7",
    }
