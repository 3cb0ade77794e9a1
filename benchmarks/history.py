"""Replays mixed changes to a small agent, and counts the calls that reach a loopback model."""

import argparse
import random
import re
import sys
from contextlib import closing
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from benchmarks.tables import Table, run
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
FEATURE, LAST = "One feature's prompt, reworded", "The agent's last prompt, reworded"
MIX = {DOCS: 10, REFACTOR: 9, PARSER: 2, FEATURE: 6, LAST: 3}
# In percent of the calls without the proxy. The other kinds must make none.
MOST, MOST_WITH_NOTHING_STORED = {FEATURE: 25, LAST: 55}, 50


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


def history(options: argparse.Namespace) -> Table:
    """This replays a history of changes to an app through [the proxy](proxy.md). The app is a made-up agent
    with three steps and ten features, and a runner of 20 tests, so one run takes 60 calls. The model words
    each step anew, and misses 1 last answer in 20. The store starts empty, a change that passes is merged,
    and the search for a cause is off. The calls with `proxy: false` are from one change of each kind, and
    the target is a share of them.

    A noisier suite takes more calls, because runs after the second are not stored. One store serves every
    change here, as on the command line. On GitHub, a pull request's cache doesn't reach the default branch,
    so `record` buys the new answers again after the merge.
    """
    kinds = [kind for kind, count in MIX.items() for _ in range(count)]
    random.Random(0).shuffle(kinds)
    kinds = kinds[: options.changes]
    first, *later = outcomes = replay(kinds, proxy=True)
    met = [kind for kind in MIX if kind in kinds]
    without = {kind: calls for kind, (calls, _) in zip(met, replay(met, proxy=False), strict=True)}

    table = Table(
        f"python -m benchmarks.history --changes {len(kinds)}",
        f"one replay of {len(kinds)} changes",
        ["The change", "Changes", "Held", "Calls for each", "With `proxy: false`", "Target"],
    )

    def add(name: str, seen: list[tuple[int, int]], unproxied: int, percent: int) -> None:
        calls, held = zip(*seen, strict=True)
        cells = len(seen), sum(held), f"{mean(calls):,.0f}", unproxied, f"≤ {percent}%" if percent else 0
        table.add(name, *cells, met=100 * mean(calls) <= percent * unproxied)

    add(f"{kinds[0]}, with nothing stored", [first], without[kinds[0]], MOST_WITH_NOTHING_STORED)
    for kind in MIX:
        if seen := [outcome for each, outcome in zip(kinds[1:], later, strict=True) if each == kind]:
            add(kind, seen, without[kind], MOST.get(kind, 0))
    table.notes += [
        f"In all, evalverdict made **{sum(calls for calls, _ in outcomes):,} calls**.",
        f"One run of the team's tool on each change would take {len(kinds) * ONE_RUN:,},"
        f" and five runs a side would take {len(kinds) * 10 * ONE_RUN:,}.",
    ]
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--changes", type=int, default=30, help="replay only the first few (default: all 30)")
    sys.exit(run(parser, history))
