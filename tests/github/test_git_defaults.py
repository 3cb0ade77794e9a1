"""Git 3 refuses a bare repository that it only finds. Reftable needs a newer git: tests/real has that."""

import pytest

from tests.github.suite import DAMAGED, UNRELATED


@pytest.fixture
def strict(tmp_path):
    (settings := tmp_path / "gitconfig").write_text("[safe]\nbareRepository = explicit\n")
    return lambda job: job.env.update(GIT_CONFIG_GLOBAL=str(settings))


@pytest.mark.parametrize("merged", [True, False], ids=["test merge", "merge base"])
def test_a_pull_request_is_judged(hub, act, strict, merged):
    pull = hub.open(DAMAGED)
    job = act(pull.opened(), prepare=strict, ref=None if merged else pull.head)
    assert job.outputs["verdict"] == "hold", job.log


def test_the_branch_is_watched(hub, act, strict, store_folder):
    hub.advance_main(UNRELATED)
    job = act(hub.scheduled("workflow_dispatch"), prepare=strict, store=str(store_folder))
    assert job.outputs["verdict"] == "pass", job.log
