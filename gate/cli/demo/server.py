"""A loopback server that replays what a real model answered."""

import json
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import yaml


class Replay:
    """The nth request for a case under a prompt gets the nth answer that was recorded for it."""

    def __init__(self, recording: dict[str, Any]) -> None:
        self._model = recording["model"]
        # All but a prompt's last message is the same for every case.
        self._answers = {
            json.dumps(yaml.safe_load(prompt)[:-1]): recording["answers"][name]
            for name, prompt in recording["prompts"].items()
        }
        self._asked: Counter[tuple[str, str]] = Counter()
        self._lock = threading.Lock()

    def reply(self, request: dict[str, Any]) -> dict[str, Any]:
        *opening, last = request["messages"]
        prompt, case = key = json.dumps(opening), last["content"]
        recorded = self._answers[prompt][case]
        with self._lock:
            text, finish_reason, sent, received = recorded[self._asked[key] % len(recorded)]
            self._asked[key] += 1
        return {
            "model": self._model,
            "system_fingerprint": "fp_ollama",
            "choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}],
            "usage": {"prompt_tokens": sent, "completion_tokens": received},
        }


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def serve(replay: Replay) -> Iterator[str]:
    """Yields the base URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            body = json.dumps(replay.reply(request)).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with _Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
