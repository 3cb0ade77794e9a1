"""Times `decide` on large suites, each in a fresh process so that its peak memory is its own.

python -m benchmarks.decision_speed
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

import numpy as np

from gate.stats.layout import CaseInfo, Layout, SuiteInfo
from gate.stats.sample import Calls, Sample
from tests.support.judging import decide

RUNS = 10
TARGET_CASES, TARGET_SECONDS, TARGET_MIB = 10_000, 2, 300


@dataclass(frozen=True)
class Load:
    cases: int
    tags: int = 0
    fingerprints: int = 1
    lost: float = 0


LOADS = (
    Load(10_000),
    Load(10_000, tags=2_000),
    Load(10_000, fingerprints=5_000),
    Load(10_000, tags=2_000, fingerprints=8, lost=0.001),
    Load(100_000),
    Load(100_000, tags=5_000, fingerprints=5_000),
)


def build(load: Load) -> Sample:
    rng = np.random.default_rng(0)
    rates = rng.beta(0.6, 0.2, load.cases)
    case, run = np.indices((load.cases, RUNS)).reshape(2, -1)[:, rng.permutation(load.cases * RUNS)]

    def side() -> Calls:
        score = np.where(rng.random(case.size) < load.lost, np.nan, rng.random(case.size) < rates[case])
        backend = rng.integers(load.fingerprints, size=case.size)
        return Calls(case, run + 1, score, backend, np.zeros(case.size, np.bool_))

    tags = rng.integers(max(load.tags, 1), size=(load.cases, 3 if load.tags else 0)).tolist()
    cases = [
        CaseInfo(f"case-{index}", tuple(f"tag-{tag}" for tag in each)) for index, each in enumerate(tags)
    ]
    backends = [f"fp_{index}" for index in range(load.fingerprints)]
    return Sample(Layout([SuiteInfo(cases)]), backends, side(), side())


def measure(load: Load) -> tuple[float, float]:
    """Seconds, and the whole process's peak MiB."""
    sample = build(load)
    start = time.perf_counter()
    decide(sample)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> int:
    print(f"| Cases × {RUNS} runs | Tags | Fingerprints | Lost calls | Seconds | Peak MiB |")
    print("|--:|--:|--:|--:|--:|--:|")
    missed = False
    with ProcessPoolExecutor(max_workers=1, max_tasks_per_child=1) as pool:
        for load, (seconds, mib) in zip(LOADS, pool.map(measure, LOADS), strict=True):
            miss = load.cases <= TARGET_CASES and (seconds >= TARGET_SECONDS or mib >= TARGET_MIB)
            missed |= miss
            shape = f"{load.cases:,} | {load.tags:,} | {load.fingerprints:,} | {load.lost:.1%}"
            print(f"| {shape} | {seconds:.2f} | {mib:.0f} |{' MISSED' if miss else ''}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
