"""`evalverdict demo`: the real pipeline on a pull request and its fix, against recorded answers."""

import json
import os
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from gate import commands
from gate.cli.demo.server import Replay, serve
from gate.core.errors import GateError
from gate.engine.progress import Progress
from gate.files.git import git
from gate.job import Job
from gate.report.escape import log_safe
from gate.report.files import make_folder
from gate.report.terminal import render_text

INTRODUCTION = """\
A prompt sorts 48 reviews into positive and negative. A pull request makes four edits to it.
No model is called: a local server replays answers recorded from SmolLM2-360M-Instruct at temperature 0.8.
The rest is the real gate, on a scratch git repository."""
# Each one's output folder, prompt in the recording, and title.
PUSHES = (
    ("regression", "edited", "1. Four edits: which one does harm?"),
    ("harmless", "fixed", "2. The author undoes that line, and pushes"),
)
# The user's own git settings, such as signing, have no place in a scratch repository.
GIT_ENV = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    **{f"GIT_{role}_NAME": "evalverdict demo" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "demo@example.com" for role in ("AUTHOR", "COMMITTER")},
}


def play(out: Path) -> None:
    recording = json.loads(files(__name__).joinpath("recording.json").read_text())
    print(INTRODUCTION)
    make_folder(out)
    # A proxy can't reach this process's server.
    os.environ["no_proxy"] = "127.0.0.1"
    with TemporaryDirectory() as scratch, serve(Replay(recording)) as url:
        (repo := Path(scratch, "repo")).mkdir()
        git(repo, "init", "--quiet", env=GIT_ENV)
        base = _commit(repo, recording["files"], "Sort reviews")
        env = {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "demo"}
        verdicts = []
        for folder, prompt, title in PUSHES:
            head = _commit(repo, {"prompt.yml": recording["prompts"][prompt]}, title)
            job = Job(repo=repo, base=base, head=head, out=out / folder, env=env, concurrency=4)
            verdict = commands.run(job, Progress())
            assert verdict is not None
            if verdict.verdict == "error":
                raise GateError(render_text(verdict))
            verdicts.append(verdict)
            print(f"\n\n{title}\n{'=' * len(title)}\n\n{render_text(verdict).rstrip()}")
    first, second = (verdict.calls for verdict in verdicts)
    print(f"\n\nThe first push took {first} calls, with the search for the cause. The second took {second}.")
    folders = " and ".join(str(out / folder) for folder, _, _ in PUSHES)
    print(log_safe(f"The comments and the full reports are in {folders}."))


def _commit(repo: Path, contents: dict[str, str], message: str) -> str:
    for name, text in contents.items():
        (repo / name).write_text(text, encoding="utf-8")
    git(repo, "add", "--all", env=GIT_ENV)
    git(repo, "commit", "--quiet", "--message", message, env=GIT_ENV)
    return git(repo, "rev-parse", "HEAD").decode().strip()
