"""Replays 30 mixed changes to a small agent, and counts the calls that reach a loopback model.

python -m benchmarks.history
"""

import random
import re
import sys
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from tests.support.command import evalverdict
from tests.support.model_server import ModelServer
from tests.support.repo import Repo

FEATURES, CASES, STEPS = 10, 20, 3
ONE_RUN = CASES * STEPS
WRONG = 0.05  # the share of last answers that miss, at random

APP = """\
import json, os, urllib.request

def ask(prompt, text):
    content = open(f"prompts/{prompt}.txt").read() + text
    body = json.dumps({"model": "gpt-4o-mini", "messages": [{"role": "user", "content": content}]})
    headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    reply = urllib.request.urlopen(urllib.request.Request(url, body.encode(), headers))
    return json.load(reply)["choices"][0]["message"]["content"]

def answer(feature, text):
    return ask("last", ask("plan", ask(feature, text))).strip()
"""
EVALS = f"""\
import app, sys

with open(sys.argv[1], "w") as results:
    results.write("case,score\\n")
    for n in range({CASES}):
        try:
            label = app.answer(f"feature{{n % {FEATURES}}}", f"ticket {{n}}")
        except OSError:  # as in any eval tool, an error fails one test
            label = None
        results.write(f"t{{n}},{{int(label == f'team{{n}}')}}\\n")
"""
FILES = {"README.md": "", "app.py": APP, "evals.py": EVALS, "prompts/plan.txt": "Plan: "}
FILES |= {"prompts/last.txt": "Label: "} | {f"prompts/feature{n}.txt": "Sum up: " for n in range(FEATURES)}

DOCS, REFACTOR, PARSER = "Docs", "A refactor", "A broken parser"
FEATURE, LAST = "One feature's prompt", "The agent's last prompt"
MIX = {DOCS: 10, REFACTOR: 9, PARSER: 2, FEATURE: 6, LAST: 3}


def edit(kind: str, number: int, app: str) -> dict[str, str]:
    return {
        DOCS: {"README.md": f"Revision {number}"},
        REFACTOR: {"app.py": f"{app}# Revision {number}\n"},
        PARSER: {"app.py": app.replace(".strip()", f".strip()[:5]  # Revision {number}")},
        FEATURE: {f"prompts/feature{number % FEATURES}.txt": f"Sum up, in style {number}: "},
        LAST: {"prompts/last.txt": f"Label, in style {number}: "},
    }[kind]


def replay(kinds: list[str], *, proxy: bool) -> list[tuple[int, int]]:
    """Each change's calls and exit status. One that passes is merged, and one store serves them all."""
    rng, outcomes = random.Random(0), []

    def answer(request):
        number = re.findall(r"ticket (\d+)", request.text)[-1]
        if request.text.startswith("Label"):
            return "unsure" if rng.random() < WRONG else f"team{number}"
        return f"ticket {number}, in wording {rng.random()}"  # so a later step's request is new each time

    with TemporaryDirectory() as folder, closing(ModelServer()) as model:
        repo, model.answer = Repo(Path(folder, "repo")), answer
        suite = f"runner: '{sys.executable} -SB evals.py {{results}}/scores.csv', tests: [evals.py]"
        config = f"find_cause: false\nsuites:\n  agent: {{{suite}, proxy: {str(proxy).lower()}}}\n"
        repo.commit(FILES | {"evalverdict.yml": config})
        env = model.env | {"EVALVERDICT_STORE": f"{folder}/store"}
        for number, kind in enumerate(kinds):
            repo.write(edit(kind, number, (repo.path / "app.py").read_text()))
            model.requests.clear()
            result = evalverdict("run", "--base", "main", "--out", f"{folder}/out", cwd=repo.path, env=env)
            assert result.status != 2, result.output
            outcomes.append((len(model.requests), result.status))
            print(f"{number + 1}. {kind}: {len(model.requests)} calls", file=sys.stderr)
            if result.status:
                repo.git("checkout", "--", ".")
            else:
                repo.commit()
    return outcomes


def main() -> None:
    kinds = [kind for kind, count in MIX.items() for _ in range(count)]
    random.Random(0).shuffle(kinds)
    by_kind = defaultdict(list)
    for kind, outcome in zip(kinds, replay(kinds, proxy=True), strict=True):
        by_kind[kind].append(outcome)
    without = dict(zip(MIX, replay([*MIX], proxy=False), strict=True))

    print("| The change | Changes | Held | Mean calls | One, with `proxy: false` |\n|---|--:|--:|--:|--:|")
    for kind, count in MIX.items():
        calls, held = zip(*by_kind[kind], strict=True)
        print(f"| {kind} | {count} | {sum(held)} | {mean(calls):,.0f} | {without[kind][0]:,} |")
    print(f"\nevalverdict: {sum(calls for each in by_kind.values() for calls, _ in each):,} calls")
    print(f"Five runs a side: {len(kinds) * 10 * ONE_RUN:,}")
    print(f"One run of the tool: {len(kinds) * ONE_RUN:,}")


if __name__ == "__main__":
    main()
