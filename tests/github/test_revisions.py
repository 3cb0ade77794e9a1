"""Which two commits are compared, and how they are fetched."""

import shutil

import pytest

from gate.core.errors import GateError
from gate.files.git import git
from gate.github.event import read_event
from gate.github.revisions import Remote, gather
from tests.github.suite import DAMAGED, HARMLESS, UNRELATED
from tests.support.github_server import TOKEN


@pytest.fixture
def choose(tmp_path_factory):
    """The base and head for a job, once every file of both has proved readable."""

    def run(job):
        event, scratch = read_event(job.env), tmp_path_factory.mktemp("scratch")
        found = gather(event, Remote(event, job.workspace, TOKEN, scratch, None))
        for commit in (found.base, found.head):
            git(found.repo, "archive", commit)
        return found.base, found.head

    return run


def test_the_base_is_the_merges_first_parent_not_the_payloads(hub, choose):
    pull = hub.open(UNRELATED)
    moved_on = hub.advance_main(DAMAGED)
    trigger = hub.trigger(pull.opened())
    assert trigger.payload["pull_request"]["base"]["sha"] != moved_on
    assert choose(hub.job(trigger, {})) == (moved_on, trigger.sha)


def test_a_test_merge_still_counts_after_its_base_has_moved_on_or_merged_it(hub, choose):
    pull = hub.open(DAMAGED)
    parent = hub.advance_main(UNRELATED)
    trigger = hub.trigger(pull.opened())
    hub.advance_main({"later.txt": "Later"})
    assert choose(hub.job(trigger, {})) == (parent, trigger.sha)
    hub.origin.git("update-ref", "refs/heads/main", trigger.sha)
    assert choose(hub.job(trigger, {})) == (parent, trigger.sha)


def test_a_test_merge_with_an_old_base_is_not_used_although_the_new_base_descends_from_it(hub, choose):
    hub.origin.git("branch", "better", better := hub.commit(HARMLESS))
    pull = hub.open(head=hub.commit(UNRELATED, on="better"))
    old_merge = hub.trigger(pull.opened()).sha
    assert choose(hub.job(hub.retarget(pull, "better"), {}, ref=old_merge)) == (better, pull.head)


def test_a_checked_out_head_is_compared_with_its_merge_base(hub, choose):
    pull = hub.open(HARMLESS)
    merged_in = hub.advance_main(UNRELATED)
    hub.origin.git("checkout", "--quiet", "--detach", pull.head)
    hub.origin.git("merge", "--quiet", "--no-edit", "main")  # so the head has two parents as well
    trigger = hub.trigger(pull.push(hub.origin.git("rev-parse", "HEAD")))
    hub.advance_main({"later.txt": "Later"})
    assert choose(hub.job(trigger, {}, ref=pull.head)) == (merged_in, pull.head)


@pytest.mark.parametrize("variable", ["main", ""])
def test_a_bare_payload_is_enough(hub, choose, variable):
    pull = hub.open(HARMLESS)
    merged_in = hub.advance_main(UNRELATED)
    trigger = hub.trigger(pull.push(head := hub.commit(DAMAGED, on="main")))
    trigger.payload = {"number": 7, "pull_request": {"head": {"sha": head}, "base": {"sha": pull.base}}}
    job = hub.job(trigger, {}, ref=head)
    job.env["GITHUB_BASE_REF"] = variable
    assert read_event(job.env).number == 7
    assert choose(job) == (merged_in if variable else pull.base, head)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"number": 7, "pull_request": {}}', "has no valid 'pull_request.head'."),
        ("{", "is not a JSON object."),
    ],
)
def test_a_bad_payload_is_explained_in_a_sentence(tmp_path, text, problem):
    (file := tmp_path / "event.json").write_text(text)
    with pytest.raises(GateError) as caught:
        read_event(
            {"GITHUB_EVENT_NAME": "pull_request", "GITHUB_API_URL": "u", "GITHUB_EVENT_PATH": str(file)}
        )
    assert str(caught.value) == f"The event's payload in {file} {problem}"


def test_a_checkout_of_something_else_is_never_mistaken_for_the_pull_request(hub, choose):
    pull = hub.open(DAMAGED)
    assert choose(hub.job(hub.trigger(pull.opened()), {}, ref="main")) == (pull.base, pull.head)


def test_a_merge_group_is_compared_with_its_base(hub, choose):
    pull = hub.open(DAMAGED)
    ahead = hub.advance_main(UNRELATED)
    trigger = hub.enqueue(pull)
    assert choose(hub.job(trigger, {})) == (ahead, trigger.sha)


def test_a_push_is_compared_with_the_commit_before_it(hub, choose):
    before = hub.advance_main(UNRELATED)
    hub.advance_main(DAMAGED)
    after = hub.advance_main({"later.txt": "Later"})
    assert choose(hub.job(hub.pushed(before, after), {})) == (before, after)


def test_a_new_branch_is_compared_with_where_it_left_the_default_branch(hub, choose):
    fork_point = hub.origin.git("rev-parse", "main")
    after = hub.commit(UNRELATED, on=hub.commit(DAMAGED))
    hub.advance_main({"later.txt": "Later"})
    assert choose(hub.job(hub.pushed("0" * 40, after), {})) == (fork_point, after)


def test_the_checkouts_git_folder_is_left_as_it_was(hub, choose):
    job = hub.job(hub.trigger(hub.open(DAMAGED).opened()), {})

    def contents():
        return {file: file.read_bytes() for file in (job.workspace / ".git").rglob("*") if file.is_file()}

    before = contents()
    choose(job)
    assert contents() == before


def test_a_header_that_git_already_has_is_not_sent_beside_ours(hub, choose, tmp_path, monkeypatch):
    settings = tmp_path / "gitconfig"
    settings.write_text(f'[http "{hub.server.url}/"]\nextraheader = AUTHORIZATION: basic b2xk\n')
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    pull = hub.open(DAMAGED)
    assert choose(hub.job(hub.trigger(pull.opened()), {}))[0] == pull.base


def test_an_ssh_checkout_is_fetched_with_the_token(hub, choose):
    pull = hub.open(DAMAGED)
    job = hub.job(hub.trigger(pull.opened()), {})
    git(job.workspace, "remote", "set-url", "origin", "git@127.0.0.1:acme/shop.git")
    assert choose(job)[0] == pull.base


def test_a_partial_checkout_is_made_whole(hub, choose):
    pull = hub.open(DAMAGED)
    job = hub.job(trigger := hub.trigger(pull.opened()), {}, fetch=["--filter=blob:none", "--depth=2"])
    assert choose(job) == (pull.base, trigger.sha)


def test_a_base_that_the_checkout_has_is_not_fetched(hub, choose):
    pull = hub.open(DAMAGED)
    job = hub.job(hub.trigger(pull.opened()), {}, fetch=["--depth=2"])
    del hub.server.permissions["contents"]
    assert choose(job)[0] == pull.base


def test_an_origin_that_is_not_githubs_host_gets_no_token(hub, choose):
    job = hub.job(hub.trigger(hub.open(DAMAGED).opened()), {})
    git(job.workspace, "remote", "set-url", "origin", hub.server.url.replace("127.0.0.1", "localhost"))
    with pytest.raises(GateError, match="could not read Username"):
        choose(job)


def test_a_refused_fetch_is_reported_and_names_the_permission(hub, act):
    del hub.server.permissions["contents"]
    pull = hub.open(DAMAGED)
    job = act(pull.opened())
    assert job.status == 2
    assert job.verdict["verdict"] == "error"
    assert "contents: read" in pull.comments[0]["body"]


def test_a_job_without_a_checkout_is_told_to_add_one(hub, act):
    job = act(hub.open(DAMAGED).opened(), prepare=lambda job: shutil.rmtree(job.workspace / ".git"))
    assert job.status == 2
    assert "actions/checkout" in job.log


def test_a_push_is_judged_without_the_api(hub, act):
    before = hub.origin.git("rev-parse", "main")
    job = act(hub.pushed(before, hub.advance_main(DAMAGED)))
    assert job.status == 1
    assert hub.server.exchanges == []
    assert "Hold" in job.summary and "evalverdict:accept" not in job.summary
