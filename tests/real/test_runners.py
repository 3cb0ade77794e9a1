"""The real pytest, vitest, Inspect and promptfoo, each with the config that `init` writes for it."""

import os
from collections import Counter

import pytest
import yaml

from tests.support import suites
from tests.support.command import evalverdict
from tests.support.eval_tools import DAMAGED, INSPECT, PROMPT, PROMPTFOO, PYTEST, REWORDED, VITEST, edited
from tests.support.model_server import Reply

pytestmark = pytest.mark.runners

TOOLS = {"pytest": PYTEST, "vitest": VITEST, "inspect": INSPECT, "promptfoo": PROMPTFOO}
# Each would let the damaged prompt's answers through.
LOOSENED = {
    "pytest": ('== case["label"]', ""),
    "vitest": (".toBe(each.label)", ".toBeTruthy()"),
    "inspect": ('jsonl")', 'jsonl", lambda row: Sample(row["input"], target=[row["target"], "unsure"]))'),
    "promptfoo": ("output === vars.label", "true"),
}


def labeller(request):
    """Inspect asks a model that it doesn't know through the Responses API, after a trial request."""
    label = suites.labeller(request) if "ticket" in request.text else "Hello."
    if not request.path.endswith("/responses"):
        return label
    content = [{"type": "output_text", "text": label, "annotations": []}]
    message = {"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": content}
    return Reply({"id": "r", "model": "small", "status": "completed", "output": [message]})


@pytest.fixture(params=TOOLS)
def tool(request):
    return request.param


@pytest.fixture
def gate(repo, model, tool):
    model.answer = labeller
    env = os.environ | model.env | {"PROMPTFOO_DISABLE_TELEMETRY": "1", "PROMPTFOO_DISABLE_UPDATE": "1"}

    def run(head):
        repo.write(TOOLS[tool])
        assert evalverdict("init", "--model", "small", cwd=repo.path, env=env).status == 0
        config = yaml.safe_load((repo.path / "evalverdict.yml").read_text())
        assert [*config["suites"]] == [tool]
        if tool == "promptfoo" and "PROMPTFOO" in env:  # so that it can be run with no network
            arguments = config["suites"][tool]["runner"].partition(" ")[2]
            config["suites"][tool] = {"runner": f"{env['PROMPTFOO']} {arguments}"}
        repo.commit({"evalverdict.yml": yaml.safe_dump(config)})
        repo.write(head)
        result = evalverdict("run", cwd=repo.path, env=env)
        print(result.output)
        return result

    return run


def test_a_damaged_prompt_is_held(gate, tool):
    result = gate(edited(TOOLS[tool], PROMPT, DAMAGED))
    assert result.status == 1
    assert (result.suite["base"]["mean"], result.suite["head"]["mean"]) == (1, 0.5)
    assert "unsure" in result.comment


def test_a_reworded_prompt_passes_with_every_run_asked_afresh(gate, model, tool):
    result = gate(edited(TOOLS[tool], PROMPT, REWORDED))
    assert result.status == 0
    asked = Counter(request.text for request in model.requests if "ticket" in request.text)
    assert (len(asked), {*asked.values()}) == (24, {result.suite["runs"]})
    assert "no fingerprints or cost" in result.comment


def test_a_loosened_assertion_buys_no_pass(gate, tool):
    files = TOOLS[tool] | edited(TOOLS[tool], PROMPT, DAMAGED)
    files |= edited(files, *LOOSENED[tool])
    assert gate(files).status == (1 if tool in ("pytest", "vitest") else 2)
