"""Measures how often a judge's examples stop a run, for simulated judges."""

import argparse
import random
import sys
from collections.abc import Callable

from benchmarks import tables
from benchmarks.tables import Table
from gate.core.case import CheckResult
from gate.log.agreement import GRADINGS, agreements
from gate.log.index import SuiteCalls
from gate.log.manifest import LoggedExample, LoggedSuite
from gate.log.records import JudgeTestRecord
from gate.stats.policy import Policy

SIZES = (4, 8, 20)
# The chance of a wrong grade, from an example's index and whether it should pass.
Judge = Callable[[int, bool], float]
JUDGES: dict[str, Judge] = {
    "Always wrong on one example": lambda index, passes: float(index == 0),
    "Wrong on 5% of gradings": lambda index, passes: 0.05,
    "Both of those": lambda index, passes: 1 if index == 0 else 0.05,
    "Always says yes": lambda index, passes: float(not passes),
    "Always says no": lambda index, passes: float(passes),
    "Says yes 90% of the time, whatever the answer": lambda index, passes: 0.1 if passes else 0.9,
    "Tosses a coin": lambda index, passes: 0.5,
}


def stopped(judge: Judge, size: int, chance: random.Random) -> bool:
    examples = tuple(LoggedExample(side="base", id="", answer="", passes=n % 2 == 1) for n in range(size))
    calls = SuiteCalls(LoggedSuite(name="", state="changed", size=0, judge_examples=examples), Policy())
    for index, example in enumerate(examples):
        for run in range(1, GRADINGS + 1):
            passed = example.passes != (chance.random() < judge(index, example.passes))
            checks = [CheckResult(check="rubric", passed=passed, score=passed, reason="")]
            calls.judge.add_test(
                JudgeTestRecord(
                    suite="", side="base", case="", index=index, run=run, test="example", checks=checks
                )
            )
    return not agreements(calls)[0].trusted


def judges(options: argparse.Namespace) -> Table:
    """A rubric's judge is [tested on your examples](checks.md) before a suite runs. Each cell is the percent
    of runs that this test stops, for a simulated judge. Half of the examples are answers that should fail.
    """
    table = Table(
        f"python -m benchmarks.judges --runs {options.runs}",
        f"{options.runs:,} runs a cell",
        ["The judge", *(f"{size} examples" for size in SIZES)],
    )
    chance = random.Random(0)
    for name, judge in JUDGES.items():
        stops = (sum(stopped(judge, size, chance) for _ in range(options.runs)) for size in SIZES)
        table.add(name, *(f"{round(100 * each / options.runs, 1):g}" for each in stops))
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10_000, help="in each cell (default: 10000)")
    sys.exit(tables.run(parser, judges))
