"""Resuming, stopping and merging."""

import json
import resource
import signal
import subprocess
import sys
import threading

import pytest

from tests.support import suites
from tests.support.command import clean_env
from tests.support.model_server import failure
from tests.support.suites import DAMAGED, REWORDED, labeller

HEAD = {"prompt.md": REWORDED}


def start(repo, model, *args, **options):
    # Under a limit on files' size, Python would leave cut-off .pyc files for every later test.
    command = [sys.executable, "-B", "-m", "gate", "run", "--base", "main", *args]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, cwd=repo.path, env=clean_env(model.env), **output, **options)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_resume_repeats_only_the_calls_in_flight(repo, model, cli, stop):
    repo.commit(suites.files())
    repo.write(HEAD)
    stalled, released = threading.Semaphore(0), threading.Event()

    def stalls_after_20(request):
        if [each is request for each in model.requests].index(True) >= 20 and not released.is_set():
            stalled.release()
            released.wait(120)
        return labeller(request)

    model.answer = stalls_after_20
    process = start(repo, model, "--concurrency", "4")
    assert all(stalled.acquire(timeout=120) for _ in range(4))
    process.send_signal(stop)
    output, _ = process.communicate(timeout=60)
    released.set()
    log = repo.path / "evalverdict-out" / "calls.jsonl"
    if stop != signal.SIGKILL:
        assert process.returncode == 2
        assert "Traceback" not in output
        assert log.read_text()[-1] == "\n"
    with log.open("a") as file:
        file.write('{"type": "call", "suite": "tri')
    assert "did not finish" in cli("report", log.parent, "--out", "early").output

    result = cli("run", "--base", "main", "--resume")
    assert result.status == 0
    assert len(result.records()) == 48
    assert len(model.requests) == 52


def test_resume_from_any_point_reaches_the_same_verdict(gate, model, cli):
    first = gate({"prompt.md": DAMAGED})
    log = first.out / "calls.jsonl"
    whole, broke, total = log.read_bytes(), first.suite["broke"], len(model.requests)
    for cut in (10, len(whole) // 3, len(whole) - 900, len(whole)):
        log.write_bytes(whole[:cut])
        kept = sum(b'"type": "call"' in line for line in whole[:cut].split(b"\n")[:-1])
        model.requests.clear()
        result = cli("run", "--base", "main", "--resume", "--fresh")
        assert result.status == 1
        assert result.suite["broke"] == broke
        assert len(model.requests) == total - kept


def test_resume_carries_on_after_the_account_is_topped_up(gate, model, cli):
    model.answer = lambda r: failure(402) if len(model.requests) > 10 else labeller(r)
    assert gate(HEAD, "--concurrency", "1").status == 2
    model.answer = labeller
    result = cli("run", "--base", "main", "--resume")
    assert result.status == 0
    assert result.verdict["calls"] == 48


@pytest.mark.parametrize("edit", [{"prompt.md": DAMAGED}, {"cases.csv": suites.cases(range(13))}])
def test_resume_refuses_another_revisions_log(gate, repo, cli, edit):
    log = gate(HEAD).out / "calls.jsonl"
    before = log.read_bytes()
    repo.write(edit)
    result = cli("run", "--base", "main", "--resume")
    assert result.status == 2
    assert "can't be resumed" in result.verdict["problem"]
    assert log.read_bytes() == before


def test_without_resume_an_old_log_is_neither_used_nor_lost(gate, model, cli):
    out = gate(HEAD).out
    first = (out / "calls.jsonl").read_bytes()
    assert cli("run", "--base", "main", "--fresh").status == 0
    assert len(model.requests) == 96
    assert (out / "calls.1.jsonl").read_bytes() == first


def test_a_full_disk_cannot_be_judged(repo, model):
    repo.commit(suites.files())
    repo.write(HEAD)
    model.answer = labeller
    process = start(repo, model, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)))
    output, _ = process.communicate(timeout=120)
    assert process.returncode == 2
    assert "Can't write the call log" in output
    assert "Traceback" not in output


@pytest.fixture
def shards(gate, cli):
    first = gate({"prompt.md": DAMAGED}, "--shard", "1/3", "--out", "s1")
    return [first, *(cli("run", "--base", "main", "--shard", f"{n}/3", "--out", f"s{n}") for n in (2, 3))]


def test_shards_decide_nothing_and_merge_into_one_verdict(shards, cli):
    assert [(shard.status, (shard.out / "verdict.json").exists()) for shard in shards] == [(0, False)] * 3
    owned = [{(call["case"], call["side"]) for call in shard.records()} for shard in shards]
    assert [len(pairs) for pairs in owned] == [8, 8, 8]
    assert len({case for pairs in owned for case, _ in pairs}) == 12
    merged = cli("report", "s3", "s1", "s2")
    assert merged.status == 1
    assert merged.suite["cases"] == 12
    assert len(merged.suite["broke"]) == 6


def test_a_missing_repeated_or_mismatched_shard_cannot_be_judged(shards, repo, cli):
    cli("run", "--base", "main", "--shard", "2/3", "--out", "twin")
    repo.write(HEAD)
    cli("run", "--base", "main", "--shard", "3/3", "--out", "other")
    for folders, problem in (
        ("s1 s2", "shard 3/3"),
        ("s1 s2 twin s3", "both shard 2/3"),
        ("s1 s2 other", "differ"),
    ):
        result = cli("report", *folders.split())
        assert result.status == 2
        assert problem in result.verdict["problem"]


def test_a_shard_that_could_not_finish_fails(gate, model):
    model.answer = lambda request: failure(401)
    assert gate(HEAD, "--shard", "1/2").status == 2


@pytest.mark.parametrize(
    ("line", "change", "problem"),
    [
        (0, {"format": 2}, "newer evalverdict"),
        (5, {"score": 7}, "calls.jsonl:6"),
        (5, {"index": 99}, "damaged"),
    ],
)
def test_a_damaged_or_newer_log_is_refused(gate, cli, line, change, problem):
    log = gate(HEAD).out / "calls.jsonl"
    lines = log.read_text().splitlines()
    lines[line] = json.dumps(json.loads(lines[line]) | change)
    log.write_text("\n".join(lines) + "\n")
    result = cli("report", log.parent)
    assert result.status == 2
    assert problem in result.verdict["problem"]
