"""Two pull requests with one head commit, and so one check."""

import pytest

from gate.core.settings import ACCEPT_LABEL
from tests.github.suite import DAMAGED, UNRELATED


@pytest.fixture
def pulls(hub, act):
    """One that is held, and one whose base has the damage already."""
    hub.origin.git("branch", "sloppy", hub.commit(DAMAGED))
    held = hub.open(head=hub.commit(UNRELATED, on="sloppy"))
    assert act(held.opened()).status == 1
    return held, hub.open(head=held.head, base_branch="sloppy")


@pytest.mark.parametrize("release", ["accept", "close", "push"])
def test_a_pass_in_one_waits_for_the_hold_in_the_other(hub, act, pulls, release):
    held, other = pulls
    job = act(other.opened())
    assert job.status == 2
    assert job.outputs["verdict"] == "error"
    assert f"#{held.number}" in other.comments[0]["body"]
    assert hub.state.statuses[other.head][-1]["state"] == "error"

    if release == "accept":
        assert act(held.label(ACCEPT_LABEL, by="maintainer")).status == 0
    elif release == "close":
        held.close()
    else:
        hub.push(held, {"later.txt": "Later"})
    assert act(other.edit_title()).status == 0
    assert f"#{held.number}" not in other.comments[0]["body"]
    assert hub.state.statuses[other.head][-1]["state"] == "success"


def test_two_holds_need_two_acceptances(hub, act, pulls):
    held, other = pulls
    hub.origin.git("branch", "release", "main")
    assert act(hub.retarget(other, "release")).status == 1
    assert act(other.label(ACCEPT_LABEL, by="maintainer")).status == 2
    assert act(held.label(ACCEPT_LABEL, by="maintainer")).status == 0


def test_a_label_on_a_merged_one_does_not_release_the_other(act, pulls):
    _, other = pulls
    other.close(merged=True)
    assert act(other.label("released", by="triager")).status == 2
