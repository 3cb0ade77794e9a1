"""The workflows' cache steps: what is saved, and what the watch does when its store doesn't come back."""

import pytest

from gate.core.settings import ACCEPT_LABEL
from tests.github.suite import CONFIG, DAMAGED, HARMLESS, UNRELATED
from tests.github.test_files import ROOT
from tests.support.github_cache import Cache, Workflow
from tests.support.model_server import completion

CURRENT, RELEASED = "examples/workflows", "tests/github/released"
LOST = "has lost its history"
both = pytest.mark.parametrize("folder", [CURRENT, RELEASED])


def nothing(files):
    return {}


def half(files):
    return {name: data[: len(data) // 2] for name, data in files.items()}


def empty(files):
    return dict.fromkeys(files, b"")


def weak(request):
    return completion("no", fingerprint="fp_weak")


@pytest.fixture
def cache():
    return Cache()


@pytest.fixture
def workflow(hub, act, cache):
    def load(file, folder=CURRENT, edit=lambda text: text):
        return Workflow(file, edit((ROOT / folder / file).read_text()), hub, act, cache)

    return load


def states(hub):
    return [issue.fields["state"] for issue in hub.state.issues.values()]


@both
@pytest.mark.parametrize("failure", [nothing, half, empty])
def test_a_failed_download_is_loud_and_the_next_night_still_sees_a_drop(
    hub, workflow, cache, model, folder, failure
):
    watch = workflow("watch.yml", folder)
    assert (watch.run(hub.scheduled()).status, states(hub)) == (0, [])
    model.answer, cache.download = weak, failure
    job = watch.run(hub.scheduled())
    assert (job.status, job.outputs["verdict"], model.requests, len(cache.entries)) == (2, "error", [], 1)
    assert LOST in job.summary and LOST in job.verdict["problem"] and LOST in job.commands[-1]
    assert states(hub) == ["open"]

    cache.download = dict
    assert watch.run(hub.scheduled()).status == 1
    lost, drop = (issue.fields for issue in hub.state.issues.values())
    assert (lost["state"], drop["state"]) == ("closed", "open") and "is back" in lost["body"]


def test_trying_again_during_an_outage_saves_nothing(hub, workflow, cache):
    watch = workflow("watch.yml", RELEASED)
    watch.run(hub.scheduled())
    cache.download = nothing
    night = hub.scheduled()
    tries = [night, night, night, hub.scheduled("workflow_dispatch"), hub.scheduled()]
    assert {watch.run(trigger).status for trigger in tries} == {2}
    assert (len(cache.entries), states(hub)) == (1, ["open"])


@both
def test_after_an_eviction_the_watch_starts_again_and_leaves_a_drops_issue_open(
    hub, workflow, cache, model, folder
):
    watch = workflow("watch.yml", folder)
    watch.run(hub.scheduled())
    model.answer = lambda request: "yes" if "ticket 0" in request.text else weak(request)
    assert watch.run(hub.scheduled()).status == 1
    cache.entries.clear()
    nights = [watch.run(hub.scheduled()) for _ in range(4)]
    assert [job.status for job in nights] == [2, 2, 2, 0]
    assert "has started again" in nights[2].summary and nights[2].verdict["verdict"] == "error"
    drop, _ = hub.state.issues.values()
    assert states(hub) == ["open", "closed"] and drop.fields["body"].count("The store has lost") == 1

    drop.label(ACCEPT_LABEL, "maintainer")
    assert (watch.run(hub.scheduled()).status, states(hub)) == (0, ["closed", "closed"])


def test_recovering_from_a_second_drop_does_not_close_a_forgotten_one(hub, workflow, cache, model):
    def two_wrong(request):
        return "no" if "ticket 0" in request.text or "ticket 1" in request.text else "yes"

    watch = workflow("watch.yml")
    watch.run(hub.scheduled())
    model.answer = two_wrong
    assert watch.run(hub.scheduled()).status == 1
    cache.entries.clear()
    for _ in range(3):
        watch.run(hub.scheduled())
    model.answer = weak
    assert watch.run(hub.scheduled()).status == 1
    model.answer = two_wrong
    assert (watch.run(hub.scheduled()).status, states(hub)) == (0, ["open", "closed"])


def test_a_maintainers_label_ends_the_wait(hub, workflow, cache):
    watch = workflow("watch.yml")
    watch.run(hub.scheduled())
    cache.entries.clear()
    watch.run(hub.scheduled())
    (issue,) = hub.state.issues.values()
    issue.label(ACCEPT_LABEL, "triager")
    assert (watch.run(hub.scheduled("workflow_dispatch")).status, cache.entries) == (2, [])
    issue.label(ACCEPT_LABEL, "maintainer")
    job = watch.run(hub.scheduled("workflow_dispatch"))
    assert (job.status, job.outputs["accepted-by"], states(hub)) == (0, "maintainer", ["closed"])
    assert len(cache.entries) == 1


def test_where_no_issue_can_be_kept_a_re_run_ends_the_wait(hub, workflow, cache):
    watch = workflow("watch.yml")
    del watch.permissions["issues"]
    watch.run(hub.scheduled())
    cache.entries.clear()
    night = hub.scheduled()
    assert "Re-run this job" in watch.run(night).summary and not cache.entries
    assert watch.run(night).status == 2
    assert watch.run(hub.scheduled()).status == 0


def test_the_first_night_may_follow_runs_that_never_got_started(hub, workflow):
    watch = workflow("watch.yml")
    assert watch.run(hub.scheduled(), config="mistyped.yml").status == 2
    assert (watch.run(hub.scheduled()).status, states(hub)) == (0, [])


def test_a_config_that_is_new_to_the_workflow_starts_at_once(hub, workflow):
    watch = workflow("watch.yml")
    watch.run(hub.scheduled())
    hub.advance_main({"second.yml": CONFIG})
    assert "new to the workflow" in watch.run(hub.scheduled(), config="second.yml").summary
    assert (watch.run(hub.scheduled(), config="second.yml").status, states(hub)) == (0, [])


@pytest.mark.parametrize(("folder", "status", "says"), [(CURRENT, 1, "fp_weak"), (RELEASED, 2, LOST)])
def test_another_workflow_saves_a_store_without_the_history(
    hub, workflow, cache, model, folder, status, says
):
    watch = workflow("watch.yml", folder)
    watch.run(night := hub.scheduled())
    cache.download = nothing
    workflow("evalverdict.yml", folder).run(
        hub.pushed(night.sha, hub.advance_main(HARMLESS)), on_push="judge"
    )
    assert len(cache.entries) == 2
    hub.advance_main({"prompt.md": hub.origin.git("show", f"{night.sha}:prompt.md") + "\n"})
    model.answer, cache.download = weak, dict
    job = watch.run(hub.scheduled())
    assert job.status == status and says in job.summary


def test_the_history_survives_an_upgrade_of_the_workflow(hub, workflow, model):
    workflow("watch.yml", RELEASED).run(hub.scheduled())
    model.answer = weak
    assert workflow("watch.yml").run(hub.scheduled()).status == 1


@pytest.mark.parametrize("file", ["evalverdict.yml", "python.yml", "node.yml"])
def test_only_a_run_that_changes_the_store_saves_it(hub, workflow, cache, file):
    gate, pull = workflow(file), hub.open(UNRELATED)
    assert (gate.run(pull.opened()).status, cache.entries) == (0, [])
    assert (gate.run(hub.push(pull, DAMAGED)).status, len(cache.entries)) == (1, 1)
    assert gate.run(pull.label("bug", "maintainer")).status == 1
    assert gate.run(hub.push(pull, {"README.md": "Hello"})).verdict["kept"]
    assert (len(cache.entries), cache.warnings) == (1, [])
    assert (gate.run(hub.push(pull, HARMLESS)).status, len(cache.entries)) == (0, 2)


def test_a_pull_request_restores_what_the_watch_saved(hub, workflow, cache):
    workflow("watch.yml").run(hub.scheduled())
    downloads = []
    cache.download = lambda files: downloads.append(files) or files
    workflow("evalverdict.yml").run(hub.open(UNRELATED).opened())
    assert downloads == [entry.files for entry in cache.entries] != []


def test_a_store_in_the_home_folder_is_the_one_that_is_saved(hub, workflow, cache):
    gate = workflow("evalverdict.yml", edit=lambda text: text.replace("${{ runner.temp }}", "~"))
    job = gate.run(hub.open(HARMLESS).opened(), store="~/evalverdict-store")
    assert (len(cache.entries), cache.warnings) == (1, []) and not (job.workspace / "~").exists()


def test_a_store_in_a_containers_home_folder_gets_a_warning(hub, act):
    trigger = hub.open(UNRELATED).opened()  # which writes nothing there
    job = act(trigger, store="~/x", prepare=lambda job: job.env.update(HOME="/github/home"))
    assert job.status == 0 and "under `runner.temp`" in job.commands[0]
