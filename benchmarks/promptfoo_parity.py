"""Runs promptfoo and the gate on the same configs and canned answers, and compares requests and grades.

promptfoo contacts its makers, so this runs only where loopback is the sole network:

    unshare -rn sh -c 'ip link set lo up && python -m benchmarks.promptfoo_parity FOLDER PROMPTFOO'

With --record, promptfoo's side is saved beside each config, for the tests to compare against.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.tables import Table, run
from tests.support.canned import ANSWERS, Canned, as_the_gate_grades, files_beside, run_gate
from tests.support.model_server import ModelServer
from tests.support.repo import Repo
from tests.support.vendors import env_for

SHARES = {"accepted": "configs", "equal_requests": "requests", "equal_grades": "grades"}


def run_promptfoo(config, program, server, scratch):
    server.answer = canned = Canned()
    out = scratch / "promptfoo.json"
    options = f"--no-cache --no-write --no-table --repeat {len(ANSWERS)} -j 8".split()
    env = {"PATH": os.environ["PATH"], "HOME": str(scratch), "PROMPTFOO_DISABLE_TELEMETRY": "1"}
    env |= env_for(server) | {"PYTHONDONTWRITEBYTECODE": "1"}
    command = [program, "eval", "-c", config.name, "-o", out, *options]
    copy = Repo(scratch / "copy")
    copy.write(files_beside(config, server))
    subprocess.run(command, cwd=copy.path, env=env, capture_output=True, check=False)
    results = json.loads(out.read_text())["results"]["results"] if out.exists() else []
    usages = [result["response"]["tokenUsage"] for result in results if result["success"]]
    return canned.passes({(usage["prompt"], usage["completion"]) for usage in usages}), canned.bodies


def compare(config, program, server, record):
    """Counts for the table. Refusals and differences are printed."""
    with TemporaryDirectory() as scratch:
        theirs, their_bodies = run_promptfoo(config, program, server, Path(scratch))
        ours, our_bodies, refusal = run_gate(config, server, Repo(Path(scratch) / "repo"))
    if record:
        config.with_name("recorded.json").write_text(json.dumps(theirs, indent=1, sort_keys=True) + "\n")
    if refusal:
        print(f"{config} was refused: {refusal}", file=sys.stderr)
        return Counter(configs=1)
    theirs = as_the_gate_grades(theirs)
    for key in sorted(theirs.keys() | ours.keys()):
        if theirs.get(key) != ours.get(key):
            body = json.dumps((their_bodies | our_bodies)[key], ensure_ascii=False)
            print(f"promptfoo {theirs.get(key)}, gate {ours.get(key)}: {body}", file=sys.stderr)
    shared = theirs.keys() & ours.keys()
    return Counter(
        configs=1,
        accepted=1,
        requests=len(theirs.keys() | ours.keys()),
        equal_requests=len(shared),
        grades=sum(map(len, theirs.values())),
        equal_grades=sum(a == b for key in shared for a, b in zip(theirs[key], ours[key], strict=True)),
        disagreements=int(theirs != ours),
    )


def parity(options):
    """promptfoo and the gate run the same configs against the same canned answers. Requests are compared by
    path and body, leaving out `stream` and null values. promptfoo contacts its makers, so the benchmark runs
    only where loopback is the sole network, as its `--help` shows.
    """
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("Run this in a loopback-only network namespace; see --help.")
    table = Table(
        "python -m benchmarks.promptfoo_parity FOLDER... PROMPTFOO",
        f"{len(ANSWERS)} answers to each request",
        ["Configs", "Accepted", "Equal request bodies", "Equal grades"],
    )
    with closing(ModelServer()) as server:
        for folder in options.folders:
            counts = Counter()
            for config in sorted(folder.resolve().rglob("promptfooconfig*.yaml")):
                counts += compare(config, options.promptfoo.absolute(), server, options.record)
            shares = (f"{counts[part]:,} of {counts[whole]:,}" for part, whole in SHARES.items())
            table.add(folder.name, *shares, met=not counts["disagreements"])
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+", help="with promptfooconfig*.yaml files under them")
    parser.add_argument("promptfoo", type=Path, help="the promptfoo program")
    parser.add_argument("--record", action="store_true")
    sys.exit(run(parser, parity))
