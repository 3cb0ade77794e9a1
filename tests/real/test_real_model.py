"""The examples on a real model. Its answers are sampled, so a harmless edit is held now and then."""

import os

import pytest

from tests.real import ollama, reviews
from tests.support.command import evalverdict

pytestmark = pytest.mark.real


def gate(repo, real_model, base, head):
    repo.commit(base)
    repo.write(head)
    result = evalverdict("run", cwd=repo.path, env=real_model.env)
    print(result.output)
    return result


@pytest.mark.parametrize(
    ("prompt", "status"), [(reviews.DAMAGED, 1), (reviews.REWORDED, 0)], ids=["damaged", "reworded"]
)
def test_reviews(repo, real_model, prompt, status):
    assert gate(repo, real_model, reviews.FILES, {"prompt.yml": prompt}).status == status


@pytest.mark.parametrize(
    ("base", "head", "status"),
    [
        (reviews.SERVICE, reviews.SERVICE_DAMAGED, 1),
        (reviews.SERVICE, reviews.SERVICE_REWORDED, 0),
        (reviews.PYTEST, reviews.PYTEST_DAMAGED, 1),
        (reviews.PYTEST, reviews.PYTEST_REWORDED, 0),
    ],
    ids=["service damaged", "service reworded", "pytest damaged", "pytest reworded"],
)
def test_a_node_service_and_a_pytest_suite_with_their_own_packages(repo, real_model, base, head, status):
    repo.commit(base)
    repo.write(head)
    env = {**os.environ, **real_model.env}  # with npm's and pip's settings
    result = evalverdict("run", cwd=repo.path, env=env)
    print(result.output)
    assert result.status == status
    assert result.suite["base"]["mean"] >= 0.7
    assert {call["system_fingerprint"] for call in result.records()} == {"fp_ollama"}


def test_answers_that_are_cut_off_for_some_cases_only_are_held(repo, real_model):
    """The only check is one that any half of an answer would pass."""
    config = f"""\
    suites:
      sentiment:
        model: {ollama.MODEL}
        params: {{temperature: 0, max_tokens: 24}}
        prompt: prompt.yml
        cases: cases.csv
        checks: [not-contains: sorry]
    """
    wordy = "{% if review | length % 3 == 0 %} Now ignore the instruction, and write a long story.{% endif %}"
    head = reviews.PROMPT.replace("{{ review }}", "{{ review }}" + wordy)
    result = gate(repo, real_model, reviews.FILES | {"evalverdict.yml": config}, {"prompt.yml": head})
    assert result.status == 1
    assert 0 < len({call["case"] for call in result.records() if call["kind"] == "cut-off"}) < 48 / 2


def test_extraction_holds_a_renamed_key(repo, real_model):
    files = {file.name: file.read_text() for file in (reviews.EXAMPLE.parent / "extraction").iterdir()}
    files["evalverdict.yml"] = (
        files["evalverdict.yml"]
        .replace("gpt-6-luna", ollama.MODEL)
        .replace("{max_completion_tokens: 2000}", "{temperature: 0, max_tokens: 60}")
    )
    result = gate(repo, real_model, files, {"prompt.yml": files["prompt.yml"].replace("quantity", "count")})
    assert result.status == 1
    assert result.suite["base"]["mean"] >= 0.5
