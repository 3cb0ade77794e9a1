"""What real servers and gateways send, and what it must mean."""

import itertools
import json
import threading
from collections import Counter

import pytest

from tests.support import suites
from tests.support.model_server import KEY, Reply, completion, failure
from tests.support.suites import REWORDED, labeller, ticket

RUBRIC = suites.config("judge: judge").replace('equals: "{{ label }}"', "rubric: Names a team.")
GRADE = json.dumps({"reason": "", "pass": True, "score": 1})


def once(reply):
    replies = [reply]
    return lambda request: replies.pop() if replies else labeller(request)


@pytest.mark.parametrize("text", ["<think>{0}? No.</think>other", "{0}? No.</think>other", "<think>{0}"])
def test_reasoning_is_logged_and_never_graded(gate, model, text):
    model.answer = lambda r: (
        text.format(labeller(r)) if "Please" in r.text else f"<think>Hm</think>\n{labeller(r)}"
    )
    result = gate(
        {"prompt.md": REWORDED}, base={"evalverdict.yml": suites.CONFIG.replace("equals", "contains")}
    )
    assert result.suite["base"]["mean"] == 1
    assert result.suite["head"]["mean"] == 0
    assert all(call["reasoning"] for call in result.records())


def test_commentary_in_the_responses_api_is_not_the_answer(gate, model):
    def message(text, phase):
        return {"type": "message", "phase": phase, "content": [{"type": "output_text", "text": text}]}

    model.answer = lambda r: Reply(
        {"output": [message("Hm.", "commentary"), message(labeller(r), "final_answer")]}
    )
    result = gate({"prompt.md": REWORDED}, base=suites.files(suite="api: responses"))
    assert result.suite["head"]["mean"] == 1


def test_a_judges_draft_is_not_its_grade(gate, model):
    def answer(request):
        if request.body["model"] != "judge":
            return suites.labeller(request)
        final = GRADE.replace("true", "false") if "unsure" in request.text else GRADE
        return f"<think>```json\n{GRADE}\n```</think>{final}"

    model.answer = answer
    assert gate({"prompt.md": suites.DAMAGED}, base={"evalverdict.yml": RUBRIC}).status == 1


def test_half_a_surrogate_pair_is_graded(gate, model):
    model.answer = lambda request: GRADE if request.body["model"] == "judge" else "team \ud83d"
    assert gate({"prompt.md": REWORDED}, base={"evalverdict.yml": RUBRIC}).status == 0


@pytest.mark.parametrize("refused", [{"json_schema"}, {"json_schema", "json_object"}])
def test_a_judge_without_json_schema_still_grades(gate, model, refused):
    def answer(request):
        if request.body.get("response_format", {}).get("type") in refused:
            return failure(400, "This response_format type is unavailable now")
        return GRADE if request.body["model"] == "judge" else labeller(request)

    model.answer = answer
    assert gate({"prompt.md": REWORDED}, base={"evalverdict.yml": RUBRIC}).status == 0


def test_a_model_that_refuses_tools_over_chat_names_the_other_api(gate, model):
    model.answer = lambda r: failure(400, "Function tools are not supported here. Use /v1/responses instead.")
    result = gate({"prompt.md": REWORDED}, base=suites.files(suite="tools: [{type: function}]"))
    assert "api: responses" in result.output


@pytest.mark.parametrize(
    ("mark", "status"),
    [
        (lambda text, nth: ({"id": text}, {}), 2),
        (lambda text, nth: ({}, {"x-litellm-cache-key": "k"} if nth else {}), 2),
        (lambda text, nth: ({}, {"cf-aig-cache-status": "HIT" if nth else "MISS"}), 2),
        (lambda text, nth: ({"usage": {"prompt_tokens": 0}} if nth else {}, {}), 2),
        (lambda text, nth: ({"id": "one-for-all"}, {"x-cache": "MISS", "cache-control": "no-cache"}), 0),
        (lambda text, nth: ({"id": f"{text} {nth}"}, {"x-prompt-cache": "hit"}), 0),
    ],
)
def test_repeats_from_a_cache_cannot_be_judged(gate, model, mark, status):
    asked, lock = Counter(), threading.Lock()

    def answer(request):
        with lock:
            fields, headers = mark(request.text, asked[request.text])
            asked[request.text] += 1
        return Reply(completion(labeller(request)).body | fields, headers=headers)

    model.answer = answer
    result = gate({"prompt.md": REWORDED}, "--concurrency", "1")
    assert result.status == status
    assert ("A cache answered" in result.comment) == (status == 2)


def endless(stream):
    stream.write(b"HTTP/1.1 200 OK\r\n\r\n")
    for _ in itertools.count():
        stream.write(b" " * 2**20)


@pytest.mark.parametrize(
    "reply",
    [
        Reply(lambda stream: stream.write(b"SSH-2.0-OpenSSH\r\n\r\n")),
        Reply(lambda stream: stream.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n")),
        Reply(endless),
        failure(402, "Too much in flight for your credits.", {"Retry-After": "0"}),
        failure(200, "Rate limited upstream.", code=429),
        failure(413, "Request too large on tokens per minute (TPM).", code="rate_limit_exceeded"),
        Reply([{"error": {"message": "Quota.", "details": [{"retryDelay": "0.01s"}]}}], 429),
    ],
)
def test_a_passing_fault_is_retried(gate, model, quick_retries, reply):
    model.answer = once(reply)
    result = gate({"prompt.md": REWORDED})
    assert result.status == 0
    assert len(model.requests) == 49
    assert {call["score"] for call in result.records()} == {1}


def test_a_case_whose_reply_is_always_too_large_is_asked_a_few_times(gate, model, quick_retries):
    def answer(request):
        is_endless = suites.ticket(request) == 3 and "Please" in request.text
        return Reply(endless) if is_endless else suites.labeller(request)

    model.answer = answer
    result = gate({"prompt.md": REWORDED})
    assert sum("Please label this: ticket 3" in request.text for request in model.requests) <= 4
    assert any("over the limit of 10 MB" in (call["error"] or "") for call in result.records())


def test_geminis_delay_is_the_wait(gate, model):
    model.answer = once(Reply([{"error": {"message": "Quota.", "details": [{"retryDelay": "3600s"}]}}], 429))
    assert "a wait of 60 minutes" in gate({"prompt.md": REWORDED}, "--concurrency", "1").output


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (Reply({"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}), "filtered"),
        (failure(200, "This model's maximum context length is 8192 tokens.", code=400), "too-long"),
        (failure(400, "Provider returned error", metadata={"raw": "prompt is too long"}), "too-long"),
        (
            Reply(
                {
                    "choices": [
                        {"finish_reason": "error", "error": {"code": 403, "message": "Input was flagged"}}
                    ]
                }
            ),
            "filtered",
        ),
    ],
)
def test_an_error_that_is_the_sides_own_result(gate, model, reply, kind):
    model.answer = lambda r: reply if "Please" in r.text else labeller(r)
    result = gate({"prompt.md": REWORDED})
    assert result.status == 1
    assert [*result.suite["head_facts"]["failures"]] == [kind]


def test_spent_credit_stops_the_run_at_once(gate, model):
    model.answer = lambda request: failure(400, "Your credit balance is too low to access the API.")
    result = gate({"prompt.md": REWORDED}, "--concurrency", "1", base=suites.files(200))
    assert result.status == 2
    assert "out of credit" in result.output
    assert len(model.requests) <= 4


def test_a_routers_provider_is_part_of_the_backend(gate, model):
    model.answer = lambda r: Reply(
        completion(labeller(r), fingerprint=None).body | {"provider": f"Host{ticket(r) % 2}"}
    )
    rows = gate({"prompt.md": REWORDED}, base=suites.files(24)).suite["fingerprints"]
    assert [row["fingerprint"] for row in rows] == ["Host0 served", "Host1 served"]


@pytest.mark.parametrize(
    ("given", "path"),
    [
        ("", "/openai/deployments/gpt-4o-mini"),
        ("/openai/deployments/prod", "/openai/deployments/prod"),
        ("/openai/deployments/prod/chat/completions", "/openai/deployments/prod"),
        ("/openai/v1/", "/openai/v1"),
    ],
)
@pytest.mark.parametrize("key", [KEY, "eyJhbGciOi.eyJhdWQiOi.c2lnbmVk"])
def test_an_azure_address_with_its_version(gate, model, given, path, key):
    url = f"{model.url.removesuffix('/v1')}{given}?api-version=2024-10-21"
    assert gate({"prompt.md": REWORDED}, OPENAI_BASE_URL=url, OPENAI_API_KEY=key).status == 0
    request = model.requests[0]
    sent = {name: request.headers[name] for name in ("api-key", "authorization") if name in request.headers}
    assert request.path == f"{path}/chat/completions?api-version=2024-10-21"
    assert sent == ({"api-key": key} if key == KEY else {"authorization": f"Bearer {key}"})
