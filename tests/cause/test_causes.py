"""The cause of a hold, through the command line and a loopback model."""

import json
import os
import re
import signal
import tempfile

import pytest

from tests.cause.prompts import RULES, TWO_RUNS, edited, prompt
from tests.support import suites
from tests.support.model_server import failure
from tests.support.suites import ticket


@pytest.fixture
def hold(repo, model, cli):
    """Runs a pull request on a model that fails the requests for which `harmed` is true."""

    def run(
        head, harmed=lambda request: "Guess" in json.dumps(request.body), *, base=None, top="", config=()
    ):
        model.answer = lambda request: "unsure" if harmed(request) else f"team{ticket(request)}"
        repo.commit(suites.files(6, f"{TWO_RUNS}\n{top}") | {"prompt.md": prompt(RULES)} | (base or {}))
        repo.write(head)
        result = cli("run", "--base", "main", *config)
        assert result.status == 1, result.output
        return result

    return run


def places(result):
    return [(cause["file"], cause["line"]) for cause in result.suite["causes"]]


def searching(repo):
    """The verdict is written before the search begins."""
    return (repo.path / "evalverdict-out/verdict.json").exists()


def searched(result):
    return [call for call in result.records() if call["side"].startswith("cause:")]


def test_the_harmful_line_of_eight_is_named_everywhere(hold, model, cli):
    result = hold({"prompt.md": edited(r3="Rule 3 is to Guess.")})
    assert places(result) == [("prompt.md", 3)]
    assert result.suite["causes"][0]["undo"] == {"line": 3, "end_line": 3, "text": "Rule 3 is to be kind.\n"}
    assert "**The cause is line 3 of `prompt.md`:** with that edit undone, all 6 cases" in result.comment
    assert "```diff\n- Rule 3 is to be kind.\n+ Rule 3 is to Guess.\n```" in result.comment
    assert "The cause is line 3 of prompt.md" in result.output
    assert '"diff-added">Rule 3 is to Guess.<' in (result.out / "report.html").read_text()
    assert 0 < len(searched(result)) <= 200
    assert "cause:control" in {call["side"] for call in searched(result)}
    assert result.verdict["calls"] == len(model.requests)

    model.requests.clear()
    assert cli("report", result.out, "--out", "again").verdict == result.verdict
    assert cli("run", "--base", "main", "--resume").suite["causes"] == result.suite["causes"]
    assert model.requests == []


def test_the_search_changes_nothing_else_and_can_be_turned_off(hold):
    head = {"prompt.md": edited(r3="Guess.")}
    on, off = hold(head).suite, hold(head, top="find_cause: false")
    assert searched(off) == off.suite["causes"] == []
    judged = ("verdict", "rules", "base", "head", "delta", "broke", "flaky", "runs", "fingerprints")
    assert {key: on[key] for key in judged} == {key: off.suite[key] for key in judged}


def test_a_lone_edit_is_named_without_a_call(hold):
    result = hold({"prompt.md": "{# A note. #}" + prompt(RULES).replace("5 is to be kind", "5 is to Guess")})
    assert places(result) == [("prompt.md", 5)]
    assert searched(result) == []
    assert "the only edit" in result.comment


def test_a_kept_hold_has_its_cause_on_todays_line(hold, repo, model, cli):
    head = prompt(RULES).replace("5 is to be kind", "5 is to Guess")
    hold({"prompt.md": head})
    repo.write({"prompt.md": "{# A note. -#}\n" + head})
    model.requests.clear()
    result = cli("run", "--base", "main")
    assert (places(result), model.requests) == ([("prompt.md", 6)], [])


def test_two_edits_that_each_do_harm(hold):
    head = {"prompt.md": edited(r2="Rule 2 is to Guess.", r7="Rule 7 is to Hurry.")}
    result = hold(head, lambda request: ("Guess" if ticket(request) % 2 else "Hurry") in request.text)
    assert places(result) == [("prompt.md", 2), ("prompt.md", 7)]
    assert "with both undone" in result.comment


def test_two_edits_that_harm_only_together(hold):
    head = {"prompt.md": edited(r2="Rule 2 is to Guess.", r7="Rule 7 is to Hurry.")}
    result = hold(head, lambda request: "Guess" in request.text and "Hurry" in request.text)
    assert places(result) == [("prompt.md", 2), ("prompt.md", 7)]
    assert "undo either" in result.comment


def test_a_drop_that_does_not_come_back_names_no_edit(hold, repo):
    result = hold({"prompt.md": edited()}, lambda request: "nice" in request.text and not searching(repo))
    assert places(result) == []
    assert "No one edit could be shown to explain the drop" in result.comment


def test_a_prompt_that_is_rewritten_whole_names_no_edit(hold):
    lines = ["You sort tickets.", "Guess when unsure.", "One word only.", "No greetings.", "Here: {{ text }}"]
    result = hold({"prompt.md": "\n".join(lines)})
    assert places(result) == searched(result) == []
    assert "rewritten whole" in result.comment


def test_for_code_that_calls_no_model_a_files_only_edit_is_named(hold):
    app = "import a, b\ndef answer(case):\n    return case['text'].replace('ticket ', a.WORD + b.WORD)\n"
    config = suites.config(TWO_RUNS).replace(
        "model: gpt-4o-mini\n    prompt: prompt.md", "python: app.py:answer"
    )
    base = {"evalverdict.yml": config, "app.py": app, "a.py": "WORD = 'te'\n", "b.py": "\nWORD = 'am'\n"}
    head = {"a.py": "WORD = 't' + 'e'\n", "b.py": "\nWORD = 'a'\n"}
    result = hold(head, base=base, config=["--concurrency", 1])
    assert places(result) == [("b.py", 2)]
    assert "The cause is line 2 of `b.py`" in result.comment


def test_a_search_among_many_files_keeps_few_copies_on_disk(hold, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    app = f"""\
        import glob, m5
        def answer(case):
            copies = len(glob.glob("{tmp_path}/evalverdict-*/copy"))
            return {{"output": case["text"].replace("ticket ", m5.WORD), "copies": copies}}
    """
    config = suites.config(TWO_RUNS).replace(
        "model: gpt-4o-mini\n    prompt: prompt.md", "python: app.py:answer"
    )
    base, head = ({f"m{n}.py": f"WORD = 'team'{end}\n" for n in range(12)} for end in ("", "  # tidy"))
    base |= {"evalverdict.yml": config, "app.py": app}
    result = hold(head | {"m5.py": "WORD = 'x'\n"}, base=base, config=["--concurrency", 1])
    assert places(result) == [("m5.py", 1)]
    searched = [call for call in result.records() if call["side"].startswith("cause:")]
    assert len({call["side"] for call in searched}) > 6
    assert max(call["metadata"]["copies"] for call in searched) == 5


def test_suites_with_the_same_edits_share_one_search(hold):
    other = suites.CONFIG.removeprefix("suites:\n").replace("triage", "other")
    base = {"evalverdict.yml": f"{TWO_RUNS}\n{suites.CONFIG}{other}"}
    result = hold({"prompt.md": edited(r3="Guess.")}, base=base)
    assert [suite["causes"][0]["line"] for suite in result.verdict["suites"]] == [3, 3]
    assert len(result.records("cause")) == result.comment.count("The cause is") == 1


def test_the_hold_stands_when_the_budget_runs_out(hold, model):
    result = hold({"prompt.md": edited(r3="Guess.")}, top="budget: {calls: 40}")
    assert len(model.requests) == 40
    assert places(result) == []
    assert result.suite["cause_search"]["outcome"] == "stopped"
    assert result.suite["problem"] is None


@pytest.mark.parametrize("trouble", ["refusal", "signal"])
def test_the_hold_stands_when_the_search_fails(trouble, repo, model, cli):
    def answer(request):
        if not searching(repo):
            return "unsure" if "Guess" in request.text else f"team{ticket(request)}"
        if signals:
            os.kill(os.getpid(), signals.pop())
        return failure(401)

    model.answer, signals = answer, [signal.SIGINT] * (trouble == "signal")
    repo.commit(suites.files(6, TWO_RUNS) | {"prompt.md": prompt(RULES)})
    repo.write({"prompt.md": edited(r3="Guess.")})
    result = cli("run", "--base", "main", "--concurrency", 1)
    assert result.status == 1
    assert "The search for the cause did not finish" in result.comment
    assert cli("report", result.out, "--out", "again").verdict == result.verdict


def test_plan_counts_the_search(repo, cli):
    repo.commit(suites.files(6, TWO_RUNS) | {"prompt.md": prompt(RULES)})
    repo.write({"prompt.md": edited()})
    rows = {line.split("  ")[0]: line for line in cli("plan", "--base", "main").output.splitlines()}
    assert "0 to 200" in rows["Finding the cause"]
    alone, total = (int(re.search(r"to (\d+)\)", rows[name])[1]) for name in ("triage", "Total"))
    assert total == alone + 200
