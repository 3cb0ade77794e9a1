"""Runs promptfoo and the gate on the same configs and canned answers, and compares requests and grades.

promptfoo contacts its makers, so this runs only where loopback is the sole network:

    unshare -rn sh -c 'ip link set lo up && python -m benchmarks.promptfoo_parity FOLDER PROMPTFOO'

With --record, promptfoo's side is saved beside each config, for the tests to compare against.
"""

import argparse
import hashlib
import json
import os
import re
import socket
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.command import evalverdict
from tests.support.model_server import ModelServer, Reply, completion
from tests.support.repo import Repo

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


def run_promptfoo(config, program, server, scratch):
    server.answer = canned = Canned()
    out = scratch / "promptfoo.json"
    options = f"--no-cache --no-write --no-table --repeat {len(ANSWERS)} -j 8".split()
    env = {"PATH": os.environ["PATH"], "HOME": str(scratch), "PROMPTFOO_DISABLE_TELEMETRY": "1"}
    env |= server.env | {"PYTHONDONTWRITEBYTECODE": "1"}
    command = [program, "eval", "-c", config.name, "-o", out, *options]
    subprocess.run(command, cwd=config.parent, env=env, capture_output=True, check=False)
    results = json.loads(out.read_text())["results"]["results"] if out.exists() else []
    usages = [result["response"]["tokenUsage"] for result in results if result["success"]]
    return canned.passes({(usage["prompt"], usage["completion"]) for usage in usages}), canned.bodies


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


def compare(config, program, server, record):
    """A row of the table, and whether the tools agree."""
    with TemporaryDirectory() as scratch:
        theirs, their_bodies = run_promptfoo(config, program, server, Path(scratch))
        ours, our_bodies, refusal = run_gate(config, server, Repo(Path(scratch) / "repo"))
    if record:
        config.with_name("recorded.json").write_text(json.dumps(theirs, indent=1, sort_keys=True) + "\n")
    if refusal:
        return f"| | | Refused: {refusal}", True
    theirs = as_the_gate_grades(theirs)
    for key in sorted(theirs.keys() | ours.keys()):
        if theirs.get(key) != ours.get(key):
            body = json.dumps((their_bodies | our_bodies)[key], ensure_ascii=False)
            print(f"promptfoo {theirs.get(key)}, gate {ours.get(key)}: {body}", file=sys.stderr)
    shared = theirs.keys() & ours.keys()
    equal = sum(a == b for key in shared for a, b in zip(theirs[key], ours[key], strict=True))
    marks = "".join(theirs.values())
    requests = f"{len(shared)} of {len(theirs.keys() | ours.keys())}"
    return f"{requests} | {equal} of {len(marks)} | {marks.count('x')} |", theirs == ours


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("examples", type=Path, help="a folder with promptfooconfig*.yaml files under it")
    parser.add_argument("promptfoo", type=Path, help="the promptfoo program")
    parser.add_argument("--record", action="store_true")
    args = parser.parse_args()
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        parser.error("run this in a loopback-only network namespace; see --help")
    server, agreed = ModelServer(), True
    print("| Config | Equal requests | Equal grades | Passes | |\n|---|--:|--:|--:|---|")
    for config in sorted(args.examples.resolve().rglob("promptfooconfig*.yaml")):
        row, same = compare(config, args.promptfoo.absolute(), server, args.record)
        print(f"| {config.parent.name}/{config.name} | {row} |", flush=True)
        agreed &= same
    server.close()
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
