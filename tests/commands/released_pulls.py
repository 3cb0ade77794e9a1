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
