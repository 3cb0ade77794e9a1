"""Several jobs that run one config."""

import pytest

from gate.core.settings import ACCEPT_LABEL
from gate.github.records import Record, standing
from tests.github.suite import BASE, DAMAGED, HARMLESS, answer
from tests.support.model_server import failure


@pytest.fixture
def lenient(act, model):
    """Runs a job whose model gets everything right."""

    def run(trigger, **options):
        model.answer = lambda request: "yes"
        job = act(trigger, **options)
        model.answer = answer
        return job

    return run


@pytest.mark.parametrize("differs", ["GITHUB_JOB", "INPUT_BASE-URL"])
def test_each_job_repeats_its_own_verdict_and_the_worst_keeps_the_comment(hub, act, lenient, model, differs):
    def other(job):
        job.env[differs] += "/"

    pull = hub.open(DAMAGED)
    opened = hub.trigger(pull.opened())
    assert act(opened).status == 1
    held = pull.comments[0]["body"]
    opened.attempts = 0
    assert lenient(opened, prepare=other).status == 0

    labelled = pull.label("bug", by="triager")
    assert act(labelled).status == 1
    assert model.requests == []
    job = act(labelled, prepare=other)
    assert (job.status, model.requests) == (0, []) and "Hold" not in job.summary
    assert pull.comments[0]["body"] == held
    assert model.url not in str(hub.state.statuses) + held

    act(hub.push(pull, BASE), prepare=other)
    (comment,) = pull.comments
    assert "no suite changed" in comment["body"]


def setting(variable, value):
    return lambda job: job.env.update({variable: value})


without_defaults = setting("INPUT_MATRIX", "")

# For each way to run a config twice, the options of the job called `which`.
TWO_JOBS = {
    "matrix": lambda which: {"matrix": {"region": which}},
    "matrix with no defaults": lambda which: {"matrix": {"region": which}, "prepare": without_defaults},
    "reusable workflow": lambda which: {"name": f"call ({which}) / evalverdict"},
    "steps of one job": lambda which: {"prepare": setting("GITHUB_ACTION", which)},
    "workflows of one name": lambda which: {"prepare": setting("GITHUB_WORKFLOW_REF", f"{which}.yml@main")},
}


@pytest.mark.parametrize("kind", TWO_JOBS)
def test_a_cancelled_job_evaluates_and_the_one_that_passed_does_not(hub, act, lenient, model, kind):
    passed, cancelled = map(TWO_JOBS[kind], ("east", "west"))
    pull = hub.open(DAMAGED)
    assert lenient(pull.opened(), **passed).status == 0

    labelled = pull.label("bug", by="triager")
    assert act(labelled, **cancelled).status == 1
    assert act(labelled, **passed).status == 0
    assert model.requests == []


def test_the_status_and_the_comment_show_the_worst_verdict_whichever_came_last(hub, act, lenient):
    east, west = ({"region": region} for region in ("east", "west"))
    pull = hub.open(DAMAGED)
    statuses = hub.state.statuses[pull.head]
    opened = hub.trigger(pull.opened())
    act(opened, matrix=east)
    job = lenient(pull.label("bug", by="triager"), matrix=west)
    assert job.status == 0 and "held once" not in job.summary
    assert statuses[-1]["state"] == "failure"
    assert "Hold" in pull.comments[0]["body"]

    for change, state in ((pull.label, "success"), (pull.unlabel, "failure")):
        payload = change(ACCEPT_LABEL, by="maintainer")
        act(payload, matrix=east)
        assert act(payload, matrix=west).status == 0
        assert statuses[-1]["state"] == state

    lenient(opened, matrix=east)
    assert statuses[-1]["state"] == "success"


def test_an_endpoint_that_was_replaced_no_longer_counts(hub, act, model):
    pull = hub.open(HARMLESS)
    opened = hub.trigger(pull.opened())
    model.answer = lambda request: failure(401)
    assert act(opened, base_url=f"{model.url}/wrong").status == 2
    model.answer = answer
    assert act(opened).status == 0
    assert hub.state.statuses[pull.head][-1]["state"] == "success"
    assert "Pass" in pull.comments[0]["body"]


def test_the_matrix_input_needs_no_list_of_jobs(hub, act, model):
    del hub.server.permissions["actions"]
    pull = hub.open(HARMLESS)
    act(pull.opened(), matrix={"region": "east"})
    assert act(pull.label("bug", by="triager"), matrix={"region": "east"}).status == 0
    assert model.requests == []


@pytest.mark.parametrize("obstacle", ["no permission", "one name for both"])
def test_a_job_that_cannot_tell_which_it_is_repeats_a_hold_but_no_pass(hub, act, lenient, model, obstacle):
    def unknown(job):
        without_defaults(job)
        if obstacle == "no permission":
            hub.server.permissions["actions"] = None
        else:
            hub.state.jobs[int(job.env["GITHUB_RUN_ID"]), 1]["twin"] = job.listed | {"runner_name": "other"}

    pull = hub.open(DAMAGED)
    assert lenient(pull.opened(), prepare=unknown).status == 0
    assert act(pull.label("bug", by="triager"), prepare=unknown).status == 1
    assert lenient(pull.label("docs", by="triager"), prepare=unknown).status == 1
    assert model.requests == []


def test_a_job_does_not_repeat_a_pass_that_its_twin_has_just_recorded(hub, act, lenient):
    labelled = hub.trigger(hub.open(DAMAGED).label("bug", by="triager"))
    assert lenient(labelled).status == 0
    labelled.attempts = 0
    assert act(labelled).status == 1


@pytest.mark.parametrize(
    ("attempts", "verdict"),
    [
        (["hold", "pass"], "pass"),
        (["pass", "hold"], "hold"),
        (["hold pass"], "hold"),
        (["error pass"], "error"),
        (["hold error", "pass"], "hold"),  # only one of the two was re-run
        (["hold pass", "pass pass"], "pass"),
    ],
)
def test_of_jobs_that_look_alike_the_worst_verdict_stands(attempts, verdict):
    records = [
        Record(verdict=word, headline="", run_url=f"attempts/{number}", job="job", source="job")
        for number, words in enumerate(attempts)
        for word in words.split()
    ]
    assert standing(records, "job").verdict == verdict
    assert standing(records, "another job") is None
