"""The real evalite and pydantic-evals, each with the config that `init` writes for it."""

import os

import pytest

from tests.real.downloads import npm_pins, pip_pins
from tests.support import suites
from tests.support.command import evalverdict
from tests.support.eval_tools import DAMAGED, EVALITE, PROMPT, PYDANTIC_EVALS, edited

pytestmark = pytest.mark.runners

TOOLS = {
    "evalite": EVALITE | npm_pins("evalite"),
    "pydantic-evals": PYDANTIC_EVALS | pip_pins("pydantic-evals"),
}
# SQLite's script would download a binary, and pip would compile modules that are never loaded.
QUICKLY = {"npm_config_ignore_scripts": "true", "PIP_NO_COMPILE": "0"}


@pytest.mark.parametrize("tool", TOOLS)
def test_a_damaged_prompt_is_held(repo, model, shipped_tools, tool):
    model.answer = suites.labeller
    env = os.environ | model.env | QUICKLY
    repo.write(TOOLS[tool])
    assert f"The suite '{tool}' runs your own evals" in evalverdict("init", cwd=repo.path, env=env).output
    repo.commit({"evalverdict.yml": (repo.path / "evalverdict.yml").read_text() + "find_cause: false\n"})
    repo.write(edited(TOOLS[tool], PROMPT, DAMAGED))
    result = evalverdict("run", cwd=repo.path, env=env)
    print(result.output)
    assert result.status == 1
    assert (result.suite["base"]["mean"], result.suite["head"]["mean"]) == (1, 0.5)
    assert "ticket 0" in result.comment or "ticket 1" in result.comment
    assert "unsure" in result.comment
    assert result.verdict["calls"] == len(model.requests)
