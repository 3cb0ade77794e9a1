"""When two requests are the same, how far a reply may be used again, and how streams are read."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from yarl import URL

from gate.core.answer import Answer
from gate.proxy.reply import Reply
from gate.proxy.request import ModelRequest
from gate.targets.apis import api_at
from gate.targets.failures import Transient
from tests.support import streams

seeded = settings(derandomize=True, max_examples=40, deadline=None, database=None)
CHAT = "https://api.vendor.test/v1/chat/completions"
ASKED = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "temperature": 0}
PATHS = ["/chat/completions", "/responses", "/v1/messages", "/models/m:streamGenerateContent", "/api/chat"]


def request(body=ASKED, headers=None, url=CHAT, env=None, **layout):
    content = json.dumps(body, **layout).encode()
    return ModelRequest(api_at(URL(url).path), URL(url), [*(headers or {}).items()], content, env or {}, None)


def outcome(path, content):
    return Reply(200, {}, content).outcome(request(url=f"https://api.vendor.test{path}"))


@seeded
@given(st.data())
def test_layout_sdk_versions_and_tracing_are_no_change(data):
    def shuffled(fields):
        return dict(data.draw(st.permutations([*fields.items()])))

    names = "User-Agent X-Stainless-OS x-stainless-retry-count Idempotency-Key traceparent x-goog-api-client"
    incidental = data.draw(st.dictionaries(st.sampled_from(names.split()), st.text()))
    body = shuffled(ASKED | {"messages": [shuffled(ASKED["messages"][0])]})
    other = request(body, shuffled(incidental | {"A": "1", "b": "2"}), indent=data.draw(st.integers(0, 2)))
    first = request(headers={"a": "1", "B": "2"})
    assert (other.key, other.secret) == (first.key, first.secret)


@seeded
@given(st.text(min_size=1))
def test_anything_else_is_a_change(text):
    schema = {"a": text, "b": text}
    orders = (schema, dict(reversed(schema.items())))
    headers = ("x-stainless-read-timeout", "x-server-timeout", "anthropic-beta", "x-mine", "Authorization")
    different = [
        request(),
        request(ASKED | {"user": text}),
        *(
            request(url=url)
            for url in (f"{CHAT}?v=1", CHAT.replace("test", "test:1"), CHAT.replace("v1", "v2"))
        ),
        *(request(headers={name: text + end}) for name in headers for end in ("", "1")),
        *(request(ASKED | {"tools": [{"input_schema": order}]}) for order in orders),
        *(request(ASKED | {"messages": [{"content": [{"input": order}]}]}) for order in orders),
    ]
    assert len({one.key for one in different}) == len({one.secret for one in different}) == len(different)


def test_the_ids_that_an_sdk_makes_up_for_geminis_calls_count_only_by_how_they_pair():
    def key(asked, answered, order="7"):
        call = {"functionCall": {"id": asked, "name": "look_up", "args": {"id": order}}}
        result = {"functionResponse": {"id": answered, "name": "look_up", "response": {}}}
        contents = [{"parts": [call], "role": "model"}, {"parts": [result], "role": "user"}]
        return request({"contents": contents}, url="https://api.vendor.test/models/m:generateContent").key

    assert key("pyd_ai_9f", "pyd_ai_9f") == key("pyd_ai_e6", "pyd_ai_e6")
    assert len({key("a", "a"), key("a", "b"), key("a", "a", order="8")}) == 3


def test_the_key_does_not_change_between_releases():
    """Stored replies are found by it."""
    assert request().key == "2c26d212b9733a1edea26b72a1cfe823aff10e6492f90c396a709547a9f9db96"
    assert len(request().secret) == 32 and request().secret.hex() != request().key


def test_a_credential_counts_by_its_variable():
    def keyed(value, *names):
        env = dict.fromkeys(names, value)
        return request(headers={"Authorization": f"Bearer {value}"}, url=f"{CHAT}?key={value}", env=env)

    real = keyed("real", "INPUT_KEY", "Z_KEY", "MY_KEY")
    assert (real.key_variables, real.url) == (("MY_KEY",), CHAT)
    assert real.key == keyed("placeholder", "MY_KEY").key != keyed("real", "Z_KEY").key
    assert keyed("real", "A_KEY", "OPENAI_API_KEY").key_variables == ("OPENAI_API_KEY",)
    assert keyed("one").key != keyed("two").key
    routed = [request(headers={"x-route": value}, env={"ROUTE": value}).key for value in "ab"]
    assert routed[0] != routed[1]


def _part(part):
    return {"messages": [{"content": [part]}]}


@pytest.mark.parametrize(
    ("reuse", "fields"),
    [
        ("any", {"background": False, "previous_response_id": None, "tools": [{"functionDeclarations": []}]}),
        ("any", {"tools": [{"name": "f", "input_schema": {"properties": {"file_id": {"type": "string"}}}}]}),
        ("any", _part({"image_url": {"url": "data:image/png;base64,AA"}, "text": "https://a.test"})),
        ("any", {"store": False, "input": [{"id": "rs_1", "encrypted_content": "x"}]}),
        ("follows", {"previous_response_id": "r"}),
        ("follows", {"input": [{"type": "item_reference", "id": "m"}], "store": False}),
        ("follows", {"input": [{"type": "reasoning", "id": "rs_1", "summary": []}]}),
        ("this-run", {"prompt": {"id": "p"}}),
        ("this-run", {"cachedContent": "c"}),
        ("this-run", {"web_search_options": {}}),
        ("this-run", {"tools": [{"type": "file_search", "vector_store_ids": ["v"]}]}),
        ("this-run", {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}),
        ("this-run", {"tools": [{"googleSearch": {}}]}),
        ("this-run", _part({"image_url": {"url": "https://a.test/a.png"}})),
        ("this-run", _part({"source": {"type": "url", "url": "https://a.test/a.pdf"}})),
        ("this-run", _part({"file": {"file_id": "f"}})),
        ("this-run", _part({"fileData": {"fileUri": "files/f"}})),
        ("never", {"conversation": "c"}),
        ("never", {"background": True}),
        ("never", {"mcp_servers": [{}]}),
        ("never", {"tools": [{"type": "mcp"}]}),
        ("never", {"tools": [{"type": "code_interpreter"}]}),
        ("never", {"tools": [{"type": "code_execution_20250825", "name": "code_execution"}]}),
    ],
)
def test_reuse(reuse, fields):
    assert request(ASKED | fields).reuse == reuse


@pytest.mark.parametrize("path", PATHS)
@seeded
@given(
    pieces=st.lists(st.text(st.sampled_from('a {"\n\r\u2028\x85é😀:')), max_size=4),
    calls=st.lists(st.tuples(st.text("ab", min_size=1), st.text(), st.integers(0, 9)), max_size=3),
    newline=st.sampled_from(["\n", "\r\n"]),
)
def test_a_stream_reads_as_its_whole_body_does(path, pieces, calls, newline):
    arguments = [(name, json.dumps({"a": value}, ensure_ascii=False), cut) for name, value, cut in calls]
    body, events = streams.protocol_at(path)(pieces, [(n, [a[:cut], a[cut:]]) for n, a, cut in arguments])
    whole = outcome(path, json.dumps(body).encode())
    assert (whole.text, len(whole.tool_calls), whole.output_tokens) == ("".join(pieces), len(calls), 5)
    assert outcome(path, b"".join(streams.server_sent(events, newline)) + b"data: [DONE]\n\n") == whole
    assert outcome(path, newline.join(map(json.dumps, events)).encode()) == whole
    assert outcome(path, json.dumps(events).encode()) == whole


@pytest.mark.parametrize(
    ("path", "error"),
    [
        (PATHS[0], {"error": {"message": "Busy"}}),
        (PATHS[0], {"choices": [{"finish_reason": "error", "error": {"message": "Busy", "code": 503}}]}),
        (PATHS[1], {"type": "error", "message": "Busy"}),
        (PATHS[1], {"type": "response.failed", "response": {"error": {"message": "Busy"}}}),
        (PATHS[2], {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}),
        (PATHS[3], {"error": {"code": 503, "message": "Busy"}}),
        (PATHS[4], {"error": "Busy"}),
    ],
)
def test_an_error_within_a_stream(path, error):
    _, events = streams.protocol_at(path)(["Hel", "lo"], [])
    failure = outcome(path, b"".join(streams.server_sent([*events[:2], error])))
    assert isinstance(failure, Transient) and "Busy" in str(failure)


@pytest.mark.parametrize("path", [*PATHS, "/embeddings"])
def test_a_200_that_cannot_be_read_is_no_failure(path):
    odd = b'{"type": "response.failed"}', b'{"message": "ok"}', b'[{"choices": 1}]', b'"text"'
    for content in (b"", b"<html>", b"\xff", b"data: 1\n\n", b"[" * 9999, *odd):
        assert outcome(path, content) == Answer()
