"""Measures the peak memory of a suite of images, as its cases and runs grow."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.tables import Table, run
from tests.support.model_server import ModelServer
from tests.support.repo import Repo

IMAGE_BYTES = 1_000_000


def peak_mib(cases: int, runs: int) -> float:
    server = ModelServer()
    server.answer = lambda request: server.requests.clear() or "yes"
    rows = [{"photo": f"{number}.png"} for number in range(cases)]
    suite = {
        "model": "m",
        "prompt": "{{ photo }}",
        "images": "photo",
        "cases": rows,
        "checks": [{"equals": "yes"}],
    }
    with TemporaryDirectory() as folder:
        repo = Repo(Path(folder) / "repo")
        repo.write({"evalverdict.yml": json.dumps({"suites": {"photos": suite}})})
        for row in rows:
            repo.write({row["photo"]: b"\x89PNG\r\n" + os.urandom(IMAGE_BYTES)})
        command = [sys.executable, "-m", "gate", "noise", "--repeats", str(runs), "--concurrency", "8"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        gate = subprocess.Popen(
            command,
            cwd=repo.path,
            env=os.environ | server.env | {"EVALVERDICT_STORE": str(repo.path.with_name("store"))},
            **quiet,
        )
        _, status, usage = os.wait4(gate.pid, 0)
    server.close()
    assert status == 0
    return usage.ru_maxrss / 1024


def images(options: argparse.Namespace) -> Table:
    """Each case has an image of 1 MB, and 8 calls are made at a time."""
    table = Table(
        f"python -m benchmarks.image_memory --cases {options.cases}",
        "one run a row",
        ["Cases", "Runs", "Peak MiB"],
    )
    for cases, runs in ((options.cases, 2), (8 * options.cases, 2), (options.cases, 16)):
        table.add(cases, runs, f"{peak_mib(cases, runs):.0f}")
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=50, help="in the smaller suite (default: 50)")
    sys.exit(run(parser, images))
