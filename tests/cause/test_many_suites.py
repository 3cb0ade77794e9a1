"""What a reviewer is told when eight suites change at once, each in its own prompt."""

from collections import Counter
from threading import Lock

import pytest
import yaml

from tests.support import suites
from tests.support.suites import ticket


@pytest.fixture
def pull(repo, model, cli):
    """Suite N has the tickets from 100 N on. `fails` takes a ticket, its side and how often it was asked."""

    def run(fails, top=None, cases=20):
        asked, lock = Counter(), Lock()

        def answer(request):
            with lock:
                asked[request.text] += 1
                wrong = fails(ticket(request), "Please" in request.text, asked[request.text])
            return "" if wrong else f"team{ticket(request)}"

        model.answer, suite = answer, yaml.safe_load(suites.CONFIG)["suites"]["triage"]
        config = {f"s{n}": suite | {"prompt": f"{n}.md", "cases": f"{n}.csv"} for n in range(8)}
        files = {f"{n}.csv": suites.cases(range(100 * n, 100 * n + cases)) for n in range(8)}
        files["evalverdict.yml"] = yaml.safe_dump({"suites": config, **(top or {})})
        repo.commit(files | {f"{n}.md": suites.PROMPT for n in range(8)})
        repo.write({f"{n}.md": suites.REWORDED for n in range(8)})
        return cli("run", "--base", "main")

    return run


def blamed(result):
    return [suite["name"] for suite in result.verdict["suites"] if suite["causes"]]


def test_a_suite_that_slips_once_is_not_blamed_for_a_hold_of_the_others(pull):
    def fails(number, head, turn):
        return head and (number % 100 < 2 if number < 700 else (number, turn) == (700, 1))

    result = pull(fails)
    assert "together" in result.verdict["suites"][7]["rules"]
    assert blamed(result) == [f"s{n}" for n in range(7)]
    assert result.comment.partition("<details>")[0].count("The cause is") == 2
    assert "Undo or mend those edits" in result.comment.partition("<details>")[0]
    assert "The cause in other suites (5)" in result.comment


def test_suites_that_broke_beside_a_held_one_are_held_too(pull):
    result = pull(lambda number, head, _: head and number % 100 < (20 if number < 100 else 3))
    assert {suite["verdict"] for suite in result.verdict["suites"]} == {"hold"}
    assert "when the suites are taken together" in result.comment
    assert len(blamed(result)) == 8
    assert result.comment.count("Calls that went wrong") == 1


def test_a_suite_that_broke_beside_a_held_one_gets_no_tick(pull):
    result = pull(lambda number, head, _: head and (number < 20 or number in (100, 101)))
    assert result.verdict["suites"][1]["verdict"] == "pass"
    assert not any("✅" in line and "`s1`" in line for line in result.comment.splitlines())


def test_a_gain_over_all_the_suites_is_the_heading(pull):
    result = pull(lambda number, head, _: not head and number % 100 == 0, cases=10)
    assert "Pass: the score over all the suites improved by 10.0 points" in result.comment


def test_a_tolerated_drop_over_all_the_suites_is_the_heading(pull):
    result = pull(lambda number, head, _: head and number % 100 == 0, {"policy": {"tolerance": 15}}, 10)
    assert "Pass: the score over all the suites is 10.0 points lower, within the tolerance" in result.comment
