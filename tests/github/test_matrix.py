"""Several jobs that run one config."""

import pytest

from gate.github.records import Record, standing
from tests.github.suite import BASE, DAMAGED, answer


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
    assert (act(labelled).status, model.requests) == (1, [])
    job = act(labelled, prepare=other)
    assert (job.status, model.requests) == (0, []) and "Hold" not in job.summary
    assert pull.comments[0]["body"] == held
    assert model.url not in str(hub.state.statuses) + held

    act(hub.push(pull, BASE), prepare=other)
    (comment,) = pull.comments
    assert "no suite changed" in comment["body"]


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
        Record(verdict=word, headline="", run_url=f"attempts/{number}", source="job")
        for number, words in enumerate(attempts)
        for word in words.split()
    ]
    assert standing(records, "job").verdict == verdict
    assert standing(records, "another job") is None
