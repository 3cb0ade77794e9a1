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
from itertools import combinations
from pathlib import Path

import numpy as np

from benchmarks import tables
from benchmarks.tables import Table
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


def known_results(folder: Path, table: Table) -> None:
    for task, before, after, change, outcome in KNOWN:
        decision = compare(
            *(read_scores(folder / f"gpt-3.5-t1.{task}.{each}.csv") for each in (before, after))
        )
        assert decision.delta
        mean = round(100 * decision.delta.mean, 1)
        name = f"{task}, {before} to {after}".replace("_", " ")
        met = (mean, decision.outcome) == (change, outcome)
        table.add(name, f"{mean:+.1f} points, {decision.outcome}", met=met)

    scores = read_scores(folder / "tau-bench.gpt-4o.airline.csv")
    noise = measure_noise(as_sample(scores, scores))
    assert noise
    pass_all = tuple(round(each, 3) for each in noise.pass_all)
    shown = ", ".join(f"{each:.3f}" for each in pass_all)
    table.add("tau-bench, pass^1 to pass^4", shown, met=pass_all == TAU_BENCH_PASS_ALL)


def self_comparisons(folder: Path, table: Table) -> None:
    everything: list[bool] = []
    for source in ("gpt-4o-t0", "gpt-3.5-t1", "tau-bench"):
        holds = []
        for scores in map(read_scores, sorted(folder.glob(f"{source}.*.csv"))):
            runs = scores.shape[1]
            for base in combinations(range(runs), runs // 2):
                holds.append(compare(scores[:, base], np.delete(scores, base, axis=1)).verdict == "hold")
        # A file's splits share their runs, so a source of a few files is too little to test a rate on.
        table.add(f"{source} against itself", f"{sum(holds)} of {len(holds):,} splits held")
        everything += holds
    rate = float(np.mean(everything))
    table.add("All of them against themselves", f"{rate:.1%} held", met=rate <= Policy().false_hold_rate)


def recorded(options: argparse.Namespace) -> Table:
    """The gate also judges the real runs behind both pools, and tau-bench's (sierra-research/tau-bench, MIT).
    It must give the expected outcome for six real changes of prompt, and the pass^k that tau-bench's authors
    report. Each file's runs are then split into two sides in every way, so that any hold is false. The splits
    of one file are not independent.
    """
    table = Table(
        "python -m benchmarks.decision_recorded FOLDER",
        f"{len([*options.folder.glob('*.csv')])} files of runs",
        ["Runs", "Result"],
    )
    known_results(options.folder, table)
    self_comparisons(options.folder, table)
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    sys.exit(tables.run(parser, recorded))
