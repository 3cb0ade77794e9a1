"""Replies in each protocol's own shape, for the loopback model server."""

import json
import re

from tests.support.model_server import KEY, Reply, completion


def env_for(server):
    """Every vendor's address is the loopback server, and each has a key of its own."""
    root = server.url.removesuffix("/v1")
    addresses = ("ANTHROPIC", "GOOGLE_GEMINI", "GOOGLE_API", "OLLAMA", "AZURE_API")
    keys = ("ANTHROPIC", "GEMINI", "AZURE", "MISTRAL")
    return (
        server.env
        | {f"{name}_BASE_URL": root for name in addresses}
        | {"MISTRAL_API_BASE_URL": server.url}
        | {f"{name}_API_KEY": key_of(name) for name in keys}
    )


def key_of(vendor):
    return f"{vendor.lower()}-{KEY[::-1]}"


def model_of(request):
    return request.body.get("model") or re.search(r"/models/(.+):", request.path)[1]


def _calls(answer):
    calls = [] if isinstance(answer, str) else answer
    return [
        (call["id"], call["function"]["name"], json.loads(call["function"]["arguments"])) for call in calls
    ]


def anthropic(answer, usage=(20, 5), model="claude-served", **fields):
    """`answer` is text, or tool calls in the chat API's shape."""
    blocks = [
        {"type": "tool_use", "id": id, "name": name, "input": given} for id, name, given in _calls(answer)
    ]
    body = {"id": "", "type": "message", "role": "assistant", "model": model}
    body |= {"content": blocks or [{"type": "text", "text": answer}]}
    body |= {"stop_reason": "tool_use" if blocks else "end_turn"}
    return Reply(body | {"usage": {"input_tokens": usage[0], "output_tokens": usage[1]}} | fields)


def gemini(answer, usage=(20, 5), model="gemini-served", **candidate):
    parts = [{"functionCall": {"name": name, "args": given}} for _, name, given in _calls(answer)]
    said = {"content": {"role": "model", "parts": parts or [{"text": answer}]}, "finishReason": "STOP"}
    counts = {"promptTokenCount": usage[0], "candidatesTokenCount": usage[1], "totalTokenCount": sum(usage)}
    return Reply({"candidates": [said | candidate], "usageMetadata": counts, "modelVersion": model})


def ollama(answer, usage=(20, 5), model="served"):
    """It has the fields of both /api/chat and /api/generate."""
    calls = [{"function": {"name": name, "arguments": given}} for _, name, given in _calls(answer)]
    text = "" if calls else answer
    said = {"message": {"role": "assistant", "content": text, "tool_calls": calls}, "response": text}
    counts = {"prompt_eval_count": usage[0], "eval_count": usage[1]}
    return Reply({"model": model, "done": True, "done_reason": "stop", **said, **counts})


def responses(answer, usage=(20, 5), model="served"):
    text = answer if isinstance(answer, str) else "no tools here"
    message = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    tokens = {"input_tokens": usage[0], "output_tokens": usage[1], "total_tokens": sum(usage)}
    return Reply({"model": model, "status": "completed", "output": [message], "usage": tokens})


def chat(answer, usage=(20, 5), model="served"):
    if isinstance(answer, str):
        return completion(answer, usage=usage, model=model)
    return completion(None, usage=usage, model=model, finish_reason="tool_calls", tool_calls=answer)


def reply(request, answer, usage=(20, 5)):
    """In the protocol that the request's path belongs to."""
    shapes = {"/messages": anthropic, ":generateContent": gemini, "/api/": ollama, "/responses": responses}
    shape = next((shape for mark, shape in shapes.items() if mark in request.path), chat)
    return shape(answer, usage, model_of(request))
