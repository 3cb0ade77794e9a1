"""A matrix of shards, and the job that merges them."""

import shutil

import pytest

from gate.core.settings import ACCEPT_LABEL
from tests.github.suite import BASE, DAMAGED, HARMLESS, UNRELATED, answer


@pytest.fixture
def merge(act):
    def run(trigger, shards, *, env=None, **inputs):
        def download(job):
            job.env |= env or {}
            for number, shard in enumerate(shards):
                if (out := shard.workspace / "evalverdict-out").exists():
                    shutil.copytree(out, job.workspace / f"shards/{number}")

        return act(trigger, prepare=download, merge="shards/*", api_key="", base_url="", **inputs)

    return run


def test_shards_decide_nothing_and_the_merge_posts_one_comment(hub, act, merge, model):
    pull = hub.open(DAMAGED)
    trigger = hub.trigger(pull.opened())
    shards = [act(trigger, shard=f"{number}/2") for number in (1, 2)]
    assert [(shard.status, shard.outputs["verdict"], shard.summary) for shard in shards] == [(0, "", "")] * 2
    assert hub.server.writes == []

    job = merge(trigger, shards)
    assert job.status == 1
    assert job.verdict["suites"][0]["cases"] == 4
    assert model.requests == []
    (comment,) = pull.comments
    assert "Hold" in comment["body"]
    assert merge(trigger, shards[:1]).status == 2


def test_a_label_costs_the_shards_no_calls(hub, act, merge, model):
    pull = hub.open(DAMAGED)
    trigger = hub.trigger(pull.opened())
    merge(trigger, [act(trigger, shard="1/1")])

    labelled = hub.trigger(pull.label(ACCEPT_LABEL, by="maintainer"))
    assert act(labelled, shard="1/1").status == 0
    assert model.requests == []
    assert merge(labelled, []).status == 0


def test_when_one_of_two_merges_was_cancelled_only_its_shards_run_again(hub, act, merge, model):
    def run_shard(payload, region):
        return act(payload, shard="1/1", matrix={"region": region, "shard": 1})

    pull = hub.open(DAMAGED)
    model.answer = lambda request: "yes"
    opened = pull.opened()
    assert merge(opened, [run_shard(opened, "east")], matrix={"region": "east"}).status == 0
    model.answer = answer

    labelled = pull.label("bug", by="triager")
    east = run_shard(labelled, "east")
    assert model.requests == []
    assert merge(labelled, [east], matrix={"region": "east"}).status == 0
    assert merge(labelled, [], matrix={"region": "north"}).status == 2
    assert merge(labelled, [run_shard(labelled, "west")], matrix={"region": "west"}).status == 1


def test_after_a_shard_was_lost_a_label_gets_a_verdict(hub, act, merge):
    pull = hub.open(HARMLESS)
    opened = pull.opened()
    job = merge(opened, [act(opened, shard="1/2")])
    assert job.status == 2 and "shard 2/2" in job.summary

    labelled = pull.label("bug", by="triager")
    assert merge(labelled, [act(labelled, shard=f"{number}/2") for number in (1, 2)]).status == 0


def test_shards_run_again_for_a_merge_that_cannot_repeat_its_pass(hub, act, merge):
    del hub.server.permissions["actions"]
    pull = hub.open(HARMLESS)
    for payload in (pull.opened(), pull.label("bug", by="triager")):
        assert merge(payload, [act(payload, shard="1/1")], env={"INPUT_MATRIX": ""}).status == 0


def test_a_shard_does_not_sign_through_a_link(hub, act, tmp_path):
    def plant(job):
        (job.workspace / "evalverdict-out").mkdir()
        (job.workspace / "evalverdict-out/shard.txt").symlink_to(tmp_path / "elsewhere")

    assert act(hub.open(UNRELATED).opened(), shard="1/1", prepare=plant).status == 0
    assert not (tmp_path / "elsewhere").exists()


def test_a_closed_pull_request_costs_the_shards_no_calls(hub, act, merge, model):
    pull = hub.open(DAMAGED)
    pull.close(merged=True)
    labelled = pull.label("released", by="triager")
    shard = act(labelled, shard="1/1")
    assert shard.status == 0
    assert model.requests == []
    assert merge(labelled, [shard]).status == 0


def test_logs_of_other_commits_are_refused(hub, act, merge):
    pull = hub.open(HARMLESS)
    earlier = act(pull.opened(), shard="1/1")
    job = merge(hub.push(pull, DAMAGED), [earlier])
    assert job.status == 2
    assert job.verdict["verdict"] == "error"
    assert "but this event compares" in pull.comments[0]["body"]


def test_logs_of_another_config_are_refused(hub, act, merge):
    hub.advance_main({f"other/{name}": text for name, text in BASE.items()})
    trigger = hub.trigger(hub.open(DAMAGED).opened())
    job = merge(trigger, [act(trigger, shard="1/1", config="other/evalverdict.yml")])
    assert job.status == 2 and "the same `config`" in job.log


def test_no_logs_at_all_is_no_pass(hub, merge):
    job = merge(hub.open(DAMAGED).opened(), [])
    assert job.status == 2 and "matches no folder" in job.log


def test_shards_of_an_unchanged_suite_merge_to_a_pass(hub, act, merge):
    pull = hub.open(UNRELATED, source="someone/shop")
    trigger = hub.trigger(pull.opened())
    assert merge(trigger, [act(trigger, shard=f"{number}/2") for number in (1, 2)]).status == 0


def test_the_merge_says_why_a_shard_could_not_run(hub, act, merge):
    trigger = hub.trigger(hub.open(DAMAGED, source="someone/shop").opened())
    job = merge(trigger, [act(trigger, shard="1/1")])
    assert job.status == 2
    assert "OPENAI_API_KEY" in job.summary and "A maintainer can" in job.summary


def test_the_merge_repeats_a_config_error_that_left_no_log(hub, act, merge):
    trigger = hub.trigger(hub.open({"prompt.md": "{{ txet }}"}).opened())
    shard = act(trigger, shard="1/1")
    job = merge(trigger, [shard])
    assert shard.status == 2
    assert job.status == 2
    assert "txet" in job.summary
