"""One answer in each protocol, both as a whole body and as a stream's events.

Each function takes the text in pieces, and tool calls as (name, the JSON of its arguments in pieces).
Every answer costs 20 tokens in and 5 out, and comes from the model "served".
"""

import json
import re
import struct
from base64 import b64encode


def words(text):
    return re.findall(r"\s*\S+|\s+", text)


def server_sent(events, newline="\n"):
    for event in events:
        name = f"event: {event['type']}{newline}" if "type" in event else ""
        yield f"{name}data: {json.dumps(event, ensure_ascii=False)}{newline}{newline}".encode()


def chat(pieces, calls):
    top = {"id": "r1", "model": "served", "system_fingerprint": "fp_1", "service_tier": "flex", "created": 1}
    usage = {"prompt_tokens": 20, "completion_tokens": 5, "total_tokens": 25}
    reason = "tool_calls" if calls else "stop"
    deltas, made = [{"role": "assistant", "content": None}, *({"content": piece} for piece in pieces)], []
    for index, (name, parts) in enumerate(calls):
        call = {"id": f"call{index}", "type": "function"}
        made.append(call | {"function": {"name": name, "arguments": "".join(parts)}})
        deltas.append({"tool_calls": [call | {"index": index, "function": {"name": name, "arguments": ""}}]})
        deltas += [{"tool_calls": [{"index": index, "function": {"arguments": part}}]} for part in parts]
    choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": reason}]
    events = [top | {"choices": [choice | {"index": 0}], "usage": None} for choice in choices]
    message = {"role": "assistant", "content": "".join(pieces), "tool_calls": made}
    body = top | {"choices": [{"index": 0, "message": message, "finish_reason": reason}], "usage": usage}
    return body, [*events, top | {"choices": [], "usage": usage}]


def responses(pieces, calls):
    text = {"type": "output_text", "text": "".join(pieces), "annotations": []}
    output = [{"type": "message", "id": "m1", "role": "assistant", "content": [text]}]
    output += [{"type": "function_call", "name": name, "arguments": "".join(parts)} for name, parts in calls]
    body = {"id": "r1", "model": "served", "status": "completed", "error": None, "output": output}
    body["usage"] = {"input_tokens": 20, "output_tokens": 5, "total_tokens": 25}
    return body, [
        {
            "type": "response.created",
            "response": body | {"status": "in_progress", "output": [], "usage": None},
        },
        *({"type": "response.output_text.delta", "delta": piece} for piece in pieces),
        {"type": "response.completed", "response": body},
    ]


def anthropic(pieces, calls):
    top = {"id": "r1", "type": "message", "role": "assistant", "model": "served"}
    reason = {"stop_reason": "tool_use" if calls else "end_turn"}
    blocks = [{"type": "text", "text": "".join(pieces)}]
    streamed = [({"type": "text", "text": ""}, [{"type": "text_delta", "text": piece} for piece in pieces])]
    for name, parts in calls:
        block = {"type": "tool_use", "id": f"call{len(blocks)}", "name": name, "input": {}}
        blocks.append(block | {"input": json.loads("".join(parts))})
        streamed.append((block, [{"type": "input_json_delta", "partial_json": part} for part in parts]))
    start = top | {"content": [], "usage": {"input_tokens": 20, "output_tokens": 1}}
    events = [{"type": "message_start", "message": start}, {"type": "ping"}]
    for index, (block, deltas) in enumerate(streamed):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events.append(
        {"type": "message_delta", "delta": reason, "usage": {"input_tokens": None, "output_tokens": 5}}
    )
    body = top | reason | {"content": blocks, "usage": {"input_tokens": 20, "output_tokens": 5}}
    return body, [*events, {"type": "message_stop"}]


def gemini(pieces, calls):
    def reply(parts, counts, **candidate):
        said = {"content": {"role": "model", "parts": parts}, **candidate}
        return {"candidates": [said], "usageMetadata": counts, "modelVersion": "served", "responseId": "r1"}

    counts = {"promptTokenCount": 20, "candidatesTokenCount": 5}
    made = [{"functionCall": {"name": name, "args": json.loads("".join(parts))}} for name, parts in calls]
    events = [reply([{"text": piece}], {"promptTokenCount": 20}) for piece in pieces]
    body = reply([{"text": "".join(pieces)}, *made], counts, finishReason="STOP")
    return body, [*events, reply([{"text": ""}, *made], counts, finishReason="STOP")]


def ollama(pieces, calls):
    def reply(text, made, **more):
        return {"model": "served", "message": {"content": text, "tool_calls": made}, "done": False} | more

    end = {"done": True, "done_reason": "stop", "prompt_eval_count": 20, "eval_count": 5}
    made = [{"function": {"name": name, "arguments": json.loads("".join(parts))}} for name, parts in calls]
    events = [*(reply(piece, []) for piece in pieces), *(reply("", [call]) for call in made)]
    return reply("".join(pieces), made, **end), [*events, reply("", [], **end)]


def embeddings(pieces, calls):
    row = {"index": 0, "embedding": b64encode(struct.pack("<2f", 0.5, -1)).decode()}
    return {"model": "served", "data": [row], "usage": {"prompt_tokens": 20, "total_tokens": 20}}, []


def gemini_embeddings(pieces, calls):
    return {"embeddings": [{"values": [0.5, -1]}]}, []


def protocol_at(path):
    endings = {
        "/chat/completions": chat,
        "/responses": responses,
        "/v1/messages": anthropic,
        "enerateContent": gemini,
        "/api/chat": ollama,
        "/embeddings": embeddings,
        ":batchEmbedContents": gemini_embeddings,
    }
    return next((protocol for ending, protocol in endings.items() if path.endswith(ending)), None)
