"""Times `decide` on large suites, and exits 1 if it misses a target."""

import argparse
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

import numpy as np

from benchmarks import tables
from benchmarks.tables import Table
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


def deciding(options: argparse.Namespace) -> Table:
    """This times the decision alone, on 10 runs a side, in a fresh process for each row. Up to 10,000 cases,
    the target is 2 seconds and 300 MiB.
    """
    table = Table(
        f"python -m benchmarks.decision_speed --most {options.most}",
        "one run a row",
        ["Cases", "Tags", "Fingerprints", "Lost calls", "Seconds", "Peak MiB"],
    )
    loads = [load for load in LOADS if load.cases <= options.most]
    with ProcessPoolExecutor(max_workers=1, max_tasks_per_child=1) as pool:
        for load, (seconds, mib) in zip(loads, pool.map(measure, loads), strict=True):
            shape = f"{load.cases:,}", f"{load.tags:,}", f"{load.fingerprints:,}", f"{load.lost:.1%}"
            met = load.cases > TARGET_CASES or (seconds < TARGET_SECONDS and mib < TARGET_MIB)
            table.add(*shape, f"{seconds:.1f}", f"{mib:.0f}", met=met)
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--most", type=int, default=100_000, help="leave out suites with more cases")
    sys.exit(tables.run(parser, deciding))
