"""Measures how often the gate holds simulated pull requests, and exits 1 if it misses a target."""

import argparse
import sys
from collections import defaultdict
from collections.abc import Iterator

from benchmarks.tables import Table, run
from tests.simulation.measure import Measured, measure
from tests.simulation.targets import TABLES, Row

Pools = list[tuple[Row, Measured]]  # one situation, on each of its pools


def start(name: str, options: argparse.Namespace, *columns: str) -> Table:
    command = f"python -m benchmarks.calibration --table {name} --pulls {options.pulls}"
    command += f" --seed {options.seed}" if options.seed else ""
    command += "".join(f" --row '{text}'" for text in options.row)
    return Table(command, f"{options.pulls:,} pull requests a cell", [*columns])


def situations_of(name: str, options: argparse.Namespace, table: Table) -> Iterator[tuple[str, Pools]]:
    """Measures each in turn, and tells the table of missed targets and of verdicts that were not reached."""
    by_name = defaultdict(list)
    for row in TABLES[name]:
        if any(text in row.name for text in options.row or [""]):
            by_name[row.name].append(row)
    for label, rows in by_name.items():
        pools = [(row, measure(row.scenario, options.pulls, options.seed)) for row in rows]
        for row, seen in pools:
            where = f'"{label}" on {row.scenario.pool}'
            table.missed += [f"{where} ({what})" for what in row.misses(seen)]
            if seen.errors and row.counts == "held":
                table.notes.append(f"For {where}, {seen.errors:.1f}% more could not be judged.")
        yield label, pools


def held(pools: Pools) -> str:
    return " / ".join(f"{row.share(seen):.1f}" for row, seen in pools)


def target(pools: Pools) -> str:
    targets = [row.target for row, _ in pools]
    return targets[0] if len(set(targets)) == 1 else " / ".join(each or "none" for each in targets)


def calls(pools: Pools) -> str:
    return " / ".join(f"{seen.calls:.0f}" for _, seen in pools)


def plain(name: str, options: argparse.Namespace, first: str, **more) -> Table:
    """The percent held and its target, and a column for each further function of a situation's results."""
    table = start(name, options, first, "Held, %", "Target", *more)
    for label, pools in situations_of(name, options, table):
        table.add(label, held(pools), target(pools), *(cell(pools) for cell in more.values()))
    return table


def changes(options: argparse.Namespace) -> Table:
    """Simulated pull requests are played through the gate's own schedule and decision. Each case's true pass
    rate is drawn from one of two pools, which were fitted to recorded runs. Pool t0, Beta(0.361, 0.103), is
    gpt-4o at temperature 0 (breckbaldwin/llm-stability, Apache-2.0). Pool t1, Beta(0.764, 0.347), is gpt-3.5
    at temperature 1 (matthewrenze/jhu-concise-cot, BSD-2-Clause). Two figures in a cell are for t0 and t1.

    | Change | What it does to the head |
    |---|---|
    | same | Nothing changes. |
    | reworded | A fifth of the cases take a fresh rate, which is no better or worse on average. |
    | break N | N% of the cases go from always passing to always failing. |
    | mixed N | N% of the cases break, and the prompt is reworded too. |
    | fade N | N% of the cases go from always passing to passing half the time. |
    | thin N | Every rate falls by N% of itself. |

    A row of 8×25 has eight suites of 25 cases each.
    Calls are a percentage of five runs a side, follow-ups included. On t0, their target is 65 for a harmless
    change to 200 cases, and 70 for break 2 and break 4. The last two columns show how often simpler rules
    hold on t0. One compares a single run of each side, and the other holds when the head's best of five runs
    is below the base's worst. The row for `rule: non-inferior` counts passes instead of holds.

    With 500 pull requests, a figure near 3% or 97% is good to about ±1.5, and one near 80% to ±3.5. With
    200, a figure near 3% or 97% is good to about ±2.4.
    """
    columns = "Suites × cases, change", "Held, %", "Target", "Calls", "One run", "Ranges apart"
    table, covered = start("changes", options, *columns), [100.0]
    for label, pools in situations_of("changes", options, table):
        _, t0 = pools[0]
        table.add(label, held(pools), target(pools), calls(pools), f"{t0.one_run:.0f}", f"{t0.ranges:.0f}")
        covered += [seen.covered for _, seen in pools]
    table.notes.append(
        f"In every row, the interval covered the first suite's true change at least {min(covered):.1f}%"
        " of the time."
    )
    return table


def situations(options: argparse.Namespace) -> Table:
    """These are on t0 and 200 cases, unless the row says otherwise. In a *slip*, the flaky cases' odds of
    passing are halved. A *blur* is a rewording that also moves every rate a tenth of the way to the mean, so
    the head is less consistent but as good on average. Where cases break on one backend, a hold counts only
    if it names that backend. The row for a single break counts how often that case is named.
    """
    return plain("situations", options, "Situation")


def settings(options: argparse.Namespace) -> Table:
    """Each cell is the percent held, on t0 and 200 cases. *Rate* is `false_hold_rate`. The uniform pool
    spreads pass rates evenly from 0 to 1, and in the pool of coins every case passes half the time. A graded
    score is the mean of four checks. There are four shards, and `compare` is given that many runs a side.
    """
    kinds = "same", "reworded", "break 2", "fade 8"
    table, by_setting = start("settings", options, "Setting", *kinds), defaultdict(dict)
    for label, pools in situations_of("settings", options, table):
        setting, kind = label.split(": ")
        by_setting[setting][kind] = held(pools)
    for setting, cells in by_setting.items():
        table.add(setting, *(cells.get(kind, "") for kind in kinds))
    return table


def trades(options: argparse.Namespace) -> Table:
    """In a trade, some cases go from always passing to always failing, and others go the opposite way. A
    number before the colon is the suite's size. The pools and calls are as under [Error rates](#error-rates).
    """
    return plain("trades", options, "Trade", Calls=calls)


def runners(options: argparse.Namespace) -> Table:
    """A [runner](runners.md) makes only whole runs, and one broken test is enough to hold it. In a spoilt
    run, which is the head's first or second, 30% of the answers fail. That run stays in the score that is
    shown, so the interval need not cover the true change.
    """
    return plain("runners", options, "Tests, change", Calls=calls)


def pairwise(options: argparse.Namespace) -> Table:
    """These pull requests go to a [pairwise](pairwise.md) suite with a simulated judge. An answer's quality
    is normal, with deviation 1. A rewording moves each case's quality by a normal with deviation 0.5, and a
    worse prompt is reworded too. Being 0.8 worse gives a win rate of 33%, and 0.4 worse gives 41%. The judge
    sees the gap, plus noise with deviation 0.7, plus 0.7 for the first answer. It calls a gap under 0.3 a
    tie.

    The first figure in a cell is for answers that vary. The second is for sides that give their usual answer
    four times in five, as at temperature 0.
    """
    return plain("pairwise", options, "Inputs, change")


def in_a_name(text: str) -> str:
    if not any(text in row.name for rows in TABLES.values() for row in rows):
        raise argparse.ArgumentTypeError("no row has that name")
    return text


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--row", action="append", default=[], type=in_a_name, help="only rows with this text")
    parser.add_argument("--pulls", type=int, default=2000, help="pull requests a cell (default: 2000)")
    parser.add_argument("--seed", type=int, default=0)
    sys.exit(run(parser, changes, situations, settings, trades, runners, pairwise))
