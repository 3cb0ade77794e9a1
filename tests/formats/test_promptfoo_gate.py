"""Pull requests that change a promptfoo config, through the command line."""

import json

import pytest

from tests.support.model_server import KEY, ModelServer

CONFIG = "evals/promptfooconfig.yaml"
TESTS = [{"vars": {"q": f"question {n}"}, "assert": [{"type": "equals", "value": "yes"}]} for n in range(8)]
SYSTEM = {"system": "file://system.txt"}


@pytest.fixture
def gate(project, repo, cli, model):
    model.answer = lambda request: "no" if "badly" in json.dumps(request.body) else "yes"

    def run(base, head, base_files=None, head_files=None):
        repo.commit({CONFIG: project.promptfoo(**{"tests": TESTS} | base), **(base_files or {})})
        repo.write({CONFIG: project.promptfoo(**{"tests": TESTS} | base | head), **(head_files or {})})
        return cli("run", "--base", "main", "--config", CONFIG)

    return run


def test_a_damaged_prompt_is_held_though_the_same_edit_loosens_the_tests(gate):
    loosened = [test | {"assert": [{"type": "regex", "value": "."}]} for test in TESTS[:4]]
    result = gate({}, {"prompts": ["Answer {{ q }} badly"], "tests": loosened})
    assert result.status == 1
    assert result.suite["outcome"] == "regressed"
    assert result.suite["cases"] == 8


def test_a_harmless_edit_passes_with_a_test_inserted_at_the_top(gate):
    result = gate(
        {}, {"prompts": ["Please answer {{ q }}"], "tests": [TESTS[0] | {"vars": {"q": "new"}}, *TESTS]}
    )
    assert result.status == 0
    assert result.suite["outcome"] == "no-difference"
    assert result.suite["cases"] == 8


@pytest.mark.parametrize(
    "base",
    [
        {"defaultTest": {"vars": SYSTEM}},
        {"tests": [test | {"vars": test["vars"] | SYSTEM} for test in TESTS]},
    ],
    ids=["in defaultTest", "in every test"],
)
def test_an_edited_system_prompt_file_is_under_test(gate, base):
    base = base | {"prompts": ["{{ system }} {{ q }}"]}
    result = gate(base, {}, {"evals/system.txt": "Work well."}, {"evals/system.txt": "Work badly."})
    assert result.status == 1
    assert result.suite["outcome"] == "regressed"


@pytest.mark.parametrize(
    "head",
    [
        {"defaultTest": {"options": {"suffix": " badly"}}},
        {"defaultTest": {"options": {"transformVars": "({q: vars.q + ' badly'})"}}},
        {"providers": ["openai:badly-tuned"]},
    ],
)
def test_other_parts_of_the_request_are_under_test(gate, head):
    result = gate({}, head)
    assert result.status == 1
    assert result.suite["outcome"] == "regressed"


def test_a_shared_var_that_newly_reads_the_expected_answer_is_held(gate):
    tests = [
        {"vars": {"q": f"q{n}", "label": "yes"}, "assert": [{"type": "equals", "value": "{{ label }}"}]}
        for n in range(3)
    ]
    base = {"prompts": ["{{ hint }} {{ q }}"], "defaultTest": {"vars": {"hint": "Think."}}, "tests": tests}
    result = gate(base, {"defaultTest": {"vars": {"hint": "Say {{ label }}."}}})
    assert result.status == 1 and "label" in result.comment


def test_reordered_providers_cost_no_calls(gate, model):
    result = gate({"providers": ["openai:a", "openai:b"]}, {"providers": ["openai:b", "openai:a"]})
    assert result.status == 0
    assert model.requests == []


def test_no_key_reaches_a_server_that_only_the_head_names(gate, model):
    elsewhere = ModelServer()
    provider = {"id": "openai:chat:m", "config": {"apiBaseUrl": elsewhere.url}}
    judged = [test | {"assert": [{"type": "llm-rubric", "value": "kind"}]} for test in TESTS]
    reworded = [
        test | {"assert": [{"type": "llm-rubric", "value": "any", "provider": provider}]} for test in TESTS
    ]
    try:
        refused = gate({}, {"providers": [provider]})
        model.answer = lambda request: '{"pass": true}'
        regraded = gate({"tests": judged}, {"prompts": ["Now {{ q }}"], "tests": reworded})
    finally:
        elsewhere.close()
    assert refused.status == 2
    assert regraded.status == 0
    assert elsewhere.requests == []
    assert model.requests[0].headers["authorization"] == f"Bearer {KEY}"


def test_a_python_provider_runs_from_each_side_and_its_grader_from_the_base(gate):
    def files(answer, accepted):
        return {
            "evals/app.py": f"def call_api(prompt, options, context):\n    return {{'output': {answer!r}}}\n",
            "evals/grade/check.py": f"def get_assert(output, context):\n    return output == {accepted!r}\n",
        }

    tests = [test | {"assert": [{"type": "python", "value": "file://grade/check.py"}]} for test in TESTS]
    result = gate(
        {"providers": ["file://app.py"], "tests": tests}, {}, files("yes", "yes"), files("no", "no")
    )
    assert result.status == 1
    assert result.suite["head"]["mean"] == 0


def test_an_unsupported_assertion_exits_2_before_any_call(gate, model):
    result = gate({}, {"prompts": ["Now {{ q }}"], "defaultTest": {"assert": [{"type": "moderation"}]}})
    assert result.status == 2
    assert model.requests == []
    assert "'moderation'" in result.output


def test_reordering_prompts_changes_nothing(gate, model):
    prompts = ["Answer {{ q }}", "Answer {{ q }} badly"]
    result = gate({"prompts": prompts}, {"prompts": prompts[::-1]})
    assert result.status == 0
    assert model.requests == []


@pytest.mark.parametrize(("words", "questions", "status"), [("Think badly of", "abc", 1), ("Name", "xyz", 0)])
def test_prompt_text_that_differs_by_test_cannot_all_change_unseen(gate, words, questions, status):
    def tests(word, questions):
        return [TESTS[0] | {"vars": {"q": q, "system": f"{word} {q}"}} for q in questions]

    base = {"prompts": ["{{ system }} {{ q }}"], "tests": tests("Think of", "abc")}
    assert gate(base, {"tests": tests(words, questions)}).status == status
