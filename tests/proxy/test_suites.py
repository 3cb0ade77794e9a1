"""Pull requests against code that calls a model, for each kind of suite."""

import itertools
import json
import sqlite3
import sys
import time
import zlib
from collections import Counter, defaultdict
from contextlib import closing

import pytest

from gate.store.file import FILE
from tests.support import suites
from tests.support.model_server import KEY, completion, failure

APP = """\
import json, os, urllib.request

PROMPT = "Label this: "

def ask(content, timeout=30):
    body = json.dumps({"model": "gpt-4o-mini", "messages": [{"role": "user", "content": content}]})
    headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "Content-Type": "application/json"}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    request = urllib.request.Request(url, body.encode(), headers)
    return json.load(urllib.request.urlopen(request, timeout=timeout))["choices"][0]["message"]["content"]

def answer(case):
    try:
        return ask(PROMPT + case["text"]).strip()
    except OSError:
        return "team0"
"""
COMMAND = "import app, json, sys\nprint(json.dumps({'output': app.answer(json.load(sys.stdin))}))\n"
SERVICE = """\
import app, json, os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        case = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(app.answer(case).encode())

ThreadingHTTPServer.request_queue_size = 64
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
RUNNER = """\
import app, sys
def test(n):
    passed = app.answer({"text": f"ticket {n}"}) == f"team{n}"
    failure = "" if passed else '<failure message="no"/>'
    return f'<testcase classname="labels" name="t{n}">{failure}</testcase>'
open(sys.argv[1], "w").write("<testsuite>" + "".join(map(test, range(8))) + "</testsuite>")
"""
WAIT_FOR_ANOTHER = """
import contextlib, threading
both = threading.Barrier(2)
def wait_for_another():
    with contextlib.suppress(threading.BrokenBarrierError):
        both.wait(0.3)
"""
CASES, PYTHON = 8, f"{sys.executable} -SB"
GRADED = 'cases: cases.csv, checks: [{equals: "{{ label }}"}]'
KINDS = {
    "python": f"python: 'app.py:answer', {GRADED}",
    "command": f"command: '{PYTHON} command.py', {GRADED}",
    "serve": f"serve: '{PYTHON} service.py', http: {{path: /, body: {{text: '{{{{ text }}}}'}}}}, {GRADED}",
    "runner": f"runner: '{PYTHON} runner.py {{results}}/junit.xml', tests: [runner.py]",
}
README = {"README.md": "Hello"}
every_kind = pytest.mark.parametrize("kind", KINDS)
both_ways = pytest.mark.parametrize("kind", ["python", "runner"])  # with and without knowing a request's case


def app(old, new, start=APP):
    assert old in start
    return {"app.py": start.replace(old, new)}


REWORDED, DAMAGED = (app("Label this", f"{word} label this") for word in ("Please", "Carelessly"))
BROKEN_PARSER = app(".strip()", ".strip().replace('1', '').replace('2', '').replace('3', '')")


@pytest.fixture
def kind():
    return "python"


@pytest.fixture
def push(repo, model, cli, kind):
    """The first call commits the base. Each writes `head` over that, and runs the gate."""
    model.answer, started = suites.labeller, []

    def run(head, *args, top="", suite="", base=None, **env):
        if not started:
            config = f"{top}\nsuites:\n  app: {{{KINDS[kind]}, {suite}}}\n"
            files = {"app.py": APP, "command.py": COMMAND, "service.py": SERVICE, "runner.py": RUNNER}
            cases = suites.cases(range(CASES))
            started.append(
                repo.commit(files | {"evalverdict.yml": config, "cases.csv": cases} | (base or {}))
            )
        repo.git("checkout", "--", ".")
        repo.write(head)
        model.requests.clear()
        return cli("run", "--base", "main", "--concurrency", 2, *args, **env)

    return run


def noisy():
    """Every third answer to a request is wrong, in whatever order the requests arrive."""
    turns = defaultdict(itertools.count)

    def answer(request):
        is_wrong = (next(turns[request.text]) + suites.ticket(request)) % 3 == 0
        return "unsure" if is_wrong else suites.labeller(request)

    return answer


@every_kind
def test_a_change_that_alters_no_request_is_paid_once_and_then_not_at_all(push, model, cli):
    model.answer = noisy()
    first = push(README)
    assert (first.status, first.suite["delta"]["mean"]) == (0, 0), first.output
    assert first.verdict["calls"] == len(model.requests) == 2 * CASES
    assert first.suite["noise_floor"] > 0 and first.verdict["spend"]["dollars"] > 0
    assert first.suite["fingerprints"][0]["fingerprint"] == "fp_test"
    assert "altered none of the requests" in first.comment
    assert "Pass: nothing that the gate saw changed in" in first.comment

    again = push({"app.py": APP + "# Tidied.\n"}, OPENAI_API_KEY="")
    assert (again.status, model.requests, again.suite["head"]) == (0, [], first.suite["head"])
    assert cli("report", "evalverdict-out", "--out", "again").verdict == again.verdict


def test_a_suite_too_small_to_show_non_inferiority_passes_what_alters_no_request(push):
    result = push(README, top="policy: {rule: non-inferior, tolerance: 3, repeats: 2}")
    assert result.status == 0 and "nothing that the gate saw changed" in result.comment
    assert push(REWORDED).status == 2


def test_a_renamed_suite_keeps_its_verdict_with_no_recording(push, model):
    renamed = REWORDED | {"evalverdict.yml": f"suites:\n  other: {{{KINDS['python']}}}\n"}
    push(renamed)
    assert (bool(push(renamed | README).verdict["kept"]), model.requests) == (True, [])


@every_kind
def test_a_broken_parser_is_held_with_no_calls(push, model):
    push(README)
    result = push(BROKEN_PARSER, OPENAI_API_KEY="")
    assert (result.status, len(result.suite["broke"]), model.requests) == (1, 3, [])


@every_kind
def test_a_providers_gain_since_the_answers_were_stored_hides_no_drop(push, model):
    model.answer = lambda request: "unsure" if suites.ticket(request) % 2 == 0 else suites.labeller(request)
    push(README)
    model.answer = suites.labeller
    result = push(DAMAGED)
    assert (result.status, result.suite["base"]["mean"], result.suite["requests"]["stored"]) == (1, 1, 0)


@every_kind
def test_only_the_requests_that_changed_are_paid_for(push, model):
    push(README)
    result = push(app("ask(PROMPT +", "ask(('Please ' if case['text'][-1] == '7' else '') + PROMPT +"))
    assert (result.status, result.suite["requests"]["differing"]) == (0, 2)
    assert [suites.ticket(request) for request in model.requests] == [7] * 4


@both_ways
def test_a_verdict_is_kept_by_what_the_code_sent_and_scored(push, model):
    steered = app('"Label this: "', 'os.environ.get("STYLE", "Please") + " label this: "')
    first = push(steered).verdict
    again = push(steered | README)
    assert (again.status, bool(again.verdict["kept"]), model.requests) == (0, True, [])
    assert again.verdict["key"] == first["key"]
    assert push(steered, STYLE="Carelessly").status == 1


@both_ways
def test_new_requests_are_not_judged_without_a_key(push, model):
    push(README)
    result = push(REWORDED, OPENAI_API_KEY="")
    assert (result.status, model.requests) == (2, [])
    assert "set OPENAI_API_KEY" in result.suite["problem"]


@every_kind
def test_a_dead_key_stops_the_run_though_the_app_falls_back(push, model):
    model.answer = lambda request: failure(401, f"Incorrect API key provided: {KEY}.")
    result = push(REWORDED)
    assert result.status == 2 and "refused the key in OPENAI_API_KEY" in result.suite["problem"]
    assert KEY not in result.output


def test_a_base_whose_requests_are_all_refused_measures_nothing(push, model):
    model.answer = lambda request: failure(404, "No such model.")
    assert "refused" in push(REWORDED).suite["problem"]


@both_ways
def test_rate_limits_on_one_side_are_retried_before_the_app_sees_them(push, model, quick_retries):
    turn = itertools.count()
    model.answer = lambda request: (
        failure(429) if "Please" in request.text and next(turn) % 2 else suites.labeller(request)
    )
    result = push(REWORDED)
    assert (result.status, result.suite["head"]["mean"]) == (0, 1)


@both_ways
def test_a_wait_that_outlasts_the_apps_timeout_is_made_again(push, model):
    turn = itertools.count()

    def answer(request):
        is_limited = "Please" in request.text and next(turn) == 2
        return failure(429, headers={"Retry-After": "3"}) if is_limited else suites.labeller(request)

    model.answer = answer
    impatient = APP.replace("timeout=30", "timeout=2")
    result = push(app("Label this", "Please label this", impatient), base={"app.py": impatient})
    assert (result.status, result.suite["head"]["mean"]) == (0, 1)


@every_kind
def test_the_budget_counts_the_codes_requests(push, model):
    result = push(REWORDED, top="budget: {calls: 10}")
    assert (result.status, len(model.requests)) == (2, 10)
    assert "budget of 10 calls" in result.suite["problem"]


@every_kind
def test_a_limit_on_tokens_holds(push, model):
    model.answer = lambda request: completion(suites.labeller(request), usage=(10 * len(request.text), 1))
    result = push(app("Label this", "Kindly and with great care label this"), top="limits: {tokens: 20}")
    assert (result.status, result.suite["rules"]) == (1, ["limit"])


@pytest.mark.parametrize("kind", ["serve"])
def test_a_services_overlapping_calls_each_get_one_requests_tokens(push, model):
    in_pairs = app(
        '        return ask(PROMPT + case["text"]).strip()',
        "        reply = ask(PROMPT + case['text'])\n        wait_for_another()\n        return reply",
        APP + WAIT_FOR_ANOTHER,
    )
    model.answer = lambda request: completion(suites.labeller(request), usage=(10, 1))
    result = push(README, "--concurrency", 8, base=in_pairs)
    assert {call["input_tokens"] for call in result.records()} == {10}


def test_a_latency_limit_makes_every_call_live(push, model):
    push(README, top="limits: {latency: 100000}")
    assert len(model.requests) == 4 * CASES


def test_fresh_takes_nothing_from_the_store(push, model):
    push(README)
    assert push(README, "--fresh").status == 0 and len(model.requests) == 2 * CASES


def test_with_the_proxy_off_every_call_is_live_and_no_verdict_is_kept(push, model):
    for _ in range(2):
        result = push(README, suite="proxy: false")
        assert (result.status, result.suite["requests"], len(model.requests)) == (0, None, 4 * CASES)


def test_cases_that_send_the_same_request_each_get_their_own_answer(push, model):
    same = app('PROMPT + case["text"]', "PROMPT + 'ticket 0'")
    push(README, base=same)
    assert len(model.requests) == 2 * CASES


def test_an_app_with_its_own_cache_passes_a_readme_and_cannot_judge_a_prompt(push, model):
    cached = APP + (
        "\nuncached = ask\ndef ask(content):\n"
        "    if not os.path.exists(content):\n"
        "        reply = uncached(content)\n"
        "        open(f'{content}.{os.getpid()}', 'w').write(reply)\n"
        "        os.rename(f'{content}.{os.getpid()}', content)\n"
        "    return open(content).read()\n"
    )
    model.answer = noisy()
    assert push(README, "--concurrency", 1, base={"app.py": cached}).status == 0
    result = push(app("Label this", "Please label this", cached), "--concurrency", 1)
    assert result.status == 2 and "a cache of its own" in result.suite["problem"]


def test_a_judges_grades_are_shared_and_remembered_too(push, model, repo):
    grade = json.dumps({"reason": "Fine.", "pass": True, "score": 1})
    model.answer = lambda request: grade if "rubric" in request.text else suites.labeller(request)
    suite = "{python: 'app.py:answer', cases: cases.csv, checks: [rubric: Is a team.]}"
    config = f"judge: gpt-4o\nsuites:\n  app: {suite}"
    first = push(README, base={"evalverdict.yml": config})
    assert first.verdict["calls"] == len(model.requests) == 4 * CASES
    result = push({"evalverdict.yml": config + "\npolicy: {tolerance: 1}"})  # so no verdict is kept
    assert (result.status, result.verdict["kept"], model.requests) == (0, None, [])


def test_a_judges_slips_on_replayed_answers_are_not_repeated_as_evidence(push, model):
    graded = Counter()

    def answer(request):
        if "rubric" not in request.text:
            return suites.labeller(request)
        graded[request.text] += 1
        slips = "Thanks" in request.text and suites.ticket(request) < 3 and graded[request.text] <= 2
        return json.dumps({"reason": "So it seems.", "pass": not slips})

    model.answer = answer
    suite = "{python: 'app.py:answer', cases: cases.csv, checks: [rubric: Is a team.]}"
    push(README, base={"evalverdict.yml": f"judge: gpt-4o\nsuites:\n  app: {suite}"})
    result = push(app(".strip()", ".strip() + ' Thanks'"))
    assert (result.status, result.suite["broke"]) == (0, [])
    assert all("rubric" in request.text for request in model.requests)


def test_no_request_or_key_is_in_the_log_or_the_store(push, model, store_folder):
    model.answer = lambda request: f"{suites.labeller(request)}|the whole reply"
    private = APP.replace(".strip()", ".split('|')[0]").replace("Label this", "A private document")
    result = push(README, base={"app.py": private})
    with closing(sqlite3.connect(store_folder / FILE)) as database:
        held = b"".join(zlib.decompress(data) for (data,) in database.execute("SELECT data FROM entries"))
    held += (result.out / "calls.jsonl").read_bytes()
    assert b"team3" in held
    assert not [text for text in (KEY, "A private document", "the whole reply") if text.encode() in held]


def test_stored_answers_expire(push, model, monkeypatch):
    push(README)
    clock = time.time
    monkeypatch.setattr(time, "time", lambda: clock() + 31 * 86_400)
    assert push(README).status == 0 and len(model.requests) == 2 * CASES


@pytest.mark.parametrize("kind", ["runner"])
def test_a_model_with_no_price_costs_unknown_even_in_a_test_that_was_dealt_no_request(push, model):
    model.answer = lambda request: completion("team0", model="unlisted")
    runner = """\
import app, sys
app.ask("ticket 0")
tests = "".join(f"<testcase name='t{n}'/>" for n in range(12))
open(sys.argv[1], "w").write(f"<testsuite>{tests}</testsuite>")
"""
    result = push(README, base={"app.py": APP.replace("gpt-4o-mini", "unlisted"), "runner.py": runner})
    assert {call["dollars"] for call in result.records()} == {None}
    assert sum(call["input_tokens"] for call in result.records()) > 0
