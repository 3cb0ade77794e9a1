"""Measures how often the search names the harmful edit, and exits 1 if it misses a target."""

import argparse
import sys
from dataclasses import replace

from benchmarks.tables import Table, run
from gate.strategies.cause import most_calls
from tests.simulation.causes import POOLS, Scenario, measure

LEAST_NAMED, MOST_INNOCENT = 90, 3
ONE_HARMFUL = {
    "break 4": Scenario("break", 4),
    "fade 8": Scenario("fade", 8),
    "mixed 8": Scenario("mixed", 8),
    "mixed 8, all the rewording in one edit": Scenario("mixed", 8, rewording="one"),
    "fade 8, 2 edits": Scenario("fade", 8, edits=2),
    "mixed 8, 4 edits": Scenario("mixed", 8, edits=4),
}
# These have no target for how often the edits are named.
OTHERS = {
    "break 8, half by each of two edits": Scenario("break", 8, harm="apart"),
    "break 4, by each of two edits": Scenario("break", 4, harm="alike"),
    "break 4, by two edits together": Scenario("break", 4, harm="together"),
    "fade 16, half by each of two edits": Scenario("fade", 16, harm="apart"),
    "break 4, 40 edits": Scenario("break", 4, edits=40),
    "no edit does anything": Scenario("same", 0),
}


def cause(options: argparse.Namespace) -> Table:
    """[The search for a cause](cause.md) is run on simulated holds of 200 cases, with the pools and changes
    of [Error rates](#error-rates). Unless a row says otherwise, there are eight edits, of which one does
    harm. In *mixed*, the others share the rewording. With one harmful edit among up to eight, the target is
    to name it 90% of the time. An innocent edit may be named at most 3% of the time.

    With two harmful edits, a search counts only if it names both. Two edits that each make cases fail only
    now and then are seldom both named in one search.
    """
    table = Table(
        f"python -m benchmarks.cause --pulls {options.pulls} --seed {options.seed}",
        f"{options.pulls:,} holds a cell",
        ["Change", "Named, %", "Innocent named, %", "Mean calls", "Most calls"],
    )
    for name, scenario in (ONE_HARMFUL | OTHERS).items():
        pools = [measure(replace(scenario, pool=pool), options.pulls, options.seed) for pool in POOLS]
        formats = {"named": ".1f", "innocent": ".1f", "mean_calls": ".0f", "most_calls": "d"}
        cells = (
            " / ".join(format(getattr(each, key), form) for each in pools) for key, form in formats.items()
        )
        missed = any(
            (name in ONE_HARMFUL and rates.named < LEAST_NAMED)
            or rates.innocent > MOST_INNOCENT
            or rates.most_calls > most_calls(scenario.edits)
            for rates in pools
        )
        table.add(name, *cells, met=not missed)
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pulls", type=int, default=500, help="pull requests a cell (default: 500)")
    parser.add_argument("--seed", type=int, default=0)
    sys.exit(run(parser, cause))
