"""A push that could not alter the verdict keeps it, and no other push does."""

import json
import time

import pytest

from gate.changes import keys, revisions
from gate.engine.manifest import manifest_of
from gate.files.tree import CommitTree
from gate.files.working_tree import WorkingTree
from gate.store.file import DAY
from tests.store.test_keys import CODE, DAMAGED, REWORDED
from tests.support import suites
from tests.support.model_server import failure

README = {"README.md": "Hello"}
JUDGED = suites.CONFIG.replace('equals: "{{ label }}"', "rubric: Names a team.")
TWO_SUITES = suites.CONFIG + suites.CONFIG.removeprefix("suites:\n").replace("triage", "other").replace(
    "prompt.md", "other.md"
)


@pytest.fixture
def push(repo, model, cli):
    def run(files, *args):
        repo.write(files)
        model.requests.clear()
        return cli("run", "--base", "main", *args)

    return run


@pytest.mark.parametrize(("head", "status"), [(REWORDED, 0), (DAMAGED, 1)])
def test_a_readme_push_keeps_the_verdict_and_needs_no_store_to_report(gate, push, model, cli, head, status):
    first = gate(head).verdict
    again = push(README)
    assert (again.status, model.requests, again.verdict["calls"]) == (status, [], 0)
    assert again.verdict["suites"] == first["suites"]
    assert "This verdict was kept** from less than a minute ago" in again.comment
    assert f"That saved {first['calls']} calls and $0.0" in again.comment

    reported = cli("report", "evalverdict-out", "--out", "again", EVALVERDICT_STORE="none")
    assert (reported.verdict, reported.comment) == (again.verdict, again.comment)


def test_code_whose_calls_are_not_seen_keeps_no_verdict(gate, push):
    gate({"lib/words.py": "A = 1"}, base=CODE)
    again = push(README)
    assert (again.status, again.verdict["kept"]) == (0, None)


def test_fresh_samples_again_says_so_and_its_verdict_is_the_one_kept(gate, push, model):
    model.answer = lambda request: f"team{suites.ticket(request)}"
    assert gate(DAMAGED).status == 0
    model.answer = suites.labeller
    again = push({}, "--fresh")
    assert again.status == 1 and "sampled afresh" in again.comment
    assert (push(README).status, model.requests) == (1, [])


def test_could_not_judge_is_never_kept_and_ends_an_older_pass(gate, push, model):
    assert gate(REWORDED).status == 0
    model.answer = lambda request: failure(401)
    assert push({}, "--fresh").status == 2
    model.answer = suites.labeller
    assert push(README).status == 0 and model.requests


def test_keeping_a_verdict_does_not_make_it_last_longer(gate, push, monkeypatch):
    gate(REWORDED)
    clock = time.time
    monkeypatch.setattr(time, "time", lambda: clock() + 6 * DAY)
    assert "6 days ago" in push({}).comment
    monkeypatch.setattr(time, "time", lambda: clock() + 8 * DAY)
    assert push({}).verdict["kept"] is None


def test_a_new_prompt_is_compared_with_a_base_that_is_asked_today(gate, push, model):
    """The provider mends half of the cases, and the head breaks them again."""
    model.answer = lambda request: "unsure" if suites.ticket(request) % 2 == 0 else suites.labeller(request)
    assert gate(REWORDED).status == 0
    model.answer = suites.labeller
    assert push(DAMAGED).status == 1


def test_a_judges_grades_are_kept_too(gate, push, model):
    grade = json.dumps({"reason": "Fine.", "pass": True, "score": 1})
    model.answer = lambda request: grade if "rubric" in request.text else "team"
    gate(REWORDED, base={"evalverdict.yml": JUDGED})
    assert (push(README).status, model.requests) == (0, [])


def key_of(repo, base, head, env=None):
    repo.git("clean", "--force", "--quiet")
    tree = CommitTree(repo.path, repo.commit(suites.files() | {"other.md": suites.PROMPT} | base))
    repo.write(REWORDED | head)
    changes = revisions.between(tree, WorkingTree(repo.path), "evalverdict.yml")
    manifest = manifest_of(changes, "run", None)
    return keys.verdict_key(changes, manifest, keys.keys_of(changes, env or {}).values())


def config(text):
    return {"evalverdict.yml": text}


ALTERING = {
    "the head's prompt": ({}, {}, DAMAGED),
    "the base's prompt": ({}, {"prompt.md": suites.DAMAGED}, {}),
    "the head's model": ({}, {}, config(suites.CONFIG.replace("gpt-4o-mini", "smaller"))),
    "the head's parameters": ({}, {}, config(suites.config(suite="params: {temperature: 2}"))),
    "the base's cases": ({}, {"cases.csv": suites.cases(range(13))}, {}),
    "the head's cases": ({}, {}, {"cases.csv": suites.cases(range(13))}),
    "an expected value": ({}, {"cases.csv": suites.cases().replace("team3", "team")}, {}),
    "a critical case": (
        {},
        {"cases.csv": suites.cases(header="id,text,label,critical", row="c{0},ticket {0},team{0},true")},
        {},
    ),
    "the base's checks": ({}, config(suites.CONFIG.replace("equals", "contains")), {}),
    "the head's checks": ({}, {}, config(suites.CONFIG.replace("equals", "contains"))),
    "the rubric": (config(JUDGED), config(JUDGED.replace("a team", "no team")), {}),
    "the judge": (config(JUDGED), config("judge: stricter\n" + JUDGED), {}),
    "the policy": ({}, config(suites.config("policy: {tolerance: 3}")), {}),
    "a limit": ({}, config(suites.config("limits: {cost: 3}")), {}),
    "a price": ({}, config(suites.config("prices: {gpt-4o-mini: {input: 3}}")), {}),
    "the timeout": ({}, config(suites.config(suite="timeout: 3")), {}),
    "another changed suite": (config(TWO_SUITES), {}, {"other.md": suites.REWORDED}),
    "a removed suite": (config(TWO_SUITES), {}, config(suites.CONFIG)),
}


@pytest.mark.parametrize(("start", "base", "head"), ALTERING.values(), ids=ALTERING)
def test_whatever_could_alter_the_verdict_changes_its_key(repo, start, base, head):
    assert key_of(repo, start, {}) != key_of(repo, start | base, head)


def test_so_do_the_endpoint_and_the_gates_own_code(repo, monkeypatch):
    first, elsewhere = key_of(repo, {}, {}), key_of(repo, {}, {}, {"OPENAI_BASE_URL": "http://127.0.0.1:1"})
    monkeypatch.setattr(keys, "gate_version", lambda: "the next")
    assert len({first, elsewhere, key_of(repo, {}, {})}) == 3


def test_a_base_that_moved_elsewhere_keeps_the_key(repo):
    first = key_of(repo, config(TWO_SUITES), {})
    assert first == key_of(repo, config("# Ours\n" + TWO_SUITES) | README | {"other.md": suites.DAMAGED}, {})


def test_narrowing_paths_keeps_no_pass_for_a_file_that_the_base_lists(gate, push):
    narrowed = config(CODE["evalverdict.yml"].replace(", lib/", ""))
    app = {"app.py": "import lib.words\n" + CODE["app.py"]}
    assert gate(narrowed | {"lib/words.py": "A = 1"}, base=CODE | app).status == 0
    assert push({"lib/words.py": "A = 1 / 0"}).status == 1


def test_resume_with_nothing_to_finish_keeps_the_verdict_and_its_cause(gate, push, model):
    first = gate(DAMAGED).suite
    for _ in range(2):  # with no log, and then with the kept one
        again = push({}, "--resume", "--out", "other")
        assert (again.suite, model.requests) == (first, [])
