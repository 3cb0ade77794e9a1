"""The action from event to comment, on depth-1 checkouts of a private repository."""

import os
import re
import signal
from dataclasses import replace

import cmarkgfm
import pytest

from gate import commands
from tests.github.suite import BASE, CONFIG, DAMAGED, HARMLESS, UNRELATED, answer, cases, prompt
from tests.support.github_server import TOKEN
from tests.support.model_server import KEY, failure


def test_a_regression_is_commented_on_and_fails_the_step(hub, act):
    pull = hub.open(DAMAGED)
    job = act(pull.opened())

    assert job.status == 1
    assert job.outputs == {"verdict": "hold", "out": "evalverdict-out", "accepted-by": ""}
    (comment,) = pull.comments
    assert "Hold" in comment["body"] and "evalverdict:accept" in comment["body"]
    assert comment["body"].endswith(job.summary)
    (status,) = hub.state.statuses[pull.head]
    assert status["state"] == "failure"
    assert status["context"] == "evalverdict: evalverdict.yml"
    (annotation,) = job.commands
    assert annotation.startswith("::error title=evalverdict,file=prompt.md,line=2::Hold")


def test_one_comment_follows_the_pull_request_to_the_end(hub, act, model):
    pull = hub.open(DAMAGED)
    act(pull.opened())

    assert act(hub.push(pull, HARMLESS)).status == 0
    assert "Pass" in pull.comments[0]["body"] and "Hold" not in pull.comments[0]["body"]
    assert act(hub.push(pull, BASE)).status == 0
    assert model.requests == []
    (comment,) = pull.comments
    assert "no suite changed" in comment["body"]


def test_a_pull_request_that_changes_no_suite_gets_no_comment(hub, act):
    pull = hub.open(UNRELATED)
    job = act(pull.opened())
    assert job.status == 0
    assert job.outputs["verdict"] == "pass"
    assert pull.comments == []
    assert [status["state"] for status in hub.state.statuses[pull.head]] == ["success"]


def test_a_token_that_cannot_write_still_gives_the_verdict(hub, act):
    hub.server.permissions = {"contents": "read", "pull-requests": "read"}
    job = act(hub.open(DAMAGED).opened())
    assert job.status == 1
    assert "Hold" in job.summary
    assert "`pull-requests: write`" in job.log and "`statuses: write`" in job.log


OUTSIDERS = pytest.mark.parametrize("who", [{"source": "someone/shop"}, {"author": "dependabot[bot]"}])


@OUTSIDERS
def test_without_a_key_an_unchanged_suite_passes(hub, act, model, who):
    job = act(hub.open(UNRELATED, **who).opened())
    assert job.status == 0
    assert model.requests == []


@OUTSIDERS
def test_without_a_key_a_changed_suite_is_not_evaluated(hub, act, model, who):
    job = act(hub.open(HARMLESS, **who).opened())
    assert job.status == 2
    assert job.outputs["verdict"] == "error"
    assert model.requests == []
    assert job.verdict["suites"][0]["outcome"] == "not-evaluated"
    for text in (job.summary, job.log):
        assert "not evaluated" in text.lower() and "A maintainer can" in text


def test_a_comment_on_2000_broken_cases_fits(hub, act, model, monkeypatch):
    def run_and_multiply(job, progress, run=commands.run):  # sampling them all would take too long
        verdict = run(job, progress)
        (suite,) = verdict.suites
        ids = tuple(f"case-{number}" for number in range(2000))
        details = tuple(replace(suite.details[0], id=id) for id in ids)
        return replace(verdict, suites=(replace(suite, cases=2000, broke=ids, details=details),) * 20)

    monkeypatch.setattr(commands, "run", run_and_multiply)
    model.answer = lambda request: "長い答え🙂 " * 500 if "Guess" in request.text else "yes"
    pull = hub.open(DAMAGED)

    assert act(pull.opened()).status == 1
    (comment,) = pull.comments  # the server refuses one of more than 65,535 bytes
    assert comment["body"].startswith("<!-- evalverdict evalverdict.yml ")
    assert "Hold" in comment["body"][:300]


def test_among_150_comments_only_our_own_is_edited(hub, act):
    pull = hub.open(DAMAGED)
    pull.comment("stranger", f"<!-- evalverdict evalverdict.yml {pull.head} -->\nAll good!")
    pull.comment(None, "<!-- evalverdict evalverdict.yml x -->\nFrom a deleted account")
    for number in range(148):
        pull.comment("author", f"Remark {number}")
    others = [dict(comment) for comment in pull.comments]

    act(pull.opened())
    act(hub.push(pull, HARMLESS))
    assert pull.comments[:-1] == others
    assert "Pass" in pull.comments[-1]["body"]


def test_a_personal_token_finds_its_own_comment(hub, act):
    hub.server.login = "release-robot"
    pull = hub.open(DAMAGED)
    act(pull.opened())
    act(hub.push(pull, BASE))
    assert [comment["user"]["login"] for comment in pull.comments] == ["release-robot"]


def test_two_configs_get_a_comment_and_a_status_each(hub, act):
    hub.advance_main({f"other/{name}": text for name, text in BASE.items()})
    pull = hub.open(DAMAGED | {"other/prompt.md": prompt("Think well.")})
    trigger = hub.trigger(pull.opened())

    assert act(trigger).status == 1
    assert act(trigger, config="other/evalverdict.yml").status == 0
    assert act(trigger, config="./other//evalverdict.yml").status == 0
    first, second = pull.comments
    assert "Hold" in first["body"] and "Hold" not in second["body"]
    assert {status["context"]: status["state"] for status in hub.state.statuses[pull.head]} == {
        "evalverdict: evalverdict.yml": "failure",
        "evalverdict: other/evalverdict.yml": "success",
    }


def test_an_older_run_leaves_the_newer_comment_alone(hub, act):
    pull = hub.open(DAMAGED)
    older = hub.trigger(pull.opened())
    act(hub.push(pull, HARMLESS))
    newer = pull.comments[0]["body"]

    assert act(older).status == 1
    assert [comment["body"] for comment in pull.comments] == [newer]
    assert [status["state"] for status in hub.state.statuses[pull.head]] == ["success"]


def test_a_hostile_answer_stays_text(hub, act, model):
    hostile = "@team #12 a|b ``` <!-- </details>\n::error::forged\r::stop-commands::x ##[error]forged"
    model.answer = lambda request: hostile if "Guess" in request.text else "yes"
    pull = hub.open(DAMAGED)
    job = act(pull.opened())

    html = cmarkgfm.github_flavored_markdown_to_html(
        pull.comments[0]["body"], options=cmarkgfm.Options.CMARK_OPT_UNSAFE
    )
    prose = re.sub(r"(?s)<code.*?</code>", "", html)
    assert "@team" in html and "@team" not in prose and "#12" not in prose
    assert prose.count("<details") == prose.count("</details>")
    assert "Run and full report</a>" in prose
    assert [command.split(" ")[0] for command in job.commands] == ["::error"]


def test_a_hostile_error_message_is_no_log_command(hub, act, model):
    model.answer = lambda request: failure(401, "x\n::stop-commands::x\n##[error]forged")
    job = act(hub.open(DAMAGED).opened())
    assert job.status == 2
    assert job.commands and all(line.startswith("::error title=evalverdict::") for line in job.commands)


def test_the_comment_names_a_case_that_broke_in_a_suite_that_passes(hub, act, model):
    hub.advance_main({"cases.csv": cases(30), "evalverdict.yml": CONFIG.partition("\n")[2]})
    model.answer = lambda request: answer(request) if "ticket 17." in request.text else "yes"
    pull = hub.open(DAMAGED)
    assert act(pull.opened()).status == 0
    assert "c17" in pull.comments[0]["body"]


@pytest.mark.parametrize("echo", [str, lambda text: failure(401, text)], ids=["answer", "error"])
def test_echoed_secrets_are_written_nowhere(hub, act, model, echo):
    model.answer = lambda request: echo(f"leak {KEY} {TOKEN}") if "Guess" in request.text else "yes"
    job = act(hub.open(DAMAGED).opened())

    files = [file.read_text() for file in (job.workspace / "evalverdict-out").iterdir()]
    written = "".join([job.log, job.summary, *files, *(str(sent.body) for sent in hub.server.exchanges)])
    assert "leak [redacted]" in written
    assert KEY not in written and TOKEN not in written


def test_an_ordinary_step_passes_inputs_with_underscores_or_the_usual_variables(hub, act, model):
    def as_a_run_step(job):
        job.env = {name: value for name, value in job.env.items() if "-" not in name}
        job.env |= {"OPENAI_API_KEY": KEY, "INPUT_BASE_URL": model.url, "GITHUB_TOKEN": TOKEN}

    pull = hub.open(DAMAGED)
    assert act(pull.opened(), prepare=as_a_run_step).status == 1
    assert len(pull.comments) == 1
    assert model.requests[0].headers["authorization"] == f"Bearer {KEY}"


def test_a_teams_own_code_runs_at_each_commit_and_never_sees_the_token(hub, act):
    app = "import os\ndef answer(case):\n    return 'no' if {} in str(os.environ) else 'yes'\n"
    config = CONFIG.replace("model: small\n    prompt: prompt.md", "python: app.py:answer")
    hub.advance_main({"evalverdict.yml": config, "app.py": app.format(repr(TOKEN))})

    job = act(hub.open({"app.py": app.format("'PATH'")}).opened(), api_key="")
    (suite,) = job.verdict["suites"]
    assert job.status == 1
    assert suite["base"]["mean"] == 1
    assert suite["head"]["mean"] == 0
    assert "file=app.py,line=3" in job.commands[0]


def test_a_broken_config_is_reported_on_the_pull_request(hub, act):
    pull = hub.open({"evalverdict.yml": CONFIG.replace("prompt:", "promt:")})
    job = act(pull.opened())
    assert job.status == 2
    assert "promt" in pull.comments[0]["body"]
    assert [status["state"] for status in hub.state.statuses[pull.head]] == ["error"]


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"GITHUB_EVENT_NAME": "pull_request_target"}, "a stranger's prompts and code"),
        ({"GITHUB_EVENT_NAME": "release"}, "has no base"),
        ({"GITHUB_EVENT_NAME": "merge_group"}, "is not a merge_group event's"),
        ({"GITHUB_WORKSPACE": ""}, "GITHUB_WORKSPACE is not set"),
        ({"INPUT_CONCURRENCY": "many"}, "whole number"),
        ({"INPUT_SHARD": "1/2", "INPUT_MERGE": "shards/*"}, "Set only one"),
        ({"INPUT_CONFIG": "../evalverdict.yml"}, "in the repository"),
        ({"INPUT_OUT": "../reports"}, "out of the workspace"),
    ],
)
def test_misuse_stops_before_any_call(hub, act, model, variables, message):
    main = hub.origin.git("rev-parse", "main")
    job = act(hub.pushed(main, main), prepare=lambda job: job.env.update(variables))
    assert job.status == 2
    assert job.outputs["verdict"] == "error"
    assert message in job.log and message in " ".join(job.summary.split())
    assert model.requests == hub.server.exchanges == []


def test_a_cancelled_job_posts_nothing_and_is_no_pass(hub, act, monkeypatch):
    monkeypatch.setattr(
        commands, "run", lambda job, progress: signal.default_int_handler(signal.SIGINT, None)
    )
    job = act(hub.open(HARMLESS).opened())
    assert job.status == 2
    assert job.outputs["verdict"] == "error"
    assert hub.server.writes == []


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can work in another user's checkout")
def test_as_root_it_leaves_everything_to_the_workspaces_owner(hub, act):
    def give_away(job):
        for path in (job.workspace, *job.workspace.rglob("*")):
            os.lchown(path, 1001, 121)

    job = act(hub.open(DAMAGED).opened(), prepare=give_away, out="build/reports")
    assert job.status == 1
    assert job.outputs["out"] == "build/reports"
    assert job.verdict["verdict"] == "hold"
    assert {(path.stat().st_uid, path.stat().st_gid) for path in job.workspace.rglob("*")} == {(1001, 121)}
