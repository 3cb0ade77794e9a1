"""Which calls the gate sees in a transcript, and when it knows that it may have missed one.

samples/transcripts.json has one conversation as the AI SDK 6, LangChain 1, Pydantic AI 2, google-genai and
ADK 2 made it.
"""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.core.transcript import Step, steps_of, unread_part

REAL = json.loads((Path(__file__).with_name("samples") / "transcripts.json").read_text())
ORDER = {"order": 7}
REFUND = {"name": "refund", "arguments": ORDER}


def said(*parts, **more):
    return {"role": "assistant", "content": [*parts], **more}


def calls_in(transcript):
    return [step for step in steps_of(transcript) if step.tool]


@pytest.mark.parametrize("library", REAL)
def test_a_real_transcript_is_read_whole(library):
    assert calls_in(REAL[library]) == [Step("assistant", json.dumps(ORDER), "refund")]
    assert Step("assistant", "Hi you") in steps_of(REAL[library])
    assert unread_part(REAL[library]) is None


@pytest.mark.parametrize(
    "item",
    [
        said(
            {"type": "server_tool_use", "name": "refund", "input": ORDER}, {"type": "web_search_tool_result"}
        ),
        said(
            {"type": "thinking", "thinking": "Hmm."},
            {"type": "mcp_tool_use", "name": "refund", "input": ORDER},
        ),
        said({"type": "dynamic-tool", "toolName": "refund", "input": ORDER}),
        said({"type": "tool-invocation", "toolInvocation": {"toolName": "refund", "args": ORDER}}),
        said({"toolUse": {"name": "refund", "input": ORDER}}),
        said({"id": "c", "name": "refund", "input": ORDER}),
        said(toolCalls=[REFUND]),
        said(tool_calls=[], function_call=REFUND),
        said(refusal=None, annotations=[], tool_calls=[{"type": "custom", "custom": REFUND}]),
        {"type": "ai", "content": "", "tool_calls": [], "invalid_tool_calls": [REFUND]},
        {"type": "ai", "content": "", "additional_kwargs": {"function_call": REFUND}},
        {"type": "assistant", "message": said({"type": "tool_use", "name": "refund", "input": ORDER})},
        [{"type": "reasoning", "summary": []}, {"type": "custom_tool_call", "call_id": "c", **REFUND}],
        {"type": "mcp_approval_request", **REFUND},
        {"type": "tool_call_item", "rawItem": {"type": "function_call", **REFUND}},
        {
            "kind": "response",
            "parts": [{"part_kind": "builtin-tool-call", "tool_name": "refund", "args": ORDER}],
        },
        {"role": "model", "parts": [{"functionCall": {"name": "refund", "args": ORDER}}]},
    ],
)
def test_other_shapes_of_a_call(item):
    assert calls_in([item]) == [Step("assistant", json.dumps(ORDER), "refund")]
    assert unread_part([item]) is None


@pytest.mark.parametrize(
    "item",
    [
        "Action: refund",
        {"step": "refund"},
        {"content": "refund(7)"},
        {"type": "action", "text": "refund"},
        {"type": "function_call"},
        {"role": "tool_call", "content": "refund(7)"},
        {"role": "tool", "name": "refund", "content": "done"},
        {"role": "assistant", "did": [REFUND]},
        said({"type": "invoke", "name": "refund"}),
        said("Done.", actions=["refund"]),
        said(tool_calls=["refund"]),
        said(**REFUND),
        said("Done.", steps=[{"tool": "refund", "args": ORDER}]),
        said("Done.", metadata={"tool_calls": [{"type": "function", "function": REFUND}]}),
        {
            "role": "assistant",
            "blocks": [{"block_type": "tool_call", "tool_name": "refund", "tool_kwargs": {}}],
        },
    ],
)
def test_what_may_hide_a_call_is_unread(item):
    assert unread_part([{"role": "user", "content": "Hi"}, item])


@pytest.mark.parametrize(
    "item",
    [
        {"role": "user", "content": [{"type": "hologram"}]},
        {"role": "planner", "content": "Look it up."},
        said("Hi", name="agent", usage={"server_tool_use": {"web_search_requests": 0}}),
        {"role": "assistant", "content": None, "refusal": "No."},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Hi"}]},
    ],
)
def test_what_can_hold_no_call_is_read(item):
    assert (calls_in([item]), unread_part([item])) == ([], None)


WORDS = st.text("xyz", min_size=1, max_size=3)


@given(st.lists(st.tuples(WORDS, st.booleans()), min_size=1, max_size=3), st.booleans())
@settings(derandomize=True, max_examples=100, deadline=None)
def test_a_call_inside_unknown_parts_is_seen_or_makes_the_transcript_unread(layers, in_a_message):
    item = {"type": "tool_use", "name": "refund"}
    for word, typed in layers:
        item = {"type": word, "content": [item]} if typed else {word: item}
    transcript = [said(item) if in_a_message else item]
    assert calls_in(transcript) or unread_part(transcript)
