"""The team's service as the target: `serve` and `http`."""

import json
import socket
import sys
from textwrap import dedent, indent
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from gate.core.target import Http
from gate.targets import server
from gate.targets.processes import Crashed
from gate.targets.returned import read_returned
from gate.targets.service_replies import returned_by
from tests.support import suites
from tests.support.model_server import KEY
from tests.support.processes import eventually, is_running

SERVER = """\
import json, os, sys, time
from http.server import BaseHTTPRequestHandler, HTTPServer, ThreadingHTTPServer

Server, seen, started = ThreadingHTTPServer, [], time.time()
{start}

def handle(self, body):
    n = int(body["question"].split()[1])
    seen.append(n)
{handle}
    return 200, dict(reply=dict(text=f"team{{n}}"), model="m", usage=dict(inputTokens=3), pid=os.getpid())

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.reply(*handle(self, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))

    def do_GET(self):
        status = 200 if time.time() > started + 0.3 else 500
        self.reply(status, dict(path=self.path, user=self.headers["X-User"]))

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream" if type(body) is bytes else "application/json")
        self.send_header("Set-Cookie", "session=1")
        self.end_headers()
        self.wfile.write(body if type(body) is bytes else json.dumps(body).encode())

    def log_message(self, *_):
        pass

Server.request_queue_size = 64
Server(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
HTTP = {"path": "/ask", "body": {"question": "{{ text }}"}, "answer": "reply.text"}


def app(handle="", start=""):
    return {"server.py": SERVER.format(start=dedent(start), handle=indent(dedent(handle), "    "))}


def config(http=None, **keys):
    suite = {"serve": f"{sys.executable} -S server.py", "http": HTTP | (http or {}), "cases": "cases.csv"}
    suite = suite | {"checks": [{"equals": "{{ label }}"}]} | keys
    suite = {key: value for key, value in suite.items() if value is not None}
    return {"evalverdict.yml": json.dumps({"suites": {"app": suite}})}


def service(http=None, **keys):
    return config(http, **keys) | app()


def failed(result, side):
    return {call["case"] for call in result.records() if call["side"] == side and not call["score"]}


def test_each_side_has_its_own_server_and_none_is_left(gate):
    result = gate(app("n *= n % 2"), base=service())
    assert (result.status, result.suite["base"]["mean"]) == (1, 1)
    calls = result.records()
    assert {(call["served_model"], call["input_tokens"]) for call in calls} == {("m", 3)}
    pids = {str(call["metadata"]["pid"]) for call in calls}
    assert len(pids) == 2
    eventually(lambda: not any(map(is_running, pids)))


def test_the_head_may_change_its_api(gate):
    head = config({"body": {"q": "{{ text }}"}}) | {
        "server.py": app()["server.py"].replace('"question"', '"q"')
    }
    assert gate(head, base=service()).status == 0


@pytest.mark.parametrize(
    ("head", "said"),
    [
        (config({"answer": "reply"}), "more of the head's reply"),
        (
            app(start="open('cases.csv')") | config(serve=f"{sys.executable} server.py"),
            "now reads 'cases.csv'",
        ),
    ],
)
def test_a_head_that_only_makes_its_checks_easier_cannot_pass(gate, head, said):
    checks = {"checks": [{"contains": "{{ label }}"}]}
    result = gate(head, base=service(**checks))
    assert result.status == 2
    assert said in result.suite["problem"]


def test_a_request_that_newly_carries_the_answer_is_held(gate):
    head = config({"headers": {"X-Hint": "{{ label }}"}})
    assert gate(head, base=service()).suite["rules"] == ["answer-leak"]


@pytest.mark.parametrize(
    ("start", "said"),
    [
        ("import missing_package", "No module named 'missing_package'"),
        ("sys.exit(0)", "must stay in the foreground"),
        ("print('Loading', flush=True); time.sleep(60)", "PORT. If it is only slow"),
    ],
)
@pytest.mark.parametrize(("side", "status"), [("head", 1), ("base", 2)])
def test_a_server_that_does_not_start(gate, start, said, side, status):
    slow = config({"start_timeout": 0.3}) if "sleep" in start else {}
    broken = service() | app(start=start) | slow
    result = gate(broken, base=service()) if side == "head" else gate(service(), base=broken)
    assert result.status == status
    assert f"The {side}'s" in result.suite["problem"]
    assert said in result.suite["problem"]


def test_a_second_fixed_port_is_not_the_heads_fault(gate):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        head = app(start=f"HTTPServer(('127.0.0.1', {taken.getsockname()[1]}), None)")
        result = gate(head, base=service())
    assert result.status == 2
    assert "port that is taken" in result.suite["problem"]


def test_a_server_is_waited_for_and_columns_are_encoded(repo, cli):
    http = {"path": "/find/{{ text }}?q={{ text }}", "headers": {"X-User": "{{ id }}"}, "ready": "/health"}
    cases = [{"id": "ann", "text": "a/b&c #é"}]
    repo.write(service(http | {"body": None, "answer": None}, cases=cases, checks=["json"]))
    asked = json.loads(cli("noise", "--repeats", "2").records()[0]["answer"])
    address = urlsplit(asked["path"])
    assert [*map(unquote, address.path.split("/"))] == ["", "find", "a/b&c #é"]
    assert (parse_qs(address.query), asked["user"]) == ({"q": ["a/b&c #é"]}, "ann")


@pytest.mark.parametrize("fault", ["os._exit(1)", "raise ValueError", "return 500, 'Oops'"])
def test_a_case_that_breaks_the_server_fails_alone(gate, fault):
    result = gate(
        app(f"if n == 3: {fault}\ntime.sleep(0.02)"), base=service() | {"cases.csv": suites.cases(range(6))}
    )
    assert result.status == 1
    assert (failed(result, "base"), failed(result, "head")) == (set(), {"c3"})


def test_a_case_that_hangs_the_whole_server_fails_alone(repo, cli, monkeypatch):
    monkeypatch.setattr(server, "PROBE_SECONDS", 0.3)
    repo.write(service(timeout=0.7) | app("if n == 1: time.sleep(60)", "Server = HTTPServer"))
    repo.write({"cases.csv": suites.cases(range(3))})
    assert failed(cli("noise", "--repeats", "2"), "head") == {"c1"}


def test_a_server_that_dies_only_under_load_is_held(gate):
    crowded = """\
        busy.append(n); time.sleep(0.05)
        if len(busy) > 1: print('Race', flush=True); os._exit(1)
        busy.pop()
    """
    result = gate(app(crowded, "busy = []"), base=service() | {"cases.csv": suites.cases(range(4))})
    assert result.status == 1
    assert any("died. Exited with status 1. Race" in (call["error"] or "") for call in result.records())


def test_a_server_that_dies_on_every_call_is_given_up(gate, tmp_path):
    result = gate(app("os._exit(1)", f"open('{tmp_path}/starts', 'a').write('.')"), base=service())
    assert result.status == 1
    assert len((tmp_path / "starts").read_text()) == 6


def test_a_500_shows_what_the_server_printed_but_no_key(gate):
    head = app("print('Bad', os.environ['OPENAI_API_KEY'], file=sys.stderr)\nreturn 500, 'Oops'")
    result = gate(head, "--concurrency", "1", base=service())
    assert result.status == 1
    assert "Bad [redacted]" in result.comment
    assert not any(KEY in file.read_text() for file in result.out.iterdir())


@pytest.mark.parametrize("status", [429, 503])
def test_an_outage_is_retried(gate, quick_retries, status):
    result = gate(app(f"if n == 2 and seen.count(n) == 1: return {status}, 'Later'"), base=service())
    assert (result.status, result.suite["head"]["mean"]) == (0, 1)


@pytest.mark.parametrize(
    ("error", "when", "status"), [("bug", "n % 2", 1), ("overloaded_error", "len(seen) == 1", 0)]
)
def test_an_error_in_a_stream_fails_the_answer_unless_it_may_pass(gate, quick_retries, error, when, status):
    stream = f"""\
        events = [dict(reply=dict(text=f"team{{n}}"))] + [dict(type="error", errorText="{error}")] * ({when})
        return 200, "".join(f"data: {{json.dumps(event)}}\\n\\n" for event in events).encode()
    """
    result = gate(app(stream), "--concurrency", "1", base=service())
    assert (result.status, result.suite["head"]["mean"]) == (status, 0.5 if status else 1)


def test_an_outage_that_never_ends_on_the_head_never_passes(gate, quick_retries):
    result = gate(app("if n % 2: return 502, 'Bad gateway'"), base=service())
    assert result.status == 2
    assert "502" in result.comment


def test_a_server_is_asked_to_stop_before_it_is_killed(repo, cli, tmp_path):
    start = f"import signal\nsignal.signal(15, lambda *_: (open('{tmp_path}/stopped', 'w'), os._exit(0)))"
    repo.write(suites.files() | service() | app(start=start))
    cli("noise", "--repeats", "2")
    assert (tmp_path / "stopped").exists()


def test_a_server_that_is_started_from_the_checkout_cannot_be_judged(gate, repo):
    result = gate(app("n = 0"), base=service(serve=f"{sys.executable} {repo.path}/server.py"))
    assert result.status == 2
    assert "both sides would run the checkout's code" in result.suite["problem"]


def test_a_budget_of_dollars_needs_a_cost(gate):
    base = service()
    base["evalverdict.yml"] = json.dumps(json.loads(base["evalverdict.yml"]) | {"budget": {"dollars": 1}})
    assert "cost is unknown" in gate(app("pass"), base=base).suite["problem"]


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        (config(serve=None), "both sides would ask one server"),
        (config({"url": "http://localhost:3000"}), "Each side needs its own server"),
        (config({"path": "http://localhost:3000/ask"}), "should start with a slash"),
        (config({"path": "/?q={{ text | urlencode }}"}), "encoded for you"),
        (config({"answer": {"usage": "meta.usage"}}), "needs the key 'output'"),
        (config({"answer": {"output": "a", "usages": "b"}}), "Did you mean 'usage'?"),
        (config({"answer": "a..b"}), "should look like"),
        (config({"headers": {"a b": "c"}}), "header's name"),
        (config({"body": {"question": "{{ txt }}"}}), "Did you mean 'text'?"),
        (config(inputs=["text"]), "no effect beside `serve`"),
        (config(command="true"), "exactly one of"),
        ({"evalverdict.yml": "suites: {a: {serve: x, cases: cases.csv}}"}, "needs the request under `http`"),
    ],
)
def test_a_bad_config_is_explained(repo, cli, files, problem):
    repo.write(suites.files() | files)
    result = cli("noise")
    assert result.status == 2
    assert problem in " ".join(result.output.split())


def read(text, kind="application/json", status=200, **paths):
    reply = server.ServerReply(status, {"content-type": kind}, text, 0, "")
    return read_returned(returned_by(reply, Http(tuple(paths.items()), None, 1)))


@pytest.mark.parametrize(
    ("text", "kind", "paths"),
    [
        ("Hi you", "text/plain", {}),
        ('{"output": "Hi you"}', "application/json", {}),
        ('[{"text": "Hi you"}]', "text/html", {"output": "[0].text"}),
        ("data: Hi\r\n\r\n: ping\r\n\r\ndata:  you\r\n\r\n", "text/event-stream", {}),
        (
            'data: {"d": "Hi"}\n\ndata: {}\n\ndata: {"d": " you"}\n\ndata: [DONE]\n\n',
            "text/event-stream",
            {"output": "d"},
        ),
        ('{"d": "Hi"}\n{"d": " you"}\n', "application/x-ndjson", {"output": "d"}),
    ],
)
def test_each_kind_of_reply_is_read(text, kind, paths):
    assert read(text, kind, **paths).text == "Hi you"


def test_facts_are_read_from_anywhere_in_a_reply():
    reply = {"a": "Hi", "meta": {"build": "v2"}, "steps": ["Looked."], "cost": 0.5}
    answer = read(json.dumps(reply), output="a", fingerprint="meta.build", transcript="steps")
    assert (answer.system_fingerprint, answer.transcript, answer.dollars) == ("v2", ["Looked."], 0.5)
    assert answer.metadata == {"meta": {"build": "v2"}}


@pytest.mark.parametrize(
    ("text", "status", "problem"),
    [('{"output": "Hi"}', 200, "has no 'a'"), ("<html>", 200, "not JSON"), ("", 404, "Check `http.path`")],
)
def test_a_reply_with_no_answer_is_a_crash(text, status, problem):
    with pytest.raises(Crashed, match=problem):
        read(text, status=status, output="a")
