"""The pull requests behind the logs in `released`, rebuilt with the same commit ids. Never edit one."""

import json

from tests.support.model_server import completion, failure

CASES = "id,text,label,tags,critical\n" + "".join(
    f"c{n},ticket {n},team{n},t{n % 2},{'yes' if n == 4 else ''}\n" for n in range(6)
)
CHAT = "{model: gpt-4o-mini, prompt: prompt.md, cases: cases.csv, checks: [%s]}"
CODE = "{python: 'app.py:answer', cases: cases.csv, checks: [%s]}"
EQUALS = 'equals: "{{ label }}"'
BASE = {"prompt.md": "Label this: {{ text }}", "cases.csv": CASES}
DAMAGED = {"prompt.md": "Carelessly label this: {{ text }}"}
APP = "def answer(case):\n    return 'team' + case['text'][7:]\n"
PLAIN = BASE | {"evalverdict.yml": "suites:\n  a: " + CHAT % EQUALS}
RULES = "Be brief.\n\nUse lower case.\n\nName one team.\n\n"
TOOL = """\
import app, sys
failure = lambda n: "" if app.answer({"text": f"ticket {n}"}) == f"team{n}" else '<failure message="wrong"/>'
tests = "".join(f'<testcase classname="labels" name="t{n}">{failure(n)}</testcase>' for n in range(6))
open(sys.argv[1], "w").write(f"<testsuite>{tests}</testsuite>")
"""
RUNNER = "suites:\n  a: {runner: 'python3 -SB tool.py {results}/junit.xml', tests: [tool.py]}"

# By folder: the base's files, the edits in the working tree, and more arguments.
PULLS = {
    "format-1-judged": (
        BASE
        | {"evalverdict.yml": "judge: judge\nlimits: {tokens: 50}\nsuites:\n  a: " + CHAT % "rubric: Sure."},
        DAMAGED | {"cases.csv": CASES + "c9,ticket 9,team9,,\n"},
        [],
    ),
    "format-1-two-suites": (
        BASE | {"evalverdict.yml": f"suites:\n  a: {CHAT % EQUALS}\n  b: {CHAT % 'contains: team'}"},
        {"prompt.md": "Please label this: {{ text }}", "cases.csv": CASES.replace("team1,", "team7,")},
        [],
    ),
    "format-1-code": (
        BASE
        | {
            "app.py": APP,
            "evalverdict.yml": "suites:\n  a: " + CODE % EQUALS,
        },
        {"app.py": APP.replace("case['text'][7:]", "str(6 // int(case['text'][7:]))"), "notes.txt": "New."},
        [],
    ),
    "format-1-shard": (
        BASE | {"evalverdict.yml": "suites:\n  a: " + CHAT % EQUALS},
        DAMAGED,
        ["--shard", "1/1"],
    ),
    # These two were second pushes, which found the base's answers in the store. The first passed on them.
    "format-1-leaned": (PLAIN, {"prompt.md": "Kindly label this: {{ text }}"}, []),
    "format-1-afresh": (PLAIN, DAMAGED, []),
    "format-1-cause": (
        PLAIN | {"prompt.md": RULES + BASE["prompt.md"]},
        {"prompt.md": RULES.replace("brief", "short") + DAMAGED["prompt.md"]},
        [],
    ),
    "format-1-runner": (
        {"evalverdict.yml": RUNNER, "tool.py": TOOL, "app.py": APP},
        {"app.py": APP.replace("case['text'][7:]", "str(int(case['text'][7:]) | 1)")},
        [],
    ),
}


def answer(request):
    if request.body["model"] == "judge":
        return json.dumps({"reason": "", "pass": "unsure" not in request.text, "score": 1})
    number, careless = int(request.text[-1]), "Carelessly" in request.text
    if careless and number == 0:
        return failure(400, "Too long.", code="context_length_exceeded")
    return completion("unsure" if careless and number % 2 == 0 else f"team{number}")


def rebuild(name, repo, model, monkeypatch):
    """Returns the arguments of its run."""
    base, head, arguments = PULLS[name]
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_DATE", "2026-01-01T00:00:00Z")
    repo.commit(base)
    repo.write(head)
    model.answer = answer
    return ["run", *arguments]


def weaker(request):
    number = int(request.text[-1])
    return completion("unsure" if number % 2 else f"team{number}", fingerprint="fp_weak")


def rebuild_watched(repo, model, monkeypatch):
    """The branch behind `format-1-watch`: a steady night, a rewording, a steady night, then `weaker`.

    Yields the variables for a night, once after each commit. The store's keys hold the model's address, so
    that is a fixed name, which is reached through the loopback server as a proxy.
    """
    env = {"OPENAI_BASE_URL": "http://model.test/v1", "HTTP_PROXY": model.url.removesuffix("/v1")}
    for day, files in (("2026-01-01", PLAIN), ("2026-12-30", {"prompt.md": "Please label this: {{ text }}"})):
        for role in ("AUTHOR", "COMMITTER"):
            monkeypatch.setenv(f"GIT_{role}_DATE", f"{day}T00:00:00Z")
        repo.commit(files)
        yield env
