"""Renders docs/figures.md from the data files in benchmarks/results and the benchmarks' docstrings."""

from inspect import getdoc

from benchmarks import calibration, speed
from benchmarks.cause import cause
from benchmarks.classes import classes, macro_f1
from benchmarks.decision_recorded import recorded
from benchmarks.decision_speed import deciding
from benchmarks.history import history
from benchmarks.image_memory import images
from benchmarks.judges import judges
from benchmarks.promptfoo_parity import parity
from benchmarks.proxy import proxy_time
from benchmarks.tables import RESULTS, Benchmark, Table
from benchmarks.watch import watch

INTRODUCTION = """\
<!-- Made by `make docs`. Edit the source, not this file. -->

# Measured figures

Each table comes with its method, its sample and the command that makes it. A benchmark exits 1 if it misses a
target. To update this page, add `--save` to the command, and then run `make docs`."""

# A plain name is a trial that no benchmark writes, such as one across machines. Its file is kept by hand.
PARTS: dict[str, list[Benchmark | str]] = {
    "## Error rates": [calibration.changes],
    "### Other situations": [calibration.situations],
    "### Other settings": [calibration.settings],
    "### Recorded runs": [recorded],
    "### Testing a judge": [judges],
    "## Trades and runners": [calibration.trades, calibration.runners],
    "## Pairwise": [calibration.pairwise, "real_judge"],
    "## Classes": [classes, macro_f1],
    "## Finding the cause": [cause],
    "## Watching": [watch, "real_watch"],
    "## Calls and cost": [history],
    "## Speed and memory": [speed.peers, "promptfoo_margin"],
    "### Large suites": [speed.scale, deciding, images],
    "### Rate limits, faults and slow calls": [speed.limits, speed.faults, speed.long_tail],
    "### Start-up and the proxy": [speed.start_up, proxy_time],
    "## Agreement with promptfoo": [parity],
}


def name_of(part: Benchmark | str) -> str:
    return part if isinstance(part, str) else part.__name__


def source(table: Table, hardware_above: str | None) -> str:
    command = f" The command is `{table.command}`." if table.command else ""
    hardware = f" It ran on {table.hardware}." if table.hardware not in (None, hardware_above) else ""
    return f"The sample is {table.sample}.{command}{hardware}"


def page() -> str:
    """Within a section, the hardware is named only where it changes."""
    blocks, hardware = [INTRODUCTION], None
    for heading, parts in PARTS.items():
        blocks.append(heading)
        if heading.startswith("## "):
            hardware = None
        for part in parts:
            table = Table.load(RESULTS / f"{name_of(part)}.json")
            if isinstance(part, str):
                blocks.append(f"{table.markdown()}\n{source(table, hardware)}")
            else:
                blocks += [getdoc(part), source(table, hardware), table.markdown()]
            hardware = table.hardware or hardware
    return "\n\n".join(blocks) + "\n"
