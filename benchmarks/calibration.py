"""Measures how often the gate holds simulated pull requests, and exits 1 if it misses a target."""

import argparse
import sys

from tests.simulation.measure import measure
from tests.simulation.targets import TABLES

HEADER = (
    "| Row | Pool | One run | Ranges apart | Gate | Target | Can't judge | Calls | Interval covers |\n"
    "|---|---|--:|--:|--:|--:|--:|--:|--:|"
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", action="append", choices=TABLES, help="run only this one; may be repeated")
    parser.add_argument("--row", action="append", help="run only the rows whose name has this text")
    parser.add_argument("--pulls", type=int, default=2000, help="pull requests a row (default: 2000)")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    chosen = {
        table: rows
        for table in arguments.table or TABLES
        if (rows := [row for row in TABLES[table] if any(part in row.name for part in arguments.row or [""])])
    }
    if not chosen:
        parser.error("no row has that name")

    missed = []
    for table, rows in chosen.items():
        print(f"\n{table}: percent of {arguments.pulls:,} pull requests a row\n\n{HEADER}")
        for row in rows:
            seen = measure(row.scenario, arguments.pulls, arguments.seed)
            before = (f"{each:.1f}" for each in (seen.one_run, seen.ranges, row.share(seen)))
            after = (f"{each:.1f}" for each in (seen.errors, seen.calls, seen.covered))
            print(f"| {' | '.join([row.name, row.scenario.pool, *before, row.target, *after])} |", flush=True)
            missed += [f"MISSED: {row.name} on {row.scenario.pool}, {what}" for what in row.misses(seen)]
    print("", *missed or ["Every target was met."], sep="\n")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
