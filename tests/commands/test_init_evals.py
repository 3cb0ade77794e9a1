"""`init` in a repository that has evals. tests/real/test_runners.py runs what it writes."""

import re

import pytest
import yaml

from tests.support.eval_tools import INSPECT, PROMPTFOO, PYTEST, VITEST

NEEDS_NODE = {
    "promptfooconfig.yaml": "{prompts: [a], providers: [openai:m], tests: file://tests.yaml}",
    "tests.yaml": "[assert: [{type: javascript, value: require('ajv')}]]",
}


@pytest.fixture
def init(repo, cli):
    def init(files):
        repo.write(files)
        result = cli("init", "--model", "small")
        assert "Mend this" not in result.output
        config, workflow = (
            yaml.safe_load((repo.path / name).read_text())
            for name in ("evalverdict.yml", ".github/workflows/evalverdict.yml")
        )
        steps = workflow["jobs"]["evalverdict"]["steps"]
        return config["suites"], [step for step in steps if not re.search("checkout|cache|upload", str(step))]

    return init


@pytest.mark.parametrize(
    ("files", "name", "words", "tests", "language"),
    [
        (PYTEST, "pytest", "python -m pytest evals ", ["evals/**/test_*.py", "evals/cases.json"], "python"),
        (VITEST, "vitest", "npx vitest run evals ", ["evals/**/*.test.js", "evals/cases.json"], "node"),
        (INSPECT, "inspect", "evals/labels.py --model openai/small", ["evals/tickets.jsonl"], "python"),
        (PROMPTFOO, "promptfoo", "eval -c promptfooconfig.yaml --no-cache", None, "node"),
    ],
)
def test_each_tool_gets_a_runner_and_the_composite_action(init, files, name, words, tests, language):
    suites, (setup, gate) = init(files)
    assert [*suites] == [name]
    assert words in suites[name]["runner"]
    assert suites[name].get("tests") == tests
    assert setup["uses"].startswith(f"actions/setup-{language}@")
    assert gate["uses"] == "OWNER/evalverdict/composite@main"
    assert gate["with"]["api-key"] == "${{ secrets.OPENAI_API_KEY }}"


def test_a_project_in_a_folder_is_installed_and_run_there_with_its_own_key(init):
    project = '[project]\nname = "api"\n[dependency-groups]\ntest = ["pytest>=8"]\n'
    files = {"pyproject.toml": project, "uv.lock": "", "tests/test_replies.py": "import anthropic"}
    suites, (_, uv, gate) = init({f"my api/{name}": text for name, text in files.items()})
    assert suites["pytest"]["setup"].endswith("uv sync --group=test)")
    assert suites["pytest"]["runner"].startswith("(cd 'my api' && python -m pytest tests/test_replies.py ")
    assert uv == {"run": "pipx install uv"}
    assert [*gate["env"]] == ["ANTHROPIC_API_KEY"]


def test_unit_tests_are_not_evals(init):
    files = {
        "tests/test_client.py": "import openai\nfrom unittest import mock",
        "tests/test_retrieval.py": "",
    }
    suites, (gate,) = init(files)
    assert ([*suites], gate["uses"]) == (["triage"], "OWNER/evalverdict@main")


@pytest.mark.parametrize(
    ("files", "config"),
    [
        (PROMPTFOO, "promptfooconfig.yaml"),
        (NEEDS_NODE, "promptfooconfig.yaml"),
        ({"promptfooconfig.ts": ""}, "promptfooconfig.ts"),
    ],
)
def test_a_refusal_shows_the_runner_that_init_writes(repo, cli, init, files, config):
    repo.commit(files)
    refusal = cli("run", "--config", config)
    assert refusal.status == 2
    assert yaml.safe_load(refusal.verdict["problem"].rpartition("\n\n")[2])["suites"] == init({})[0]
