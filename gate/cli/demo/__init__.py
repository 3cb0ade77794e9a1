"""`evalverdict demo`: the real gate on a pull request, its fix and a refactor, against recorded answers."""

import json
import os
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from gate import commands
from gate.cli.demo.server import Replay, serve
from gate.core.errors import GateError
from gate.engine.progress import Progress
from gate.files.git import git
from gate.job import Job
from gate.report.escape import log_safe
from gate.report.files import make_folder
from gate.report.terminal import render_text
from gate.store.file import Store

INTRODUCTION = """\
A prompt sorts 48 reviews into positive and negative. A pull request makes four edits to it.
No model is called: a local server replays answers recorded from SmolLM2-360M-Instruct at temperature 0.8.
The rest is the real gate, on a scratch git repository."""
APP_CONFIG = """\
suites:
  sentiment:
    python: app.py:sort
    cases: cases.csv
    checks: [{starts-with: "{{ label }}", ignore_case: true}]
"""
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
        job = Job(repo=repo, base=base, out=out, env=env, concurrency=4)
        edited, fixed = (recording["prompts"][name] for name in ("edited", "fixed"))
        first = _push(job, {"prompt.yml": edited}, "regression", "1. Four edits: which one does harm?")
        second = _push(job, {"prompt.yml": fixed}, "harmless", "2. The author undoes that line, and pushes")

        app = files(__name__).joinpath("app.py").read_text()
        moved = {
            "app.py": app,
            "messages.json": json.dumps(yaml.safe_load(fixed)),
            "evalverdict.yml": APP_CONFIG,
        }
        job = replace(job, base=_commit(repo, moved, "Move into an app"), store=Store(Path(scratch, "store")))
        commands.record(replace(job, out=Path(scratch, "recorded")), Progress())
        title = "3. The prompt moves into an app, whose answers `record` stores. A refactor follows"
        third = _push(job, {"app.py": app.replace("body", "payload")}, "refactor", title)
    print(f"\n\nThe first push took {first} calls, with the search for the cause. The second took {second}.")
    print(f"The refactor took {third}: the app ran, and the proxy had stored the answers to its requests.")
    print(log_safe(f"The comments and the full reports are in {out}."))


def _push(job: Job, contents: dict[str, str], folder: str, title: str) -> int:
    """The calls that it took to judge this commit. The verdict is printed under the title."""
    verdict = commands.run(
        replace(job, head=_commit(job.repo, contents, title), out=job.out / folder), Progress()
    )
    assert verdict is not None
    if verdict.verdict == "error":
        raise GateError(render_text(verdict))
    print(f"\n\n{title}\n{'=' * len(title)}\n\n{render_text(verdict).rstrip()}")
    return verdict.calls


def _commit(repo: Path, contents: dict[str, str], message: str) -> str:
    for name, text in contents.items():
        (repo / name).write_text(text, encoding="utf-8")
    git(repo, "add", "--all", env=GIT_ENV)
    git(repo, "commit", "--quiet", "--message", message, env=GIT_ENV)
    return git(repo, "rev-parse", "HEAD").decode().strip()
