"""A loopback OpenAI-compatible server whose behaviour each test scripts."""

import json
import socket
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-0123456789abcdef"


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def text(self) -> str:
        """Every message's content, joined."""
        messages = self.body.get("messages") or self.body.get("input")
        if messages is None:  # a protocol that keeps them elsewhere
            return json.dumps(self.body)
        return "\n".join(str(item.get("content")) if isinstance(item, dict) else item for item in messages)


@dataclass
class Reply:
    """A raw response. A body of None drops the connection, and a function writes to it directly."""

    body: dict | list | str | Callable | None
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(
    content, *, fingerprint="fp_test", finish_reason="stop", usage=(20, 5), model="served", **message
):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish_reason}
    tokens = {"prompt_tokens": usage[0], "completion_tokens": usage[1]} if usage else None
    return Reply({"model": model, "system_fingerprint": fingerprint, "choices": [choice], "usage": tokens})


def failure(status, message="Failed.", headers=None, **fields):
    return Reply({"error": {"message": message, **fields}}, status, headers or {})


class ModelServer:
    """Set `answer` to a function from a Request to the answer's text, or to a Reply."""

    def __init__(self):
        self.requests = []
        self.answer = lambda request: "yes"
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.env = {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": KEY}
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # the gate drops calls in flight when it stops
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        length = int(self.headers["Content-Length"])
        sent = self.rfile.read(length)
        if len(sent) < length:
            raise ConnectionError
        request = Request(
            self.path, {name.lower(): value for name, value in self.headers.items()}, json.loads(sent)
        )
        self.server.model.requests.append(request)
        reply = self.server.model.answer(request)
        reply = reply if isinstance(reply, Reply) else completion(reply)
        if reply.body is None or callable(reply.body):
            self.close_connection = True
            if reply.body:
                reply.body(self.wfile)
            return
        data = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(data),
            **reply.headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
