"""Peak memory of a suite of 1 MB images, as cases and runs grow: python -m benchmarks.image_memory"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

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


if __name__ == "__main__":
    for cases, runs in ((50, 2), (400, 2), (50, 16)):
        print(f"{cases} cases, {runs} runs: {peak_mib(cases, runs):.0f} MiB")
