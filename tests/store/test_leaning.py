"""A pass may lean on the base's stored answers. A hold never does."""

import shutil
import threading
import time
from collections import Counter

import pytest

from tests.store.second_push import AGAIN, CASES, base_calls, wrong_on
from tests.store.test_answers import CODE
from tests.support import suites
from tests.support.model_server import failure


def test_a_harmless_push_asks_the_base_only_where_it_failed(push, model, cli, store_folder):
    result = push(wrong_on({3, 4}), wrong_on({3, 4}))
    assert result.status == 0
    assert (len(model.requests), base_calls(result)) == (2 * CASES + 2, 2)
    assert result.verdict["calls"] == 2 * CASES + 2
    assert (result.suite["reuse"]["answers"], result.suite["reuse"]["saved_calls"]) == (48, 46)
    assert result.suite["base"]["mean"] == pytest.approx(22 / 24)
    assert "48 stored answers, up to less than a minute old. That saved 46 calls" in result.comment
    shutil.rmtree(store_folder)
    assert cli("report", result.out, "--out", "again").verdict == result.verdict


def test_a_hold_rests_on_a_fresh_base(push):
    result = push(suites.labeller, suites.labeller, {"prompt.md": suites.DAMAGED})
    assert result.status == 1
    assert base_calls(result) >= 2 * CASES
    assert result.suite["reuse"] is result.suite["provider_change"] is None


def test_a_provider_that_got_worse_is_named_and_not_blamed_on_the_change(push):
    result = push(wrong_on(()), wrong_on(range(6)))
    assert result.status == 0
    assert (result.suite["provider_change"]["then"], result.suite["provider_change"]["now"]) == (1, 0.75)
    assert "The provider changed." in result.comment


def test_a_provider_that_got_better_hides_no_drop(push):
    """The head scores just what the stored base did."""
    assert push(wrong_on(range(6)), wrong_on(range(6), "Kindly")).status == 1


@pytest.mark.parametrize("critical", [False, True])
def test_few_broken_cases_are_still_held(push, critical):
    cases = suites.cases(range(CASES), "id,text,label,critical", "c{0},ticket {0},team{0},")
    base = {"cases.csv": cases.replace("team0,", "team0,yes") if critical else cases}
    assert push(wrong_on(()), wrong_on({0} if critical else {0, 1}, "Kindly"), base=base).status == 1


def test_another_backend_is_not_leaned_on(push):
    result = push(wrong_on(()), wrong_on((), fingerprint="fp_new"))
    assert (result.status, result.suite["reuse"], base_calls(result)) == (0, None, 2 * CASES)


@pytest.mark.parametrize(
    "top",
    [
        "limits: {latency: 1000}",
        "policy: {early_stop: false, repeats: 2}",
        "policy: {rule: range, repeats: 2}",
        "policy: {rule: non-inferior, repeats: 2, tolerance: 20}",
        "",
    ],
)
def test_some_settings_always_run_the_base(push, top):
    result = push(wrong_on(()), wrong_on(()), AGAIN, *["--fresh"] * (not top), base=suites.files(CASES, top))
    assert result.status == 0
    assert base_calls(result) >= 2 * CASES
    assert result.suite["reuse"] is None


@pytest.mark.parametrize(
    "config",
    [suites.config().replace("equals", "contains"), suites.config("prices: {gpt-4o-mini: {input: 3}}")],
    ids=["checks", "prices"],
)
def test_answers_that_were_graded_or_priced_otherwise_are_not_used(push, repo, cli, config):
    push(wrong_on(()), wrong_on(()))
    repo.commit(suites.files(CASES) | {"evalverdict.yml": config})
    repo.write(AGAIN)
    assert not cli("run", "--base", "main").records("stored")


def test_a_run_that_leaned_is_resumed_from_any_line(push, repo, cli):
    result = push(wrong_on({3}), wrong_on({3}))
    lines = (result.out / "calls.jsonl").read_bytes().splitlines(keepends=True)
    for kept in (10, 60, len(lines) - 1):
        (result.out / "calls.jsonl").write_bytes(b"".join(lines[:kept]))
        resumed = cli("run", "--base", "main", "--resume")
        assert (resumed.status, resumed.suite["delta"]["mean"]) == (0, 0)
        assert bool(resumed.suite["reuse"]) == (kept > 48)


def test_a_server_that_slowed_down_before_the_base_ran_is_no_gain_in_latency(push, model):
    def answer(request):
        time.sleep(0.4 * (len(model.requests) > 2 * CASES))
        return wrong_on((), fingerprint="fp_new")(request)

    result = push(wrong_on(()), answer)
    assert (result.suite["reuse"], result.suite["shifts"]) == (None, [])


def test_a_lost_probe_has_the_base_run_afresh(push, quick_retries):
    outage = iter(range(8))

    def answer(request):
        is_lost = request.text.startswith("Label") and next(outage, None) is not None
        return failure(500) if is_lost else wrong_on({3})(request)

    result = push(wrong_on({3}), answer)
    assert (result.status, result.suite["reuse"]) == (0, None)


def hanging(condition):
    body = f"    time.sleep(60 * (int(case['text'][7:]) in {condition}))\n    return"
    return {"app.py": "import time\n" + CODE["app.py"].replace("    return", body)}


@pytest.fixture
def push_code(repo, cli):
    def run(base, head):
        config = CODE["evalverdict.yml"].replace("paths:", "timeout: 1\n    paths:")
        repo.commit(suites.files(CASES) | CODE | base | {"evalverdict.yml": config})
        repo.write({"lib/words.py": "A = 1"})
        assert cli("run", "--base", "main").status == 0
        repo.write(head)
        return cli("run", "--base", "main")

    return run


def test_a_head_that_hangs_is_held_without_waiting_for_every_case(push_code):
    result = push_code(hanging("()"), hanging("range(99)"))
    assert (result.status, result.suite["rules"]) == (1, ["no-answer"])
    assert sum(call["side"] == "head" for call in result.records()) < 2 * CASES


def test_a_base_that_fails_every_call_today_excuses_no_broken_case(push_code, tmp_path):
    down = tmp_path / "down"
    body = f"    assert not os.path.exists({str(down)!r})\n    return"
    base = {"app.py": "import os\n" + CODE["app.py"].replace("    return", body)}
    # The head breaks one case, and takes down what the base needs.
    body = f"    os.makedirs({str(down)!r}, exist_ok=True)\n    return 'x' if case['text'] == 'ticket 0' else"
    result = push_code(base, {"app.py": "import os\n" + CODE["app.py"].replace("    return", body)})
    assert (result.status, result.suite["reuse"]) == (2, None)


def test_probes_of_cases_that_always_time_out_do_not_condemn_the_base(push_code):
    result = push_code(hanging("range(6)"), {"lib/words.py": "A = 2"})
    assert (result.status, base_calls(result)) == (0, 6)


def test_no_more_than_five_stored_runs_are_used(push):
    base = suites.files(CASES, "policy: {repeats: 7}")
    first = suites.files(CASES, "policy: {repeats: 7, early_stop: false}")
    push(wrong_on(()), wrong_on(()), AGAIN, base=first)
    result = push(wrong_on(()), wrong_on(()), {"prompt.md": "Now label this: {{ text }}\n"}, base=base)
    assert result.suite["reuse"]["answers"] == 5 * CASES


def every_other_call(numbers, prompt=""):
    asked, lock = Counter(), threading.Lock()

    def answer(request):
        with lock:
            asked[request.text] += 1
            return wrong_on(numbers if asked[request.text] % 2 == 0 else (), prompt)(request)

    return answer


def test_flaky_cases_that_the_provider_mended_hide_no_drop(push):
    assert push(every_other_call(range(4)), every_other_call(range(4), "Kindly")).status == 1


def test_cases_that_make_the_same_request_keep_their_own_answers(push):
    rows = "".join(f"c{number},ticket {number % 4},team{number % 4}\n" for number in range(CASES))
    result = push(wrong_on(()), wrong_on(()), base={"cases.csv": "id,text,label\n" + rows})
    assert result.suite["reuse"]["answers"] == 2 * CASES
