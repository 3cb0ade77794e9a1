import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import jsonschema
import pytest
import yaml

from gate import commands
from tests.support import suites
from tests.support.command import clean_env, evalverdict

ROOT = Path(__file__).parents[2]
PROMPTFOO = """
prompts: ['Hi {{name}}']
providers: [openai:gpt-4o-mini]
tests: [{vars: {name: A}, assert: [{type: contains, value: A}]}]
"""


def test_noise_shows_flaky_cases_and_brittle_checks(repo, model, cli):
    seen = Counter()

    def answer(request):
        number = suites.ticket(request)
        seen[number] += 1
        if number == 0:
            return f"A long answer, worded anew each time. {'Really. ' * 10}{seen[number]}"
        return "unsure" if number == 1 and seen[number] % 2 else f"team{number}"

    model.answer = answer
    repo.write(suites.files(4))
    result = cli("noise", "--repeats", "4")
    (suite,) = json.loads((result.out / "noise.json").read_text())["suites"]
    assert result.status == 0
    assert len(model.requests) == 16
    assert suite["noise"]["flaky"] == ["c1"]
    assert suite["brittle"] == ["c0"]
    assert suite["distinct_answers"] == {"1": 2, "2": 1, "4": 1}
    assert suite["noise"]["pass_all"][0] == 0.625
    assert suite["noise"]["pass_all"][-1] == 0.5
    assert "rubric" in result.output


def test_init_writes_a_suite_that_works_and_fits_the_schema(repo, model, cli):
    repo.commit({"README.md": "Hello"})
    assert cli("init", OPENAI_BASE_URL="").status == 0
    model.answer = lambda request: "Billing"
    result = cli("run")
    assert result.status == 0
    assert result.suite["outcome"] == "new"
    assert result.suite["head"]["mean"] == pytest.approx(1 / 3)
    schema = json.loads((repo.path / ".github/evalverdict.schema.json").read_text())
    config = yaml.safe_load((repo.path / "evalverdict.yml").read_text())
    jsonschema.validate(config, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(config | {"policy": {"repeat": 3}}, schema)
    workflow = (repo.path / ".github/workflows/evalverdict.yml").read_text()
    assert workflow == (ROOT / "examples/workflows/evalverdict.yml").read_text()


def test_init_overwrites_nothing(repo, cli):
    mine = {".github/workflows/evalverdict.yml": "mine", "evals/triage/prompt.md": "mine"}
    repo.write(mine)
    cli("init")
    first = {file: file.read_bytes() for file in repo.path.rglob("*") if file.is_file()}
    assert "Wrote" not in cli("init").output
    assert {file: file.read_bytes() for file in repo.path.rglob("*") if file.is_file()} == first
    assert all((repo.path / name).read_text() == "mine" for name in mine)
    assert "evals/triage-2/prompt.md" in (repo.path / "evalverdict.yml").read_text()


def test_init_points_the_workflow_at_a_promptfoo_config(repo, cli):
    repo.write({"my evals/promptfooconfig.yaml": PROMPTFOO})
    assert "Mend" not in cli("init").output
    steps = yaml.safe_load((repo.path / ".github/workflows/evalverdict.yml").read_text())["jobs"][
        "evalverdict"
    ]["steps"]
    assert steps[2]["with"]["config"] == "my evals/promptfooconfig.yaml"
    assert not (repo.path / "evalverdict.yml").exists()


def test_the_demo_names_the_harmful_edit_and_passes_the_fix_and_a_refactor(tmp_path, store_folder):
    result = evalverdict("demo", "--out", "shown", cwd=tmp_path)
    held, fixed, refactor = (
        json.loads((result.out / name / "verdict.json").read_text())
        for name in ("regression", "harmless", "refactor")
    )
    assert (result.status, held["verdict"], fixed["verdict"]) == (0, "hold", "pass")
    assert held["suites"][0]["cause_search"]["edits"] == 4
    assert "The cause is line 9 of prompt.yml" in result.output
    assert fixed["calls"] < held["calls"]
    assert (refactor["verdict"], refactor["calls"]) == ("pass", 0)
    assert refactor["suites"][0]["head"]["mean"] > 0.7  # the app ran, and got the model's answers
    assert "Of 192 requests to a model, 192 needed no call." in result.output
    assert "recorded" in result.output
    shown = (result.out / "regression" / "comment.md").read_text().partition("<details>")[0]
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    # The order in which calls arrive can move a figure.
    shown, readme = (re.sub(r"[\d.]+", "0", text) for text in (shown, readme))
    assert [line for line in shown.splitlines() if f"> {line}".strip() not in readme] == []
    assert not store_folder.exists()


def test_a_config_path_is_relative_to_where_you_are(repo, model):
    repo.commit({f"evals/{name}": content for name, content in suites.files().items()})
    result = evalverdict("run", "--config", "evalverdict.yml", cwd=repo.path / "evals")
    assert result.status == 0
    assert result.verdict["config"] == "evals/evalverdict.yml"
    assert "--config evals/evalverdict.yml" in evalverdict("run", cwd=repo.path).verdict["problem"]


@pytest.mark.parametrize(
    "args", [["run", "--shard", "0/2"], ["run", "--nope"], ["report", "nowhere"], ["run"], []]
)
def test_misuse_exits_2(tmp_path, args):
    result = evalverdict(*args, cwd=tmp_path)
    assert result.status == 2
    assert "Traceback" not in result.output


def test_a_crash_exits_2_without_the_key(repo, model, cli, monkeypatch):
    def crash(job, progress):
        raise RuntimeError(job.env["OPENAI_API_KEY"])

    monkeypatch.setattr(commands, "run", crash)
    result = cli("run")
    assert result.status == 2
    assert "RuntimeError: [redacted]" in result.output


@pytest.mark.parametrize("args", [["--help"], ["run", "--base", "main"]])
def test_slow_libraries_are_imported_only_for_a_call(repo, args):
    repo.commit(suites.files())
    command = [sys.executable, "-X", "importtime", "-m", "gate", *args]
    done = subprocess.run(command, cwd=repo.path, env=clean_env({}), capture_output=True, text=True)
    assert done.returncode == 0
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"openai", "aiohttp", "asyncio", "numpy"}


def test_the_shell_completes_commands(tmp_path):
    env = {"_EVALVERDICT_COMPLETE": "complete_bash", "COMP_WORDS": "evalverdict no", "COMP_CWORD": "1"}
    assert evalverdict(cwd=tmp_path, env=env).output.split() == ["noise"]


def test_a_repository_with_no_commit_is_told_to_make_one(cli):
    result = cli("run")
    assert result.status == 2 and "Commit your files" in result.output
