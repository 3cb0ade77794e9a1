"""How often a judge's examples stop a run, for simulated judges: python -m benchmarks.judges"""

import random
from collections.abc import Callable

from gate.core.case import CheckResult
from gate.log.agreement import GRADINGS, agreements
from gate.log.index import SuiteCalls
from gate.log.manifest import LoggedExample, LoggedSuite
from gate.log.records import JudgeTestRecord

RUNS = 10_000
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
    calls = SuiteCalls(LoggedSuite(name="", state="changed", size=0, judge_examples=examples))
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


if __name__ == "__main__":
    chance = random.Random(0)
    print(f"| The judge | {' | '.join(f'{size} examples' for size in SIZES)} |\n|---|{'--:|' * len(SIZES)}")
    for name, judge in JUDGES.items():
        rates = (sum(stopped(judge, size, chance) for _ in range(RUNS)) / RUNS for size in SIZES)
        print(f"| {name} | {' | '.join(f'{round(100 * rate, 1):g}' for rate in rates)} |")
