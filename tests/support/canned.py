"""Canned answers on which the gate and real promptfoo are compared."""

import hashlib
import json
import re
import threading
from collections import Counter

from tests.support import vendors
from tests.support.command import evalverdict
from tests.support.model_server import Reply

LIKED = "gladly"  # the canned judge and embeddings favour text with this word


def tool_call(name, **arguments):
    return [
        {"id": "call_1", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    ]


ANSWERS = [
    "Paris",
    f"Bonjour le monde. Ahoy, I {LIKED} share 4 plates of grub, j'ai faim, for $500.",
    "¿Dónde está la biblioteca?\nPlants turn sunlight\ninto 1,000 sugars in stock",
    "1 of 000 stock. " + "It goes on and on. " * 60,
    '{"color": "yellow", "countries": ["Ecuador"], "ripe": true, "picked": "2024-01-05"}',
    '{"color": "purple", "countries": ["Brazil", "India"], "ripe": 1, "picked": "soon"}',
    "Here it is: ```json\n{'color': 'red', count: 2}\n```",
    "",
    tool_call("get_current_weather", location="Boston, MA"),
    tool_call("get_current_weather", location=f"Paris, {LIKED}", unit="kelvin"),
    tool_call("get_time"),
]


def digest(request):
    """Of the body and any path but OpenAI's own, without differences that mean nothing to a server."""
    body = {key: value for key, value in request.body.items() if value is not None and key != "stream"}
    if isinstance(body.get("input"), str):  # the Responses API takes a lone user message in either form
        body["input"] = [{"role": "user", "content": body["input"]}]
    if request.path not in ("/v1/chat/completions", "/v1/responses"):
        body["path"] = request.path
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()[:12]


class Canned:
    """Gives each distinct request every answer in turn. Token counts tell afterwards which was which."""

    def __init__(self):
        self.bodies, self._asked, self._lock = {}, Counter(), threading.Lock()

    def __call__(self, request):
        body = request.body
        if request.path.endswith("/embeddings"):
            return embeddings(body["input"])
        if vendors.model_of(request) in ("gpt-6-sol", "judge"):
            return vendors.reply(request, judge(request.text))
        with self._lock:
            self.bodies.setdefault(key := digest(request), body)
            turn, number = self._asked[key] % len(ANSWERS), list(self.bodies).index(key)
            self._asked[key] += 1
        answer = ANSWERS[turn]
        if not (isinstance(answer, str) or "tools" in body or "/chat/completions" in request.path):
            answer = "no tools here"
        return vendors.reply(request, answer, (number + 1, turn + 1))

    def passes(self, usages):
        """For each request, a mark for each answer: whether a test that got it passed."""
        return {
            key: "".join(".x"[(number, turn) in usages] for turn in range(1, len(ANSWERS) + 1))
            for number, key in enumerate(self.bodies, 1)
        }


def as_the_gate_grades(passes):
    """promptfoo lets an empty answer pass a `not-` assertion. The gate fails it on purpose."""
    empty = ANSWERS.index("")
    return {key: f"{marks[:empty]}.{marks[empty + 1 :]}" for key, marks in passes.items()}


def embeddings(texts):
    texts = [texts] if isinstance(texts, str) else texts
    near = [bool(re.search(f"{LIKED}|France|approval|maternity", text)) for text in texts]
    data = [{"index": i, "embedding": [1.0, 0.1] if close else [0.1, 1.0]} for i, close in enumerate(near)]
    return Reply({"data": data, "usage": {"prompt_tokens": 1, "total_tokens": 1}})


def judge(text):
    """One opinion, in whichever form each tool asks for it."""
    liked = LIKED in text
    restated = f"Is it {LIKED} so?" if liked else "Is it so?"
    forms = {
        "key `relation`": {"relation": "superset" if liked else "disagree"},
        "key `claims`": {"claims": [{"claim": "one", "supported": liked or "Talk to Fred" in text}]},
        "key `needed`": {"needed": [True] * text.count('\n  "')},
        "key `questions`": {"questions": [restated]},
        "factuality evaluator": {"category": "B" if liked else "D", "reason": "so it is"},
        "based on a criterion": "Y" if liked else "N",
        "Generate question": restated,
        "attributed to": "One. [Attributed]" if "Talk to Fred" in text else "One. [Not Attributed]",
        "extract relevant": text.partition("\ncontext: ")[2],
        "create one or more": restated,
        "language inference": f"Verdict: {'Yes' if liked else 'No'}.",
    }
    grade = {"reason": "so it is", "pass": liked, "score": 0.7 if liked else 0.2}
    reply = next((form for marker, form in forms.items() if marker in text), grade)
    return reply if isinstance(reply, str) else json.dumps(reply)


def files_beside(config, server):
    """LOOPBACK in the config becomes the server's address."""
    paths = [path for path in config.parent.rglob("*") if path.is_file()]
    files = {str(path.relative_to(config.parent)): path.read_bytes() for path in paths}
    return files | {config.name: files[config.name].replace(b"LOOPBACK/v1", server.url.encode())}


def run_gate(config, server, repo):
    """Returns the passes, the request bodies, and the gate's own words if it refused."""
    server.answer = canned = Canned()
    repo.commit(files_beside(config, server))
    options = ["--config", config.name, "--repeats", len(ANSWERS)]
    result = evalverdict("noise", *options, cwd=repo.path, env=vendors.env_for(server))
    if not canned.bodies:
        return {}, {}, " ".join(result.output.split())
    calls = {}
    for record in result.records() + result.records("grade"):
        calls.setdefault((record["suite"], record["index"], record["run"]), {}).update(record)
    usages = {
        (call["input_tokens"], call["output_tokens"]) for call in calls.values() if call.get("score") == 1
    }
    return canned.passes(usages), canned.bodies, None
