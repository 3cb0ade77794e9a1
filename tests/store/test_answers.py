"""What a run leaves in the store, and under which keys."""

import json
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from gate.changes import revisions
from gate.engine.keys import keys_of
from gate.files.working_tree import WorkingTree
from gate.store.file import FILE, Store
from gate.store.stored import recent_answers
from tests.support import suites
from tests.support.model_server import KEY, failure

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


@pytest.fixture
def stored(repo, model, store_folder):
    """Each case's stored answers, for the suite in the working tree."""

    def read():
        keys = keys_in(repo.path, model.env)[0]
        wanted = [keys.stored("head", index) for index in range(len(keys.gradings))]
        return [*recent_answers(Store(store_folder), wanted)]

    return read


def test_both_sides_whole_runs_are_stored_and_no_follow_up(gate, repo, model, stored):
    result = gate(DAMAGED)
    calls = result.records()
    assert any(call["extra"] for call in calls)
    for side, prompt in (("head", suites.DAMAGED), ("base", suites.PROMPT)):
        repo.write({"prompt.md": prompt})
        for index, answers in enumerate(stored()):
            whole = [
                call for call in calls if (call["side"], call["index"], call["extra"]) == (side, index, False)
            ]
            assert [answer.reply.at for answer in answers] == sorted(
                (call["at"] for call in whole), reverse=True
            )
    answer = stored()[3][0]
    assert (answer.reply.as_answer().text, answer.backend, answer.reply.input_tokens) == (
        "team3",
        "fp_test",
        20,
    )
    assert answer.grading.score == 1


def test_a_judges_grade_is_stored_with_its_cost(gate, repo, model, stored):
    grade = json.dumps({"reason": "Fine.", "pass": True, "score": 1})
    model.answer = lambda request: grade if "rubric" in request.text else "team"
    config = suites.CONFIG.replace('equals: "{{ label }}"', "rubric: Names a team.")
    assert gate(REWORDED, base={"evalverdict.yml": config}).status == 0
    answer = stored()[0][0]
    assert answer.grading.checks[0].reason == "Fine."
    assert answer.judge_calls == 1 and answer.judge_dollars > 0


def test_lost_calls_are_not_stored(gate, model, stored):
    def answer(request):
        lost = suites.ticket(request) == 1 and "Carelessly" in request.text
        return failure(400, "Odd request.") if lost else suites.labeller(request)

    model.answer = answer
    assert gate(DAMAGED).status == 1
    assert [index for index, answers in enumerate(stored()) if not answers] == [1]


def test_a_suite_that_could_not_be_judged_stores_nothing(gate, stored):
    assert gate(REWORDED, base=suites.files(top="budget: {calls: 30}")).status == 2
    assert not any(stored())


def test_answers_with_one_seed_count_once(gate, cli, stored):
    gate(REWORDED, base=suites.files(suite="params: {seed: 1}"))
    before = stored()
    cli("run", "--base", "main", "--fresh")
    assert [*map(len, stored())] == [*map(len, before)]
    assert stored()[0][0].reply.at > before[0][0].reply.at


def test_cases_with_one_request_do_not_share_answers(gate, stored):
    gate(REWORDED, base={"cases.csv": suites.cases() + "again,ticket 0,team0\n"})
    first, other, *_, again = stored()
    assert len(first) == len(again) == len(other)
    assert not [answer for answer in first if answer in again]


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
        (CODE, {}, {"CHAT_MODEL": "smaller"}, False, True),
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


def test_a_torn_store_changes_no_verdict(gate, store_folder, stored):
    store_folder.mkdir(parents=True)
    (store_folder / FILE).write_bytes(b"SQLite format 3\0" + b"torn" * 500)
    result = gate(DAMAGED)
    assert (result.status, "damaged" in result.output, all(stored())) == (1, True, True)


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
