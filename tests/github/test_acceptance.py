"""Which histories bind the label to the head commit. None of these needs git or a model."""

from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.core.settings import ACCEPT_LABEL
from gate.github.acceptance import Accepted, Void, find_acceptance
from gate.github.client import GitHub
from gate.github.shapes import PullRequest
from tests.github.events import event_for
from tests.support.github_server import TOKEN, refusal
from tests.support.github_state import Pull, State

A, B, C = (letter * 40 for letter in "abc")


def open_pull(server, **fields):
    pull = Pull(server.state, **{"head": A, "base": C, "branch": "change", "source": "someone/shop"} | fields)
    return pull, pull.opened()


def finish(server, payload, conclusion="failure", name="evalverdict"):
    """Ends a job in the run that this payload started."""
    server.state.end_job(server.state.start_job(server.state.run_of(payload), name=name), conclusion)
    return payload


def judge(server, pull, payload, attempt=1):
    github = GitHub(event_for(server, payload, attempt), TOKEN)
    return find_acceptance(github, "x.yml", PullRequest(**pull.shape()))


@pytest.mark.parametrize(
    ("login", "outcome"), [("maintainer", Accepted), ("triager", Void), ("gone", Void), ("app[bot]", Void)]
)
def test_only_write_access_accepts(server, login, outcome):
    pull, _ = open_pull(server)
    assert isinstance(judge(server, pull, pull.label(ACCEPT_LABEL, by=login)), outcome)


def test_the_latest_labelling_counts_not_the_replayed_one(server):
    pull, _ = open_pull(server)
    replayed = pull.label(ACCEPT_LABEL, by="maintainer")
    pull.unlabel(ACCEPT_LABEL, by="maintainer")
    assert judge(server, pull, replayed) is None
    pull.label(ACCEPT_LABEL, by="triager")
    assert isinstance(judge(server, pull, replayed), Void)


def test_a_commit_that_was_the_head_once_cannot_come_back_under_anothers_label(server):
    pull, first_run = open_pull(server)
    pull.push(B, forced=True)
    pull.label(ACCEPT_LABEL, by="maintainer")
    del server.state.runs[1:]  # B's message says [skip ci]
    returned = pull.push(A)  # no force needed: B is A's parent
    assert isinstance(judge(server, pull, first_run), Void)
    assert isinstance(judge(server, pull, returned), Void)


@pytest.mark.parametrize("elsewhere", [{"branch": "decoy"}, {"source": "other/shop"}])
def test_a_run_on_another_branch_is_no_witness(server, elsewhere):
    pull, _ = open_pull(server)
    open_pull(server, head=B, **elsewhere)
    pull.label(ACCEPT_LABEL, by="maintainer")
    server.state.runs.pop()
    assert isinstance(judge(server, pull, pull.push(B)), Void)


def test_a_run_from_while_the_pull_request_was_closed_is_no_witness(server):
    pull, _ = open_pull(server)
    open_pull(server, head=B)  # the same branch, moved and then moved back
    pull.reopen()
    pull.label(ACCEPT_LABEL, by="maintainer")
    del server.state.runs[2:]
    assert isinstance(judge(server, pull, pull.push(B)), Void)


def test_within_one_second_the_payloads_labels_give_the_order(server):
    server.state.step = timedelta(0)
    pull, before = open_pull(server)
    pull.label(ACCEPT_LABEL, by="maintainer")
    assert isinstance(judge(server, pull, before), Accepted)
    assert isinstance(judge(server, pull, pull.push(B)), Void)


def test_the_labelling_is_found_on_a_later_page(server):
    pull, _ = open_pull(server)
    for number in range(120):
        pull.label(f"area-{number}", by="triager")
    pull.label(ACCEPT_LABEL, by="maintainer")
    assert isinstance(judge(server, pull, pull.label("bug", by="triager")), Accepted)


def test_a_missing_permission_is_named_and_accepts_nothing(server):
    del server.permissions["actions"]
    pull, _ = open_pull(server)
    pull.label(ACCEPT_LABEL, by="maintainer")
    assert "`actions: read`" in judge(server, pull, pull.label("bug", by="triager")).reason


def lose(server, path):
    server.intercept = lambda sent, serve: refusal(404, "Not Found") if path in sent.path else serve()


@pytest.mark.parametrize("fault", ["missing", "empty", "behind"])
@pytest.mark.parametrize(
    ("login", "attempt", "outcome"),
    [("maintainer", 1, Accepted), ("maintainer", 2, Void), ("triager", 1, Void)],
)
def test_a_fresh_payload_makes_up_for_the_list_of_events(server, fault, login, attempt, outcome):
    pull, _ = open_pull(server)
    pull.label(ACCEPT_LABEL, by="maintainer")
    finish(server, pull.push(B, forced=True))
    pull.unlabel(ACCEPT_LABEL, by=login)
    labelled = pull.label(ACCEPT_LABEL, by=login)
    if fault == "missing":
        lose(server, "events")
    del pull.events[-1 if fault == "behind" else 0 :]

    assert isinstance(judge(server, pull, labelled, attempt), outcome)
    pushed = pull.push(C)
    assert isinstance(judge(server, pull, labelled), Void)
    assert isinstance(judge(server, pull, pushed), Void)


def test_access_that_cannot_be_looked_up_is_not_called_lacking(server):
    lose(server, "collaborators")
    pull, _ = open_pull(server)
    reason = judge(server, pull, pull.label(ACCEPT_LABEL, by="maintainer")).reason
    assert "could not be confirmed" in reason and "no write access" not in reason


@pytest.mark.parametrize("event", ["base_ref_changed", "automatic_base_change_succeeded"])
def test_a_new_base_voids_the_label(server, event):
    pull, _ = open_pull(server)
    pull.label(ACCEPT_LABEL, by="maintainer")
    pull.retarget("release", B, event=event)
    assert "base branch changed" in judge(server, pull, pull.label("bug", by="triager")).reason


def test_a_new_base_voids_the_label_before_the_list_of_events_shows_it(server):
    pull, _ = open_pull(server)
    labelled = pull.label(ACCEPT_LABEL, by="maintainer")
    retargeted = pull.retarget("release", B)
    pull.events.pop()
    assert isinstance(judge(server, pull, labelled), Void)
    assert isinstance(judge(server, pull, retargeted), Void)


MOVES = {
    "push": lambda pull: pull.push(B),
    "force push": lambda pull: pull.push(B, forced=True),
    "new base": lambda pull: pull.retarget("release", B),
}


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize(
    ("conclusion", "outcome"), [(None, Void), ("cancelled", Void), ("failure", Accepted)]
)
def test_a_change_just_before_the_label_is_not_accepted_unseen(server, move, conclusion, outcome):
    pull, opened = open_pull(server)
    finish(server, opened)
    moved = MOVES[move](pull)
    if conclusion:
        finish(server, moved, conclusion)
    labelled = pull.label(ACCEPT_LABEL, by="maintainer")
    if not conclusion:
        finish(server, moved)
    assert isinstance(judge(server, pull, labelled), outcome)


def test_another_jobs_end_is_not_this_jobs_verdict(server):
    pull, _ = open_pull(server)
    finish(server, pull.push(B), name="lint")
    server.state.start_job(run_id=1)["runner_name"] = "runner"  # the job that is asking
    assert "had a verdict" in judge(server, pull, pull.label(ACCEPT_LABEL, by="maintainer")).reason


@pytest.mark.parametrize(("status", "outcome"), [(403, Accepted), (503, Void)])
def test_the_list_of_runs_is_optional_but_an_outage_accepts_nothing(server, no_pauses, status, outcome):
    server.intercept = lambda sent, serve: refusal(status, "No") if "actions/" in sent.path else serve()
    pull, _ = open_pull(server)
    pull.push(B)
    assert isinstance(judge(server, pull, pull.label(ACCEPT_LABEL, by="maintainer")), outcome)


STEPS = st.sampled_from(
    ["push", "rewind", "maintainer", "maintainer", "triager", "bug", "reopen", "retarget"]
)


def test_in_any_history_and_from_any_payload_only_the_labelled_commit_is_accepted(server):
    @settings(max_examples=30, deadline=None, derandomize=True, database=None)
    @given(st.lists(STEPS, min_size=3, max_size=7))
    def check(steps):
        server.state = State()
        position, accepted = 1, False
        pull, payload = open_pull(server, head=f"{position:040x}")
        payloads = [payload]
        for step in steps:
            finish(server, payloads[-1])
            if step in ("push", "rewind"):
                position += -1 if step == "rewind" else 1
                payloads.append(pull.push(f"{position % 16**40:040x}", forced=step == "rewind"))
                accepted = False
            elif step == "retarget":
                payloads.append(pull.retarget("release" if pull.base_branch == "main" else "main", C))
                accepted = False
            elif step in ("maintainer", "triager"):
                if ACCEPT_LABEL in pull.labels:
                    payloads.append(pull.unlabel(ACCEPT_LABEL, by=step))
                payloads.append(pull.label(ACCEPT_LABEL, by=step))
                accepted = step == "maintainer"
            else:
                payloads.append(pull.reopen() if step == "reopen" else pull.label("bug", by="triager"))
        for payload in payloads:
            is_head = payload["pull_request"]["head"]["sha"] == pull.head
            assert isinstance(judge(server, pull, payload), Accepted) == (accepted and is_head)

    check()
