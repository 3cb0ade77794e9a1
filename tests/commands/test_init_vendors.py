"""`init` writes a suite for the vendor whose key is set, and a workflow that passes that key."""

import pytest
import yaml

from tests.support import vendors
from tests.support.command import evalverdict
from tests.support.model_server import failure


def passed(repo):
    """The secrets and variables that the action's step is given, by input or variable."""
    workflow = yaml.safe_load((repo.path / ".github/workflows/evalverdict.yml").read_text())
    step = workflow["jobs"]["evalverdict"]["steps"][2]
    given = {**step.get("with", {}), **step.get("env", {})}
    return {name: value[4:-3].removeprefix("secrets.") for name, value in given.items() if "${{" in value}


@pytest.mark.parametrize(
    ("env", "options", "api", "secrets"),
    [
        ([], [], None, {"api-key": "OPENAI_API_KEY"}),
        (["OPENAI_API_KEY", "ANTHROPIC_API_KEY"], [], None, {"api-key": "OPENAI_API_KEY"}),
        (["ANTHROPIC_API_KEY"], [], "anthropic", {"ANTHROPIC_API_KEY": "ANTHROPIC_API_KEY"}),
        (["GOOGLE_API_KEY"], [], "gemini", {"GOOGLE_API_KEY": "GOOGLE_API_KEY"}),
        (["OPENAI_API_KEY"], ["--model", "gemini-4-neon"], "gemini", {"GEMINI_API_KEY": "GEMINI_API_KEY"}),
        (
            ["OPENAI_API_KEY", "OPENAI_BASE_URL"],
            ["--model", "claude-sonnet-5"],
            None,
            {"api-key": "OPENAI_API_KEY", "base-url": "vars.OPENAI_BASE_URL"},
        ),
    ],
)
def test_the_vendor_follows_the_keys_and_the_model(repo, env, options, api, secrets):
    result = evalverdict("init", *options, cwd=repo.path, env=dict.fromkeys(env, "set"))
    assert yaml.safe_load((repo.path / "evalverdict.yml").read_text())["suites"]["triage"].get("api") == api
    assert passed(repo) == secrets
    for name in secrets.values():
        kind = "variable" if name.startswith("vars.") else "secret"
        assert f"{name.removeprefix('vars.')} as a repository {kind}" in result.output


@pytest.mark.parametrize(
    ("url", "source"),
    [
        ("https://me:hunter2@gateway.example/v1", "OPENAI_BASE_URL"),
        ("https://gateway.example/v1?key=hunter2", "OPENAI_BASE_URL"),
        ("https://gateway.example/openai?api-version=2024-10-21", "vars.OPENAI_BASE_URL"),
    ],
)
def test_an_address_that_may_hold_a_key_stays_a_secret(repo, url, source):
    evalverdict("init", cwd=repo.path, env={"OPENAI_BASE_URL": url})
    assert passed(repo)["base-url"] == source


@pytest.mark.parametrize("vendor", ["ANTHROPIC", "GEMINI"])
def test_the_sample_is_priced_and_runs_on_a_first_pull_request(repo, model, cli, vendor):
    model.answer = lambda request: vendors.reply(request, "billing")
    env = {name: value for name, value in vendors.env_for(model).items() if vendor in name}
    repo.commit()
    assert "shutdown" not in evalverdict("init", cwd=repo.path, env=env).output
    assert "unknown" not in evalverdict("plan", cwd=repo.path).output
    assert evalverdict("run", cwd=repo.path, env=env).status == 0


def test_a_config_that_exists_decides_the_keys(repo):
    check = {"type": "llm-rubric", "value": "Fine.", "provider": "groq:j"}
    config = {
        "prompts": ["Hi there."],
        "providers": ["azure:chat:a", "ollama:b"],
        "tests": [{"assert": [check]}],
    }
    repo.write({"promptfooconfig.yaml": yaml.safe_dump(config)})
    evalverdict("init", cwd=repo.path, env={"OPENAI_API_KEY": "set"})
    assert [*passed(repo)] == ["AZURE_API_KEY", "AZURE_API_BASE_URL", "GROQ_API_KEY"]


def test_a_model_that_is_about_to_go_is_pointed_out(repo):
    assert "has a shutdown date" in evalverdict("init", "--model", "gpt-4-32k", cwd=repo.path).output


def test_a_free_gemini_key_can_finish_the_first_command(repo, model):
    def free_tier(request):
        if len(model.requests) > (500 if "flash-lite" in request.path else 20):
            return failure(429, "Quota.", details=[{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}])
        return vendors.reply(request, "billing")

    model.answer = free_tier
    env = {name: value for name, value in vendors.env_for(model).items() if "GEMINI" in name}
    repo.commit()
    evalverdict("init", cwd=repo.path, env=env)
    assert evalverdict("noise", cwd=repo.path, env=env).status == 0
    assert len(model.requests) == 120


@pytest.mark.parametrize(("name", "is_said"), [("gemini-3.8-flash", True), ("gpt-6-luna", False)])
def test_a_free_keys_limit_is_pointed_out(repo, name, is_said):
    assert ("needs a paid key" in evalverdict("init", "--model", name, cwd=repo.path).output) == is_said
