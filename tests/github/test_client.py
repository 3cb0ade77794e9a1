"""GitHub on a bad day."""

import time
from dataclasses import replace

import pytest

from gate.github.client import ApiError, GitHub
from gate.github.comment import post
from gate.github.records import Record, read_records, write_record
from tests.github.events import event_for
from tests.github.suite import DAMAGED, HARMLESS
from tests.support.github_server import TOKEN, Reply, refusal
from tests.support.github_state import BOT, Pull

HEAD = "a" * 40


@pytest.fixture
def pull(server):
    return Pull(server.state, head=HEAD, base="b" * 40, branch="change")


@pytest.fixture
def client(server, pull):
    return GitHub(event_for(server, pull.opened()), TOKEN)


def first(server, *replies):
    waiting = list(replies)
    server.intercept = lambda exchange, serve: waiting.pop(0) if waiting else serve()


@pytest.mark.parametrize(
    ("reply", "pause"),
    [
        (refusal(502, "Bad Gateway"), 0.5),
        (None, 0.5),
        (refusal(403, "Slow down", retry_after="7"), 7),
        (refusal(403, "You have exceeded a secondary rate limit"), 60),
        (refusal(429, "Too many requests"), 60),
        (refusal(403, "Limit", x_ratelimit_remaining="0", x_ratelimit_reset="1"), 0),
    ],
)
def test_a_passing_fault_is_retried_after_the_time_that_github_names(server, client, no_pauses, reply, pause):
    first(server, reply)
    assert client.pull(7).head.sha == HEAD
    assert no_pauses == [pause]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (
            refusal(403, "Resource not accessible by integration"),
            "needs the permission `pull-requests: read`",
        ),
        (
            refusal(403, "Limit", x_ratelimit_remaining="0", x_ratelimit_reset=int(time.time()) + 9999),
            r"\)\.$",
        ),
        (Reply(200, b"<html>A proxy's page</html>"), "can't be read"),
    ],
)
def test_a_lasting_fault_is_not_retried(server, client, no_pauses, reply, message):
    first(server, reply)
    with pytest.raises(ApiError, match=message):
        client.pull(7)
    assert no_pauses == []


@pytest.mark.parametrize("landed", [True, False])
def test_a_post_that_gets_no_answer_leaves_one_comment(server, client, pull, no_pauses, landed):
    def hang_up_once(exchange, serve):
        if exchange.method != "POST" or no_pauses:
            return serve()
        if landed:
            serve()
        return None

    server.intercept = hang_up_once
    post(client, client.event.pull, "evalverdict.yml", "Hello", create=True)
    assert len(no_pauses) == len(pull.comments) == 1


def test_a_link_to_another_host_is_not_followed(server, client):
    elsewhere = server.api_url.replace("127.0.0.1", "localhost")
    first(server, Reply(200, [], {"Link": f'<{elsewhere}/repositories/1/issues/7/events>; rel="next"'}))
    with pytest.raises(ApiError, match="another host"):
        list(client.items(dict, "issues/7/events", needs="pull-requests: read"))
    assert len(server.exchanges) == 1


@pytest.mark.parametrize("login", ["release-robot", BOT])
def test_without_graphql_a_token_still_finds_its_own_comment(server, pull, login):
    server.login = login
    event = replace(event_for(server, pull.opened()), graphql_url=f"{server.api_url}/missing")
    for text in ("First", "Second"):
        post(GitHub(event, TOKEN), event.pull, "evalverdict.yml", text, create=True)
    (comment,) = pull.comments
    assert comment["body"].endswith("Second")


def test_a_long_headline_with_emoji_is_made_fit_for_a_status(server, client, pull):
    headline = "Hold: 🛒 " + "x" * 200
    written = Record(verdict="hold", headline=headline, run_url="u", job="j", source="s", label_event=3)
    write_record(client, "evalverdict.yml", HEAD, replace(written, state="success"), "Accepted by amy")
    (record,) = read_records(client, "evalverdict.yml", HEAD)
    assert record.verdict == "hold"
    assert record.label_event == 3
    assert record.run_url == "u"
    assert record.headline.startswith("Hold: xxx")


@pytest.mark.parametrize(("change", "status"), [(DAMAGED, 1), (HARMLESS, 0)])
def test_an_outage_at_github_changes_no_verdict(hub, act, no_pauses, change, status):
    hub.server.intercept = lambda exchange, serve: refusal(503, "Unavailable")
    job = act(hub.open(change).opened())
    assert job.status == status
    assert "503" in job.log and "triage" in job.summary
