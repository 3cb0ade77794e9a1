"""Canned answers on which the gate and real promptfoo are compared."""

import hashlib
import json
import re
import threading
from collections import Counter

from tests.support.command import evalverdict
from tests.support.model_server import Reply, completion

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


def digest(body):
    """The Responses API takes a lone user message as a string or as a list."""
    if isinstance(body.get("input"), str):
        body = body | {"input": [{"role": "user", "content": body["input"]}]}
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()[:12]


class Canned:
    """Gives each distinct request every answer in turn. Token counts tell afterwards which was which."""

    def __init__(self):
        self.bodies, self._asked, self._lock = {}, Counter(), threading.Lock()

    def __call__(self, request):
        body = request.body
        if request.path.endswith("/embeddings"):
            return embeddings(body["input"])
        if body["model"] in ("gpt-6-sol", "judge"):
            return completion(judge(request.text))
        with self._lock:
            self.bodies.setdefault(key := digest(body), body)
            turn, number = self._asked[key] % len(ANSWERS), list(self.bodies).index(key)
            self._asked[key] += 1
        answer, usage = ANSWERS[turn], (number + 1, turn + 1)
        if request.path.endswith("/responses"):
            return response(answer if isinstance(answer, str) else "no tools here", usage, body["model"])
        if isinstance(answer, str):
            return completion(answer, usage=usage, model=body["model"])
        return completion(
            None, usage=usage, model=body["model"], finish_reason="tool_calls", tool_calls=answer
        )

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


def response(text, usage, model):
    message = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    tokens = {"input_tokens": usage[0], "output_tokens": usage[1], "total_tokens": sum(usage)}
    return Reply({"model": model, "status": "completed", "output": [message], "usage": tokens})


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


def run_gate(config, server, repo):
    """Returns the passes, the request bodies, and the gate's own words if it refused."""
    server.answer = canned = Canned()
    files = [file for file in config.parent.rglob("*") if file.is_file()]
    repo.write({str(file.relative_to(config.parent)): file.read_bytes() for file in files})
    repo.commit()
    options = ["--config", config.name, "--repeats", len(ANSWERS)]
    result = evalverdict("noise", *options, cwd=repo.path, env=server.env)
    if not canned.bodies:
        return {}, {}, " ".join(result.output.split())
    calls = {}
    for record in result.records() + result.records("grade"):
        calls.setdefault((record["suite"], record["index"], record["run"]), {}).update(record)
    usages = {
        (call["input_tokens"], call["output_tokens"]) for call in calls.values() if call.get("score") == 1
    }
    return canned.passes(usages), canned.bodies, None
