"""Measures how often the gate holds simulated pull requests, and exits 1 if it misses a target."""

import argparse
import sys
from functools import cache

from tests.simulation.measure import Measured, measure
from tests.simulation.targets import TABLES, Row, held, misses

HEADER = (
    "| Change, cases | One run | Ranges apart | Gate | Target | Can't judge | Calls | Interval covers |\n"
    "|---|--:|--:|--:|--:|--:|--:|--:|"
)
_measure = cache(measure)


def limits(row: Row, pulls: int, seed: int) -> tuple[float, float]:
    if row.near:
        plain = _measure(row.near, pulls, others=None, seed=seed).held
        return plain - 5, min(plain + 5, 100)
    return row.at_least or 0, row.at_most or 100


def table_line(row: Row, measured: Measured, low: float, high: float) -> str:
    target = f"≥ {round(low, 1):g}" if low else f"≤ {high:g}" if high < 100 else ""
    before = (measured.one_run, measured.ranges, held(row, measured))
    after = (measured.errors, measured.calls, measured.covered)
    cells = [row.name, *(f"{each:.1f}" for each in before), target, *(f"{each:.1f}" for each in after)]
    return f"| {' | '.join(cells)} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", action="append", choices=TABLES, help="run only this one; may be repeated")
    parser.add_argument("--row", action="append", help="run only the rows of this name; may be repeated")
    parser.add_argument("--pulls", type=int, default=2000, help="pull requests a row (default: 2000)")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    chosen = {
        table: rows
        for table in arguments.table or TABLES
        if (rows := [row for row in TABLES[table] if not arguments.row or row.name in arguments.row])
    }
    if not chosen:
        parser.error("no row has that name")

    missed = []
    for table, rows in chosen.items():
        print(f"\n{table}: percent of {arguments.pulls:,} pull requests a row\n\n{HEADER}")
        for row in rows:
            measured = _measure(row.scenario, arguments.pulls, others=row.others, seed=arguments.seed)
            low, high = limits(row, arguments.pulls, arguments.seed)
            print(table_line(row, measured, low, high), flush=True)
            missed += [f"MISSED in {table}, {each}" for each in misses(row, measured, low, high)]
    print("", *missed or ["Every target was met."], sep="\n")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
