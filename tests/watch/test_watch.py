"""`evalverdict watch`, night after night."""

import json
import os
import re
import time
from xml.etree import ElementTree

import pytest
import yaml

from gate.changes.keys import Keys
from gate.store.file import DAY
from tests.gating import test_runner
from tests.store.test_kept import TWO_SUITES
from tests.store.test_keys import CODE, ROOT
from tests.support import suites
from tests.support.model_server import completion, failure

DAMAGED = {"prompt.md": suites.DAMAGED}
CASES = 6


def weaker(request):
    answer = "<b>unsure</b>" if suites.ticket(request) % 2 else suites.labeller(request)
    return completion(answer, fingerprint="fp_weak")


@pytest.fixture
def night(repo, model, cli):
    repo.commit(suites.files(CASES))

    def run(answer=suites.labeller, *args):
        model.answer = answer
        model.requests.clear()
        return cli("watch", *args)

    return run


def days_later(monkeypatch, days):
    clock = time.time
    monkeypatch.setattr(time, "time", lambda: clock() + days * DAY)


def test_a_weaker_model_behind_the_name_is_the_providers_drop(night, repo, model, cli):
    first = night()
    assert (first.status, first.suite["outcome"], len(model.requests)) == (0, "started", 10 * CASES)
    assert (night().suite["outcome"], len(model.requests)) == ("steady", 2 * CASES)

    drop = night(weaker)
    part = drop.suite["provider"]
    assert (drop.status, part["change"], part["broke"], drop.suite["team"]) == (
        1,
        -0.5,
        ["c1", "c3", "c5"],
        None,
    )
    assert "The backend changed from `fp_test` to `fp_weak`" in drop.comment
    assert "at the provider" in ElementTree.parse(drop.out / "junit.xml").find(".//failure").get("message")
    page = (drop.out / "report.html").read_text()
    assert (page.count("<circle"), page.count('<line class="backend"'), "<b>" in page) == (3, 1, False)

    again = cli("report", "evalverdict-out", "--out", "again", EVALVERDICT_STORE="none")
    assert (again.status, again.verdict, (again.out / "report.html").read_text()) == (1, drop.verdict, page)

    assert night(weaker).status == 1 and len(model.requests) <= 4 * CASES
    assert night().suite["outcome"] == "steady"


def test_a_gain_becomes_the_baseline_so_its_loss_is_a_drop(repo, model, cli):
    repo.commit(suites.files(8))
    nights = []
    for model.answer in (weaker, suites.labeller, weaker):
        nights.append(cli("watch").suite)
    assert [night["outcome"] for night in nights] == ["started", "steady", "dropped"]
    assert (nights[-1]["provider"]["before"], nights[-1]["provider"]["after"]) == (1, 0.5)


@pytest.mark.parametrize(("answer", "status"), [(weaker, 1), (suites.labeller, 2)])
def test_a_night_that_runs_out_of_time_keeps_a_confirmed_drop_and_passes_nothing(night, cli, answer, status):
    """The minutes end every suite at once, as this log's last record now says."""
    night()
    log = night(answer).out / "calls.jsonl"
    records = [json.loads(line) for line in log.read_text().splitlines()]
    last_call = [record for record in records if record["type"] == "call"][-1]
    records[-1:] = [last_call | {"run": last_call["run"] + 1}, records[-1] | {"problem": "Out of time."}]
    log.write_text("".join(json.dumps(record) + "\n" for record in records))
    assert cli("report", "evalverdict-out").status == status


def test_a_drop_that_was_confirmed_within_the_budget_stays_open(night, repo):
    night()
    repo.commit(suites.files(CASES, top=f"budget: {{calls: {4 * CASES + 1}}}"))
    assert night(weaker).status == 1
    cut_short = night()
    assert cut_short.status == 2 and "The budget of 25 calls" in cut_short.suite["problem"]
    repo.commit(suites.files(CASES, top=f"budget: {{calls: {2 * CASES + 1}}}"))
    assert night(weaker).status == 1


def test_an_accepted_level_is_the_last_nights_and_no_lower(night):
    night()
    night(weaker)
    assert night(weaker, "--accept").status == night(weaker).status == 0
    assert night(lambda request: "unsure", "--accept").status == 1


def test_both_parts_are_told_apart_on_todays_cases(night, repo):
    night()
    commit = repo.commit(DAMAGED | {"cases.csv": suites.cases(range(CASES + 2))}, "Hurry @everyone")
    repo.commit({"README.md": "Hello"})
    result = night(weaker)
    provider, team = result.suite["provider"], result.suite["team"]
    assert (provider["status"], provider["change"], provider["cases"]) == ("drop", -0.5, CASES)
    assert (team["status"], team["change"], team["cases"]) == ("drop", -0.5, CASES + 2)
    assert [each["id"] for each in result.suite["commits"]] == [commit]
    assert "`Hurry @everyone`" in result.comment and result.suite["nights"][-1]["new_prompts"]


def test_the_teams_drop_does_not_age_out_and_ends_with_a_mend(night, repo, monkeypatch):
    repo.commit(DAMAGED)
    assert night().status == 1
    days_later(monkeypatch, 50)
    assert night().status == 1
    repo.commit({"prompt.md": suites.REWORDED})
    assert night().status == 0


def test_a_change_of_over_a_month_ago_is_not_looked_at(night, repo, monkeypatch):
    commit = repo.commit(DAMAGED)
    days_later(monkeypatch, 31)
    result = night()
    assert (result.status, result.verdict["earlier"]["id"], result.suite["team"]) == (0, commit, None)


def test_a_drop_of_the_model_that_the_team_moved_to_is_not_the_teams(night, repo):
    repo.commit({"evalverdict.yml": suites.CONFIG.replace("gpt-4o-mini", "next")})
    night()
    result = night(lambda request: (weaker if request.body["model"] == "next" else suites.labeller)(request))
    assert (result.suite["provider"]["status"], result.suite["team"]["change"]) == ("drop", 0)


def test_a_retired_model_costs_one_night(night, repo):
    def retired(request):
        return suites.labeller(request) if request.body["model"] == "next" else failure(404, "No such model.")

    night()
    repo.commit({"evalverdict.yml": suites.CONFIG.replace("gpt-4o-mini", "next")})
    result = night(retired)
    assert result.status == 2 and "No such model" in result.output
    assert night(retired).suite["outcome"] == "steady"


def test_a_drop_is_not_over_because_its_checks_were_edited(night, repo):
    night()
    night(weaker)
    repo.commit({"evalverdict.yml": suites.CONFIG.replace("equals", "contains")})
    assert night(weaker).status == 2
    assert "its score is not back" in night(weaker).suite["problem"]
    assert night().status == 0


def test_nor_because_a_drop_of_the_teams_came_and_went_meanwhile(night, repo):
    night()
    night(weaker)
    repo.commit({"evalverdict.yml": suites.CONFIG.replace("equals", "contains")} | DAMAGED)
    assert night(weaker).suite["team"]["status"] == "drop"
    repo.commit({"prompt.md": suites.PROMPT})
    assert night(weaker).status == 2
    assert night().status == 0


def test_nor_because_the_earlier_model_was_retired_until_it_is_accepted(night, repo):
    def retired(request):
        return weaker(request) if request.body["model"] == "next" else failure(404, "No such model.")

    repo.commit({"evalverdict.yml": suites.CONFIG.replace("gpt-4o-mini", "next")})
    assert night(lambda each: (weaker if each.body["model"] == "next" else suites.labeller)(each)).status == 1
    assert [night(retired).status, night(retired).status, night(retired, "--accept").status] == [2, 2, 0]


def test_nor_because_another_suites_model_was_retired(night, repo):
    def retired(request):
        return failure(404, "No such model.") if request.body["model"] == "old" else suites.labeller(request)

    repo.commit({"evalverdict.yml": TWO_SUITES.replace("gpt-4o-mini", "old", 1), "other.md": suites.PROMPT})
    night()
    night(suites.labeller, "--accept")
    repo.commit({"evalverdict.yml": TWO_SUITES, "other.md": suites.DAMAGED})
    assert [night(retired).status, night(retired).status] == [1, 1]


def test_a_model_that_mostly_stops_answering_has_dropped(night):
    def cut_off(request):
        return completion("Let me", finish_reason="length") if suites.ticket(request) else "team0"

    assert "were cut off" in night(cut_off).suite["problem"]
    night()
    result = night(cut_off)
    assert (result.status, len(result.suite["provider"]["broke"])) == (1, CASES - 1)


def test_a_suite_with_no_earlier_prompts_is_not_called_unchanged(night, repo):
    config = suites.CONFIG.replace("triage", "other")
    repo.commit(DAMAGED | {"evalverdict.yml": config, "cases.csv": suites.cases(range(10, 16))})
    comment = night().comment
    assert "no change" not in comment and "The team's part is unknown for `other`" in comment


def test_renaming_a_suite_ends_no_drop_and_keeps_its_nights(night, repo):
    night()
    repo.commit(DAMAGED)
    first_seen = night().suite["first_seen"]
    for name in ("sorting", "routing"):
        repo.commit({"evalverdict.yml": suites.CONFIG.replace("triage", name)})
        result = night()
        assert (result.status, result.suite["name"], result.suite["first_seen"]) == (1, name, first_seen)


def test_renaming_a_runner_hides_no_drop_at_the_provider(repo, cli, tmp_path):
    env = {"RUNS": str(tmp_path / "runs")}
    repo.commit(test_runner.FILES | {"app.py": BY_PROVIDER})
    name = cli("watch", **env).suite["name"]
    config = test_runner.FILES["evalverdict.yml"].replace(f"{name}:", "renamed:", 1)
    repo.commit({"evalverdict.yml": config})
    suite = cli("watch", WEAK="yes", **env).suite
    assert (suite["name"], suite["provider"]["status"]) == ("renamed", "drop")


def test_an_outage_is_no_drop_and_leaves_no_trace(night):
    night()
    assert night(lambda request: failure(401)).status == 2
    assert len(night().suite["nights"]) == 2


def test_the_teams_code_is_watched_too(repo, cli):
    repo.commit(suites.files(CASES) | CODE)
    repo.commit({"app.py": CODE["app.py"].replace("return", "return 'team0' or")})
    result = cli("watch")
    assert (result.status, len(result.suite["team"]["broke"])) == (1, CASES - 1)


def test_a_runner_is_watched(repo, cli, tmp_path):
    env = {"RUNS": str(tmp_path / "runs")}
    repo.commit(test_runner.FILES | {"evalverdict.yml": test_runner.config("paths: [app.py]")})
    repo.commit({"app.py": test_runner.BAD})
    result = cli("watch", **env)
    assert (result.status, result.suite["team"]["change"], len(result.suite["commits"])) == (1, -0.5, 1)
    assert cli("watch", **env).suite["provider"]["status"] == "steady"


BY_PROVIDER = "import os\ndef label(case): return 'unsure' if case % 2 and os.environ.get('WEAK') else case\n"


def test_no_variable_of_the_job_ends_a_baseline(repo, cli, tmp_path):
    env = {"RUNS": str(tmp_path / "runs")}
    repo.commit(test_runner.FILES | {"app.py": BY_PROVIDER.replace("WEAK", "CHAT_MODEL")})
    assert cli("watch", **env).status == 0
    assert cli("watch", CHAT_MODEL="smaller", **env).suite["provider"]["status"] == "drop"


@pytest.mark.parametrize(("weak", "status"), [("yes", "drop"), ("", "steady")])
def test_a_test_that_is_added_leaves_the_others_their_baseline(repo, cli, tmp_path, weak, status):
    env = {"RUNS": str(tmp_path / "runs")}
    repo.commit(test_runner.FILES | {"app.py": BY_PROVIDER})
    assert cli("watch", **env).status == 0
    repo.commit({"evals/test_labels.py": test_runner.TESTS.replace("range(12)", "range(13)")})
    result = cli("watch", WEAK=weak, **env)
    assert (result.status, result.suite["provider"]["status"]) == (int(bool(weak)), status)


def test_a_runners_history_under_an_older_releases_keys_carries_on(repo, cli, tmp_path, monkeypatch):
    env = {"RUNS": str(tmp_path / "runs")}
    repo.commit(test_runner.FILES | {"app.py": BY_PROVIDER})
    with monkeypatch.context() as older:
        older.setattr(Keys, "cases", Keys.former_cases)
        assert cli("watch", **env).status == 0
    assert cli("watch", WEAK="yes", **env).suite["provider"]["status"] == "drop"


def test_one_broken_test_is_a_runners_drop_as_it_is_in_a_pull_request(repo, cli, tmp_path):
    repo.commit(test_runner.FILES)
    repo.commit({"app.py": test_runner.ONE_BROKEN})
    result = cli("watch", RUNS=str(tmp_path / "runs"))
    assert (result.status, result.suite["team"]["broke"]) == (1, ["labels > t0"])


def test_one_broken_case_is_no_drop_of_a_prompt_suite(repo, model, cli):
    repo.commit(suites.files(12))
    model.answer = suites.labeller
    cli("watch")
    model.answer = lambda request: suites.labeller(request) if suites.ticket(request) else "unsure"
    assert cli("watch").status == 0


def test_the_page_has_each_cases_earlier_answer_beside_tonights(night):
    night()
    result = night(weaker)
    page = (result.out / "report.html").read_text()
    cases = json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', page)[1])
    sides = [(cases[0][side]["result"][0], cases[0][side]["answers"][0]["text"]) for side in ("base", "head")]
    assert (cases[0]["id"], sides[0], sides[1][1]) == ("c1", ("10/10", "team1"), "<b>unsure</b>")
    assert "`team1`" in result.comment


def test_a_change_that_the_gate_passes_opens_no_issue_that_night(night, repo, cli, model):
    def trading(request):
        """The new prompt mends two cases, and breaks one."""
        wrong = {0} if "Please" in request.text else {1, 2}
        return "unsure" if suites.ticket(request) in wrong else suites.labeller(request)

    repo.commit(suites.files(20))
    night(trading)
    repo.write({"prompt.md": suites.REWORDED})
    assert cli("run").status == 0
    repo.commit()
    assert night(trading).suite["team"]["status"] == "steady"


def test_a_store_that_forgets_cannot_be_watched_with(night):
    result = night(suites.labeller, "--store", os.devnull)
    assert result.status == 2 and "can't be written" in result.verdict["problem"]


def test_a_night_that_was_killed_while_confirming_is_not_steady(night, cli):
    night()
    log = night(weaker).out / "calls.jsonl"
    lines = log.read_text().splitlines(keepends=True)
    last_past = max(number for number, line in enumerate(lines) if json.loads(line)["type"] == "past")
    log.write_text("".join(lines[: last_past + 5]))
    assert cli("report", "evalverdict-out").status == 2


def test_init_writes_the_workflow_only_when_asked_and_plan_gives_its_cost(repo, cli):
    file = repo.path / ".github/workflows/evalverdict-watch.yml"
    cli("init", OPENAI_BASE_URL="")
    assert not file.exists()
    assert (
        f"In .github/workflows/{file.name}, replace OWNER"
        in cli("init", "--watch", OPENAI_BASE_URL="").output
    )
    assert yaml.safe_load(file.read_text()) == yaml.safe_load(
        (ROOT / "examples/workflows/watch.yml").read_text()
    )
    repo.commit(suites.files(CASES))
    assert f"every night: about {126 * CASES} calls, at $0.0" in cli("plan").output
