"""A run that is stopped while the team's code starts or runs ends cleanly."""

import signal
import subprocess
import sys

import pytest

from tests.support import suites
from tests.support.command import clean_env
from tests.support.processes import eventually, is_running

HANG = "sleep 600 & echo $! >> $PIDS; wait"
MANY_FILES = "mkdir many; cd many; seq 5000 | xargs touch"
GRADED = "cases: cases.csv, checks: [{equals: a}]"
PHASES = {
    "setup": f"python: 'app.py:answer', setup: '{HANG}', {GRADED}",
    "start of a service": f"serve: '{HANG}', http: {{path: '/{{{{ text }}}}'}}, {GRADED}",
    "runner": f"runner: 'cd {{results}}; {HANG}', tests: [cases.csv]",
    "snapshot": f"runner: 'cd {{results}}; {HANG}', tests: [cases.csv], setup: '{MANY_FILES}'",
}


@pytest.fixture
def start(repo, tmp_path):
    (tmp_path / "temporary").mkdir()
    (tmp_path / "pids").touch()

    def run(phase, top=""):
        config = f"{top}\nsuites:\n  app: {{{PHASES[phase]}}}\n"
        repo.commit(suites.files() | {"evalverdict.yml": config, "app.py": "def answer(case): return 'a'"})
        repo.write({"app.py": "def answer(case): return 'b'"})
        env = clean_env({"TMPDIR": str(tmp_path / "temporary"), "PIDS": str(tmp_path / "pids")})
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        command = [sys.executable, "-m", "gate", "run", "--base", "main"]
        return subprocess.Popen(command, cwd=repo.path, env=env, **output)

    return run


def last_words(process, folder):
    """What it printed, once it has ended and left nothing behind."""
    output, _ = process.communicate(timeout=120)
    assert process.returncode == 2
    assert not [*(folder / "temporary").iterdir()]
    eventually(lambda: not any(map(is_running, (folder / "pids").read_text().split())))
    return output


@pytest.mark.parametrize("phase", ["setup", "start of a service", "runner"])
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_leaves_no_traceback_process_or_folder(start, tmp_path, phase, stop):
    process = start(phase)
    eventually((tmp_path / "pids").read_text)
    process.send_signal(stop)
    assert last_words(process, tmp_path) == "evalverdict: Interrupted.\n"


def test_a_signal_while_files_are_copied_leaves_no_folder(start, tmp_path):
    process = start("snapshot")
    eventually(lambda: [*tmp_path.glob("temporary/*/snapshot")])
    process.terminate()
    assert last_words(process, tmp_path) == "evalverdict: Interrupted.\n"


def test_a_budget_that_ends_during_setup_leaves_no_traceback(start, tmp_path):
    output = last_words(start("setup", "budget: {minutes: 0.05}"), tmp_path)
    assert "0.05 minutes" in output
    assert "Traceback" not in output
