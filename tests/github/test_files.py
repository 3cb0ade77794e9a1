"""action.yml, the lock file and the examples agree with the code."""

import re
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from gate.github.inputs import read_inputs
from tests.github.suite import DAMAGED, answer
from tests.support.github_job import ACTION, COMPOSITE

ROOT = Path(__file__).parents[2]
WORKFLOWS = ["evalverdict.yml", "python.yml", "node.yml", "shards.yml", "../../.github/workflows/example.yml"]


def example(name):
    return yaml.safe_load((ROOT / "examples/workflows" / name).read_text())


@pytest.mark.parametrize("name", ACTION["inputs"])
def test_every_declared_input_is_read_and_documented(name, tmp_path):
    env = {"GITHUB_WORKSPACE": str(tmp_path)}
    value = "1/2" if name == "shard" else "3"
    assert read_inputs(env | {f"INPUT_{name.upper()}": value}) != read_inputs(env)
    assert f"| `{name}` |" in (ROOT / "docs/action.md").read_text()


def test_the_composite_action_has_the_same_inputs_and_outputs():
    assert COMPOSITE["inputs"] == ACTION["inputs"]
    assert COMPOSITE["outputs"] == {
        name: output | {"value": f"${{{{ steps.gate.outputs.{name} }}}}"}
        for name, output in ACTION["outputs"].items()
    }
    passed = {
        f"INPUT_{name.upper().replace('-', '_')}": f"${{{{ inputs.{name} }}}}" for name in ACTION["inputs"]
    }
    assert passed.items() <= COMPOSITE["runs"]["steps"][-1]["env"].items()


@pytest.mark.parametrize("name", WORKFLOWS[:-1])
def test_the_examples_use_declared_inputs(name):
    steps = [step for job in example(name)["jobs"].values() for step in job["steps"]]
    used = {key for step in steps if step["uses"].startswith("OWNER/") for key in step["with"]}
    assert used and used <= set(ACTION["inputs"])


@pytest.mark.parametrize("name", WORKFLOWS)
def test_moving_artifacts_or_the_store_cannot_fail_the_required_check(name):
    steps = example(name)["jobs"]["evalverdict"]["steps"]
    may_fail = [step for step in steps if step.get("continue-on-error")]
    assert may_fail == [step for step in steps if re.search("-artifact@|/cache/", step.get("uses", ""))]


@pytest.mark.parametrize("name", WORKFLOWS)
def test_a_new_base_starts_a_run(name):
    assert "edited" in example(name)[True]["pull_request"]["types"]  # YAML reads `on` as true


def test_a_shard_fails_with_its_upload_so_that_it_can_be_re_run():
    assert not any(step.get("continue-on-error") for step in example("shards.yml")["jobs"]["shard"]["steps"])


def test_the_image_pins_every_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    pins = dict(re.findall(r"^([\w.-]+)==(\S+)", (ROOT / "requirements.txt").read_text(), re.MULTILINE))
    for needed in map(Requirement, project["project"]["dependencies"] + project["build-system"]["requires"]):
        pinned = pins.get(canonicalize_name(needed.name))
        assert pinned and pinned in needed.specifier, f"{needed}: run the command atop requirements.txt"


def test_the_gitlab_job_holds_a_regression_and_writes_its_report(hub, model, cli):
    job = example("gitlab-ci.yml")["evalverdict"]
    model.answer = answer
    pull = hub.open(DAMAGED)
    env = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": pull.base, "CI_COMMIT_SHA": pull.head}
    expanded = subprocess.check_output(f"echo {job['script'][-1]}", shell=True, env=env, text=True)
    program, *arguments = expanded.split()

    assert program == "evalverdict"
    assert cli(*arguments).status == 1
    assert "<failure" in (hub.origin.path / job["artifacts"]["reports"]["junit"]).read_text()
