"""The evaluators of a GitHub Models prompt file."""

import unicodedata

from gate.checks.choices import chosen
from gate.checks.judge import ask_for
from gate.checks.model import Attempt, CheckResult
from gate.checks.replies import ask_and_read
from gate.suite.github_models import BuiltInEvaluator, ChoiceEvaluator, StringEvaluator, fill
from gate.suite.model import Check, Model

_COMPARISONS = {
    "equals": (str.__eq__, "is", "is not"),
    "contains": (str.__contains__, "contains", "lacks"),
    "startsWith": (str.startswith, "starts with", "does not start with"),
    "endsWith": (str.endswith, "ends with", "does not end with"),
}
# What 1 and 5 mean on each built-in scale.
_SCALES = {
    "github/similarity": ("it shares nothing with `expected`", "it conveys just what `expected` does"),
    "github/coherence": ("it is a jumble with no thread", "each idea leads clearly to the next"),
    "github/fluency": ("its language is too broken to follow", "it is polished, correct and easy to read"),
    "github/relevance": ("it has nothing to do with `input`", "it deals with `input` fully and accurately"),
    "github/groundedness": (
        "it has nothing to do with `input` or with the source in `expected`",
        "it answers `input` fully, using only the source in `expected`",
    ),
}


def validate(check: Check) -> None:
    """Raises ValueError for an evaluator that would give every answer the same failing grade."""
    evaluator = check.value
    if isinstance(evaluator, ChoiceEvaluator):
        if not all(choice.strip() for choice, _ in evaluator.choices):
            raise ValueError(f"a choice of '{evaluator.name}' is empty, so every reply would match it")
        if all(score <= 0 for _, score in evaluator.choices):
            raise ValueError(f"no choice of '{evaluator.name}' has a score above 0")


async def grade(check: Check, attempt: Attempt) -> CheckResult:
    evaluator, answer = check.value, attempt.answer.text.strip()
    if isinstance(evaluator, StringEvaluator):
        return _string(evaluator, answer)
    if isinstance(evaluator, ChoiceEvaluator):
        score, reason = await _choose(evaluator, check.models[0], answer, attempt)
    else:
        score, reason = await _rate(evaluator, check.models[0], answer, attempt)
    return CheckResult(evaluator.name, score > 0, min(max(score, 0.0), 1.0), reason)


def _string(evaluator: StringEvaluator, answer: str) -> CheckResult:
    compare, when_true, when_false = _COMPARISONS[evaluator.comparison]
    texts = [answer, evaluator.expected]
    if evaluator.comparison != "equals":
        texts = [text.lower() for text in texts]
    holds = compare(*(unicodedata.normalize("NFC", text) for text in texts))
    reason = f"{when_true if holds else when_false} '{evaluator.expected[:80]}'"
    return CheckResult(evaluator.name, holds, float(holds), reason)


async def _choose(
    evaluator: ChoiceEvaluator, judge: Model, answer: str, attempt: Attempt
) -> tuple[float, str]:
    prompt = fill(evaluator.prompt, {**evaluator.values, "completion": answer}, attempt.case.where)
    system = [{"role": "system", "content": evaluator.system}] if evaluator.system else []
    messages, names = [*system, {"role": "user", "content": prompt}], [name for name, _ in evaluator.choices]
    wanted = f"clear choice for '{evaluator.name}'"
    index = await ask_and_read(
        attempt.services, judge, messages, lambda reply: chosen(reply.text, names), wanted
    )
    choice, score = evaluator.choices[index]
    # Scores may be on any scale, and the gate's run from 0 to 1.
    return score / max(1.0, *(score for _, score in evaluator.choices)), f"the judge chose '{choice}'"


async def _rate(
    evaluator: BuiltInEvaluator, judge: Model, answer: str, attempt: Attempt
) -> tuple[float, str]:
    worst, best = _SCALES[evaluator.uses]
    task = f"Give `answer` a whole-number `rating` from 1, where {worst}, to 5, where {best}."
    schema = {"type": "integer", "enum": [1, 2, 3, 4, 5]}
    data = {**evaluator.values, "answer": answer}
    rating = await ask_for(attempt.services, judge, task, data, "rating", schema)
    return (rating - 1) / 4, f"rated {rating:g} of 5"
