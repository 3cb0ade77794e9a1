"""`evalverdict demo`: the real pipeline on two pull requests, against recorded answers."""

import json
import os
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from gate import pipeline
from gate.cli.demo.server import Replay, serve
from gate.core.errors import GateError
from gate.files.git import git
from gate.report.escape import log_safe
from gate.report.files import make_folder
from gate.report.terminal import render_text
from gate.run.progress import Silent
from gate.verdict.format import SuiteVerdict

INTRODUCTION = """\
A prompt sorts 48 reviews into positive and negative. Two pull requests change it.
No model is called: a local server replays answers recorded from SmolLM2-360M-Instruct at temperature 0.8.
The rest is the real gate, on a scratch git repository."""
PULL_REQUESTS = (
    ("harmless", "reworded", "1. Reword the instruction"),
    ("regression", "damaged", "2. Delete the example turns"),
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
    with TemporaryDirectory() as scratch:
        repo = Path(scratch)
        git(repo, "init", "--quiet", env=GIT_ENV)
        # Only the committed prompts' answers are recorded.
        config = recording["files"]["evalverdict.yml"] + "find_cause: false\n"
        base = _commit(repo, recording["files"] | {"evalverdict.yml": config}, "Sort reviews")
        for folder, prompt, title in PULL_REQUESTS:
            head = _commit(repo, {"prompt.yml": recording["prompts"][prompt]}, title)
            with serve(Replay(recording)) as url:
                env = {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "demo"}
                job = pipeline.Job(repo=repo, base=base, head=head, out=out / folder, env=env, concurrency=4)
                verdict = pipeline.run(job, Silent())
            assert verdict is not None
            if verdict.verdict == "error":
                raise GateError(render_text(verdict))
            print(f"\n\n{title}\n{'=' * len(title)}\n{_single_run(verdict.suites[0])}\n")
            print(render_text(verdict).rstrip())
    print(
        log_safe(f"\n\nThe comments and the full reports are in {out / 'harmless'} and {out / 'regression'}.")
    )


def _commit(repo: Path, contents: dict[str, str], message: str) -> str:
    for name, text in contents.items():
        (repo / name).write_text(text, encoding="utf-8")
    git(repo, "add", "--all", env=GIT_ENV)
    git(repo, "commit", "--quiet", "--message", message, env=GIT_ENV)
    return git(repo, "rev-parse", "HEAD").decode().strip()


def _single_run(suite: SuiteVerdict) -> str:
    assert suite.base and suite.head
    runs = zip(suite.base.runs, suite.head.runs, strict=True)
    number, (before, after) = min(enumerate(runs, 1), key=lambda run: run[1][1] - run[1][0])
    alarm = "cry wolf" if suite.verdict == "pass" else "raise the alarm too, but prove nothing"
    reading = f"A single run would {alarm}." if after < before else ""
    return f"Run {number} alone says {before:.1%} before and {after:.1%} after. {reading}".rstrip()
