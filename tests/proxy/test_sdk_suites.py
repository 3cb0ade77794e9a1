"""A pull request against an app that uses the vendors' own SDKs, over TLS."""

from tests.support.command import evalverdict
from tests.support.tls_vendor import KEYS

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
