"""A service's stream as one answer. The samples are what the AI SDK 6 sent."""

import json
from itertools import accumulate
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.core.target import Http
from gate.targets.failures import RateLimited, Transient
from gate.targets.processes import Crashed
from gate.targets.returned import read_returned
from gate.targets.server import ServerReply
from gate.targets.service_replies import returned_by

SAMPLES = Path(__file__).with_name("samples")
HI = {"type": "text-delta", "delta": "Hi"}
PARTS = "content.parts[0].text"


def read(text, output="delta", kind="text/event-stream", **paths):
    paths = ({"output": output} if output else {}) | paths
    reply = ServerReply(200, {"content-type": kind}, text, 0, "")
    return read_returned(returned_by(reply, Http(tuple(paths.items()), None, 1)))


def sse(*events):
    return "".join(f"{each if isinstance(each, str) else 'data: ' + json.dumps(each)}\n\n" for each in events)


def adk(text, partial=None, **part):
    return {"content": {"parts": [{"text": text, **part}]}, "partial": partial}


def test_the_ai_sdks_streams():
    assert read((SAMPLES / "ai-sdk.sse").read_text()).text == "Hi you"
    assert read((SAMPLES / "ai-sdk-full.ndjson").read_text(), "text", "application/x-ndjson").text == "Hi you"
    failed = read((SAMPLES / "ai-sdk-error.sse").read_text())
    assert (failed.kind, "An error occurred" in failed.error) == ("crashed", True)


@pytest.mark.parametrize(
    ("path", "events"),
    [
        (PARTS, [adk("Hmm.", True, thought=True), adk("Hi", True), adk(" you", True), adk("Hi you")]),
        (PARTS, [adk("H", True), adk("i", True), adk("Hi"), adk(" you", True), adk(" you", False)]),
        ("delta", [HI, HI | {"delta": " you"}, {"type": "final", "delta": "Hi you"}]),
        ("delta", [{"delta": "Hi"}, {"delta": " you"}, {"delta": "Hi you", "done": True}]),
        ("delta", [HI, {"type": "tool-error", "error": "No order."}, HI | {"delta": " you"}]),
        (
            "delta",
            [
                {"type": "response.created"},
                {"type": "response.reasoning_summary_text.delta", "delta": "Hmm."},
                {"type": "response.function_call_arguments.delta", "delta": "{}"},
                {"type": "response.output_text.delta", "delta": "Hi you"},
                {"type": "response.completed"},
            ],
        ),
        (
            None,
            [
                "event: thinking\ndata: Hmm.",
                "event: token\ndata: Hi",
                "event: token\ndata:  you",
                "event: end",
            ],
        ),
        (None, ["data: Hi", "data:  you", "event: done\ndata: {}"]),
    ],
)
def test_the_answer_is_read_once_and_alone(path, events):
    answer = read(sse(*events), path)
    assert (answer.text, answer.kind) == ("Hi you", "ok")


@pytest.mark.parametrize(
    "ending",
    [
        {"type": "error", "errorText": "Line 529 has a bug"},
        {"type": "response.failed", "response": {}},
        {"type": "RUN_ERROR", "message": "Oops"},
        {"type": "abort"},
        {"errorCode": "SAFETY"},
        {"error": "Oops"},
        "event: error\ndata: Oops",
    ],
)
def test_an_error_after_some_text_fails_the_answer(ending):
    assert read(sse(HI, ending)).kind == "crashed"


@pytest.mark.parametrize(
    ("error", "raised"),
    [
        ({"type": "overloaded_error"}, Transient),
        ({"code": 503}, Transient),
        ({"type": "rate_limit_error"}, RateLimited),
    ],
)
def test_an_outage_in_a_stream_is_retried(error, raised):
    with pytest.raises(raised):
        read(sse(HI, {"type": "error", "error": error}))


@pytest.mark.parametrize(
    ("path", "text", "said"),
    [
        (
            "delta",
            sse({"type": "plan", "delta": "Hmm."}, HI),
            "plan, text-delta. Send the answer under a key",
        ),
        (None, sse({"type": "start"}, HI), "`http.answer`"),
        ("delta", sse({"type": "text-start"}, HI), "broke off"),
        ("delta", sse(HI) + 'data: {"type": "text-de', "broke off"),
        ("delta", sse({"type": "reasoning-delta", "delta": "Hmm."}), "has no 'delta'"),
    ],
)
def test_a_stream_that_cannot_be_read_is_no_answer(path, text, said):
    with pytest.raises(Crashed, match=said):
        read(text, path)


def test_an_error_may_be_at_a_path_of_its_own():
    assert read(sse(HI, {"meta": {"fault": "Oops"}}), error="meta.fault").error == "Oops"


def test_the_calls_of_every_event_count():
    answer = read(sse({"calls": [{"name": "a"}]}, HI, {"calls": {"name": "b"}}), tool_calls="calls")
    assert [call.tool for call in answer.calls_made()] == ["a", "b"]


@given(
    st.lists(st.text("abc", min_size=2, max_size=2), min_size=3, max_size=8),
    st.sampled_from(["pieces", "then whole", "so far"]),
    st.sets(st.integers(0, 7)),
)
@settings(derandomize=True, max_examples=100, deadline=None)
def test_any_text_survives_any_way_of_sending_it(pieces, way, thoughts):
    events = []
    for place, piece in enumerate(accumulate(pieces) if way == "so far" else pieces):
        events += [{"type": "reasoning-delta", "delta": "Hmm."}, ": ping"] * (place in thoughts)
        events.append({"delta": piece, "partial": way == "then whole"})
    events += [{"delta": "".join(pieces)}] * (way == "then whole")
    assert read(sse(*events)).text == "".join(pieces)
