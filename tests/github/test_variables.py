"""A pull request that edits the workflow's variables, of which the job has only the head's."""

import json

import pytest
import yaml

from tests.support import suites
from tests.support.model_server import ModelServer

APP = "import os\ndef answer(case):\n    return os.environ['WORD'] + case['text'].split()[1]\n"
CODE = suites.config(suite="paths: app.py").replace(
    "model: gpt-4o-mini\n    prompt: prompt.md", "python: app.py:answer"
)
BASE = {"evalverdict.yml": CODE, "app.py": APP, "cases.csv": suites.cases(range(4))}


def workflow(before=(), step=None, **job):
    steps = [*before, {"uses": "owner/evalverdict/composite@v1", **(step or {})}]
    return {".github/workflows/evals.yml": yaml.safe_dump({"jobs": {"gate": {**job, "steps": steps}}})}


def listed(*words):
    return workflow(strategy={"matrix": {"word": [*words]}}, env={"WORD": "${{ matrix.word }}"})


def included(word):
    return workflow(strategy={"matrix": {"include": [{"word": word}]}}, env={"WORD": "${{ matrix.word }}"})


def exported(word):
    return workflow([{"run": f'make\necho "WORD={word}" >> "$GITHUB_ENV"'}])


def passed_on(word, expression="${{ env.CHOSEN }}"):
    return workflow(step={"env": {"WORD": expression}}, env={"CHOSEN": word})


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        (listed("team", "other"), listed("group", "other"), 1),
        (included("team"), included("group"), 1),
        (listed("team", "other"), listed("group"), 2),
        (listed("team"), listed("team", "group"), 0),
        (listed("team", "group"), listed("group"), 0),
        (exported("team"), exported("group"), 1),
        (exported("$(cat word.txt)"), exported("group"), 2),
        (passed_on("team"), passed_on("group"), 1),
        (passed_on("team", "${{ env.CHOSEN || 'x' }}"), passed_on("group", "${{ env.CHOSEN || 'x' }}"), 2),
    ],
)
def test_a_variable_counts_however_the_workflow_sets_it(gate, before, after, status):
    job = {"WORD": "group", "CHOSEN": "group", "INPUT_MATRIX": json.dumps({"word": "group"})}
    assert gate(after, base=BASE | before, **job).status == status


def test_an_edited_rubric_hides_no_edited_variable(gate, model):
    def judged(rubric):
        return {"evalverdict.yml": f"judge: gpt-4o\n{CODE}".replace('equals: "{{ label }}"', rubric)}

    model.answer = lambda request: json.dumps({"reason": "", "pass": True, "score": 1})
    base = BASE | judged("rubric: Is kind.") | exported("team")
    result = gate(judged("rubric: Is polite.") | exported("group"), base=base, WORD="group")
    assert result.status == 2 and "separate pull requests" in result.comment


def at(url, key="${{ secrets.KEY }}", **env):
    return workflow(step={"with": {"base-url": url, "api-key": key}, "env": env})


@pytest.fixture
def old_server():
    server = ModelServer()
    yield server
    server.close()


@pytest.mark.parametrize(("key", "sent"), [("${{ secrets.KEY }}", "sk-test"), ("none", "none")])
def test_the_bases_code_gets_the_bases_address_and_never_with_a_new_key(gate, model, old_server, key, sent):
    app = APP.replace("os.environ['WORD']", "word") + (
        f"is_old = os.environ['OPENAI_BASE_URL'] == '{old_server.url}'\n"
        f"word = 'team' if is_old and os.environ['OPENAI_API_KEY'].startswith('{sent}') else 'group'\n"
    )
    assert gate(at(model.url), base=BASE | {"app.py": app} | at(old_server.url, key)).status == 1


def test_a_key_that_comes_with_the_new_address_is_not_given_to_the_base(gate, old_server, model):
    app = APP.replace("os.environ['WORD']", "('group' if 'VENDOR_KEY' in os.environ else 'team')")
    head = at(model.url, VENDOR_KEY="${{ secrets.VENDOR }}")
    result = gate(head, base=BASE | {"app.py": app} | at(old_server.url), VENDOR_KEY="k")
    assert (result.suite["base"]["mean"], result.suite["head"]["mean"]) == (1, 0)


def test_a_prompt_suite_whose_server_moves_is_not_passed_untried(gate, model, old_server):
    result = gate(at(model.url), base=at(old_server.url))
    assert (result.status, model.requests, old_server.requests) == (2, [], [])
    assert "edits the address of gpt-4o-mini's server" in result.comment


def test_a_prompt_suite_ignores_other_variables(gate, model):
    assert gate(at(model.url, WORD="group"), base=at(model.url, WORD="team"), WORD="group").status == 0
