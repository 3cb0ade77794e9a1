"""The calls that the demo's fix takes after its held push, on half of its reviews."""

import argparse
import json
import os
import random
import subprocess
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

from benchmarks.whole_process import GATE
from gate.cli.demo.server import Replay, serve
from tests.real import ollama
from tests.support.repo import Repo

RECORDING = json.loads(files("gate.cli.demo").joinpath("recording.json").read_text())
CASES = 24
DRAWS = 64  # for each case and prompt: more than a trial asks


def redrawn(rng: random.Random) -> Replay:
    answers = {
        prompt: {case: rng.choices(recorded, k=DRAWS) for case, recorded in cases.items()}
        for prompt, cases in RECORDING["answers"].items()
    }
    return Replay(RECORDING | {"answers": answers})


def trial(url: str, fixes: dict[str, list[str]], temperature: float) -> list[tuple[int, int]]:
    """The fix's calls and exit status under each command. The first finds what the push before it stored."""
    with TemporaryDirectory() as scratch:
        repo = Repo(Path(scratch, "repo"))
        config = RECORDING["files"]["evalverdict.yml"].replace(
            "temperature: 0.8", f"temperature: {temperature}"
        )
        texts = RECORDING["files"] | {"evalverdict.yml": config}
        repo.commit(texts | {"cases.csv": "".join(texts["cases.csv"].splitlines(True)[: CASES + 1])})
        env = {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "bench", "EVALVERDICT_STORE": f"{scratch}/store"}

        def push(prompt: str, command: list[str]) -> tuple[int, int]:
            repo.write({"prompt.yml": RECORDING["prompts"][prompt]})
            words = [*command, "--base", "HEAD", "--out", scratch]
            ran = subprocess.run(words, cwd=repo.path, env=os.environ | env, capture_output=True, check=False)
            assert ran.returncode < 2, ran
            lines = Path(scratch, "calls.jsonl").read_text().splitlines()
            return sum(json.loads(line)["type"] == "call" for line in lines), ran.returncode

        repo.commit({"evalverdict.yml": texts["evalverdict.yml"] + "find_cause: false\n"})  # to be quicker
        push("edited", [*GATE, "run"])
        repo.commit({name: texts[name] for name in ("evalverdict.yml", "prompt.yml")})
        return [push("fixed", command) for command in fixes.values()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument(
        "--live", action="store_true", help="ask the real model, not a draw from its recording"
    )
    parser.add_argument("--temperature", type=float, default=0.8, help="with --live (default: 0.8)")
    parser.add_argument("--earlier", help="an earlier evalverdict's program, to measure in place of --fresh")
    options = parser.parse_args()
    fixes = {"with the store": [*GATE, "run"]}
    fixes |= (
        {"earlier": [options.earlier, "run"]} if options.earlier else {"fresh": [*GATE, "run", "--fresh"]}
    )
    trials = []
    for seed in range(options.trials):
        with ExitStack() as stack:
            if options.live:
                url = stack.enter_context(ollama.serve()).url
            else:
                url = stack.enter_context(serve(redrawn(random.Random(seed))))
            trials.append(trial(url, fixes, options.temperature))
        print(f"trial {seed + 1}: {dict(zip(fixes, trials[-1], strict=True))}", flush=True)
    for name, results in zip(fixes, zip(*trials, strict=True), strict=True):
        calls, held = zip(*results, strict=True)
        print(f"{name}: median {median(calls):.0f} calls, mean {mean(calls):.0f}; {sum(held)} held")


if __name__ == "__main__":
    main()
