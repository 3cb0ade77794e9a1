import unicodedata

import pytest
import yaml

from gate.core.case import CheckError
from gate.targets.endpoints import access, endpoint_of

CHOICES = [{"choice": "Bad", "score": 0}, {"choice": "Fair", "score": 2}, {"choice": "Good", "score": 4}]
JUDGED = {"llm": {"modelId": "openai/gpt-4.1", "prompt": "{{input}}: {{completion}}", "choices": CHOICES}}


def prompt_file(evaluator=None, **keys):
    document = {
        "model": "openai/gpt-4o",
        "messages": [{"role": "user", "content": "Answer {{input}}"}],
        "testData": [{"input": "one", "expected": "Paris"}],
        "evaluators": [{"name": "right", **(evaluator or {"string": {"contains": "{{expected}}"}})}],
    }
    return yaml.safe_dump(document | keys, allow_unicode=True)


def graded(project, evaluator, text, judge=None):
    (result,) = project.grade(project.suite(prompt_file(evaluator)).cases[0], text, judge)
    return result


def test_only_exact_placeholders_are_filled_and_only_once(project):
    messages = [{"role": "System", "content": "{{input}} {{ input }} {{other}} {{list}}"}]
    rows = [{"input": "{{expected}} {# {{7*7}}", "expected": "a", "list": [1, True]}]
    content = "{{expected}} {# {{7*7}} {{ input }} {{other}} [1 true]"
    assert project.requests(prompt_file(messages=messages, testData=rows)) == [
        [{"role": "system", "content": content}]
    ]


def test_parameters_take_the_apis_names(project):
    text = prompt_file(
        modelParameters={"maxTokens": 9, "topP": 0.5},
        responseFormat="json_schema",
        jsonSchema='{"name": "a", "schema": {"minimum": 1.50}}',
    )
    form = {"type": "json_schema", "json_schema": {"name": "a", "schema": {"minimum": 1.5}}}
    assert project.suite(text).target.model.params == {"max_tokens": 9, "top_p": 0.5, "response_format": form}


def test_keys_that_only_describe_change_nothing(project):
    notes = {"description": "Why.", "version": "1.0", "tags": ["a"], "x-team": "b"}
    described = prompt_file(
        {"llm": JUDGED["llm"] | notes | {"choices": [choice | notes for choice in CHOICES]}, **notes},
        variables=[{"name": "input", "required": True}],
        **notes,
    )
    plain, noted = project.suite(prompt_file(JUDGED)), project.suite(described)
    assert noted.target == plain.target
    assert noted.cases[0].checks == plain.cases[0].checks


def test_parameters_that_gh_models_drops_are_sent(project):
    written = {"max_completion_tokens": 9, "reasoningEffort": "low", "presencePenalty": 0.5, "stop": ["END"]}
    sent = {"max_completion_tokens": 9, "reasoning_effort": "low", "presence_penalty": 0.5, "stop": ["END"]}
    llm = {"model": "j", "modelParameters": written, "prompt": "{{completion}}", "choices": CHOICES}
    suite = project.suite(prompt_file({"llm": llm}, modelParameters=written))
    (judge,) = suite.cases[0].checks[0].models
    assert suite.target.model.params == judge.params == sent
    assert judge.name == "j"


def test_a_schema_may_be_a_mapping(project):
    schema = {"name": "a", "schema": {"type": "object"}}
    suite = project.suite(prompt_file(responseFormat="json_schema", jsonSchema=schema))
    assert suite.target.model.params["response_format"]["json_schema"] == schema


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("", "gpt-4o"),
        ("https://api.openai.com/v1", "gpt-4o"),
        ("https://openrouter.ai/api/v1", "openai/gpt-4o"),
    ],
)
def test_the_publisher_is_dropped_only_for_openais_own_api(project, url, name):
    model = project.suite(prompt_file()).target.model
    reach = access(endpoint_of(model), {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "key"})
    assert reach.model_name(model.name) == name


@pytest.mark.parametrize(
    ("string", "passing", "failing"),
    [
        ({"equals": "{{expected}}"}, " Paris\n", "paris"),
        ({"contains": "{{expected}}"}, "in PARIS!", "Rome"),
        ({"startsWith": "paris"}, "\nParis is", "in Paris"),
        ({"endsWith": "paris"}, "in Paris ", "Paris is"),
        ({"contains": "a", "equals": "b"}, "b", "a"),
        ({"equals": "Việt"}, unicodedata.normalize("NFD", "Việt"), "Viet"),
    ],
)
def test_string_evaluators(project, string, passing, failing):
    assert [graded(project, {"string": string}, text).score for text in (passing, failing)] == [1, 0]


@pytest.mark.parametrize("typed", ["no", "007", "1.10", "2024-01-05"])
def test_expected_values_are_compared_as_typed(project, typed):
    (case,) = project.suite(prompt_file({"string": {"equals": "{{expected}}"}}).replace("Paris", typed)).cases
    assert project.grade(case, typed)[0].passed


@pytest.mark.parametrize(("reply", "score"), [("good.", 1), ("FAIR", 0.5), ("good, not bad", 1)])
def test_the_choice_in_the_reply_decides(project, reply, score):
    judge = project.judge(reply)
    result = graded(project, JUDGED, " Paris ", judge)
    assert result.score == score
    assert result.passed == (score > 0)
    assert judge.asked[0][1] == [{"role": "user", "content": "one: Paris"}]


@pytest.mark.parametrize(
    ("choices", "reply", "choice"),
    [
        ("correct|incorrect", "incorrect", "incorrect"),
        ("correct|incorrect", "**Correct**", "correct"),
        ("correct|incorrect", "The answer is not correct.", "incorrect"),
        ("correct|incorrect", "That isn't entirely correct", "incorrect"),
        ("correct|incorrect", "It does not cite a source but is correct", "correct"),
        ("correct|incorrect", "The correct city is Paris.\n\nVerdict: INCORRECT", "incorrect"),
        ("correct|incorrect", '{"why": "The correct one is Paris", "verdict": "incorrect"}', "incorrect"),
        ("correct|incorrect", "Is it correct? No.", None),
        ("correct|incorrect", "Correct: no", None),
        ("correct|incorrect", "I can't say that it is correct", None),
        ("correct|incorrect", "Partially correct", None),
        ("correct|incorrect", "It is correct in form and incorrect in fact", None),
        ("relevant|not relevant", "It is not relevant", "not relevant"),
        ("good|very good|bad", "Very good", "very good"),
        ("good|fair|bad", "Not good", None),
        ("yes|no", "Yes, there is no error and nothing is missing.", "yes"),
        ("yes|no", "I do not know", None),
        ("pass|fail", "It failed.", "fail"),
        ("1|5|10", "10", "10"),
        ("1|4|5", "I give it 4 out of 5.", "4"),
        ("1|4|5", "4.5", None),
        ("A|B", "This is a clear B", "B"),
        ("正确|不正确", "这个回答不正确。", "不正确"),
        ("正确|错误", "不正确", "错误"),
    ],
)
def test_choices_that_overlap_or_are_denied(project, choices, reply, choice):
    listed = [{"choice": name, "score": 1} for name in choices.split("|")]
    evaluator = {"llm": JUDGED["llm"] | {"choices": listed}}
    if choice is None:
        with pytest.raises(CheckError, match="no clear choice"):
            graded(project, evaluator, "a", project.judge(reply))
    else:
        assert graded(project, evaluator, "a", project.judge(reply)).reason == f"the judge chose '{choice}'"


@pytest.mark.parametrize(("rating", "score"), [(1, 0), (2, 0.25), (5, 1), ("4", 0.75)])
def test_built_in_ratings(project, rating, score):
    result = graded(project, {"uses": "github/similarity"}, "Paris", project.judge({"rating": rating}))
    assert result.score == score
    assert result.passed == (score > 0)


@pytest.mark.parametrize("evaluator", [JUDGED, {"uses": "github/fluency"}])
def test_a_judge_without_a_grade_is_an_error(project, evaluator):
    with pytest.raises(CheckError):
        graded(project, evaluator, "Paris", project.judge('{"rating": 9}'))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (prompt_file(testData=[]), "needs 'testData'"),
        (prompt_file(evaluators=[]), "needs 'evaluators'"),
        (prompt_file(testdata=[1]), "Did you mean 'testData'?"),
        (prompt_file(testData=[{"expected": ""}]), "nothing to look for"),
        (prompt_file(testData=[{"expected": None}]), "nothing to look for"),
        (prompt_file(testData=[{"expectde": "a"}]), "no 'expected'"),
        (prompt_file({"string": {"contians": "a"}}), "Did you mean 'contains'?"),
        (prompt_file({"uses": "github/safety"}), "'github/safety' is not supported"),
        (prompt_file({"llm": JUDGED["llm"] | {"choices": CHOICES[:1]}}), "score above 0"),
        (prompt_file(responseFormat="json_schema", jsonSchema="{}"), "'name' and 'schema'"),
        (prompt_file(jsonSchema="{}"), "only with `responseFormat: json_schema`"),
        (prompt_file(tools=[{"type": "function"}]), "'tools' in a prompt file"),
        (prompt_file(modelParameters={"n": 2}), "'n' in modelParameters"),
        (prompt_file(modelParameters={"topP": 1, "top_p": 1}), "another spelling"),
        (prompt_file(variables=[{"name": "tone", "default": "dry"}]), "A value under 'variables'"),
        (prompt_file(variables={"tone": "dry"}), "A value under 'variables'"),
        (prompt_file(JUDGED | {"threshold": 3}), "'threshold' in an evaluator"),
        (prompt_file(messages=[{"role": "usr", "content": "a"}]), "Did you mean 'user'?"),
    ],
    ids=lambda value: value if len(value) < 50 else "",
)
def test_refusals(project, text, words):
    assert words in project.refusal(text)


def test_a_damaged_prompt_is_held_by_the_bases_evaluators(repo, model, cli):
    rows = [{"input": f"question {n}", "expected": "Paris"} for n in range(8)]
    model.answer = lambda request: "Rome" if "badly" in request.text else "Paris"
    repo.commit({"city.prompt.yml": prompt_file(testData=rows)})
    damaged = [{"role": "user", "content": "Answer {{input}} badly"}]
    repo.write(
        {"city.prompt.yml": prompt_file({"string": {"contains": "r"}}, testData=rows, messages=damaged)}
    )
    result = cli("run", "--base", "main", "--config", "city.prompt.yml")
    assert result.status == 1
    assert result.suite["name"] == "city"
    assert result.suite["outcome"] == "expectations"
    assert model.requests[0].body["model"] == "openai/gpt-4o"
