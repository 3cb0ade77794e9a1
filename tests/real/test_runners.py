"""The real pytest, vitest, Inspect and promptfoo, each with the config that `init` writes for it."""

import json
import os
import shlex
from collections import Counter

import pytest
import yaml

from tests.real.downloads import npm_pins, pip_pins
from tests.support import suites
from tests.support.command import evalverdict
from tests.support.eval_tools import DAMAGED, INSPECT, PROMPT, PROMPTFOO, PYTEST, REWORDED, VITEST, edited
from tests.support.model_server import Reply

pytestmark = pytest.mark.runners

TOOLS = {
    "pytest": PYTEST | pip_pins("openai-1"),
    "vitest": VITEST | npm_pins("vitest"),
    "inspect": INSPECT | pip_pins("inspect"),
    "promptfoo": PROMPTFOO,
}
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
def gate(repo, model, tool, shipped_tools, tmp_path):
    model.answer = labeller
    env = os.environ | model.env | {"PROMPTFOO_DISABLE_TELEMETRY": "1", "PROMPTFOO_DISABLE_UPDATE": "1"}
    env["PROMPTFOO_CONFIG_DIR"] = str(tmp_path / "promptfoo")
    if tool == "inspect":  # the job's Python has it, so `setup` finds nothing left to install
        env["PATH"] = f"{shipped_tools}/inspect/bin{os.pathsep}{env['PATH']}"

    def run(head):
        repo.write(TOOLS[tool])
        assert evalverdict("init", "--model", "small", cwd=repo.path, env=env).status == 0
        config = yaml.safe_load((repo.path / "evalverdict.yml").read_text())
        assert [*config["suites"]] == [tool]
        if tool == "promptfoo":  # too large to install for each side, so each links to one copy
            installed = shipped_tools / "npm/promptfoo"
            version = json.loads((installed / "package.json").read_text())["dependencies"]["promptfoo"]
            suite = config["suites"][tool]
            assert suite["setup"].endswith(f"--prefix .promptfoo promptfoo@{version}")
            suite["setup"] = f"ln -s {shlex.quote(str(installed))} .promptfoo"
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
    assert result.verdict["calls"] == len(model.requests)
    assert result.suite["requests"]["differing"] == 24


def test_a_loosened_assertion_buys_no_pass(gate, tool):
    files = TOOLS[tool] | edited(TOOLS[tool], PROMPT, DAMAGED)
    files |= edited(files, *LOOSENED[tool])
    assert gate(files).status == (2 if tool == "inspect" else 1)
