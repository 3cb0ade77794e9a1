"""Requests and replies, against the types and the clients of the vendors' own SDKs."""

import base64
import json
import re
from datetime import datetime
from pathlib import Path
from typing import get_args

import anthropic
import openai
import pytest
import yaml
from anthropic._data import DEPRECATED_MODELS
from anthropic.types import Message, StopReason
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from google import genai
from google.genai import types
from openai.providers import bedrock
from openai.types.responses import ResponseInputItemParam
from pydantic import TypeAdapter

from gate.core.model import Model
from gate.targets.apis import apis
from gate.targets.failures import Unusable
from tests.support import suites, vendors

IMAGE = base64.b64encode(b"\x89PNG pixels").decode()
SCHEMA = {"type": "object", "properties": {"team": {"type": "string"}}, "additionalProperties": False}
CALL = {"id": "a", "type": "function", "function": {"name": "find", "arguments": '{"team": "x"}'}}
MESSAGES = [
    {"role": "developer", "content": "Be brief."},
    {
        "role": "user",
        "content": [
            {"type": "text", "text": "Whose is this?"},
            {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{IMAGE}"}},
        ],
    },
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "a", "content": "Billing"},
]
SHARED = {
    "tools": [
        {"type": "function", "function": {"name": "find", "description": "Finds.", "parameters": SCHEMA}}
    ],
    "tool_choice": {"type": "function", "function": {"name": "find"}},
    "response_format": {
        "type": "json_schema",
        "json_schema": {"name": "n", "strict": True, "schema": SCHEMA},
    },
}


def body_of(api, **params):
    return apis()[api].body(apis()[api].request(Model("m", SHARED | params), MESSAGES, 1))


def as_known(kind, value):
    """What is left of `value` after validation, which drops any key that the type lacks."""
    adapter = TypeAdapter(kind)
    return json.loads(json.dumps(adapter.validate_python(value), default=list))


def test_an_anthropic_request_fits_the_sdks_type():
    body = body_of("anthropic", thinking={"type": "adaptive"}, output_config={"effort": "low"})
    assert as_known(MessageCreateParamsNonStreaming, body) == body
    assert body["system"] == [{"type": "text", "text": "Be brief."}]
    assert body["output_config"] == {"effort": "low", "format": {"type": "json_schema", "schema": SCHEMA}}
    assert body["tools"] == [{"name": "find", "description": "Finds.", "input_schema": SCHEMA}]
    assert body["tool_choice"] == {"type": "tool", "name": "find"}
    blocks = [block for message in body["messages"] for block in message["content"]]
    assert [block["type"] for block in blocks] == ["text", "image", "tool_use", "tool_result"]
    assert blocks[1]["source"] == {"type": "base64", "media_type": "image/png", "data": IMAGE}


def test_responses_input_fits_the_sdks_type():
    items = body_of("responses")["input"]
    assert as_known(list[ResponseInputItemParam], items) == items
    assert [part["type"] for part in items[1]["content"]] == ["input_text", "input_image"]
    assert [item["type"] for item in items[2:]] == ["function_call", "function_call_output"]


def test_a_gemini_request_fits_the_sdks_types():
    """They refuse a key that they don't know."""
    body = body_of(
        "gemini", max_output_tokens=9, thinkingConfig={"thinkingLevel": "LOW"}, seed=3, labels={"a": "b"}
    )
    contents = [types.Content.model_validate_json(json.dumps(content)) for content in body.pop("contents")]
    generation = types.GenerationConfig.model_validate(body.pop("generationConfig"))
    rest = types.GenerateContentConfig.model_validate(body)
    assert [content.role for content in contents] == ["user", "model", "user"]
    assert contents[0].parts[1].inline_data.data == b"\x89PNG pixels"
    assert contents[2].parts[0].function_response.name == "find"
    assert generation.response_json_schema == SCHEMA
    assert generation.seed == 4
    assert rest.system_instruction.parts[0].text == "Be brief."
    assert rest.tools[0].function_declarations[0].parameters_json_schema == SCHEMA
    assert rest.tool_config.function_calling_config.allowed_function_names == ["find"]


def ask_anthropic(root, key):
    messages = [{"role": "user", "content": [{"type": "text", "text": "Label this: ticket 0"}]}]
    with anthropic.Anthropic(base_url=root, api_key=key) as client:
        client.messages.create(model="m", max_tokens=8192, messages=messages)


def ask_gemini(root, key):
    options = {"base_url": root, "api_version": "v1beta"}
    with genai.Client(api_key=key, vertexai=False, http_options=options) as client:
        client.models.generate_content(model="m", contents="Label this: ticket 0", config={"temperature": 0})


@pytest.mark.parametrize(
    ("api", "ask", "params"), [("anthropic", ask_anthropic, {}), ("gemini", ask_gemini, {"temperature": 0})]
)
def test_the_gate_sends_what_the_sdks_client_sends(repo, model, cli, api, ask, params):
    model.answer = lambda request: vendors.reply(request, "team0")
    ask(model.url.removesuffix("/v1"), vendors.key_of(api))
    config = suites.config(suite=f"api: {api}\nparams: {params}").replace("gpt-4o-mini", "m")
    repo.commit(suites.files(1) | {"evalverdict.yml": config, "prompt.md": suites.PROMPT.strip()})
    cli("noise", "--repeats", "2", **vendors.env_for(model))
    theirs, ours = model.requests[:2]
    assert (ours.path, ours.body) == (theirs.path, theirs.body)
    for name in ("authorization", "x-api-key", "x-goog-api-key", "anthropic-version", "content-type"):
        assert ours.headers.get(name) == theirs.headers.get(name)


ASKED = "Label this: ticket 0"
BLOCKS = [{"role": "user", "content": [{"type": "text", "text": ASKED}]}]


def ask_foundry(root, key, name):
    with anthropic.AnthropicFoundry(base_url=f"{root}/anthropic", api_key=key) as client:
        client.messages.create(model=name, max_tokens=8192, messages=BLOCKS)


def ask_vertex(root, key, name):
    options = {"base_url": root, "api_version": "v1beta1"}
    with genai.Client(api_key=key, vertexai=True, http_options=options) as client:
        client.models.generate_content(model=name, contents=ASKED, config={})


def ask_claude_on_bedrock(root, key, name):
    with anthropic.AnthropicBedrockMantle(base_url=f"{root}/anthropic", api_key=key) as client:
        client.messages.create(model=name, max_tokens=8192, messages=BLOCKS)


def ask_bedrock(root, key, name):
    with openai.OpenAI(provider=bedrock(base_url=f"{root}/openai/v1", api_key=key)) as client:
        client.chat.completions.create(model=name, messages=[{"role": "user", "content": ASKED}])


@pytest.mark.parametrize(
    ("suite", "ask"),
    [
        ("on-foundry", ask_foundry),
        ("on-vertex", ask_vertex),
        ("claude-on-bedrock", ask_claude_on_bedrock),
        ("on-bedrock", ask_bedrock),
    ],
)
@pytest.mark.parametrize("params", [{}, {"temperature": 0}])
def test_the_manuals_cloud_endpoints_send_what_the_sdks_send(repo, model, cli, suite, ask, params):
    """With each host replaced by the loopback server. A temperature must not move the key."""
    model.answer = lambda request: vendors.reply(request, "team0")
    root, key = model.url.removesuffix("/v1"), vendors.key_of("cloud")
    manual = (Path(__file__).parents[2] / "docs/vendors.md").read_text()
    example = re.search(r"```yaml\n(endpoints:\n  foundry:.*?)```", manual, re.DOTALL)[1]
    config = yaml.safe_load(re.sub(r"https://[^/]+", root, example))
    own = yaml.safe_load(suites.CONFIG)["suites"]["triage"] | config["suites"][suite] | {"params": params}
    config["suites"] = {suite: own}
    ask(root, key, own["model"])
    repo.commit(
        suites.files(1) | {"evalverdict.yml": yaml.safe_dump(config), "prompt.md": suites.PROMPT.strip()}
    )
    result = cli("noise", "--repeats", "2", **{config["endpoints"][own["endpoint"]]["key_env"]: key})
    assert {call["score"] for call in result.records()} == {1}
    theirs, ours = model.requests[:2]
    assert ours.path == theirs.path
    for name in ("authorization", "x-api-key", "x-goog-api-key"):
        assert ours.headers.get(name) == theirs.headers.get(name)
    if not params:
        assert {name: value for name, value in ours.body.items() if value != {}} == theirs.body
        assert ours.headers.get("anthropic-version") == theirs.headers.get("anthropic-version")


def read_anthropic(**fields):
    return apis()["anthropic"].read(
        Message.model_validate(vendors.anthropic("Hi").body | fields).model_dump(mode="json")
    )


def read_gemini(body):
    reply = types.GenerateContentResponse.model_validate(body)
    return apis()["gemini"].read(reply.model_dump(mode="json", by_alias=True, exclude_none=True))


def test_every_stop_reason_of_anthropics():
    assert {reason: read_anthropic(stop_reason=reason).kind for reason in get_args(StopReason)} == {
        **dict.fromkeys(("end_turn", "stop_sequence", "tool_use"), "ok"),
        **dict.fromkeys(("max_tokens", "model_context_window_exceeded", "pause_turn"), "cut-off"),
        "refusal": "filtered",
        "schema_enforcement_failed": "empty",
    }


def test_every_finish_reason_of_geminis():
    kinds = {}
    for reason in {reason.value for reason in types.FinishReason} - {"PUP_LIMITED_DISABLED"}:
        kinds.setdefault(read_gemini(vendors.gemini("Hi", finishReason=reason).body).kind, set()).add(reason)
    assert kinds["ok"] == {"STOP"}
    assert kinds["cut-off"] == {"MAX_TOKENS", "CONTINUATION"}
    assert {"SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII"} < kinds["filtered"]
    assert {"MALFORMED_FUNCTION_CALL", "OTHER"} < kinds["empty"]
    with pytest.raises(Unusable, match="disabled this account"):
        read_gemini(vendors.gemini("", finishReason="PUP_LIMITED_DISABLED").body)


@pytest.mark.parametrize("reason", types.BlockedReason)
def test_a_prompt_that_gemini_blocks_is_filtered(reason):
    assert read_gemini({"promptFeedback": {"blockReason": reason}}).kind == "filtered"


def test_anthropics_thinking_tools_and_cache():
    answer = read_anthropic(
        content=[
            {"type": "thinking", "thinking": "Hmm.", "signature": "s"},
            {"type": "redacted_thinking", "data": "d"},
            {"type": "text", "text": "Hi"},
            {"type": "tool_use", "id": "a", "name": "find", "input": {"team": "x"}},
        ],
        usage={
            "input_tokens": 10,
            "cache_read_input_tokens": 100,
            "cache_creation_input_tokens": 1000,
            "output_tokens": 7,
        },
    )
    expected = {"text": "Hi", "reasoning": "Hmm.", "tool_calls": [CALL], "served_model": "claude-served"}
    expected |= {"input_tokens": 1110, "cached_tokens": 100, "cache_write_tokens": 1000, "output_tokens": 7}
    assert {name: getattr(answer, name) for name in expected} == expected


def test_calls_to_tools_that_the_vendor_runs_are_seen():
    search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}
    claude = read_anthropic(content=[search, {"type": "tool_use", "id": "a", "name": "find", "input": {}}])
    output = [
        {"type": "web_search_call", "id": "s", "status": "completed"},
        {"type": "function_call", "call_id": "a", "name": "find", "arguments": "{}"},
    ]
    for answer in (claude, apis()["responses"].read({"status": "completed", "output": output})):
        assert [call.tool for call in answer.calls_made()] == ["web_search", "find"]
        assert len(answer.tool_calls) == 1


def test_geminis_thinking_tools_and_cache():
    call = {"functionCall": {"id": "a", "name": "find", "args": {"team": "x"}}}
    body = vendors.gemini(
        "", content={"parts": [{"text": "Hmm.", "thought": True}, {"text": "Hi"}, call]}
    ).body
    body["usageMetadata"] |= {"thoughtsTokenCount": 100, "cachedContentTokenCount": 8}
    answer = read_gemini(body)
    expected = {"text": "Hi", "reasoning": "Hmm.", "tool_calls": [CALL], "served_model": "gemini-served"}
    expected |= {"input_tokens": 20, "cached_tokens": 8, "output_tokens": 105}
    assert {name: getattr(answer, name) for name in expected} == expected


def test_gemini_may_spend_its_whole_cap_on_thinking():
    answer = read_gemini({"candidates": [{"finishReason": "MAX_TOKENS"}]})
    assert (answer.kind, answer.text) == ("cut-off", "")


def test_anthropics_shutdown_dates_are_the_sdks():
    dates = {name: text.replace("nd,", ",").replace("th,", ",") for name, text in DEPRECATED_MODELS.items()}
    dates = {name: datetime.strptime(text, "%B %d, %Y").date().isoformat() for name, text in dates.items()}
    assert apis()["anthropic"].shutdowns() == dates
