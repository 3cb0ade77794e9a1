"""`record` after a merge, and the pull requests with no key that live on its answers."""

import json
import time

import pytest
import yaml

from tests.github.conftest import act, hub  # noqa: F401
from tests.github.test_files import ROOT
from tests.proxy.test_suites import (
    APP,
    BROKEN_PARSER,
    CASES,
    COMMAND,
    KINDS,
    README,
    REWORDED,
    RUNNER,
    SERVICE,
    app,
    both_ways,
    every_kind,
)
from tests.support import suites
from tests.support.github_cache import Cache, Workflow
from tests.support.model_server import failure

JUDGED = """\
judge: gpt-4o
policy: {repeats: 3, early_stop: false}
suites:
  app:
    python: app.py:answer
    cases: cases.csv
    checks: [rubric: Is a team.]
    judge_examples:
      - {case: c1, answer: team1, pass: true}
      - {case: c2, answer: team2, pass: true}
      - {case: c1, answer: unsure, pass: false}
      - {case: c2, answer: unsure, pass: false}
"""
FORK = {"source": "stranger/shop"}


def files(kind="python", top="", suite=""):
    config = f"{top}\nsuites:\n  app: {{{KINDS[kind]}, {suite}}}\n"
    code = {"app.py": APP, "command.py": COMMAND, "service.py": SERVICE, "runner.py": RUNNER}
    return code | {"evalverdict.yml": config, "cases.csv": suites.cases(range(CASES))}


def labels_and_grades(request):
    if "rubric" not in request.text:
        return suites.labeller(request)
    passes = "unsure" not in request.text
    return json.dumps({"reason": "So.", "pass": passes, "score": int(passes)})


@pytest.fixture
def command(model, cli):
    model.answer = labels_and_grades

    def run(*args, **env):
        model.requests.clear()
        return cli(*args, *["--concurrency", 2] * (args[0] != "plan"), **env)

    return run


@every_kind
def test_a_pull_request_finds_all_that_was_recorded(repo, command, model, kind):
    repo.commit(files(kind))
    result = command("record")
    assert (result.status, len(model.requests)) == (0, 2 * CASES), result.output
    repo.write(README)
    assert (command("run", OPENAI_API_KEY="").status, model.requests) == (0, [])


@both_ways
def test_only_the_missing_answers_are_bought(repo, command, model, kind):
    repo.commit(files(kind))
    command("record")
    repo.commit(app("ask(PROMPT +", "ask(('Please ' if case['text'][-1] == '7' else '') + PROMPT +"))
    assert "14 of 16 requests had a stored answer" in command("record").output
    assert [suites.ticket(request) for request in model.requests] == [7, 7]


def test_an_answer_is_bought_again_before_it_expires(repo, command, model, monkeypatch):
    repo.commit(files())
    clock = time.time
    for days, calls in ((0, 2 * CASES), (22, 0), (24, 2 * CASES)):
        monkeypatch.setattr(time, "time", lambda days=days: clock() + days * 86_400)
        assert (command("record").status, len(model.requests)) == (0, calls)


@pytest.mark.parametrize(
    "base", [suites.files(4), files(suite="proxy: false"), files(top="limits: {latency: 50}")]
)
def test_a_suite_that_takes_nothing_from_the_store_is_not_run(repo, command, model, base):
    repo.commit(base)
    result = command("record")
    assert (result.status, model.requests) == (0, []) and "Nothing to record" in result.output


def test_a_suite_whose_calls_are_not_seen_says_so(repo, command):
    repo.commit(files() | {"app.py": "def answer(case): return 'team0'"})
    result = command("record")
    assert result.status == 2 and "saw no call to a model" in result.output


def test_init_records_on_the_default_branch(repo, cli):
    repo.commit(README)
    repo.git("update-ref", "refs/remotes/origin/trunk", "HEAD")
    repo.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk")
    cli("init")
    workflow = yaml.safe_load((repo.path / ".github/workflows/evalverdict.yml").read_text())
    assert workflow[True]["push"] == {"branches": ["trunk"]}  # YAML reads `on` as true


@pytest.fixture
def cache():
    return Cache()


@pytest.fixture
def workflow(hub, act, cache, model):  # noqa: F811
    """Plays the shipped workflow. `merge` pushes files to the default branch, and `open` a pull request."""
    model.answer = labels_and_grades

    class Played(Workflow):
        def run(self, trigger, **inputs):
            return super().run(trigger, concurrency="2", **inputs)

        def merge(self, files, **inputs):
            return self.run(
                hub.pushed(hub.origin.git("rev-parse", "main"), hub.advance_main(files)), **inputs
            )

        def open(self, files, **fields):
            return self.run(hub.open(files, **fields).opened())

    return Played("python.yml", (ROOT / "examples/workflows/python.yml").read_text(), hub, act, cache)


def test_a_merge_saves_the_store_only_if_it_bought_something(workflow, cache, model):
    job = workflow.merge(files())
    assert (job.status, job.outputs["verdict"], job.summary, job.commands) == (0, "", "", [])
    assert (len(model.requests), len(cache.entries)) == (2 * CASES, 1)
    assert (workflow.merge(README).status, model.requests, len(cache.entries)) == (0, [], 1)


@pytest.mark.parametrize(
    ("merged", "said"), [(files(), "refused the key"), ({"evalverdict.yml": "suites: ["}, "evalverdict.yml")]
)
def test_a_recording_that_fails_only_warns(workflow, model, merged, said):
    model.answer = lambda request: failure(401, "Incorrect API key provided.")
    job = workflow.merge(merged)
    (warning,) = job.commands
    assert job.status == 0 and warning.startswith("::warning") and said in warning


def test_a_night_of_the_watch_hides_no_recording(workflow, hub, act, cache, model):  # noqa: F811
    watch = Workflow("watch.yml", (ROOT / "examples/workflows/watch.yml").read_text(), hub, act, cache)
    night = hub.scheduled()  # which is still running when the merge is recorded
    workflow.merge(files())
    cache.download = lambda files: {}
    watch.run(night)
    cache.download = dict
    assert (len(cache.entries), workflow.open(README, **FORK).status) == (2, 0)


def test_a_recording_hides_no_night_of_the_watch(workflow, hub, act, cache, model):  # noqa: F811
    watch = Workflow("watch.yml", (ROOT / "examples/workflows/watch.yml").read_text(), hub, act, cache)
    hub.advance_main(files(suite="paths: [app.py]"))
    assert watch.run(hub.scheduled(), concurrency="2").status == 0
    cache.download = lambda files: {}  # so that the recording's store has no history
    workflow.merge(README)
    model.answer, cache.download = lambda request: "unsure", dict
    assert (len(cache.entries), watch.run(hub.scheduled(), concurrency="2").status) == (2, 1)


def test_a_mistyped_input_is_refused(workflow):
    job = workflow.merge(files(), on_push="recrod")
    assert job.status == 2 and "judge or record" in job.summary


@pytest.mark.parametrize("author", [FORK, {"author": "dependabot[bot]"}])
def test_a_harmless_change_passes_with_no_key_and_again_in_a_re_run(workflow, hub, cache, model, author):  # noqa: F811
    workflow.merge(files("runner"))
    trigger = hub.trigger(hub.open(README, **author).opened())
    assert trigger.read_only
    for _ in range(2):
        job = workflow.run(trigger)
        assert (job.status, job.verdict["kept"], model.requests, len(cache.entries)) == (0, None, [], 1)


def test_a_fork_is_held_on_stored_answers_and_not_evaluated_on_new_requests(workflow, model):
    workflow.merge(files())
    assert workflow.open(BROKEN_PARSER, **FORK).status == 1
    job = workflow.open(REWORDED, **FORK)
    assert (job.status, model.requests) == (2, []) and "Not evaluated without a key" in job.summary


def test_code_that_fails_for_want_of_a_key_and_a_recording_is_no_broken_base(workflow, hub, model):  # noqa: F811
    hub.advance_main(files())
    model.answer = lambda request: failure(401, "No API key provided.")
    job = workflow.open(README, **FORK)
    assert job.status == 2 and "last recording job" in job.summary.partition("###")[0]
    assert "is broken" not in job.summary and "Mend the base" not in job.summary


def test_a_forks_mistyped_config_is_not_put_down_to_the_key(workflow):
    job = workflow.open({"evalverdict.yml": "suites: ["}, **FORK)
    assert job.status == 2 and "without a key" not in job.summary


def test_a_fork_takes_no_kept_verdict(hub, act, model, store_folder):  # noqa: F811
    model.answer, inputs = labels_and_grades, {"store": str(store_folder), "concurrency": "2"}
    hub.advance_main(files())
    assert act(hub.open(REWORDED).opened(), **inputs).status == 0
    assert act(hub.open(REWORDED, **FORK).opened(), **inputs).status == 2


def test_a_judged_suite_passes_with_no_key_only_while_every_grade_is_stored(workflow, model):
    assert workflow.merge(files() | {"evalverdict.yml": JUDGED}).commands == []
    assert (workflow.merge(README).status, model.requests) == (0, [])
    job = workflow.open({"notes.txt": "Hello"}, **FORK)
    assert (job.status, model.requests) == (0, []), job.log
    job = workflow.open(BROKEN_PARSER, **FORK)
    assert job.status == 2 and "set OPENAI_API_KEY" in job.summary and "without a key" in job.summary


def test_a_judges_missing_key_is_found_before_new_requests_are_bought(repo, command, model):
    endpoints = f"endpoints: {{own: {{base_url: '{model.url}', key_env: JUDGE_KEY}}}}"
    judge = endpoints + "\njudge: {model: gpt-4o, endpoint: own}"
    config = JUDGED.replace("judge: gpt-4o", judge).partition("    judge_examples")[0]
    repo.commit(files() | {"evalverdict.yml": config})
    result = command("record", JUDGE_KEY="any")
    assert result.status == 0, result.output
    repo.write(REWORDED)
    result = command("run")
    assert (result.status, model.requests) == (2, []) and "set JUDGE_KEY" in result.suite["problem"]


@both_ways
def test_plan_prices_code_by_its_last_recorded_run(repo, command, model, kind):
    twice = app("return ask(", "return ask('ticket 0') and ask(")
    repo.commit(files(kind, top="prices: {gpt-4o-mini: {input: 1000}}\npolicy: {repeats: 2}") | twice)
    reworded = app("this:", "it:", twice["app.py"].replace("'ticket 0'", "PROMPT + 'ticket 0'"))
    repo.write(reworded)
    assert "unknown" in command("plan").output
    command("record", "--head", "main")
    planned, paid = command("plan").output, command("run").verdict
    _, _, cases, calls, *figures = planned.splitlines()[1].split()
    assert (int(cases), paid["calls"]) == (CASES, 8 * CASES) and "last recorded run" in planned
    dollars = next(figure for figure in figures if figure.startswith("$"))[1:]
    assert [int(calls), float(dollars)] == pytest.approx([paid["calls"], paid["spend"]["dollars"]], rel=0.15)
