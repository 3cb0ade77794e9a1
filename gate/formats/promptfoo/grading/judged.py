"""Assertions that ask a judge or an embedding model. The scales are promptfoo's; the wording is not."""

import math
import re
import sys
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from gate.checks.judge import GRADE_FIELDS, Grade, ask_for, ask_judge, similarity
from gate.checks.kind import Finding
from gate.checks.replies import ask_and_read, final_object, fitted
from gate.core.answer import Answer
from gate.core.model import Message
from gate.files.documents import typed
from gate.formats.promptfoo import nunjucks
from gate.formats.promptfoo.grading.subject import Transformed
from gate.formats.promptfoo.spec import Assertion
from gate.formats.promptfoo.values import parse_or, stringify

DEFAULT_SIMILARITY = 0.75
DEFAULT_RETRIEVAL_SCORE = 0.5
SLACK = sys.float_info.epsilon
GUESSED_QUESTIONS = 3

_CLAIMS = {
    "type": "array",
    "items": {
        "type": "object",
        "properties": {"claim": {"type": "string"}, "supported": {"type": "boolean"}},
        "required": ["claim", "supported"],
        "additionalProperties": False,
    },
}
_FACTUALITY = """\
Compare the facts in `answer` with those in `reference`, which is correct. Both respond to `question`. \
Style and wording don't count. Give `relation` as: subset, if the answer says less and contradicts \
nothing; superset, if it says more and contradicts nothing; agree, if it says the same; disagree, if the \
two contradict each other; or differButFactual, if they differ in a way that has no bearing on the \
facts."""
_SUPPORT = """\
Break `text` into its separate factual claims. Give `claims` as a list of objects, each with the \
`claim`, and with `supported` true only if `context` states it or plainly implies it."""
_NEEDED = """\
Give `needed` as a list with one boolean for each item of `passages`, in order: true if that passage is \
needed to answer `question`."""
_GUESS = (
    f"Give `questions` as a list of {GUESSED_QUESTIONS} questions to which `answer` would be a direct reply."
)


def _question(subject: Transformed) -> str:
    assert subject.spec.prompt is not None
    return subject.spec.prompt.text(subject.attempt.case)


async def _rubric(assertion: Assertion, subject: Transformed) -> Finding:
    if assertion.rubric_prompt:
        grade = await _own_rubric_prompt(assertion, assertion.rubric_prompt, subject)
    else:
        grade = await ask_judge(
            subject.attempt.services, subject.judge(assertion), assertion.value, subject.text
        )
    holds = grade.passed and (assertion.threshold is None or grade.score >= assertion.threshold)
    return Finding(holds, grade.reason, grade.score)


async def _own_rubric_prompt(assertion: Assertion, template: str, subject: Transformed) -> Grade:
    """The team's prompt chooses the scale, and may ask for `pass`, `score` or both."""
    given = {**typed(dict(subject.spec.variables)), "output": subject.text, "rubric": assertion.value}
    variables = {name: _objects_as_json(value) for name, value in given.items()}
    written, where = parse_or(template, None), subject.attempt.case.where
    is_chat = isinstance(written, list) and all(isinstance(item, dict) for item in written)
    turns = written if is_chat else [{"role": "user", "content": template}]
    messages: list[Message] = nunjucks.render_data(turns, variables, where)

    def read(reply: Answer) -> Grade | None:
        said = final_object(reply, ["pass", "score"], subject.text)
        passed, score = (fitted(said.get(key), GRADE_FIELDS[key]) for key in ("pass", "score"))
        if "pass" not in said and score is not None:
            passed = score > 0 or assertion.threshold is not None
        if passed is None:
            return None
        return Grade(passed, float(passed) if score is None else score, str(said.get("reason", ""))[:500])

    return await ask_and_read(subject.attempt.services, subject.judge(assertion), messages, read, "grade")


def _objects_as_json(value: Any) -> Any:
    """A var as promptfoo hands it to a rubricPrompt."""
    if isinstance(value, list):
        return [stringify(item) if isinstance(item, dict | list) else item for item in value]
    return stringify(value) if isinstance(value, dict) else value


async def _closed_question(assertion: Assertion, subject: Transformed) -> Finding:
    judge, inputs = subject.judge(assertion), {"question": _question(subject)}
    grade = await ask_judge(subject.attempt.services, judge, assertion.value, subject.text, inputs)
    return Finding(grade.passed, grade.reason)


async def _ask(
    assertion: Assertion, subject: Transformed, task: str, data: Mapping[str, Any], name: str, schema: Any
) -> Any:
    return await ask_for(subject.attempt.services, subject.judge(assertion), task, data, name, schema)


async def _factuality(assertion: Assertion, subject: Transformed) -> Finding:
    scores = assertion.config or {}
    data = {"question": _question(subject), "reference": assertion.value, "answer": subject.text}
    relation = await _ask(
        assertion, subject, _FACTUALITY, data, "relation", {"type": "string", "enum": [*scores]}
    )
    reason = f"against the reference, the judge finds: {relation}"
    return Finding(scores[relation] > 0, reason, scores[relation])


async def _similar(assertion: Assertion, subject: Transformed) -> Finding:
    threshold = DEFAULT_SIMILARITY if assertion.threshold is None else assertion.threshold
    services, model, values = subject.attempt.services, subject.embedder(assertion), []
    for expected in assertion.value:
        values.append(await similarity(services, model, expected, subject.text))
        if values[-1] >= threshold - SLACK:
            break
    best = max(values)
    # Right on the threshold, promptfoo passes both `similar` and `not-similar`.
    holds = best > threshold + SLACK if assertion.negate else best >= threshold - SLACK
    return Finding(holds, f"similarity {best:.2f}, against {threshold}", best)


def _share(assertion: Assertion, score: float, what: str) -> Finding:
    threshold = DEFAULT_RETRIEVAL_SCORE if assertion.threshold is None else assertion.threshold
    return Finding(score >= threshold - SLACK, f"{what} {score:.2f}, against {threshold}", score)


def _passages(assertion: Assertion, subject: Transformed) -> list[str]:
    context = subject.spec.variables.get("context") or _question(subject)
    if assertion.context_transform:
        context = assertion.context_transform(subject.before_transforms, subject.transform_context())
    if isinstance(context, str):
        context = context.split("\n") if "\n" in context.strip() else re.split(r"(?<=[.!?])\s+", context)
    return [str(passage) for passage in context if str(passage).strip()] if isinstance(context, list) else []


async def _supported(assertion: Assertion, subject: Transformed) -> Finding:
    text = assertion.value if assertion.type == "context-recall" else subject.text
    data = {"context": _passages(assertion, subject), "text": text}
    claims = await _ask(assertion, subject, _SUPPORT, data, "claims", _CLAIMS)
    share = sum(claim["supported"] for claim in claims) / max(len(claims), 1)
    return _share(assertion, share, "share of claims that the context supports")


async def _context_relevance(assertion: Assertion, subject: Transformed) -> Finding:
    passages = _passages(assertion, subject)
    data = {"question": subject.spec.variables["query"], "passages": passages}
    schema = {
        "type": "array",
        "items": {"type": "boolean"},
        "minItems": len(passages),
        "maxItems": len(passages),
    }
    needed = await _ask(assertion, subject, _NEEDED, data, "needed", schema)
    return _share(assertion, sum(needed) / max(len(passages), 1), "share of the context that is needed")


async def _answer_relevance(assertion: Assertion, subject: Transformed) -> Finding:
    query = subject.spec.variables.get("query")
    asked = query if isinstance(query, str) else _question(subject)
    schema = {"type": "array", "items": {"type": "string"}, "minItems": 1}
    guesses = await _ask(assertion, subject, _GUESS, {"answer": subject.text}, "questions", schema)
    services, model = subject.attempt.services, subject.embedder(assertion)
    values = [await similarity(services, model, asked, guess) for guess in guesses[:GUESSED_QUESTIONS]]
    return _share(assertion, math.fsum(values) / len(values), "relevance")


JUDGED: dict[str, Callable[[Assertion, Transformed], Awaitable[Finding]]] = {
    "llm-rubric": _rubric,
    "model-graded-closedqa": _closed_question,
    "factuality": _factuality,
    "similar": _similar,
    "context-recall": _supported,
    "context-faithfulness": _supported,
    "context-relevance": _context_relevance,
    "answer-relevance": _answer_relevance,
}
