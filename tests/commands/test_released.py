"""What a release wrote opens, whole, in every later one."""

import json
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from gate.verdict.format import Verdict
from tests.commands.released_pulls import PULLS, rebuild

RELEASED = sorted(Path(__file__).with_name("released").iterdir())


def keeps(new, old):
    if isinstance(old, dict):
        return all(key in new and keeps(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(keeps, new, old))
    return new == old


@pytest.mark.parametrize("folder", RELEASED, ids=lambda folder: folder.name)
def test_a_released_log_is_judged_again(cli, folder):
    old, again = json.loads((folder / "verdict.json").read_text()), cli("report", folder)
    assert keeps(
        again.verdict, {key: old[key] for key in ("verdict", "calls", "spend", "base", "head", "policy")}
    )
    for now, then in zip(again.verdict["suites"], old["suites"], strict=True):
        # 0.1.0 could leave a case that failed out of the scores.
        scores = ("base", "head", "broke") if now["cases"] == then["cases"] else ()
        assert keeps(now, {key: then[key] for key in ("name", "edits", "base_facts", "head_facts", *scores)})


@pytest.mark.parametrize("name", PULLS)
def test_a_released_log_is_resumed_without_asking_again(name, repo, model, cli, monkeypatch):
    folder = Path(__file__).with_name("released") / name
    lines = (folder / "calls.jsonl").read_bytes().splitlines(keepends=True)
    kept = b"".join(lines[: len(lines) // 2])
    arguments = rebuild(name, repo, model, monkeypatch)
    repo.write({"evalverdict-out/calls.jsonl": kept, "evalverdict-out/.gitignore": "*"})
    result = cli(*arguments, "--resume")
    assert (result.out / "calls.jsonl").read_bytes().startswith(kept)
    asked = [(call["suite"], call["side"], call["case"], call["run"]) for call in result.records()]
    assert len(asked) == len(set(asked))
    old = json.loads((folder / "verdict.json").read_text())
    assert cli("report", result.out).verdict["verdict"] == old["verdict"]


@pytest.mark.parametrize("folder", RELEASED, ids=lambda folder: folder.name)
def test_a_released_verdict_loses_no_field(folder):
    text, adapter = (folder / "verdict.json").read_text(), TypeAdapter(Verdict)
    assert keeps(adapter.dump_python(adapter.validate_json(text), mode="json"), json.loads(text))
