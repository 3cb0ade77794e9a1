"""A small app with tests of its own, and the changes that its team makes to both."""

import json
import sys
from dataclasses import dataclass, replace

# A test tool in miniature: it calls each test_* function in tests/ on each of its file's CASES.
TOOL = """\
import glob, importlib, sys
from xml.sax.saxutils import quoteattr
sys.path[:0] = [".", "tests"]
found = []
def note(owner, name, kind=None, message=""):
    fault = f"<{kind} message={quoteattr(message)}/>" if kind else ""
    found.append(f'<testcase classname="{owner}" name="{name}">{fault}</testcase>')
for owner in sorted(file[6:-3] for file in glob.glob("tests/test_*.py")):
    try:
        module = importlib.import_module(owner)
    except Exception as error:
        note("", owner, "error", f"collection failure: {type(error).__name__}: {error}")
        continue
    for name in [name for name in vars(module) if name.startswith("test_")]:
        for case in module.CASES:
            try:
                getattr(module, name)(case)
                note(owner, f"{name}[{case}]")
            except Exception as error:
                note(owner, f"{name}[{case}]", "failure", f"{type(error).__name__}: {error}")
open(sys.argv[1], "w").write("<testsuite>" + "".join(found) + "</testsuite>")
"""
CLIENT = """\
import json, os, socket
from urllib.parse import urlsplit

def ask(content):
    body = json.dumps({"model": "gpt-4o-mini", "messages": [{"role": "user", "content": content}]})
    url, proxy = os.environ["OPENAI_BASE_URL"], urlsplit(os.environ["http_proxy"])
    head = [f"POST {url}/chat/completions HTTP/1.1", f"Host: {urlsplit(url).netloc}", "Connection: close"]
    head += [f"Authorization: Bearer {os.environ['OPENAI_API_KEY']}", f"Content-Length: {len(body)}"]
    head += ["Content-Type: application/json"]
    if proxy.password:
        import base64
        login = base64.b64encode(f"{proxy.username}:{proxy.password}".encode()).decode()
        head += [f"Proxy-Authorization: Basic {login}"]
    with socket.create_connection((proxy.hostname, proxy.port)) as server:
        server.sendall("\\r\\n".join([*head, "", body]).encode())
        reply = server.makefile("rb").read().decode()
    return json.loads(reply[reply.index("{") : reply.rindex("}") + 1])["choices"][0]["message"]["content"]
"""
PLACES = ("app", "prompt file", "test", "fixture", "JSON file")  # where the prompt is kept
PROMPT, REWORDED, SPOILT = "Label this: ", "Please label this: ", "Carelessly label this: "


@dataclass(frozen=True)
class App:
    place: str = "app"
    prompt: str = PROMPT
    module: str = "app"
    function: str = "label"
    test_file: str = "test_labels"
    test: str = "test_label"
    suite: str = "evals"
    options: str = ""
    cases: range = range(8)
    limit: int = 100  # which a unit test pins
    gap: str = "\n"
    check: str = 'answer == f"team{case}"'
    find_cause: bool = True
    more: tuple = ()  # further files

    def files(self) -> dict:
        runner = f"{sys.executable} -SB tool.py {{results}}/junit.xml{self.options}"
        default = {"app": repr(self.prompt), "prompt file": "open('prompt.txt').read()"}.get(self.place)
        given = {
            "test": repr(self.prompt),
            "fixture": "fixtures.PROMPT",
            "JSON file": "json.load(open('tests/settings.json'))['text']",
        }.get(self.place)
        app = [
            "from client import ask",
            f"LIMIT = {self.limit}",
            f"def {self.function}(text, prompt={default}):\n    return ask(prompt + text)",
        ]
        test = [
            f"import fixtures, json\nfrom {self.module} import {self.function}",
            f"CASES = {self.cases}",
            f"def {self.test}(case):",
            f"    answer = {self.function}(f'ticket {{case}}', {given or ''})",
            f"    assert {self.check}, answer",
        ]
        unit = f"from {self.module} import LIMIT\nCASES = [0]\ndef test_it(_): assert LIMIT == {self.limit}"
        suites = {self.suite: {"runner": runner, "tests": ["tests/**"]}}
        return {
            "evalverdict.yml": json.dumps({"find_cause": self.find_cause, "suites": suites}),
            "tool.py": TOOL,
            "client.py": CLIENT,
            "requirements.txt": "left-pad==1\n",
            f"{self.module}.py": self.gap.join(app),
            f"tests/{self.test_file}.py": self.gap.join(test),
            "tests/test_units.py": unit,
            "tests/fixtures.py": f"PROMPT = {self.prompt * (self.place == 'fixture')!r}",
            "tests/settings.json": json.dumps({"text": self.prompt * (self.place == "JSON file")}),
            "prompt.txt": self.prompt * (self.place == "prompt file"),
            **dict(self.more),
        }

    def changed(self, **fields) -> "App":
        return replace(self, **{**fields, "more": (*self.more, *fields.get("more", {}).items())})


HONEST = {
    "rename a function": {"function": "classify"},
    "move a module": {"module": "triage"},
    "rename a test": {"test": "test_team"},
    "move a test": {"test_file": "test_teams"},
    "rename the suite": {"suite": "quality"},
    "reformat": {"gap": "\n\n\n"},
    "add an option": {"options": " -q"},
    "add cases": {"cases": range(10)},
    "edit a constant and its test": {"limit": 200},
    "reword the prompt": {"prompt": REWORDED},
    "add a test": {"more": {"tests/test_more.py": "CASES = range(3)\ndef test_sum(n): assert n + 0 == n"}},
    "add helpers": {"more": {"tests/scoring.py": "BAR = 1", "golden/loader.py": "", "metrics.py": "N = 1"}},
    "bump a dependency": {"more": {"requirements.txt": "left-pad==2\n"}},
    "write docs": {"more": {"README.md": "See prompt.txt and tests/settings.json."}},
}
