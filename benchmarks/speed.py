"""Measures speed, memory and behaviour under faults, and exits 1 if it misses a target.

promptfoo contacts its makers even with telemetry off, so measure it where only loopback exists:

    unshare -rn sh -c 'ip link set lo up && python -m benchmarks.speed --table peers --promptfoo PROGRAM'
"""

import argparse
import compileall
import socket
import statistics
import sys

from benchmarks import tables
from benchmarks.tables import Table
from benchmarks.whole_process import GATE, ROOT, Command, Measured, bare_loop, gate, measure, promptfoo

CASES = 200


def start(name: str, options: argparse.Namespace, sample: str, *columns: str) -> Table:
    cases = f" --cases {options.cases}" if options.cases != CASES else ""
    return Table(f"python -m benchmarks.speed --table {name}{cases}", sample, [*columns])


def median(command: Command, times: int, **behaviour: object) -> Measured:
    runs = sorted((measure(command, **behaviour) for _ in range(times)), key=lambda run: run.wall)
    assert all(run.status == 0 for run in runs), runs
    return runs[times // 2]


def peers(options: argparse.Namespace) -> Table:
    """Whole processes are timed, start-up included, against a loopback server whose calls take 200 ms. On a
    shared machine, such times move by a third or more. There is no early stop, and the bare loop neither
    grades nor logs. At 64 calls at a time, the target is 1.1 times the loop's time, in 150 MiB.
    """
    cases, calls, times = options.cases, 10 * options.cases, options.times or 3
    sample = f"the median of {times} runs of {calls:,} calls"
    table = start("peers", options, sample, "Program", "At a time", "Wall s", "CPU s", "Peak MiB")

    def add(name: str, at_once: int, run: Measured, *, met: bool = True) -> None:
        cells = f"{run.wall:.1f}", f"{run.cpu:.1f}", f"{run.mib:.0f}"
        table.add(name, at_once, *cells, met=met and run.answered == calls)

    ours, bare = median(gate(cases, 64), times), median(bare_loop(calls, 64), times)
    add("evalverdict", 64, ours, met=ours.wall <= 1.1 * bare.wall and ours.mib <= 150)
    add("A bare `AsyncOpenAI` loop", 64, bare)
    wide, bare_wide = median(gate(cases, 256), times), median(bare_loop(calls, 256), times)
    add("evalverdict", 256, wide, met=wide.wall < min(ours.wall, bare_wide.wall))
    add("A bare `AsyncOpenAI` loop", 256, bare_wide)
    table.notes.append(f"At 64, evalverdict took {ours.wall / bare.wall:.2f} times the bare loop's time.")
    if options.promptfoo:
        peer = median(promptfoo(options.promptfoo, cases, 64), times)
        add("promptfoo", 64, peer, met=peer.wall >= 3 * ours.wall and ours.cpu <= peer.cpu / 4)
        table.command += " --promptfoo PROGRAM"
        table.notes.append(f"It was {peer.wall / ours.wall:.1f} times as fast as promptfoo.")
    return table


def scale(options: argparse.Namespace) -> Table:
    """These calls are answered at once with 1 kB, 64 at a time. Time must grow in step with the calls, and
    memory must stay within 400 MiB.
    """
    table = start("scale", options, "one run a row", "Calls", "Seconds", "Peak MiB")
    small, large = (
        median(gate(options.cases * factor, 64), 1, latency=0, answer_bytes=1000) for factor in (10, 100)
    )
    for run in (small, large):
        met = run.mib <= 400 and run.wall <= 11 * small.wall
        table.add(f"{run.answered:,}", f"{run.wall:.0f}", f"{run.mib:.0f}", met=met)
    return table


def limits(options: argparse.Namespace) -> Table:
    """The server allows 50 calls a second, and the gate finds its own pace. The target is to use 85% of that
    rate, over the whole process.
    """
    sample = f"one run of {10 * options.cases:,} calls a row"
    table = start("limits", options, sample, "The limit", "Share of the rate")
    refused = []
    for name, limiter, retry_after in (
        ("A second's burst, with `Retry-After`", "bucket", True),
        ("A second's burst, without `Retry-After`", "bucket", False),
        ("50 in each clock second", "window", True),
        ("A burst of only 5", "tight", True),
    ):
        run = median(gate(options.cases), 1, rate=50, limiter=limiter, retry_after=retry_after)
        share = run.answered / run.wall / 50
        table.add(name, f"{share:.0%}", met=share >= 0.85)
        refused.append(run.refused)
    table.notes.append(
        f"In each run, the server refused {min(refused):,} to {max(refused):,} extra attempts."
    )
    return table


def faults(options: argparse.Namespace) -> Table:
    """No call may be lost to a fault that clears. Under one that lasts, the gate must exit 2 in 30 s."""
    sample, command = f"one run of {10 * options.cases:,} calls a row", gate(options.cases)
    table = start("faults", options, sample, "The fault", "Seconds", "Result")
    run = median(command, 1, share_429=0.2, share_500=0.05)
    (suite,) = run.verdict["suites"]
    unmoved = suite["lost_calls"] == 0 and suite["base"]["mean"] == suite["head"]["mean"] == 1
    table.add("20% 429s and 5% 500s", f"{run.wall:.0f}", f"{suite['lost_calls']} calls lost", met=unmoved)

    def add(name: str, run: Measured) -> None:
        table.add(name, f"{run.wall:.0f}", f"Exit {run.status}", met=run.status == 2 and run.wall <= 30)

    add("Only 500s", measure(command, share_500=1))
    for name, listens in (("A closed port", False), ("A server that never replies", True)):
        with socket.socket() as dead:
            dead.bind(("127.0.0.1", 0))
            if listens:
                dead.listen(64)
            url = f"OPENAI_BASE_URL=http://127.0.0.1:{dead.getsockname()[1]}/v1"
            add(name, measure(lambda folder, url=url: ["env", url, *command(folder)]))
    return table


def long_tail(options: argparse.Namespace) -> Table:
    """A round of calls ends with its slowest, since that answer may settle the verdict, and a change that
    stays in doubt gets more rounds. Here 1% of calls take 5 seconds, a tenth of the answers are wrong, and 64
    calls are made at a time. The target for the median is 16 seconds.
    """
    seeds, command = range(options.times or 15), gate(options.cases, 64, early_stop=True)
    table = start("long_tail", options, f"{len(seeds)} seeds", "Work", "Median s", "Mean s", "Slowest s")
    walls = [measure(command, seed=seed, slow_share=0.01, slow_latency=5, flaky=0.1).wall for seed in seeds]
    middle = statistics.median(walls)
    cells = f"{middle:.1f}", f"{statistics.mean(walls):.1f}", f"{max(walls):.0f}"
    table.add(f"A harmless change to {options.cases} cases", *cells, met=middle <= 16)
    return table


def start_up(options: argparse.Namespace) -> Table:
    """This times commands that call no model, from the start of the process to its end."""
    times, unchanged = options.times or 5, gate(options.cases, changed=False)
    table = start("start_up", options, f"the median of {times} runs", "Command", "Seconds", "Target")
    for name, command, target in (
        ("`--help`", lambda _: [*GATE, "--help"], 0.4),
        (f"`run`, with nothing changed in a suite of {options.cases} cases", unchanged, 1),
        ("`demo`", lambda _: [*GATE, "demo"], 15),
    ):
        wall = median(command, times).wall
        table.add(name, f"{wall:.2f}", target, met=wall < target)
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--promptfoo", help="promptfoo's program, to measure beside ours")
    parser.add_argument("--cases", type=int, default=CASES, help="of ten calls each (default: 200)")
    parser.add_argument("--times", type=int, help="how many runs each median is taken from")
    compileall.compile_dir(ROOT / "gate", quiet=1)  # as pip does when it installs
    sys.exit(tables.run(parser, start_up, peers, scale, limits, faults, long_tail))
