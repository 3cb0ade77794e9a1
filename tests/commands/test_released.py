"""What a release wrote opens, whole, in every later one."""

import json
import shutil
import time
from collections import Counter
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from gate.verdict.format import Verdict
from gate.verdict.watch_format import WatchVerdict
from tests.commands.released_pulls import PULLS, answer, rebuild, rebuild_watched, weaker
from tests.support.golden import assert_golden

WATCH = Path(__file__).with_name("released") / "format-1-watch"
RELEASED = sorted({*WATCH.parent.iterdir()} - {WATCH})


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
        for facts in filter(lambda name: then[name], ("base_facts", "head_facts")):
            # Earlier releases left out the follow-ups that went wrong.
            assert Counter(now[facts]["failures"]) >= Counter(then[facts].pop("failures"))
        # 0.1.0 could leave a case that failed out of the scores.
        scores = ("base", "head", "broke") if now["cases"] == then["cases"] else ()
        assert keeps(now, {key: then[key] for key in ("name", "edits", "base_facts", "head_facts", *scores)})


def test_a_verdict_file_stands_for_the_log_beside_it(cli, tmp_path):
    assert cli("report", RELEASED[0] / "verdict.json").verdict == cli("report", RELEASED[0]).verdict
    alone = cli("report", shutil.copy(RELEASED[0] / "verdict.json", tmp_path))
    assert alone.status == 2 and "Name the --out folder of a run" in alone.output


def test_the_comments_on_released_logs_are_as_recorded(cli):
    comments = (f"<!-- {folder.name} -->\n{cli('report', folder).comment}" for folder in RELEASED)
    assert_golden("\n".join(comments), Path(__file__).with_name("golden") / "released.md")


def test_a_released_night_is_judged_again(cli):
    old, again = json.loads((WATCH / "verdict.json").read_text()), cli("report", WATCH)
    assert keeps(again.verdict, {key: value for key, value in old.items() if key != "suites"})
    assert keeps(again.suite, old["suites"][0])


@pytest.mark.parametrize(("tonight", "outcome"), [(weaker, "dropped"), (answer, "steady")])
def test_a_released_watch_carries_on(tonight, outcome, repo, model, cli, monkeypatch, store_folder):
    (old,) = json.loads((WATCH / "verdict.json").read_text())["suites"]
    *_, env = rebuild_watched(repo, model, monkeypatch)
    store_folder.mkdir(parents=True)
    shutil.copy(WATCH / "store-1.sqlite", store_folder)
    ahead, clock = old["nights"][-1]["at"] + 86_400 - time.time(), time.time
    monkeypatch.setattr(time, "time", lambda: clock() + ahead)
    model.answer = tonight
    suite = cli("watch", **env).suite
    assert (suite["outcome"], suite["provider"]["before"]) == (outcome, 1)
    assert suite["nights"][:-1] == old["nights"]
    assert suite["first_seen"] == (old["first_seen"] if outcome == "dropped" else None)


# The runs that an older release made to repair a stored base are no part of today's schedule.
@pytest.mark.parametrize("name", [name for name in PULLS if name != "format-1-afresh"])
def test_a_released_log_is_resumed_without_asking_again(name, repo, model, cli, monkeypatch):
    folder = Path(__file__).with_name("released") / name
    lines = (folder / "calls.jsonl").read_bytes().splitlines(keepends=True)
    kept = b"".join(lines[: 2 * len(lines) // 3])
    arguments = rebuild(name, repo, model, monkeypatch)
    repo.write({"evalverdict-out/calls.jsonl": kept, "evalverdict-out/.gitignore": "*"})
    result = cli(*arguments, "--resume")
    assert (result.out / "calls.jsonl").read_bytes().startswith(kept)
    asked = [(call["suite"], call["side"], call["case"], call["run"]) for call in result.records()]
    assert len(asked) == len(set(asked))
    old = json.loads((folder / "verdict.json").read_text())
    assert cli("report", result.out).verdict["verdict"] == old["verdict"]


@pytest.mark.parametrize("folder", [*RELEASED, WATCH], ids=lambda folder: folder.name)
def test_a_released_verdict_loses_no_field(folder):
    text = (folder / "verdict.json").read_text()
    adapter = TypeAdapter(WatchVerdict if folder == WATCH else Verdict)
    assert keeps(adapter.dump_python(adapter.validate_json(text), mode="json"), json.loads(text))
