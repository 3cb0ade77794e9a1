"""Runs a command against a fresh loopback model, and measures its whole process."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from urllib.request import urlopen

ROOT = Path(__file__).parents[1]
GATE = [str(Path(sys.executable).with_name("evalverdict"))]
Command = Callable[[Path], list[str]]  # writes its files into a folder, and says what to run there


@dataclass(frozen=True)
class Measured:
    wall: float
    cpu: float
    mib: float
    status: int
    answered: int
    refused: int
    span: float  # from the first call that the server answered to the last
    verdict: dict | None

    def __str__(self) -> str:
        return f"{self.wall:.2f} s wall, {self.cpu:.2f} s CPU, {self.mib:.0f} MiB, {self.answered:,} calls"


def measure(command: Command, **behaviour: object) -> Measured:
    serve = [sys.executable, "-m", "tests.support.load_server", json.dumps(behaviour)]
    with (
        subprocess.Popen(serve, cwd=ROOT, stdout=subprocess.PIPE, text=True) as server,
        TemporaryDirectory() as folder,
        TemporaryFile() as output,
    ):
        try:
            url = f"http://127.0.0.1:{server.stdout.readline().strip()}/v1"
            env = os.environ | {
                "OPENAI_BASE_URL": url,
                "OPENAI_API_KEY": "bench",
                "PROMPTFOO_CONFIG_DIR": folder,
                "EVALVERDICT_STORE": f"{folder}/store",
            }
            env |= {"PROMPTFOO_DISABLE_TELEMETRY": "1", "PROMPTFOO_DISABLE_UPDATE": "1"}
            words = command(Path(folder))
            started = time.perf_counter()
            child = subprocess.Popen(words, cwd=folder, env=env, stdout=output, stderr=output)
            _, status, usage = os.wait4(child.pid, 0)
            wall = time.perf_counter() - started
            child.returncode = os.waitstatus_to_exitcode(status)
            stats = json.load(urlopen(f"{url}/stats"))
        finally:
            server.kill()
        written = Path(folder, "evalverdict-out", "verdict.json")
        verdict = json.loads(written.read_text()) if written.exists() else None
    cpu = usage.ru_utime + usage.ru_stime
    return Measured(wall, cpu, usage.ru_maxrss / 1024, child.returncode, verdict=verdict, **stats)


def gate(
    cases: int, concurrency: int | None = None, *, early_stop: bool = False, changed: bool = True
) -> Command:
    """Ten calls a case, unless it stops early."""

    def prepare(folder: Path) -> list[str]:
        suite = {"model": "gpt-4o-mini", "prompt": "prompt.md", "cases": "cases.csv"}
        suite["checks"] = [{"contains": "{{ label }}"}]
        config = {"policy": {"early_stop": early_stop}, "suites": {"bench": suite}}
        (folder / "evalverdict.yml").write_text(json.dumps(config))
        (folder / "cases.csv").write_text(
            "id,text,label\n" + "".join(f"c{n},{n},yes\n" for n in range(cases))
        )
        (folder / "prompt.md").write_text("Is {{ text }} a number?")
        git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
        for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Base"]):
            subprocess.run([*git, *words], cwd=folder, check=True)
        if changed:
            (folder / "prompt.md").write_text("Is {{ text }} really a number?")
        return [*GATE, "run", "--base", "HEAD", *(["--concurrency", str(concurrency)] if concurrency else [])]

    return prepare


def bare_loop(calls: int, concurrency: int) -> Command:
    return lambda _: [sys.executable, str(ROOT / "benchmarks" / "bare_loop.py"), str(calls), str(concurrency)]


def promptfoo(program: str, cases: int, concurrency: int) -> Command:
    """The same work as `gate`: two prompts, five repeats and one check."""

    def prepare(folder: Path) -> list[str]:
        config = {
            "prompts": ["Is {{text}} a number?", "Is {{text}} really a number?"],
            "providers": ["openai:chat:gpt-4o-mini"],
            "defaultTest": {"assert": [{"type": "contains", "value": "{{label}}"}]},
            "tests": [{"vars": {"text": str(number), "label": "yes"}} for number in range(cases)],
        }
        (folder / "promptfooconfig.yaml").write_text(json.dumps(config))
        quiet = ["--no-cache", "--no-table", "--no-progress-bar"]
        return [program, "eval", "--repeat", "5", "--max-concurrency", str(concurrency), *quiet]

    return prepare
