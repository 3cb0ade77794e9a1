"""The evaluators of a GitHub Models prompt file."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gate.checks.judge import ask_for
from gate.checks.replies import ask_and_read
from gate.core.case import Attempt, Check, CheckResult
from gate.formats.github_models.choices import chosen
from gate.formats.github_models.messages import fill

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


@dataclass(frozen=True, kw_only=True)
class Evaluator(Check):
    """An evaluator of a prompt file, which passes any score above 0."""

    name = "github-models"
    label: str

    def result(self, score: float, reason: str) -> CheckResult:
        rubric = self.label if self.judged else None
        return CheckResult(self.label, score > 0, min(max(score, 0.0), 1.0), reason, rubric=rubric)


@dataclass(frozen=True, kw_only=True)
class StringEvaluator(Evaluator):
    """Compares the answer with a text."""

    comparison: str
    expected: str

    @property
    def expects_empty(self) -> bool:
        return not self.expected

    async def grade(self, attempt: Attempt) -> CheckResult:
        compare, when_true, when_false = _COMPARISONS[self.comparison]
        texts = [attempt.answer.text.strip(), self.expected]
        if self.comparison != "equals":
            texts = [text.lower() for text in texts]
        holds = compare(*(unicodedata.normalize("NFC", text) for text in texts))
        return self.result(float(holds), f"{when_true if holds else when_false} '{self.expected[:80]}'")


@dataclass(frozen=True, kw_only=True)
class ChoiceEvaluator(Evaluator):
    """Asks a judge to pick one of several choices, each with its score."""

    system: str
    prompt: str
    values: Mapping[str, Any]  # the columns that the prompt names
    choices: tuple[tuple[str, float], ...]

    def validate(self) -> None:
        if not all(choice.strip() for choice, _ in self.choices):
            raise ValueError(f"a choice of '{self.label}' is empty, so every reply would match it")
        if all(score <= 0 for _, score in self.choices):
            raise ValueError(f"no choice of '{self.label}' has a score above 0")

    async def grade(self, attempt: Attempt) -> CheckResult:
        prompt = fill(
            self.prompt, {**self.values, "completion": attempt.answer.text.strip()}, attempt.case.where
        )
        system = [{"role": "system", "content": self.system}] if self.system else []
        messages, names = [*system, {"role": "user", "content": prompt}], [name for name, _ in self.choices]
        wanted = f"clear choice for '{self.label}'"
        index = await ask_and_read(
            attempt.services, self.models[0], messages, lambda reply: chosen(reply.text, names), wanted
        )
        choice, score = self.choices[index]
        # Scores may be on any scale, and the gate's run from 0 to 1.
        return self.result(
            score / max(1.0, *(score for _, score in self.choices)), f"the judge chose '{choice}'"
        )


@dataclass(frozen=True, kw_only=True)
class BuiltInEvaluator(Evaluator):
    """Asks a judge to rate the answer on one of GitHub's scales."""

    uses: str
    values: Mapping[str, str]

    async def grade(self, attempt: Attempt) -> CheckResult:
        worst, best = _SCALES[self.uses]
        task = f"Give `answer` a whole-number `rating` from 1, where {worst}, to 5, where {best}."
        schema = {"type": "integer", "enum": [1, 2, 3, 4, 5]}
        data = {**self.values, "answer": attempt.answer.text.strip()}
        rating = await ask_for(attempt.services, self.models[0], task, data, "rating", schema)
        return self.result((rating - 1) / 4, f"rated {rating:g} of 5")
