"""Speed, memory and behaviour under faults: python -m benchmarks.speed [--promptfoo PROGRAM] [PART...]

Exits 1 if a target is missed. docs/benchmarks.md says how to keep promptfoo off the network.
"""

import argparse
import compileall
import socket
import statistics
import sys
from collections.abc import Iterator

from benchmarks.whole_process import GATE, ROOT, Command, Measured, bare_loop, gate, measure, promptfoo

Finding = tuple[str, bool | None]  # None: a figure with no target


def median(command: Command, times: int = 3, **behaviour: object) -> Measured:
    runs = sorted((measure(command, **behaviour) for _ in range(times)), key=lambda run: run.wall)
    assert all(run.status == 0 for run in runs), runs
    return runs[times // 2]


def peers(options: argparse.Namespace) -> Iterator[Finding]:
    ours, bare = median(gate(200, 64)), median(bare_loop(2000, 64))
    yield f"bare loop, 64 at a time: {bare}", None
    yield f"evalverdict, 64 at a time: {ours}", ours.answered == 2000 and ours.mib <= 150
    yield f"  {ours.wall / bare.wall:.2f} of the bare loop's time (at most 1.1)", ours.wall <= 1.1 * bare.wall
    wide, bare_wide = median(gate(200, 256)), median(bare_loop(2000, 256))
    yield f"bare loop, 256 at a time: {bare_wide}", None
    yield f"evalverdict, 256 at a time: {wide}", wide.wall < min(ours.wall, bare_wide.wall)
    if options.promptfoo:
        peer = median(promptfoo(options.promptfoo, 200, 64))
        yield f"promptfoo, 64 at a time: {peer}", peer.answered == 2000
        yield f"  {peer.wall / ours.wall:.2f} times as fast (at least 3)", peer.wall >= 3 * ours.wall
        yield f"  {ours.cpu / peer.cpu:.2f} of its CPU (at most 0.25)", ours.cpu <= peer.cpu / 4


def scale(_: argparse.Namespace) -> Iterator[Finding]:
    small, large = (median(gate(cases, 64), 1, latency=0, answer_bytes=1000) for cases in (2000, 20_000))
    yield f"1 kB answers: {small}", small.mib <= 400
    yield f"1 kB answers: {large}", large.mib <= 400
    yield (
        f"  ten times the calls take {large.wall / small.wall:.1f} times as long",
        large.wall <= 11 * small.wall,
    )


def limits(_: argparse.Namespace) -> Iterator[Finding]:
    for limiter, retry_after in (("bucket", True), ("bucket", False), ("window", True), ("tight", True)):
        run = median(gate(200), 1, rate=50, limiter=limiter, retry_after=retry_after)
        share = run.answered / run.wall / 50
        name = f"50 a second, {limiter}, {'with' if retry_after else 'no'} Retry-After"
        yield f"{name}: {share:.0%} of the rate, {run.refused} refused", share >= 0.85


def faults(_: argparse.Namespace) -> Iterator[Finding]:
    run = median(gate(200), 1, share_429=0.2, share_500=0.05)
    (suite,) = run.verdict["suites"]
    unmoved = suite["lost_calls"] == 0 and suite["base"]["mean"] == suite["head"]["mean"] == 1
    yield f"20% 429s and 5% 500s: {run}, {suite['lost_calls']} lost", unmoved
    run = measure(gate(200), share_500=1)
    yield f"only 500s: exit {run.status} after {run.wall:.0f} s", run.status == 2 and run.wall <= 30
    for name, listens in (("a closed port", False), ("a server that never replies", True)):
        with socket.socket() as dead:
            dead.bind(("127.0.0.1", 0))
            if listens:
                dead.listen(64)
            url = f"OPENAI_BASE_URL=http://127.0.0.1:{dead.getsockname()[1]}/v1"
            run = measure(lambda folder, url=url: ["env", url, *gate(200)(folder)])
        yield f"{name}: exit {run.status} after {run.wall:.0f} s", run.status == 2 and run.wall <= 30


def long_tail(_: argparse.Namespace) -> Iterator[Finding]:
    """Each round waits for its slowest call, and how many rounds there are depends on the answers."""
    command = gate(200, 64, early_stop=True)
    runs = [measure(command, seed=seed, slow_share=0.01, slow_latency=5, flaky=0.1) for seed in range(15)]
    walls = [run.wall for run in runs]
    middle = statistics.median(walls)
    times = f"median {middle:.1f} s, mean {statistics.mean(walls):.1f}, most {max(walls):.1f}"
    calls = f"{statistics.mean(run.answered for run in runs):,.0f} calls"
    yield f"1% of calls take 5 s: {times}; {calls}", middle <= 16


def start_up(_: argparse.Namespace) -> Iterator[Finding]:
    for name, command, target in (
        ("--help", lambda _: [*GATE, "--help"], 0.4),
        ("nothing changed", gate(200, changed=False), 1),
        ("demo", lambda _: [*GATE, "demo"], 15),
    ):
        run = median(command, 5)
        yield f"{name}: {run.wall:.2f} s (under {target})", run.wall < target


def main() -> int:
    parts = {part.__name__: part for part in (start_up, peers, scale, limits, faults, long_tail)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--promptfoo", help="promptfoo's program, to measure beside ours")
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(parts)}")
    options = parser.parse_args()
    compileall.compile_dir(ROOT / "gate", quiet=1)  # as pip does when it installs
    missed = False
    for name in options.parts or parts:
        for text, met in parts[name](options):
            print({True: "met   ", False: "MISSED", None: "      "}[met], text, flush=True)
            missed |= met is False
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
