"""A pull request against an app that uses the vendors' own SDKs, over TLS."""

import itertools

from tests.support.command import evalverdict
from tests.support.tls_vendor import KEYS, Served

APP = """\
import anthropic, openai
from google import genai

OPENAI, CLAUDE, GEMINI = openai.OpenAI(), anthropic.Anthropic(), genai.Client()
ASKED = {"model": "small", "messages": [{"role": "user", "content": "Hi"}]}
WAYS = [
    lambda: OPENAI.chat.completions.create(**ASKED).choices[0].message.content,
    lambda: "".join(
        getattr(event, "delta", "")
        for event in OPENAI.responses.create(model="small", input="Hi", stream=True)
    ),
    lambda: CLAUDE.messages.create(**ASKED, max_tokens=9).content[0].text,
    lambda: "".join(
        event.delta.text
        for event in CLAUDE.messages.create(**ASKED, max_tokens=9, stream=True)
        if event.type == "content_block_delta"
    ),
    lambda: GEMINI.models.generate_content(model="small", contents="Hi").text,
    lambda: "".join(bit.text for bit in GEMINI.models.generate_content_stream(model="small", contents="Hi")),
]

def answer(case):
    return WAYS[int(case["way"])]().strip()
"""
CASES, SUITE = 6, "{python: 'app.py:answer', cases: cases.csv, checks: [equals: Hello there]}"
FILES = {
    "evalverdict.yml": f"find_cause: false\nsuites: {{app: {SUITE}}}",
    "app.py": APP,
    "cases.csv": "id,way\n" + "".join(f"c{way},{way}\n" for way in range(CASES)),
}


def test_calls_are_shared_and_then_hold_a_broken_parser_with_no_key(repo, vendor):
    def push(head, env):
        repo.write(head)
        return evalverdict("run", "--base", "main", "--concurrency", 1, cwd=repo.path, env=env)

    repo.commit(FILES)
    first = push({"README.md": "Hello"}, vendor.env)
    assert (first.status, first.suite["head"]["mean"]) == (0, 1), first.output
    assert first.verdict["calls"] == len(vendor.received) == 2 * CASES

    keyless = {name: value for name, value in vendor.env.items() if name not in KEYS}
    broken = push({"app.py": APP.replace(".strip()", ".split()[0]")}, keyless)
    assert (broken.status, len(broken.suite["broke"]), broken.verdict["calls"]) == (1, CASES, 0)
    assert len(vendor.received) == 2 * CASES


TWO_STEPS = """\
import json, os, urllib.request

def ask(**fields):
    url, body = os.environ["OPENAI_BASE_URL"] + "/responses", json.dumps({"model": "small", **fields})
    return json.load(urllib.request.urlopen(url, body.encode()))

def answer(case):
    reply = ask(input="Go on", previous_response_id=ask(input="Hi")["id"])
    return reply["output"][0]["content"][0]["text"]
"""


def test_a_chain_of_replies_is_replayed_whole_or_not_at_all(repo, vendor):
    numbers, known = itertools.count(), {None}

    def serve(received):
        if received.body.get("previous_response_id") not in known:
            return Served(b'{"error": {"message": "No such response."}}', 404)
        known.add(name := f"resp_{next(numbers)}")
        return Served(vendor.as_a_model(received).content.replace(b'"r1"', f'"{name}"'.encode()))

    def push(head):
        repo.write(head)
        known.intersection_update({None})  # the vendor forgets
        result = evalverdict("run", "--base", "main", "--concurrency", 1, cwd=repo.path, env=vendor.env)
        assert (result.status, result.suite["head"]["mean"]) == (0, 1), result.output

    vendor.serve = serve
    repo.commit(FILES | {"app.py": TWO_STEPS, "cases.csv": "id,way\nc0,0\nc1,1\n"})
    push({"README.md": "Hello"})
    push({"app.py": TWO_STEPS.replace("Go on", "Carry on")})
    vendor.received.clear()
    push({"app.py": f"{TWO_STEPS}\n"})
    assert not vendor.received
