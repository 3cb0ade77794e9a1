"""The action with a store that the workflow restores and saves."""

import os

import pytest
import yaml

from gate.calls.store import FILE
from gate.github.inputs import read_inputs
from tests.github.suite import DAMAGED
from tests.github.test_files import ROOT


@pytest.fixture
def stored(act, store_folder):
    return lambda trigger, **inputs: act(trigger, store=str(store_folder), **inputs)


@pytest.mark.parametrize("name", ["evalverdict.yml", "python.yml", "node.yml"])
def test_the_workflows_move_the_folder_that_the_action_uses_even_after_a_hold(name, tmp_path):
    steps = yaml.safe_load((ROOT / "examples/workflows" / name).read_text())["jobs"]["evalverdict"]["steps"]
    restore, gate, save = (step for step in steps if "/cache/" in step["uses"] or "OWNER" in step["uses"])
    folder = read_inputs({"GITHUB_WORKSPACE": "/workspace", "RUNNER_TEMP": str(tmp_path)}).store
    assert "OWNER" in gate["uses"] and save["if"] == "${{ !cancelled() }}"
    assert restore["with"].pop("restore-keys") in save["with"]["key"] and restore["with"] == save["with"]
    assert save["with"]["path"].replace("${{ runner.temp }}", str(tmp_path)) == str(folder)


def test_a_hold_fills_the_store_and_leaves_it_to_the_workspaces_owner(hub, stored, store_folder):
    def give_away(job):
        if os.geteuid() == 0:
            os.chown(job.workspace, 1001, 1001)

    job = stored(hub.open(DAMAGED).opened(), prepare=give_away)
    assert job.status == 1
    assert (store_folder / FILE).stat().st_uid == job.workspace.stat().st_uid
