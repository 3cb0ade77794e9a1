"""The vendors' own SDKs, unchanged, through the proxy."""

import anthropic
import openai
import pytest
from google import genai

from gate.proxy.reply import Reply
from tests.support.tls_vendor import HOST, KEYS

ASKED = [{"role": "user", "content": "Hi"}]


def chat(stream):
    with openai.OpenAI() as client:
        reply = client.chat.completions.create(model="asked", messages=ASKED, stream=stream)
        if not stream:
            return reply.choices[0].message.content
        return "".join(choice.delta.content or "" for chunk in reply for choice in chunk.choices)


def responses(stream):
    with openai.OpenAI() as client:
        reply = client.responses.create(model="asked", input="Hi", stream=stream)
        return "".join(getattr(event, "delta", "") for event in reply) if stream else reply.output_text


def claude(stream):
    with anthropic.Anthropic() as client:
        if not stream:
            return client.messages.create(model="asked", messages=ASKED, max_tokens=9).content[0].text
        with client.messages.stream(model="asked", messages=ASKED, max_tokens=9) as reply:
            return "".join(reply.text_stream)


def gemini(stream):
    with genai.Client() as client:
        if not stream:
            return client.models.generate_content(model="asked", contents="Hi").text
        return "".join(
            part.text for part in client.models.generate_content_stream(model="asked", contents="Hi")
        )


SDKS = {
    "chat": (chat, "OPENAI_API_KEY"),
    "responses": (responses, "OPENAI_API_KEY"),
    "anthropic": (claude, "ANTHROPIC_API_KEY"),
    "gemini": (gemini, "GEMINI_API_KEY"),
}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", SDKS)
def test_a_call_is_seen_and_can_be_replayed_with_no_key(start, vendor, api, stream):
    ask, variable = SDKS[api]
    proxy = start()
    assert ask(stream) == "Hello there"
    [request], answer = proxy.requests, proxy.outcome()
    assert (request.api.name, request.host, request.model) == (api, HOST, "asked")
    assert (request.streams, request.reuse, request.key_variables) == (stream, "any", (variable,))
    assert (answer.text, answer.served_model) == ("Hello there", "served")
    assert (answer.input_tokens, answer.output_tokens) == (20, 5)
    assert KEYS[variable] in str(vendor.received[0].headers)
    store = {request.key: proxy.replies[0].sealed(request.secret)}

    async def replay(request):
        return Reply.unsealed(store[request.key], request.secret)

    start(**{variable: "placeholder"}).answer = replay
    assert ask(stream) == "Hello there"
    assert len(vendor.received) == 1


@pytest.mark.parametrize("api", SDKS)
def test_a_refusal_is_read_and_not_retried(proxy, api):
    async def refuse(request):
        return Reply.refusal(429, "The budget is spent.")

    proxy.answer = refuse
    with pytest.raises((openai.APIError, anthropic.APIError, genai.errors.APIError), match="budget is spent"):
        SDKS[api][0](False)
    assert len(proxy.requests) == 1


def test_embeddings(proxy):
    with openai.OpenAI() as client:
        assert client.embeddings.create(model="asked", input="Hi").data[0].embedding == [0.5, -1]
    assert (proxy.outcome().vectors, proxy.outcome().input_tokens) == ([[0.5, -1]], 20)
    with genai.Client() as client:
        assert client.models.embed_content(model="asked", contents="Hi").embeddings[0].values == [0.5, -1]
    assert (proxy.outcome().vectors, proxy.requests[-1].model) == ([[0.5, -1]], "asked")


def test_azure(proxy):
    with openai.AzureOpenAI(azure_endpoint=f"https://{HOST}", api_key="literal", api_version="1") as client:
        client.chat.completions.create(model="mine", messages=ASKED)
    [request] = proxy.requests
    assert request.url == f"https://{HOST}/openai/deployments/mine/chat/completions"
    assert (request.model, request.key_variables, proxy.outcome().text) == ("mine", (), "Hello there")


def test_an_sdks_retry_is_the_same_request_but_another_timeout_is_not(proxy):
    async def fail_once(request):
        return await request.send() if proxy.requests[1:] else Reply(500, {"retry-after-ms": "1"})

    proxy.answer = fail_once
    with openai.OpenAI() as client:
        client.chat.completions.create(model="asked", messages=ASKED)
        client.chat.completions.create(model="asked", messages=ASKED, timeout=7)
    first, retried, hurried = (request.key for request in proxy.requests)
    assert first == retried != hurried
