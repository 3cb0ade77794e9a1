"""action.yml, the lock file and the examples agree with the code."""

import re
import subprocess
import tomllib
from itertools import chain
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from gate.github.inputs import read_inputs
from tests.github.suite import DAMAGED, answer
from tests.support.github_job import ACTION, COMPOSITE

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
REFRESH = "Run `.ci/pins/refresh python`."
WORKFLOWS = ["evalverdict.yml", "python.yml", "node.yml", "shards.yml", "../../.github/workflows/example.yml"]


def example(name):
    return yaml.safe_load((ROOT / "examples/workflows" / name).read_text())


@pytest.mark.parametrize("name", ACTION["inputs"])
def test_every_declared_input_is_read_and_documented(name, tmp_path):
    env = {"GITHUB_WORKSPACE": str(tmp_path)}
    value = {"shard": "1/2", "on-push": "record"}.get(name, "3")
    assert read_inputs(env | {f"INPUT_{name.upper()}": value}) != read_inputs(env)
    assert f"| `{name}` |" in (ROOT / "docs/inputs.md").read_text()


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


def pins(name):
    return set(re.findall(r"^([\w.-]+)==(\S+)", (ROOT / name).read_text(), re.MULTILINE))


def unpinned(requirements, name):
    return [
        str(needed)
        for needed in map(Requirement, requirements)
        if not any(
            package == canonicalize_name(needed.name) and version in needed.specifier
            for package, version in pins(name)
        )
    ]


def test_the_image_pins_every_dependency():
    needed = PROJECT["project"]["dependencies"] + PROJECT["build-system"]["requires"]
    assert not unpinned(needed, "requirements.txt"), REFRESH


def test_ci_pins_every_tool_and_tests_the_versions_that_ship():
    tools = chain(*PROJECT["project"]["optional-dependencies"].values())
    assert not unpinned(tools, ".ci/pins/dev.txt"), REFRESH
    assert pins("requirements.txt") <= pins(".ci/pins/dev.txt"), REFRESH


def test_no_npm_pin_says_which_registry_it_came_from():
    locks = [lock.read_text() for lock in ROOT.glob(".ci/pins/npm/*/package-lock.json")]
    assert locks and not any('"resolved"' in lock for lock in locks)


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
