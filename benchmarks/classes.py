"""Measures how often `classes` holds a simulated pull request."""

import argparse
import sys

import numpy as np

from benchmarks.tables import Table, run
from tests.simulation.classes import CHANGES, f1_coverage, measure

SUITES = {
    "One of 6 cases, and one of 94": [6, 94],
    "77 of 4 cases": [4] * 77,
    "77 of 6 cases": [6] * 77,
    "10 of 25 cases": [25] * 10,
}


def classes(options: argparse.Namespace) -> Table:
    """Each cell is the percent of simulated pull requests held with `classes`, on t0 and t1. The figures in
    brackets are for the same suite without it. In a collapse, five in six of one class's cases break, rounded
    up, and three more than that are fixed elsewhere. The simulated cases move independently. A real rewording
    may move a whole class at once, and that is held.
    """
    table = Table(
        f"python -m benchmarks.classes --table classes --pulls {options.pulls}",
        f"{options.pulls:,} pull requests a cell",
        ["Classes", *CHANGES],
    )
    extra_calls = []

    def on_both_pools(sizes: list[int], change: str, *, classes: bool) -> tuple[str, np.ndarray]:
        seen = [
            measure(sizes, pool, change, options.pulls, np.random.default_rng(1), classes=classes)
            for pool in ("t0", "t1")
        ]
        return " / ".join(f"{100 * held:.1f}" for held, _ in seen), np.array([calls for _, calls in seen])

    def cell(sizes: list[int], change: str) -> str:
        held, calls = on_both_pools(sizes, change, classes=True)
        held_without, calls_without = on_both_pools(sizes, change, classes=False)
        if change != "collapse":
            extra_calls.extend(calls / calls_without - 1)
        return f"{held} ({held_without})"

    for name, sizes in SUITES.items():
        table.add(name, *(cell(sizes, change) for change in CHANGES))
    table.notes.append(
        f"With `classes`, a harmless change's calls moved by between {min(extra_calls):+.0%}"
        f" and {max(extra_calls):+.0%}."
    )
    return table


def macro_f1(options: argparse.Namespace) -> Table:
    """The 95% interval of macro F1 is an approximation. Each cell is the percent of simulated suites in which
    it covered the true value, for a classifier whose wrong answers name any other class at random.
    """
    skills = 0.8, 0.9
    table = Table(
        f"python -m benchmarks.classes --table macro_f1 --pulls {options.pulls}",
        f"{options.pulls:,} suites a cell",
        ["Classes", *(f"{skill:.0%} right" for skill in skills)],
    )
    for name, sizes in SUITES.items():
        shares = (f1_coverage(sizes, skill, options.pulls, np.random.default_rng(1)) for skill in skills)
        table.add(name, *(f"{100 * share:.1f}" for share in shares))
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pulls", type=int, default=300, help="pull requests a cell (default: 300)")
    sys.exit(run(parser, classes, macro_f1))
