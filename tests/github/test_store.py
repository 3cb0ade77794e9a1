"""The action with a store that the workflow restores and saves."""

import os

import pytest

from gate.core.settings import ACCEPT_LABEL
from gate.store.file import FILE
from tests.github.suite import DAMAGED, HARMLESS, UNRELATED


@pytest.fixture
def stored(act, store_folder):
    return lambda trigger, **inputs: act(trigger, store=str(store_folder), **inputs)


def test_a_hold_fills_the_store_and_leaves_it_to_the_workspaces_owner(hub, stored, store_folder):
    def give_away(job):
        if os.geteuid() == 0:
            os.chown(job.workspace, 1001, 1001)

    job = stored(hub.open(DAMAGED).opened(), prepare=give_away)
    assert job.status == 1
    assert (store_folder / FILE).stat().st_uid == job.workspace.stat().st_uid


def accepted(hub, stored):
    pull = hub.open(DAMAGED)
    assert stored(pull.opened()).status == 1
    assert stored(pull.label(ACCEPT_LABEL, "maintainer")).status == 0
    return pull


def test_a_readme_push_keeps_the_verdict_and_its_acceptance(hub, stored, model):
    pull = accepted(hub, stored)
    hub.push(pull, {"README.md": "Its run was cancelled"})
    job = stored(hub.push(pull, UNRELATED))
    assert (job.status, job.outputs["accepted-by"], model.requests) == (0, "maintainer", [])
    assert "Accepted by" in pull.comments[0]["body"] and "verdict was kept" in pull.comments[0]["body"]

    worse = stored(hub.push(pull, {"prompt.md": DAMAGED["prompt.md"] + "Quickly."}))
    assert worse.status == 1 and "doesn't count" in pull.comments[0]["body"]


def test_a_rebase_keeps_the_acceptance_into_the_merge_queue(hub, stored, model):
    pull = accepted(hub, stored)
    hub.advance_main(UNRELATED)
    assert stored(pull.push(hub.commit(DAMAGED), forced=True)).status == 0
    assert (stored(hub.enqueue(pull)).status, model.requests) == (0, [])


def test_only_the_verdict_that_was_accepted_is_let_through(hub, stored):
    pull = hub.open(worse := {"prompt.md": DAMAGED["prompt.md"] + "Quickly."})
    stored(pull.opened())
    stored(hub.push(pull, DAMAGED))
    assert stored(pull.label(ACCEPT_LABEL, "maintainer")).status == 0
    back = stored(hub.push(pull, worse))
    assert (back.status, bool(back.verdict["kept"])) == (1, True)

    other = hub.open(DAMAGED | UNRELATED, branch="other")
    assert stored(other.opened()).status == 1


def test_a_re_run_samples_afresh_and_says_so(hub, stored, model):
    trigger = hub.trigger((pull := hub.open(DAMAGED)).opened())
    stored(trigger)
    assert stored(trigger).status == 1 and model.requests
    assert "sampled afresh" in pull.comments[0]["body"]


def test_a_forks_run_takes_no_verdict_from_the_store(hub, stored, model):
    assert stored(hub.open(HARMLESS).opened()).status == 0
    job = stored(hub.open(HARMLESS, source="stranger/shop").opened())
    assert (job.status, job.verdict["kept"]) == (2, None)
