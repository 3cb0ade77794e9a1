"""A silent call's connection is probed, as the kernel's own table of connections shows."""

import sys
from urllib.parse import urlsplit

import pytest

from tests.support import suites

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")

# Answers with the timer on its caller's end of the connection, once the request has been acknowledged.
SERVICE = """\
import os, time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

def timer(port):
    for _ in range(40):
        for row in map(str.split, open("/proc/net/tcp")):
            if row[2].endswith(f":{port:04X}") and row[3] == "01" and row[5].startswith("02:"):
                return "probed" if int(row[5][3:], 16) <= 60 * os.sysconf("SC_CLK_TCK") else "too late"
        time.sleep(0.05)
    return "none"

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(timer(self.server.server_port).encode())

if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


def test_a_call_to_a_model_is_kept_alive(repo, model, cli):
    exec(SERVICE, service := {"__name__": "service"})
    model.answer = lambda request: service["timer"](urlsplit(model.url).port)
    repo.commit(suites.files(1))
    assert {call["answer"] for call in cli("noise", "--repeats", "2").records()} == {"probed"}


def test_a_call_to_a_service_is_kept_alive(repo, cli):
    target = f"serve: {sys.executable} app.py\n    http: {{path: /, body: {{text: '{{{{ text }}}}'}}}}"
    config = suites.CONFIG.replace("model: gpt-4o-mini\n    prompt: prompt.md", target)
    repo.commit(suites.files(1) | {"evalverdict.yml": config, "app.py": SERVICE})
    assert {call["answer"] for call in cli("noise", "--repeats", "2").records()} == {"probed"}
