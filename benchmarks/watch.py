"""How often `watch` raises an alarm on simulated nights. Exits 1 on a missed target."""

import argparse
import sys

from benchmarks.tables import Table, run
from tests.simulation.nights import BETAS, SITUATIONS, measure


def watch(options: argparse.Namespace) -> Table:
    """Simulated nights of [`watch`](watch.md) are played on 200 cases, from pools t0 and t1. A provider's
    drop counts if it is confirmed within two nights, and the merges' drop if it is confirmed by night 30.
    Each must be put down to the right party. A reshuffle gives cases a new pass rate, which by chance can be
    a real loss. A month is slow to simulate, and a row with few watches is only a rough check: 4% of 100 is
    good to about ±4.
    """
    table = Table(
        f"python -m benchmarks.watch --watches {options.watches}",
        f"{options.watches:,} watches a cell",
        ["Situation", "Watches", "Alarms, %", "Target", "Runs a night"],
    )
    for name, (situation, least, most) in SITUATIONS.items():
        alarms, runs = zip(*(measure(situation, pool, options.watches) for pool in BETAS), strict=True)
        table.add(
            name.strip(),
            options.watches,
            " / ".join(f"{each:.1f}" for each in alarms),
            f"≥ {least}" if least else f"≤ {most}" if most < 100 else "",
            " / ".join(f"{each:.1f}" for each in runs),
            met=all(least <= each <= most for each in alarms),
        )
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--watches", type=int, default=1000, help="in each cell (default: 1000)")
    sys.exit(run(parser, watch))
