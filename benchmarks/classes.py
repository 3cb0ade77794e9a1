"""How often `classes` holds a simulated pull request: python -m benchmarks.classes [PULLS] [LABELS.csv]

The CSV file's `label` column gives the sizes of one more suite's classes.
"""

import csv
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from tests.simulation.classes import CHANGES, measure

SUITES = {"6 and 94": [6, 94], "77 of 4": [4] * 77, "77 of 6": [6] * 77}


def main(pulls=200, labels=None):
    suites = dict(SUITES)
    if labels:
        sizes = Counter(row["label"] for row in csv.DictReader(Path(labels).read_text().splitlines()))
        suites[Path(labels).stem] = sorted(sizes.values(), reverse=True)
    print("| Classes | Pool | Change | Held without | Held with | Calls, with over without |")
    for name, sizes in suites.items():
        for pool in ("t0", "t1"):
            for change in CHANGES:
                (without, calls), (held, more) = (
                    measure(sizes, pool, change, int(pulls), np.random.default_rng(1), classes=classes)
                    for classes in (False, True)
                )
                print(f"| {name} | {pool} | {change} | {without:.1%} | {held:.1%} | {more / calls:.2f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
