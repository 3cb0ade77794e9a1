"""The action on a schedule, and the issue that it keeps."""

import pytest

from gate.core.settings import ACCEPT_LABEL
from tests.github.suite import DAMAGED
from tests.support.github_state import Issue
from tests.support.model_server import completion


@pytest.fixture
def night(hub, act, model, store_folder):
    hub.server.permissions = {"contents": "read", "issues": "write"}

    def healthy(request):
        return "no" if "Guess" in request.text and "ticket 0" not in request.text else "yes"

    def run(*, weak=False, event="schedule", **inputs):
        model.answer = (lambda request: completion("no", fingerprint="fp_weak")) if weak else healthy
        return act(hub.scheduled(event), store=str(store_folder), **inputs)

    return run


def issues(hub):
    return [issue.fields for issue in hub.state.issues.values()]


def test_one_issue_is_opened_edited_and_closed_on_recovery(hub, night):
    Issue(hub.state, "stranger", body="<!-- evalverdict watch evalverdict.yml 1 -->")
    assert (night().status, hub.server.writes) == (0, [])
    job = night(weak=True)
    _, issue = hub.state.issues.values()
    assert (job.status, job.outputs["verdict"]) == (1, "hold")
    assert issue.fields["title"] == "evalverdict: triage lost 100.0 points at the provider"
    assert "from `fp_test` to `fp_weak`" in issue.fields["body"] and "fp_weak" in job.summary

    issue.fields["state"] = "closed"  # which accepts nothing
    issue.label(ACCEPT_LABEL, "triager")
    assert night(weak=True, event="workflow_dispatch").status == 1
    assert (len(issues(hub)), issue.fields["state"]) == (2, "open")
    assert "doesn't count" in issue.fields["body"]

    assert night(api_key="").status == 2 and issue.fields["state"] == "open"
    assert night().status == 0
    assert issue.fields["state"] == "closed" and "No drop any more" in issue.fields["body"]


def test_a_shallow_checkout_finds_the_teams_drop_and_a_maintainer_accepts_it(hub, night):
    commit = hub.advance_main(DAMAGED)
    hub.advance_main({"README.md": "Hello"})
    assert night().status == 1
    (issue,) = hub.state.issues.values()
    assert "through changes to its prompts" in issue.fields["title"] and commit[:7] in issue.fields["body"]

    issue.label(ACCEPT_LABEL, "maintainer")
    job = night()
    assert (job.status, job.outputs["accepted-by"], issue.fields["state"]) == (0, "maintainer", "closed")
    assert "Accepted by `maintainer`" in issue.fields["body"]

    assert night(weak=True).status == 1
    assert [each["state"] for each in issues(hub)] == ["closed", "open"]


def test_without_the_permission_a_drop_still_fails_the_job(hub, night):
    night()
    del hub.server.permissions["issues"]
    job = night(weak=True)
    assert job.status == 1 and "`issues: write`" in job.log


def test_another_branch_is_not_watched(night, model):
    job = night(event="workflow_dispatch", prepare=lambda job: job.env.update(GITHUB_REF="refs/heads/change"))
    assert (job.status, model.requests) == (2, [])
