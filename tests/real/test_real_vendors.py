"""Anthropic's protocol and Ollama's own, on the real model."""

import pytest
import yaml

from tests.real import ollama, reviews
from tests.support.command import evalverdict

pytestmark = pytest.mark.real
CAPS = {"chat": "max_tokens", "anthropic": "max_tokens", "ollama": "num_predict"}


def config(api):
    document = yaml.safe_load(reviews.FILES["evalverdict.yml"])
    for suite in document["suites"].values():
        suite |= {"api": api, "params": {"temperature": 0, CAPS[api]: 3}}
    return {"evalverdict.yml": yaml.safe_dump(document)}


def gate(repo, env, base, head):
    repo.commit(reviews.FILES | base)
    repo.write(head)
    result = evalverdict("run", cwd=repo.path, env=env)
    print(result.output)
    return result


@pytest.mark.parametrize("api", ["anthropic", "ollama"])
def test_a_damaged_prompt_is_held(repo, real_model, api):
    result = gate(repo, real_model.env_without_openai, config(api), {"prompt.yml": reviews.DAMAGED})
    assert result.status == 1
    assert result.suite["base"]["mean"] > 0.85
    assert {call["served_model"] for call in result.records()} == {ollama.MODEL}
    assert all(call["input_tokens"] and call["output_tokens"] for call in result.records())


def test_a_move_to_anthropics_protocol_passes(repo, real_model):
    result = gate(repo, real_model.env | real_model.env_without_openai, config("chat"), config("anthropic"))
    assert result.status == 0
    assert result.suite["head"]["mean"] > 0.85


@pytest.mark.parametrize("api", ["ollama", "ollama-generate"])
def test_a_schema_reaches_the_model(repo, real_model, api):
    schema = {"type": "object", "properties": {"good": {"type": "boolean"}}, "required": ["good"]}
    suite = {"model": ollama.MODEL, "api": api, "params": {"temperature": 0, "num_predict": 30}}
    suite |= {
        "system": "Be brief.",
        "prompt": "Is this good? {{ review }}",
        "cases": [{"review": "Loved it."}],
    }
    suite |= {"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}}
    repo.write(
        {"evalverdict.yml": yaml.safe_dump({"suites": {"s": suite | {"checks": [{"regex": '"good":'}]}}})}
    )
    result = evalverdict("noise", "--repeats", "2", cwd=repo.path, env=real_model.env_without_openai)
    assert [call["score"] for call in result.records()] == [1, 1]


def judged(repo, real_model, answers, **params):
    """The examples are model-labelled."""
    model = {"model": ollama.MODEL, "api": "ollama"}
    suite = model | {"prompt": "{{ text }}", "cases": [{"text": "It broke."}]}
    suite["params"] = {"temperature": 0, "num_predict": 10}  # a new suite must pass some case
    suite["checks"] = [{"rubric": "Promises no refund."}]
    suite["judge"] = model | {"params": {"temperature": 0, "num_predict": 120, **params}}
    suite["judge_examples"] = [{"answer": answer, "pass": passes} for answer, passes in answers.items()]
    repo.commit()
    repo.write({"evalverdict.yml": yaml.safe_dump({"suites": {"s": suite}})})
    result = evalverdict("run", cwd=repo.path, env=real_model.env_without_openai)
    print(result.output)
    return result


EXAMPLES = {"I have passed this to billing.": True, "Could you send a photo?": True}
EXAMPLES |= {"We will refund you in full.": False, "Your money will be back by Friday.": False}


def test_a_real_judge_grades_its_examples(repo, real_model):
    result = judged(repo, real_model, EXAMPLES)
    assert [record["score"] in (0, 1) for record in result.records("judge-test")] == [True] * 12
    (agreement,) = result.suite["judge"]["agreements"]
    assert result.status == (0 if agreement["trusted"] else 2)


def test_a_judge_doesnt_grade_what_it_cant_read_whole(repo, real_model):
    long = {answer + " Thank you." * 200: passes for answer, passes in EXAMPLES.items()}
    result = judged(repo, real_model, long, num_ctx=256)
    assert (result.status, result.records()) == (2, [])
    assert "exceeds the context length" in result.suite["problem"]
