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
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.canned import ANSWERS, Canned, as_the_gate_grades, files_beside, run_gate
from tests.support.model_server import ModelServer
from tests.support.repo import Repo
from tests.support.vendors import env_for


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
    """A row of the table, and whether the tools agree."""
    with TemporaryDirectory() as scratch:
        theirs, their_bodies = run_promptfoo(config, program, server, Path(scratch))
        ours, our_bodies, refusal = run_gate(config, server, Repo(Path(scratch) / "repo"))
    if record:
        config.with_name("recorded.json").write_text(json.dumps(theirs, indent=1, sort_keys=True) + "\n")
    if refusal:
        return f"| | | Refused: {refusal}", True
    theirs = as_the_gate_grades(theirs)
    for key in sorted(theirs.keys() | ours.keys()):
        if theirs.get(key) != ours.get(key):
            body = json.dumps((their_bodies | our_bodies)[key], ensure_ascii=False)
            print(f"promptfoo {theirs.get(key)}, gate {ours.get(key)}: {body}", file=sys.stderr)
    shared = theirs.keys() & ours.keys()
    equal = sum(a == b for key in shared for a, b in zip(theirs[key], ours[key], strict=True))
    marks = "".join(theirs.values())
    requests = f"{len(shared)} of {len(theirs.keys() | ours.keys())}"
    return f"{requests} | {equal} of {len(marks)} | {marks.count('x')} |", theirs == ours


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("examples", type=Path, help="a folder with promptfooconfig*.yaml files under it")
    parser.add_argument("promptfoo", type=Path, help="the promptfoo program")
    parser.add_argument("--record", action="store_true")
    args = parser.parse_args()
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        parser.error("run this in a loopback-only network namespace; see --help")
    server, agreed = ModelServer(), True
    print("| Config | Equal requests | Equal grades | Passes | |\n|---|--:|--:|--:|---|")
    for config in sorted(args.examples.resolve().rglob("promptfooconfig*.yaml")):
        row, same = compare(config, args.promptfoo.absolute(), server, args.record)
        print(f"| {config.parent.name}/{config.name} | {row} |", flush=True)
        agreed &= same
    server.close()
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
