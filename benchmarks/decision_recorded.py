"""Checks the decision against recorded runs of real models.

    python -m benchmarks.decision_recorded FOLDER

FOLDER holds CSV files of `case,run,score`, from these sources:

    gpt-4o-t0.TASK.csv            breckbaldwin/llm-stability (arXiv 2408.04667), Apache-2.0
    gpt-3.5-t1.TASK.PROMPT.csv    matthewrenze/jhu-concise-cot, BSD-2-Clause
    tau-bench.gpt-4o.airline.csv  sierra-research/tau-bench, MIT
"""

import argparse
import csv
import sys
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np

from gate.stats.arrays import Floats
from gate.stats.layout import CaseInfo, Layout, SuiteInfo
from gate.stats.noise import measure_noise
from gate.stats.policy import Policy
from gate.stats.sample import Calls, Sample
from gate.verdict.format import SuiteVerdict
from tests.support.judging import decide

# Task, base prompt, head prompt, change in points, outcome.
KNOWN = (
    ("sat-math", "chain_of_thought", "concise", -20.3, "regressed"),
    ("aqua-rat", "chain_of_thought", "concise", -15.2, "regressed"),
    ("sat-en", "baseline", "chain_of_thought", -8.4, "regressed"),
    ("arc-challenge-test", "chain_of_thought", "concise", -0.7, "no-difference"),
    ("lsat-rc", "chain_of_thought", "concise", 0.8, "no-difference"),
    ("sat-math", "baseline", "chain_of_thought", 28.0, "improved"),
)
TAU_BENCH_PASS_ALL = (0.420, 0.273, 0.220, 0.200)  # as its authors report


def read_scores(path: Path) -> Floats:
    """By case and run."""
    with path.open(encoding="utf-8", newline="") as file:
        rows = sorted((row["case"], int(row["run"]), float(row["score"])) for row in csv.DictReader(file))
    return np.array([score for _, _, score in rows]).reshape(len({case for case, _, _ in rows}), -1)


def as_calls(scores: Floats) -> Calls:
    case, run = np.indices(scores.shape).reshape(2, -1)
    return Calls(case, run + 1, scores.ravel(), np.zeros_like(case), np.zeros(case.size, np.bool_))


def as_sample(base: Floats, head: Floats) -> Sample:
    layout = Layout([SuiteInfo([CaseInfo(str(index)) for index in range(len(base))])])
    return Sample(layout, [""], as_calls(base), as_calls(head)).as_given(Policy())


def compare(base: Floats, head: Floats) -> SuiteVerdict:
    return decide(as_sample(base, head))


def known_results(folder: Path) -> Iterator[tuple[str, bool]]:
    for task, before, after, change, outcome in KNOWN:
        decision = compare(
            *(read_scores(folder / f"gpt-3.5-t1.{task}.{each}.csv") for each in (before, after))
        )
        assert decision.delta
        mean, low, high = (
            100 * each for each in (decision.delta.mean, decision.delta.low, decision.delta.high)
        )
        line = f"{task}, {before} to {after}: {mean:+.1f} ({low:+.1f} to {high:+.1f}), {decision.outcome}"
        yield line, (round(mean, 1), decision.outcome) == (change, outcome)

    scores = read_scores(folder / "tau-bench.gpt-4o.airline.csv")
    noise = measure_noise(as_sample(scores, scores))
    assert noise
    pass_all = tuple(round(each, 3) for each in noise.pass_all)
    yield f"tau-bench, pass^1 to pass^4: {pass_all}", pass_all == TAU_BENCH_PASS_ALL


def self_comparisons(folder: Path) -> Iterator[tuple[str, bool]]:
    """Splits each file's runs into two sides in every way. Nothing changed, so every hold is false."""
    everything: list[bool] = []
    for source in ("gpt-4o-t0", "gpt-3.5-t1", "tau-bench"):
        holds = []
        for scores in map(read_scores, sorted(folder.glob(f"{source}.*.csv"))):
            runs = scores.shape[1]
            for base in combinations(range(runs), runs // 2):
                holds.append(compare(scores[:, base], np.delete(scores, base, axis=1)).verdict == "hold")
        # A file's splits share their runs, so a source of a few files is too little to test a rate on.
        yield f"{source} against itself: {sum(holds)} of {len(holds)} splits held", True
        everything += holds
    rate = float(np.mean(everything))
    yield f"All files against themselves: {rate:.1%} held", rate <= Policy().false_hold_rate


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    results = [*known_results(folder), *self_comparisons(folder)]
    for line, met in results:
        print(line if met else f"{line}  MISSED")
    return 0 if all(met for _, met in results) else 1


if __name__ == "__main__":
    sys.exit(main())
