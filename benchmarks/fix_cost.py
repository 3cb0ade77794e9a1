"""The calls that a fix takes after a held push, on answers drawn at random from the demo's recording."""

import argparse
import json
import os
import random
import subprocess
from importlib.resources import files
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

from benchmarks.whole_process import GATE
from gate.cli.demo.server import Replay, serve
from tests.support.repo import Repo

RECORDING = json.loads(files("gate.cli.demo").joinpath("recording.json").read_text())
DRAWS = 64  # for each case and prompt: more than a trial asks


def redrawn(rng: random.Random) -> Replay:
    answers = {
        prompt: {case: rng.choices(recorded, k=DRAWS) for case, recorded in cases.items()}
        for prompt, cases in RECORDING["answers"].items()
    }
    return Replay(RECORDING | {"answers": answers})


def trial(seed: int, cases: int, fixes: dict[str, list[str]]) -> list[int]:
    """The fix's calls under each command. The first finds what the held push stored."""
    with TemporaryDirectory() as scratch, serve(redrawn(random.Random(seed))) as url:
        repo = Repo(Path(scratch, "repo"))
        repo.write({name: text.encode() for name, text in RECORDING["files"].items()})
        repo.commit({"cases.csv": "".join(RECORDING["files"]["cases.csv"].splitlines(True)[: cases + 1])})
        env = {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "bench", "EVALVERDICT_STORE": f"{scratch}/store"}

        def push(prompt: str, command: list[str]) -> int:
            repo.write({"prompt.yml": RECORDING["prompts"][prompt].encode()})
            words = [*command, "--base", "HEAD", "--out", scratch]
            subprocess.run(words, cwd=repo.path, env=os.environ | env, capture_output=True, check=False)
            lines = Path(scratch, "calls.jsonl").read_text().splitlines()
            return sum(json.loads(line)["type"] == "call" for line in lines)

        push("edited", [*GATE, "run"])
        return [push("fixed", command) for command in fixes.values()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--cases", type=int, default=24, help="of the 48 reviews")
    parser.add_argument("--earlier", help="an earlier evalverdict's program, to measure beside")
    options = parser.parse_args()
    fixes = {"with the store": [*GATE, "run"], "with --fresh": [*GATE, "run", "--fresh"]}
    if options.earlier:
        fixes["the earlier version"] = [options.earlier, "run"]
    trials = [trial(seed, options.cases, fixes) for seed in range(options.trials)]
    for name, calls in zip(fixes, zip(*trials, strict=True), strict=True):
        print(f"{name}: median {median(calls):.0f} calls, mean {mean(calls):.0f}; {sorted(calls)}")


if __name__ == "__main__":
    main()
