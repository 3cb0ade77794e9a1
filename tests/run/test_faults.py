import random
import socket
import threading
import time
from collections import Counter

import pytest

from gate.engine import retries
from tests.support import suites
from tests.support.model_server import Reply, completion, failure
from tests.support.suites import DAMAGED, REWORDED, labeller

pytestmark = pytest.mark.usefixtures("quick_retries")
HEAD = {"prompt.md": REWORDED}


def failing_first(reply, times=1):
    seen = Counter()

    def answer(request):
        seen[request.text] += 1
        return reply if seen[request.text] <= times else labeller(request)

    return answer


@pytest.mark.parametrize(
    "reply",
    [
        Reply({"error": {"message": "Upstream failed", "code": 502}}),
        Reply({"choices": []}),
        Reply({"choices": [{"finish_reason": "error", "message": {"content": ""}}]}),
        Reply("<html>Gateway</html>", headers={"Content-Type": "text/html"}),
        Reply('{"choices": [{"mess'),
        Reply(None),
        failure(503),
        failure(408),
        failure(400, headers={"x-should-retry": "true"}),
    ],
)
def test_what_is_not_an_answer_is_retried_and_never_graded(gate, model, reply):
    model.answer = failing_first(reply)
    result = gate(HEAD, base={"cases.csv": suites.cases(range(3))})
    assert result.status == 0
    assert result.suite["head"]["mean"] == 1
    assert result.suite["lost_calls"] == 0


def test_a_storm_of_429s_and_500s_loses_no_call(gate, model):
    chance = random.Random(1)

    def stormy(request):
        roll = chance.random()
        return failure(429) if roll < 0.2 else failure(500) if roll < 0.25 else labeller(request)

    model.answer = stormy
    result = gate(HEAD, base={"cases.csv": suites.cases(range(60))})
    assert result.suite["base"]["mean"] == 1
    assert result.suite["head"]["mean"] == 1
    assert result.verdict["calls"] == 240


def test_a_rate_limit_uses_up_no_tries(gate, model):
    model.answer = failing_first(failure(429, headers={"retry-after-ms": "1"}), times=2 * retries.TRIES + 4)
    result = gate(HEAD, base={"cases.csv": suites.cases([1])})
    assert {call["kind"] for call in result.records()} == {"ok"}


def test_one_refused_case_does_not_end_a_suite_whose_other_calls_await_a_second_chance(gate, model):
    outage = failing_first(failure(503), times=2 * retries.TRIES)
    model.answer = lambda request: outage(request) if suites.ticket(request) else failure(400)
    result = gate(HEAD, base={"cases.csv": suites.cases(range(3))})
    assert {call["case"] for call in result.records() if call["kind"] == "ok"} == {"c1", "c2"}


def test_a_call_waits_as_long_as_the_server_asks(gate, model):
    times = []

    def limited(request):
        times.append(time.monotonic())
        return failure(429, headers={"Retry-After": "0.3"}) if len(times) == 1 else labeller(request)

    model.answer = limited
    assert gate(HEAD, "--concurrency", "1", base={"cases.csv": suites.cases([1])}).status == 0
    assert times[1] - times[0] >= 0.3


@pytest.mark.parametrize(
    ("reply", "params", "advice"),
    [
        (failure(401, "Incorrect API key"), "{}", "Check the key"),
        (failure(429, "Quota", type="insufficient_quota"), "{}", "out of credit"),
        (failure(429, "Spent", code="project_spend_limit_exceeded"), "{}", "out of credit"),
        (failure(402, "Pay", code=402), "{}", "out of credit"),
        (failure(429, "Daily limit", headers={"Retry-After": "7200"}), "{}", "120 minutes"),
        (failure(404, "No such model"), "{}", "model's name"),
        (
            failure(400, "Only the default is supported", param="temperature"),
            "{temperature: 0}",
            "Only the default",
        ),
        (failure(400, "Use 'max_completion_tokens' instead."), "{max_tokens: 5}", "Rename max_tokens"),
        (Reply([{"error": {"message": 'Unknown name "seed"'}}], 400), "{seed: 1}", "remove `seed`"),
        (Reply("", 307, {"Location": "/elsewhere"}), "{}", "/elsewhere"),
        (completion("team1", fingerprint="fp_ollama", usage=(9, 50)), "{max_completion_tokens: 5}", "Ollama"),
    ],
)
def test_a_fault_that_no_retry_mends_stops_the_run_at_once(gate, model, reply, params, advice):
    model.answer = lambda request: reply
    base = {
        "cases.csv": suites.cases(range(200)),
        "evalverdict.yml": suites.config(suite=f"params: {params}"),
    }
    result = gate(HEAD, base=base)
    assert result.status == 2
    assert advice in result.suite["problem"]
    called = f"gpt-4o-mini at {model.url.split('/')[2]}, with the key in OPENAI_API_KEY."
    assert (result.out / "report.html").read_text().count(called) == 1
    assert len(model.requests) <= 50


def test_a_server_that_refuses_everything_is_not_asked_for_every_case(gate, model):
    reply = failure(400, "Something is off")
    model.answer = lambda request: reply
    result = gate(HEAD, base={"cases.csv": suites.cases(range(500))})
    assert result.status == 2
    assert "Something is off" in result.suite["problem"]
    assert len(model.requests) < 200


def test_a_dead_endpoint_cannot_be_judged(gate, monkeypatch):
    monkeypatch.setattr(retries, "DEAD_AFTER", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        result = gate(HEAD, base={"cases.csv": suites.cases(range(500))}, OPENAI_BASE_URL=url)
    assert result.status == 2
    assert "Could not reach 127.0.0.1" in result.suite["problem"]
    assert len(result.records()) < 500


def test_a_server_that_never_replies_cannot_be_judged(gate, monkeypatch):
    monkeypatch.setattr(retries, "SILENT_SECONDS", 0.1)
    monkeypatch.setattr(retries, "SILENT_SHARE", 0)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        result = gate(HEAD, OPENAI_BASE_URL=f"http://127.0.0.1:{silent.getsockname()[1]}/v1")
    assert result.status == 2
    assert "replied to nothing" in result.suite["problem"]


def test_a_call_that_hangs_is_cut_off_and_tried_again(gate, model):
    released = threading.Event()

    def hangs_once(request):
        if request is model.requests[0]:
            released.wait(60)
        return labeller(request)

    model.answer = hangs_once
    result = gate(HEAD, base={"evalverdict.yml": suites.config(suite="timeout: 0.5")})
    released.set()
    assert result.status == 0
    assert result.suite["lost_calls"] == 0
    assert len(model.requests) > 48


def test_time_in_a_slow_servers_queue_is_not_a_timeout(gate, model):
    turn = threading.Condition()
    served = []

    def one_at_a_time(request):
        with turn:
            turn.wait_for(lambda: model.requests[len(served)] is request)
            time.sleep(0.1)
            served.append(request)
            turn.notify_all()
        return labeller(request)

    model.answer = one_at_a_time
    base = {"evalverdict.yml": suites.config(suite="timeout: 1"), "cases.csv": suites.cases(range(4))}
    result = gate(HEAD, "--concurrency", "16", base=base)
    assert result.status == 0
    assert len(model.requests) == 16
    assert max(call["latency"] for call in result.records()) > 1


def test_lost_calls_that_could_change_the_verdict_cannot_be_judged(gate, model):
    model.answer = lambda r: failure(500) if "Please" in r.text and suites.ticket(r) % 2 else labeller(r)
    result = gate(HEAD, "--concurrency", "64")
    assert result.status == 2
    assert result.suite["doubt"] == "lost-calls"


def test_lost_calls_that_could_not_change_the_verdict_leave_it(gate, model):
    model.answer = lambda r: failure(500) if suites.ticket(r) == 1 else labeller(r)
    result = gate({"prompt.md": DAMAGED}, base={"cases.csv": suites.cases(range(40))})
    assert result.status == 1
    assert result.suite["lost_calls"] > 0


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (completion(None), "empty"),
        (completion("", finish_reason="length"), "cut-off"),
        (completion(None, refusal="I can't."), "refused"),
        (completion(None, finish_reason="content_filter"), "filtered"),
        (failure(400, "Blocked", code="content_filter", param="prompt"), "filtered"),
        (failure(400, "Too long", code="context_length_exceeded"), "too-long"),
    ],
)
def test_a_missing_answer_is_that_sides_result(gate, model, reply, kind):
    model.answer = lambda request: reply if "Please" in request.text else labeller(request)
    result = gate(HEAD)
    assert result.status == 1
    assert list(result.suite["head_facts"]["failures"]) == [kind]


@pytest.mark.parametrize("params", ["{}", "{max_tokens: 50}", "{max_completion_tokens: 50}"])
def test_a_400_for_a_spent_token_cap_is_a_cut_off_answer(gate, model, params):
    said = "Could not finish the message because max_tokens or model output limit was reached."
    model.answer = lambda request: failure(400, said) if "Please" in request.text else labeller(request)
    result = gate(HEAD, base=suites.files(suite=f"params: {params}"))
    assert result.status == 1
    assert {call["kind"] for call in result.records() if call["side"] == "head"} == {"cut-off"}
