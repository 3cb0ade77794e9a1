"""Runs the real command line in this process, which saves importing the SDK for every test."""

import contextlib
import io
import json
import os
from dataclasses import dataclass
from pathlib import Path
from unittest import mock


@dataclass
class Result:
    status: int
    output: str  # standard output and standard error
    out: Path

    @property
    def verdict(self) -> dict:
        return json.loads((self.out / "verdict.json").read_text())

    @property
    def suite(self) -> dict:
        (only,) = self.verdict["suites"]
        return only

    @property
    def comment(self) -> str:
        return (self.out / "comment.md").read_text()

    def records(self, kind="call") -> list[dict]:
        lines = (self.out / "calls.jsonl").read_bytes().splitlines()
        return [record for record in map(json.loads, lines) if record["type"] == kind]


def clean_env(extra: dict) -> dict:
    inherited = ("PATH", "HOME", "LANG", "TMPDIR", "EVALVERDICT_STORE")
    env = {name: os.environ[name] for name in inherited if name in os.environ}
    # A fixture that outlives one test gets a store that forgets, and never the user's own.
    return {"EVALVERDICT_STORE": os.devnull} | env | extra


def evalverdict(*args, cwd: Path, env: dict | None = None) -> Result:
    from gate.__main__ import program
    from gate.cli import invoke

    words = [str(word) for word in args]
    out = cwd / (words[words.index("--out") + 1] if "--out" in words else "evalverdict-out")
    output = io.StringIO()
    with (
        contextlib.chdir(cwd),
        mock.patch.dict(os.environ, clean_env(env or {}), clear=True),
        contextlib.redirect_stdout(output),
        contextlib.redirect_stderr(output),
    ):
        status = invoke(program(), words)
    return Result(status, output.getvalue(), out)
