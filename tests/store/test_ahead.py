"""The head runs before a fresh base does. A bad spell that hits only one side then decides nothing."""

import itertools
import json
import shutil

import pytest
import yaml

from tests.store.second_push import AGAIN, CASES, base_calls, wrong_on
from tests.store.test_answers import CODE
from tests.support import suites

SEEDED = "params: {seed: 1}"  # so a request names its run
MANY = 100  # on fewer cases, one slip has the base run afresh
SLIPS = dict.fromkeys(range(3), (2,))
MORE_SLIPS = SLIPS | dict.fromkeys(range(3, 9), (3,)) | dict.fromkeys(range(9, 20), (4,))
ALWAYS = {number: [number % 10 + 1] for number in range(MANY)}  # a tenth of each run


def slipping(head=None, base=None):
    """Each side is wrong on these runs of these tickets."""

    def answer(request):
        number, slips = suites.ticket(request), head if "Kindly" in request.text else base
        return "unsure" if request.body["seed"] - 1 in (slips or {}).get(number, ()) else f"team{number}"

    return answer


@pytest.fixture
def slip(push):
    def run(head, base=None, *args, top="", cases=MANY):
        return push(slipping(), slipping(head, base), AGAIN, *args, base=suites.files(cases, top, SEEDED))

    return run


def whole_runs(result):
    calls = [call for call in result.records() if not call["extra"]]
    return [
        max((call["run"] for call in calls if call["side"] == side), default=0) for side in ("base", "head")
    ]


def test_a_slip_has_the_head_run_again_before_the_base_does(slip, cli, store_folder):
    result = slip(SLIPS)
    assert (result.status, result.suite["reuse"]["answers"], whole_runs(result)) == (0, 2 * MANY, [0, 3])
    assert result.suite["reuse"]["saved_calls"] == MANY
    shutil.rmtree(store_folder)
    assert cli("report", result.out, "--out", "again").verdict == result.verdict


def test_a_pass_that_took_as_many_calls_as_a_fresh_run_claims_no_saving(slip):
    result = slip(SLIPS | {3: (2,)}, top="policy: {false_hold_rate: 0.01}")
    assert (result.status, whole_runs(result), result.suite["reuse"]["saved_calls"]) == (0, [0, 4], 0)
    assert "That saved" not in result.comment


@pytest.mark.parametrize(("repeats", "leans"), [(4, False), (5, True)])
def test_a_head_that_runs_ahead_leaves_room_for_two_more_runs(slip, repeats, leans):
    assert bool(slip(SLIPS, top=f"policy: {{repeats: {repeats}}}").suite["reuse"]) == leans


@pytest.mark.parametrize("repeats", [3, 4])
def test_few_repeats_let_no_bad_spell_on_the_base_hide_a_drop(push, repeats):
    calls = itertools.count()
    steady = slipping({number: range(number % 2 + 1, 40, 2) for number in range(12)})

    def answer(request):
        return "unsure" if 110 <= next(calls) < 126 else steady(request)

    top = f"find_cause: false\npolicy: {{repeats: {repeats}}}"
    assert push(slipping(), answer, base=suites.files(50, top, SEEDED)).status == 1


def test_a_head_that_keeps_slipping_meets_a_fresh_base_with_as_many_runs(slip):
    result = slip(MORE_SLIPS)
    base, head = whole_runs(result)
    assert (result.suite["reuse"], base) == (None, head)
    assert head > 2


def test_a_head_runs_ahead_no_further_than_repeats_allows(slip):
    result = slip(SLIPS, top="policy: {repeats: 2}")
    assert (result.suite["reuse"], whole_runs(result)) == (None, [2, 2])


@pytest.mark.parametrize("budget", ["calls: 450", "dollars: 0.0029"])
def test_a_head_does_not_run_ahead_on_a_budget_that_the_base_could_not_match(slip, budget):
    result = slip(MORE_SLIPS, MORE_SLIPS, top=f"budget: {{{budget}}}")
    assert (result.status, whole_runs(result)) == (0, [2, 2])


def test_only_the_suites_in_doubt_run_again(push):
    config = yaml.safe_load(suites.config("", SEEDED))
    other = {"cases": "other.csv", "policy": {"false_hold_rate": 0.02}}
    config["suites"]["other"] = config["suites"]["triage"] | other
    base = {"evalverdict.yml": yaml.dump(config), "other.csv": suites.cases(range(MANY, MANY + CASES))}
    result = push(slipping(), slipping(SLIPS | {3: (2,)}), base=suites.files(MANY) | base)
    runs = {each["name"]: len(each["head"]["runs"]) for each in result.verdict["suites"]}
    assert (result.status, base_calls(result), runs) == (0, 0, {"other": 2, "triage": 4})
    assert [each["reuse"]["saved_calls"] for each in result.verdict["suites"]] == [2 * CASES, 0]


def test_a_small_suites_head_that_is_behind_the_probes_meets_a_fresh_base(slip):
    result = slip({0: [2]}, cases=CASES)
    assert (result.status, result.suite["reuse"]) == (0, None)
    assert base_calls(result) >= 2 * CASES


def test_a_small_suites_head_that_slips_less_than_the_probes_passes_on_them(slip):
    result = slip({0: [2]}, {0: [1]}, cases=CASES)
    assert (result.status, result.suite["reuse"]["saved_calls"], base_calls(result)) == (0, CASES, CASES)
    assert f"{3 * CASES} of {3 * CASES} planned calls" in result.output


def test_a_run_that_probed_every_case_is_resumed_on_the_same_path(slip, cli):
    result = slip({0: [2]}, {0: [1]}, "--concurrency", "1", cases=CASES)
    lines = (result.out / "calls.jsonl").read_bytes().splitlines(keepends=True)
    for kept in (len(lines) - CASES - 5, len(lines) - CASES // 2, len(lines) - 1):
        (result.out / "calls.jsonl").write_bytes(b"".join(lines[:kept]))
        resumed = cli("run", "--base", "main", "--resume")
        assert (resumed.suite["delta"], whole_runs(resumed)) == (result.suite["delta"], [1, 2])


def test_a_bad_spell_that_only_the_head_met_is_no_hold(push, cli):
    calls = itertools.count()

    def answer(request):
        return wrong_on(range(CASES) if next(calls) < 10 else ())(request)

    result = push(wrong_on(()), answer)
    assert (result.status, result.suite["runs_left_out"], result.suite["delta"]["mean"]) == (0, 2, 0)
    assert "Each side's first 2 runs don't count." in result.comment
    assert cli("report", result.out, "--out", "again").verdict == result.verdict


@pytest.mark.parametrize(("flaky", "spoilt"), [(6, 4), (6, 16), (12, 16)])
def test_a_bad_spell_that_only_the_base_met_hides_no_drop(push, cli, flaky, spoilt):
    calls = itertools.count()
    steady = slipping({number: range(number % 2 + 1, 40, 2) for number in range(flaky)})

    def answer(request):
        return "unsure" if 110 <= next(calls) < 110 + spoilt else steady(request)

    result = push(slipping(), answer, base=suites.files(50, "find_cause: false", SEEDED))
    assert (result.status, result.suite["runs_left_out"], result.suite["base"]["mean"]) == (1, 2, 1)
    assert result.suite["provider_change"] is None
    assert cli("report", result.out, "--out", "again").verdict == result.verdict


def test_two_slips_in_fifty_steady_cases_are_not_waved_through(slip):
    assert (
        slip(
            {number: [1 + number % 2 if number < 2 else 3 + number % 8] for number in range(34)}, cases=50
        ).status
        == 1
    )


def test_a_drop_that_lasts_is_held_on_runs_that_were_made_side_by_side(slip):
    result = slip({number: range(number % 4 + 1, 11, 4) for number in range(CASES)}, cases=CASES)
    base, head = whole_runs(result)
    assert (result.status, result.suite["runs_left_out"]) == (1, 0)
    assert base == head > 2


@pytest.mark.parametrize("slips", [SLIPS, ALWAYS], ids=["passes", "holds"])
def test_a_run_is_resumed_to_the_same_verdict(slip, cli, slips):
    result = slip(slips, {12: [1]}, "--concurrency", "1")
    lines = (result.out / "calls.jsonl").read_bytes().splitlines(keepends=True)
    kinds = [json.loads(line)["type"] for line in lines]
    turn, runs = kinds.index("afresh" if result.status else "end"), whole_runs(result)
    assert result.status == (slips is ALWAYS)
    for kept in (turn - 30, turn, turn + 1, turn + 1 + MANY):
        (result.out / "calls.jsonl").write_bytes(b"".join(lines[:kept]))
        resumed = cli("run", "--base", "main", "--resume")
        assert (resumed.status, resumed.suite["delta"]) == (result.status, result.suite["delta"])
        assert whole_runs(resumed) == runs


def test_a_head_whose_own_code_gets_first_answers_wrong_is_not_excused(repo, cli):
    """As with a cache that is wrong on a miss."""
    body = (
        "    seen = pathlib.Path(__file__).with_name(case['text'])\n"
        "    if not seen.exists():\n"
        "        seen.touch()\n"
        "        return 'unsure'\n"
        "    return"
    )
    repo.commit(suites.files(CASES) | CODE)
    repo.write({"lib/words.py": "A = 1"})
    assert cli("run", "--base", "main").status == 0
    repo.write({"app.py": "import pathlib\n" + CODE["app.py"].replace("    return", body)})
    result = cli("run", "--base", "main")
    assert (result.status, result.suite["runs_left_out"]) == (1, 0)
