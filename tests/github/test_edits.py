"""A new title, a new base, and a pull request that is closed."""

import pytest

from gate.core.settings import ACCEPT_LABEL
from tests.github.suite import DAMAGED, HARMLESS, UNRELATED, answer


@pytest.fixture
def stacked(hub):
    """Harmless on top of the branch `held`, whose damage it would carry into main."""
    hub.origin.git("branch", "held", hub.commit(DAMAGED))
    return hub.open(head=hub.commit(UNRELATED, on="held"), base_branch="held")


@pytest.mark.parametrize(("change", "status"), [(HARMLESS, 0), (DAMAGED, 1)])
def test_a_new_title_costs_no_calls(hub, act, model, change, status):
    pull = hub.open(change)
    act(pull.opened())
    assert act(pull.edit_title()).status == status
    assert model.requests == []
    assert len(hub.state.statuses[pull.head]) == 1


@pytest.mark.parametrize("test_merge", ["new", "old"])
def test_a_new_base_is_judged_again(hub, act, stacked, test_merge):
    opened = hub.trigger(stacked.opened())
    assert act(opened).status == 0
    retargeted = hub.retarget(stacked, "main")
    job = act(retargeted, ref=opened.sha if test_merge == "old" else None)
    assert job.status == 1
    assert job.verdict["base"] == hub.origin.git("rev-parse", "main")


def test_a_re_run_from_before_the_new_base_is_judged_against_it(hub, act, stacked):
    opened = hub.trigger(stacked.opened())
    act(opened)
    hub.retarget(stacked, "main")
    assert act(opened).status == 1


def test_a_pass_does_not_count_if_the_base_changed_while_the_suites_ran(hub, act, model):
    hub.origin.git("branch", "release", "main")
    pull = hub.open(HARMLESS)

    def retarget_and_answer(request):
        pull.base_branch = "release"
        return answer(request)

    model.answer = retarget_and_answer
    job = act(pull.opened())
    assert job.status == 2
    assert job.outputs["verdict"] == "error"
    assert "from main to release" in job.log
    assert hub.server.writes == []


def test_each_base_keeps_its_own_verdict_there_and_back(hub, act, model, stacked):
    act(stacked.opened())
    act(hub.retarget(stacked, "main"))
    for base, status, state in (("held", 0, "success"), ("main", 1, "failure")):
        assert act(hub.retarget(stacked, base)).status == status
        assert model.requests == []
        assert hub.state.statuses[stacked.head][-1]["state"] == state
        assert ("Hold" in stacked.comments[0]["body"]) == (status == 1)


def test_a_hold_against_the_old_base_is_not_listed_as_an_earlier_verdict(hub, act, stacked):
    act(hub.retarget(stacked, "main"))
    assert act(hub.retarget(stacked, "held")).status == 0
    assert "Earlier verdicts" not in stacked.comments[0]["body"]


def test_an_acceptance_ends_with_its_base_and_can_be_given_again(hub, act):
    hub.origin.git("branch", "release", "main")
    pull = hub.open(DAMAGED)
    act(pull.opened())
    assert act(pull.label(ACCEPT_LABEL, by="maintainer")).status == 0
    for base in ("release", "main"):
        assert act(hub.retarget(pull, base)).status == 1
        assert "before the base branch changed" in pull.comments[0]["body"]
    assert act(hub.enqueue(pull)).status == 1

    pull.unlabel(ACCEPT_LABEL, by="maintainer")
    assert act(pull.label(ACCEPT_LABEL, by="maintainer")).status == 0


@pytest.mark.parametrize("dropped", ["push", "new base"])
def test_a_later_run_does_the_work_of_a_pending_run_that_github_dropped(hub, act, stacked, dropped):
    act(stacked.opened())
    if dropped == "push":
        hub.push(stacked, {"evalverdict.yml": "suites: 3"})
    else:
        hub.retarget(stacked, "main")
    assert act(stacked.edit_title()).status == (2 if dropped == "push" else 1)


def test_an_earlier_events_run_does_that_work_too(hub, act, stacked):
    act(stacked.opened())
    waiting = hub.trigger(stacked.label("bug", by="triager"))
    hub.retarget(stacked, "main")
    assert act(waiting).status == 1


def test_a_label_counts_or_ends_although_its_own_run_was_dropped(hub, act, model):
    pull = hub.open(DAMAGED)
    act(pull.opened())
    for change, status in ((pull.label, 0), (pull.unlabel, 1)):
        change(ACCEPT_LABEL, by="maintainer")
        assert act(pull.edit_title()).status == status
        assert model.requests == []


@pytest.mark.parametrize(
    ("merged", "judged", "status"), [(True, False, 0), (False, False, 2), (True, True, 1), (False, True, 1)]
)
def test_a_label_or_an_edit_on_a_closed_pull_request_costs_no_calls(hub, act, model, merged, judged, status):
    pull = hub.open(DAMAGED)
    if judged:
        act(pull.opened())
    pull.close(merged=merged)
    hub.server.exchanges.clear()
    for payload in (pull.label("released", by="triager"), pull.edit_title()):
        assert act(payload).status == status
        assert model.requests == []
    assert hub.server.writes == []
