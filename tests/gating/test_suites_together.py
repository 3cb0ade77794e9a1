"""One verdict for several suites, through the real pipeline."""

import json
import random
import threading
import time
from collections import Counter
from xml.etree import ElementTree

from tests.support import suites
from tests.support.model_server import completion

NAMES = "abcdefgh"


def split(top="", own=None, count=25):
    """Eight suites on one prompt. `own` has further lines for some of them."""
    body = "".join(
        f"  {name}:\n    model: m\n    prompt: prompt.md\n    cases: {name}.csv\n"
        f'    checks: [{{equals: "{{{{ label }}}}"}}]\n    {(own or {}).get(name, "")}\n'
        for name in NAMES
    )
    tables = {f"{name}.csv": suites.cases(range(n * count, (n + 1) * count)) for n, name in enumerate(NAMES)}
    return {"evalverdict.yml": f"{top}\nsuites:\n{body}", **tables}


def failing(fails):
    """A model that is wrong when `fails(ticket, is_head, nth call)`."""
    asked, lock = Counter(), threading.Lock()

    def answer(request):
        key = suites.ticket(request), "Please" in request.text
        with lock:
            asked[key] += 1
            return "unsure" if fails(*key, asked[key]) else f"team{key[0]}"

    return answer


def run(repo, cli, files, *args):
    repo.commit(suites.files() | files)
    repo.write({"prompt.md": suites.REWORDED})
    return cli("run", "--base", "main", *args)


def test_one_fix_does_not_excuse_six_breaks(repo, model, cli):
    model.answer = failing(lambda ticket, head, _: ticket < 6 if head else ticket == 6)
    result = run(repo, cli, suites.files(200))
    assert (result.status, result.suite["rules"]) == (1, ["only-breaks"])
    assert "Hold: 6 cases broke in `triage`\n" in result.comment
    assert "6 cases broke, 1 was fixed." in result.comment
    assert "two broken cases hold a change. Each case that improves excuses three breaks." in result.comment


def test_a_safety_suite_that_loses_3_of_10_is_held_although_another_suite_gained(repo, model, cli):
    model.answer = failing(lambda ticket, head, _: ticket < 3 if head else 10 <= ticket < 14)
    config = suites.CONFIG + suites.CONFIG.replace("suites:\n  triage", "  safety").replace(
        "cases.", "safety."
    )
    tables = {"safety.csv": suites.cases(range(10)), "cases.csv": suites.cases(range(10, 50))}
    result = run(repo, cli, {"evalverdict.yml": config, **tables})
    assert result.status == 1
    assert "Hold: this change makes `safety` worse, 100% → 70%" in result.comment
    assert "a drop this large is held when it repeats" in result.comment


def test_one_case_breaking_in_each_of_eight_suites_is_held(repo, model, cli):
    model.answer = failing(lambda ticket, head, _: head and ticket % 12 == 0)
    result = run(repo, cli, split(count=12))
    assert result.status == 1
    assert all(suite["verdict"] == "hold" and len(suite["broke"]) == 1 for suite in result.verdict["suites"])
    assert cli("report", result.out, "--out", "again").verdict == result.verdict


def test_a_drop_that_only_the_suites_together_show_is_carried_by_those_that_fell(repo, model, cli):
    model.answer = failing(lambda ticket, head, nth: head and ticket < 175 and ticket % 25 < 2 and nth % 2)
    result = run(repo, cli, split("policy: {repeats: 4, early_stop: false}"))
    assert result.status == 1
    assert [suite["rules"] for suite in result.verdict["suites"]] == [["together"]] * 7 + [[]]
    assert result.verdict["together"]["held"]
    assert "when the suites are taken together" in result.comment
    assert ElementTree.parse(result.out / "junit.xml").getroot().get("failures") == "7"


def test_a_suites_own_policy_is_the_bases_and_keeps_the_other_keys(repo, model, cli):
    model.answer = failing(lambda ticket, head, _: head and ticket in (0, 1, 12, 13))
    repo.commit(suites.files() | split("policy: {repeats: 3}", {"a": "policy: {tolerance: 30}"}, count=12))
    loosened = {"a": "policy: {tolerance: 30}", "b": "policy: {tolerance: 30}"}
    repo.write({"prompt.md": suites.REWORDED} | split("policy: {repeats: 3}", loosened, count=12))
    verdict = cli("run", "--base", "main").verdict
    first, second = verdict["suites"][:2]
    assert (first["verdict"], second["verdict"]) == ("pass", "hold")
    assert (first["policy"]["tolerance"], first["policy"]["repeats"], second["policy"]) == (30, 3, None)
    assert verdict["settings_edited"] == ["policy"]


def test_suites_can_be_picked(repo, model, cli):
    model.answer = suites.labeller
    result = run(repo, cli, split(count=12), "--suite", "b", "--suite", "d")
    assert [suite["name"] for suite in result.verdict["suites"]] == result.verdict["picked"] == ["b", "d"]
    assert len(model.requests) == 2 * 12 * 4
    assert "--suite b --suite d" in result.comment
    assert cli("run", "--base", "main", "--resume").status == 2
    unknown = cli("plan", "--base", "main", "--suite", "z")
    assert unknown.status == 2
    assert "There is no suite 'z'" in unknown.output


def test_non_inferior_says_how_many_cases_it_would_take(gate):
    result = gate(
        {"prompt.md": suites.REWORDED}, base=suites.files(top="policy: {rule: non-inferior, tolerance: 5}")
    )
    assert (result.status, result.suite["doubt"], result.suite["cases_needed"]) == (2, "not-shown", 40)
    assert "40 cases" in result.comment


def test_a_follow_up_starts_before_the_round_has_ended(repo, model, cli):
    followed = threading.Event()

    def fails(ticket, head, nth):
        if ticket == 0 and nth == 3:
            followed.set()
        return ticket == 0 and head

    answer = failing(fails)
    waited = []

    def slow_until_followed(request):
        if suites.ticket(request) == 1:
            waited.append(followed.wait(20))
        return answer(request)

    model.answer = slow_until_followed
    run(repo, cli, {}, "--concurrency", "16")
    assert waited and all(waited)


def test_the_order_of_arrival_decides_nothing(repo, model, cli):
    def answer(request):
        """The seed tells the calls to a case apart."""
        time.sleep(random.random() / 200)
        chance = random.Random(f"{request.text} {request.body['seed']}").random()
        return f"team{suites.ticket(request)}" if chance < 0.7 else "unsure"

    model.answer = answer
    first = run(repo, cli, suites.files(20, suite="params: {seed: 1}"), "--concurrency", "2")
    second = cli("run", "--base", "main", "--out", "second", "--concurrency", "32")
    made = [
        sorted((c["side"], c["case"], c["run"], c["score"]) for c in r.records()) for r in (first, second)
    ]
    assert any(call["extra"] for call in first.records())
    assert made[0] == made[1]
    assert first.suite["delta"] == second.suite["delta"]


def test_a_suite_that_cannot_run_does_not_keep_the_others_waiting(repo, model, cli):
    model.answer = failing(lambda ticket, head, _: head and ticket % 12 < 2)
    keyless = "endpoints: {other: {base_url: '%s', key_env: UNSET_KEY}}" % model.url  # noqa: UP031
    result = run(repo, cli, split(keyless, {"c": "endpoint: other"}, count=12))
    assert [suite["verdict"] for suite in result.verdict["suites"]] == [*["hold"] * 2, "error", *["hold"] * 5]


def test_plan_shows_the_likely_calls_between_the_bounds(repo, cli):
    repo.commit(suites.files(200))
    repo.write({"prompt.md": suites.REWORDED})
    assert "1,204 (800 to 5,200)" in cli("plan", "--base", "main").output


def test_noise_says_what_the_suites_can_detect_together(repo, model, cli):
    model.answer = failing(lambda ticket, _, nth: (ticket + nth) % 5 == 0)
    repo.commit(suites.files() | split(count=10))
    result = cli("noise", "--repeats", "3")
    noise = json.loads((result.out / "noise.json").read_text())
    assert noise["together"]["detectable_drop"] < noise["suites"][0]["noise"]["detectable_drop"] / 2
    assert "Together, the 8 suites" in result.output


def test_noise_shows_the_cases_that_always_fail_and_each_tags_score(repo, model, cli):
    model.answer = failing(lambda ticket, *_: ticket < 3)
    rows = (f"c{n},ticket {n},team{n},{'refunds' if n < 3 else 'login'}" for n in range(8))
    repo.commit(suites.files() | {"cases.csv": "\n".join(["id,text,label,tags", *rows])})
    text = " ".join(cli("noise", "--repeats", "2").output.split())
    assert "Always fails" in text
    assert "c2 unsure equals" in text
    assert "refunds 3 0.0% login 5 100.0%" in text


def test_a_large_rise_in_cost_is_in_the_heading(repo, model, cli):
    model.answer = lambda request: completion(
        suites.labeller(request), usage=(2000 if "Please" in request.text else 1000, 0), model="gpt-4o-mini"
    )
    assert run(repo, cli, {}).comment.splitlines()[0].endswith("; cost is up 100%")
