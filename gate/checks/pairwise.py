"""The check that needs no labels: a judge compares each answer with a further answer of the base's."""

import json
from dataclasses import dataclass
from typing import Any

from gate.checks.judge import ask_which_is_better
from gate.checks.kind import CheckContext, Finding, Kind
from gate.core.answer import NO_ANSWER, Answer
from gate.core.case import Attempt, CheckError, CheckResult
from gate.core.errors import GateError

WIN, TIE, LOSS = 1.0, 0.5, 0.0
WHEN_SECOND = {"first": LOSS, "second": WIN, "tie": TIE}  # the score of the answer that is shown second


@dataclass(frozen=True, kw_only=True)
class Pairwise(Kind):
    """A judge, asked this question, compares the answer with one of the base's. It is a score of its own."""

    name, types, options, is_pairwise = "pairwise", ("string",), {}, True

    @classmethod
    def read(cls, value: Any, config: CheckContext) -> dict[str, Any]:
        if config.judge is None:
            raise GateError("`pairwise` needs a judge. Add `judge: MODEL` to the config.", config.where)
        return {"models": (config.judge,), **super().read(value, config)}

    def validate(self) -> None:
        if self.negate:
            raise ValueError("it has no `not-` form. Turn the question round instead")

    async def grade(self, attempt: Attempt) -> CheckResult:
        """It names no rubric, since a judge that only ever sees ties has failed at nothing."""
        finding = await self.look(text_of(attempt.answer), attempt)
        return finding.result(self.name, negate=False, rubric=None)

    async def look(self, subject: Any, attempt: Attempt) -> Finding:
        if attempt.reference is None:
            raise CheckError("there is no reference answer to compare with")
        reference = await attempt.reference()
        if subject == reference:
            return Finding(True, "The same text as the reference.", TIE)
        if not reference:
            return Finding(True, "The base gave no reference answer.", WIN)
        asked = attempt.services, self.models[0], self.value, attempt.inputs
        as_second, why_second = await ask_which_is_better(*asked, reference, subject)
        as_first, why_first = await ask_which_is_better(*asked, subject, reference)
        second, first = WHEN_SECOND[as_second], 1 - WHEN_SECOND[as_first]
        score = (second + first) / 2  # so that the judge's liking for a position cancels out
        if score == TIE != second:
            return Finding(True, f"The judge picked whichever answer came {as_second}.", TIE)
        place, reason = ("first", why_first) if second == TIE != first else ("second", why_second)
        return Finding(score >= TIE, f"With this answer shown {place}: {reason}", score)


def text_of(answer: Answer) -> str:
    """What the judge is shown of an answer. It is empty if there is none."""
    calls = json.dumps([call["function"] for call in answer.tool_calls]) if answer.tool_calls else ""
    return "" if answer.kind in NO_ANSWER else f"{answer.text}\n{calls}".strip()
