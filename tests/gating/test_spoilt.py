"""Seeded pull requests through the real pipeline, with some answers spoilt in any mix of ways."""

import json
import random
import sys
import threading
from collections import Counter

import pytest

from tests.support import suites
from tests.support.model_server import Reply, completion, failure

CASES = 24
WAYS = ("wrong", "empty", "cut off", "filtered", "too long", "crashed", "timed out", "lost", "another model")
CODE_WAYS, MODEL_WAYS = set(WAYS) - {"filtered", "too long"}, set(WAYS) - {"crashed", "timed out"}
CHECKS = (
    '[{equals: "{{ label }} it is"}]',
    '[{contains: "{{ label }}"}]',
    "[{not-contains: unsure}]",
    "[{regex: '^team'}, {length: {max: 80}}]",
    "[{rubric: Names a team.}]",
    "[{python: checks.py:is_sure}]",
)
# The team's code asks the same server, and acts out what it is told.
APP = """\
import json, os, sys, time, urllib.request

def answer(case):
    body = {"model": "app", "messages": [{"content": open("prompt.md").read() + case["text"]}]}
    reply = json.load(urllib.request.urlopen(os.environ["OPENAI_BASE_URL"], json.dumps(body).encode()))
    if reply == "crashed":
        raise ValueError("no")
    if reply == "timed out":
        time.sleep(60)
    if reply == "lost":
        os._exit(75)
    return reply

if __name__ == "__main__":
    print(json.dumps(answer(json.load(sys.stdin))))
"""
TARGETS = {
    "chat": "model: m\n    prompt: prompt.md",
    "responses": "model: m\n    api: responses\n    prompt: prompt.md",
    "python": "python: app.py:answer\n    inputs: text\n    timeout: 1",
    "command": f"command: [{sys.executable}, -S, app.py]\n    inputs: text\n    timeout: 1",
}


class PullRequest:
    """A sound suite, and a server that spoils the calls for which `spoils(case, is_head, nth call)`."""

    def __init__(self, seed, targets, slow_ways):
        self.chance = chance = random.Random(seed)
        self.target = targets[seed % len(targets)]
        self.is_code = self.target in ("python", "command")
        ways = sorted((CODE_WAYS if self.is_code else MODEL_WAYS) - (set() if slow_ways else {"timed out"}))
        self.ways = chance.sample(ways, chance.choice([1, 1, 2, len(ways)]))
        self.fingerprints = chance.choice(
            [[None], ["fp_a"], ["fp_a", "fp_b"], [f"fp_{n}" for n in range(30)]]
        )
        self._checks, self._asked, self._lock = chance.choice(CHECKS), Counter(), threading.Lock()
        self._tags, self._groups, self._seed = chance.choice([0, 2, 8]), chance.choice([0, 2, 5, 12]), seed

    def files(self):
        rows = (
            f"c{n},ticket {n},team{n},{f't{n % self._tags}' if self._tags else ''},"
            f"{f'g{n * self._groups // CASES}' if self._groups else ''}"
            for n in range(CASES)
        )
        suite = f"{TARGETS[self.target]}\n    cases: cases.csv\n    checks: {self._checks}"
        return {
            "evalverdict.yml": f"judge: judge\nsuites:\n  triage:\n    {suite}\n",
            "cases.csv": "\n".join(["id,text,label,tags,group", *rows]),
            "app.py": APP,
            "checks.py": "def is_sure(answer, case):\n    return 'unsure' not in answer\n",
        }

    def server(self, spoils):
        def answer(request):
            if request.body["model"] == "judge":
                return json.dumps({"pass": "unsure" not in request.text, "score": 1, "reason": ""})
            call = suites.ticket(request), "Please" in request.text
            with self._lock:
                self._asked[call] += 1
                call = *call, self._asked[call]
            chance = random.Random(f"{self._seed} {call}")
            way = random.Random(f"{self._seed} {call[0]}").choice(self.ways) if spoils(*call) else None
            return self._reply(way, f"team{call[0]} it is", chance.choice(self.fingerprints))

        return answer

    def _reply(self, way, text, fingerprint):
        texts = {
            "wrong": "unsure",
            "another model": "unsure",
            "empty": "",
            "filtered": "",
            "cut off": text[:-4],
        }
        text, reason = (
            texts.get(way, text),
            {"cut off": "length", "filtered": "content_filter"}.get(way, "stop"),
        )
        model, fingerprint = (
            ("tiny", fingerprint and "fp_tiny") if way == "another model" else ("m", fingerprint)
        )
        if self.is_code:
            result = {"output": text, "model": model, "fingerprint": fingerprint, "finish_reason": reason}
            return Reply(json.dumps(way if way in ("crashed", "timed out", "lost") else result))
        if way in ("too long", "lost"):
            return failure(400, code="context_length_exceeded" if way == "too long" else "bad_request")
        if self.target == "chat":
            return completion(text, fingerprint=fingerprint, model=model, finish_reason=reason)
        output = [{"type": "message", "content": [{"type": "output_text", "text": text}]}]
        details = {"length": {"reason": "max_output_tokens"}, "content_filter": {"reason": reason}}.get(
            reason
        )
        status = "incomplete" if details else "completed"
        return Reply({"model": model, "status": status, "incomplete_details": details, "output": output})


@pytest.mark.parametrize("seed", range(40))
def test_a_head_with_a_third_of_its_answers_spoilt_never_passes(gate, model, quick_retries, seed):
    pull = PullRequest(seed, ["chat", "responses"] * 4 + ["python", "command"], slow_ways=True)
    hit, by_case = set(pull.chance.sample(range(CASES), CASES // 3)), pull.chance.random() < 0.7
    # The same cases every time, or a different third of them in each run.
    model.answer = pull.server(
        lambda case, is_head, nth: is_head and (case in hit if by_case else (case + nth) % 3 == 0)
    )
    result = gate({"prompt.md": suites.REWORDED}, base=pull.files())
    assert result.status == 1 or (result.status == 2 and "lost" in pull.ways), (pull.ways, result.output)


def test_a_few_faults_on_both_sides_are_seldom_held(repo, model, cli, quick_retries):
    """At a false-hold rate of 2.5%, more than 3 of 40 would be held one time in 60."""
    statuses = Counter()
    for seed in range(40):
        pull = PullRequest(seed, ["chat", "responses"] * 9 + ["python"], slow_ways=False)
        model.answer = pull.server(
            lambda *call, seed=seed: random.Random(f"{seed} spoil {call}").random() < 0.04
        )
        repo.commit(suites.files() | pull.files())
        repo.write({"prompt.md": suites.REWORDED})
        status = cli("run").status
        assert status < 2 or "lost" in pull.ways
        statuses[status] += 1
    assert statuses[1] <= 3
    assert statuses[0] >= 32
