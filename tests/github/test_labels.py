"""Labels and re-runs, end to end."""

import pytest

from gate import commands
from gate.core.settings import ACCEPT_LABEL
from tests.github.suite import BASE, DAMAGED, HARMLESS, UNRELATED, answer, prompt
from tests.support.github_server import refusal
from tests.support.model_server import failure


def states(hub, pull):
    return [status["state"] for status in hub.state.statuses[pull.head]]


def test_the_label_accepts_one_commit_and_keeps_the_numbers(hub, act, model):
    pull = hub.open(DAMAGED)
    act(pull.opened())
    table = [line for line in pull.comments[0]["body"].splitlines() if line.startswith("|")]

    labelled = hub.trigger(pull.label(ACCEPT_LABEL, by="maintainer"))
    job = act(labelled)
    assert job.status == 0
    assert model.requests == []
    assert job.outputs["verdict"] == "hold"
    assert job.outputs["accepted-by"] == "maintainer"
    assert states(hub, pull) == ["failure", "success"]
    body = pull.comments[0]["body"]
    assert "Accepted by `maintainer`" in body
    assert table and set(table) <= set(body.splitlines())

    assert act(hub.push(pull, UNRELATED)).status == 1
    assert "before the latest push" in pull.comments[0]["body"]
    act(labelled)  # a re-run replays the payload of the commit that was accepted
    assert states(hub, pull) == ["failure"]
    assert "Accepted" not in pull.comments[0]["body"]


def test_accepting_an_outage_accepts_no_drop_that_a_re_run_finds(hub, act, model):
    pull = hub.open(DAMAGED)
    opened, model.answer = hub.trigger(pull.opened()), lambda request: failure(401)
    assert act(opened).status == 2
    assert act(pull.label(ACCEPT_LABEL, by="maintainer")).status == 0
    model.answer = answer
    assert act(opened).status == 1 and "before this commit was held" in pull.comments[0]["body"]
    assert act(pull.edit_title()).status == 1
    act(pull.unlabel(ACCEPT_LABEL, by="maintainer"))
    assert act(pull.label(ACCEPT_LABEL, by="maintainer")).status == 0


@pytest.mark.parametrize(("reply", "status"), [(failure(401), 1), ("yes", 0)], ids=["outage", "pass"])
def test_a_hold_in_the_merge_queue_is_accepted_on_a_pass_and_not_on_an_outage(hub, act, model, reply, status):
    pull = hub.open(DAMAGED)
    model.answer = lambda request: reply
    act(pull.opened())
    assert act(pull.label(ACCEPT_LABEL, by="maintainer")).status == 0
    model.answer = answer
    queued = act(hub.enqueue(pull))
    assert (queued.verdict["verdict"], queued.status) == ("hold", status)


def test_taking_the_label_off_brings_the_hold_back(hub, act, model):
    pull = hub.open(DAMAGED)
    act(pull.opened())
    held = pull.comments[0]["body"]
    act(pull.label(ACCEPT_LABEL, by="maintainer"))

    assert act(pull.unlabel(ACCEPT_LABEL, by="maintainer")).status == 1
    assert model.requests == []
    assert states(hub, pull) == ["failure", "success", "failure"]
    assert pull.comments[0]["body"] == held


def test_a_label_from_someone_without_write_access_is_explained(hub, act):
    pull = hub.open(DAMAGED)
    act(pull.opened())
    assert act(pull.label(ACCEPT_LABEL, by="triager")).status == 1
    assert "`triager`, who has no write access" in pull.comments[0]["body"]


def test_a_running_job_honours_a_label_that_came_meanwhile(hub, act):
    del hub.server.permissions["actions"]
    pull = hub.open(DAMAGED)
    job = act(pull.opened(), prepare=lambda job: pull.label(ACCEPT_LABEL, by="maintainer"))
    assert job.status == 0
    assert states(hub, pull) == ["success"]
    assert not any(command.startswith("::error") for command in job.commands)


@pytest.mark.parametrize(
    "who", [{}, {"source": "someone/shop", "author": "stranger"}], ids=["branch", "fork"]
)
def test_a_push_just_before_the_label_needs_the_label_again(hub, act, model, who):
    pull = hub.open(DAMAGED, **who)
    act(pull.opened())
    pushed = hub.push(pull, {"prompt.md": prompt("Guess wildly.")})
    labelled = pull.label(ACCEPT_LABEL, by="maintainer")
    for trigger in (pushed, labelled):
        job = act(trigger)
        assert job.status != 0 and "before the latest push or base had a verdict" in job.summary

    pull.unlabel(ACCEPT_LABEL, by="maintainer")
    assert act(pull.label(ACCEPT_LABEL, by="maintainer")).status == 0
    assert model.requests == []


def test_a_recorded_verdict_can_be_accepted_before_its_job_ends(hub, act):
    pull = hub.open(DAMAGED)
    pull.opened()
    act(hub.push(pull, UNRELATED)).listed.update(conclusion=None, completed_at=None)
    assert act(pull.label(ACCEPT_LABEL, by="maintainer")).status == 0


def test_an_unrelated_label_repeats_the_verdict_with_no_calls(hub, act, model):
    del hub.server.permissions["actions"]
    pull = hub.open(DAMAGED)
    act(pull.opened())
    assert act(pull.label("bug", by="triager")).status == 1
    assert model.requests == []
    assert states(hub, pull) == ["failure"]

    act(pull.label(ACCEPT_LABEL, by="maintainer"))
    assert act(pull.unlabel("bug", by="triager")).status == 0
    assert model.requests == []


def test_an_unrelated_label_evaluates_when_no_record_can_be_trusted(hub, act, model):
    hub.origin.git("branch", "sloppy", hub.commit(DAMAGED))
    decoy = hub.open(head=hub.commit(UNRELATED, on="sloppy"), base_branch="sloppy")
    assert act(decoy.opened()).status == 0
    pull = hub.open(head=decoy.head)
    (genuine,) = hub.state.statuses[pull.head]
    link = f"https://example.com/#verdict=pass&pull={pull.number}&base=main"
    hub.state.add_status(pull.head, "other-app[bot]", context=genuine["context"], target_url=link)

    assert act(pull.label("bug", by="triager")).status == 1
    assert model.requests


def test_an_edited_or_deleted_comment_changes_no_verdict(hub, act):
    pull = hub.open(DAMAGED)
    act(pull.opened())
    pull.comments[0]["body"] = pull.comments[0]["body"].replace("Hold", "Pass")
    assert act(pull.label("bug", by="triager")).status == 1

    pull.comments.clear()
    assert act(pull.unlabel("bug", by="triager")).status == 1
    assert "Hold, as recorded earlier" in pull.comments[0]["body"]


def test_each_config_is_accepted_on_its_own_record(hub, act, model):
    hub.advance_main({f"other/{name}": text for name, text in BASE.items()})
    pull = hub.open(DAMAGED | {"other/prompt.md": prompt("Think well.")})
    configs = ("evalverdict.yml", "other/evalverdict.yml")
    for payload, expected in (
        (pull.opened, [1, 0]),
        (lambda: pull.label(ACCEPT_LABEL, by="maintainer"), [0, 0]),
    ):
        sent = payload()
        assert [act(sent, config=config).status for config in configs] == expected
    assert ["Accepted" in comment["body"] for comment in pull.comments] == [True, False]


def test_a_fork_can_be_accepted_although_nothing_is_recorded(hub, act):
    pull = hub.open(HARMLESS, source="someone/shop", author="stranger")
    assert act(pull.opened()).status == 2
    job = act(pull.label(ACCEPT_LABEL, by="maintainer"))
    assert job.status == 0 and "Accepted by `maintainer`" in job.summary
    assert act(pull.label("bug", by="triager")).status == 0
    assert act(hub.push(pull, DAMAGED)).status == 2
    assert pull.comments == states(hub, pull) == []


def test_the_merge_queue_honours_the_label_for_the_accepted_commit_only(hub, act):
    pull = hub.open(DAMAGED, source="someone/shop", author="stranger")
    pull.opened()
    pull.label(ACCEPT_LABEL, by="maintainer")
    queued = hub.enqueue(pull)
    job = act(queued)
    assert job.status == 0
    assert job.outputs["accepted-by"] == "maintainer"
    assert [status["state"] for status in hub.state.statuses[queued.sha]] == ["success"]

    hub.push(pull, UNRELATED)
    assert act(hub.enqueue(pull)).status == 1
    assert pull.comments == []


def test_a_pass_after_a_hold_on_the_same_commit_is_not_silent(hub, act, model):
    pull = hub.open(DAMAGED)
    trigger = hub.trigger(pull.opened())
    act(trigger)
    model.answer = lambda request: "yes"

    assert act(trigger).status == 0
    body = pull.comments[0]["body"]
    assert "held once before it passed" in body and f"runs/{trigger.run_id}/attempts/1" in body
    act(pull.label("bug", by="triager"))
    assert pull.comments[0]["body"] == body


@pytest.mark.parametrize("statuses", [None, "read"])  # anyone can read a public repository's
def test_without_statuses_the_comment_remembers_a_hold_on_this_commit(hub, act, model, statuses):
    hub.server.permissions["statuses"] = statuses
    pull = hub.open(DAMAGED)
    act(pull.opened())
    model.answer = lambda request: "yes"

    for label in ("bug", "docs"):
        job = act(pull.label(label, by="triager"))
        assert job.status == 0 and "held once before it passed" in pull.comments[0]["body"]
        assert len(job.commands) == len(set(job.commands))
    act(hub.push(pull, BASE))
    assert "Earlier verdicts" not in pull.comments[0]["body"]


def test_a_first_attempt_does_without_the_live_pull_request(hub, act):
    hub.server.intercept = lambda sent, serve: refusal(404, "Not Found") if "pulls/" in sent.path else serve()
    pull = hub.open(DAMAGED)
    labelled = hub.trigger(pull.label(ACCEPT_LABEL, by="maintainer"))
    assert act(labelled).status == 0
    assert act(labelled).status == 1
    assert "Accepted by `maintainer`" in pull.comments[0]["body"]


def test_a_re_run_with_no_records_says_that_it_is_one(hub, act):
    del hub.server.permissions["statuses"]
    pull = hub.open(HARMLESS)
    trigger = hub.trigger(pull.opened())
    trigger.attempts = 2
    act(trigger)
    assert "attempt 3" in pull.comments[0]["body"]


def test_re_running_a_labels_run_tries_again_after_an_outage(hub, act, model):
    model.answer = lambda request: failure(401)
    pull = hub.open(HARMLESS)
    act(pull.opened())
    model.answer = answer

    labelled = hub.trigger(pull.label("bug", by="triager"))
    assert act(labelled).status == 2
    assert model.requests == []
    assert act(labelled).status == 0


def test_a_crash_is_reported_and_can_be_accepted(hub, act, monkeypatch):
    monkeypatch.setattr(commands, "run", lambda job, progress: 1 / 0)
    pull = hub.open(HARMLESS)
    assert act(pull.opened()).status == 2
    assert "ZeroDivisionError" in pull.comments[0]["body"]
    assert act(pull.label(ACCEPT_LABEL, by="maintainer")).status == 0
