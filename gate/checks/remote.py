"""Checks that ask a judge, an embedding model or the team's own function."""

import dataclasses
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from gate.checks.judge import ask_judge, similarity
from gate.checks.kind import FIELD, CheckContext, Finding, Kind, Option
from gate.checks.tools import require_readable_calls
from gate.core.case import Attempt, CheckError
from gate.core.digest import DIGESTED_IF_SET
from gate.core.errors import GateError
from gate.core.transcript import steps_of
from gate.files import cells
from gate.files.documents import json_or
from gate.files.templates import as_text


def _threshold(written: Any) -> float:
    if not 0 <= (threshold := float(cells.number(written))) <= 1:
        raise ValueError("the threshold lies between 0 and 1")
    return threshold


def _scale(written: Any) -> tuple[float, float]:
    ends = [float(cells.number(end)) for end in cells.items(written)]
    if len(ends) != 2 or ends[0] == ends[1]:
        raise ValueError("the scale is the worst score and the best, as in [1, 5]")
    return ends[0], ends[1]


THRESHOLD = {
    "threshold": Option(
        {"type": ["number", "string"], "description": "The lowest passing value; 0.8 for `similar`."},
        _threshold,
    )
}


@dataclass(frozen=True, kw_only=True)
class Rubric(Kind):
    """A judge finds that the answer meets this rubric."""

    name, types = "rubric", ("string",)
    options = FIELD | {
        "scored": Option(
            {"type": "boolean", "description": "Use the judge's score from 0 to 1, not its pass or fail."},
            cells.truth,
        ),
        "scale": Option(
            {"type": ["array", "string"], "description": "The worst and best score, which count as 0 and 1."},
            _scale,
        ),
    }
    scored: bool = False
    scale: tuple[float, float] | None = dataclasses.field(default=None, metadata=DIGESTED_IF_SET)

    @classmethod
    def read(cls, value: Any, config: CheckContext) -> dict[str, Any]:
        if config.judge is None:
            raise GateError("A rubric needs a judge. Add `judge: MODEL` to the config.", config.where)
        return {"models": (config.judge,), **super().read(value, config)}

    async def look(self, subject: Any, attempt: Attempt) -> Finding:
        text, calls = as_text(subject), attempt.answer.tool_calls
        if calls and self.field is None:
            text = f"{text}\n{json.dumps([call['function'] for call in calls])}".strip()
        steps = steps_of(attempt.answer.transcript)
        grade = await ask_judge(
            attempt.services, self.models[0], self.value, text, attempt.inputs, steps, self.scale
        )
        return Finding(grade.passed, grade.reason, grade.score if self.scored or self.scale else None)


@dataclass(frozen=True, kw_only=True)
class Similar(Kind):
    """The answer's embedding is close to this text's."""

    name, types, options = "similar", ("string",), FIELD | THRESHOLD
    threshold: float = 0.8

    @classmethod
    def read(cls, value: Any, config: CheckContext) -> dict[str, Any]:
        return {"models": (config.embedder,), **super().read(value, config)}

    async def look(self, subject: Any, attempt: Attempt) -> Finding:
        cosine = await similarity(attempt.services, self.models[0], as_text(subject), self.value)
        return Finding(cosine >= self.threshold, f"similarity {cosine:.2f}, against {self.threshold}")


@dataclass(frozen=True, kw_only=True)
class PythonFunction(Kind):
    """This function, as `file.py:name`, accepts the answer."""

    name, types, options, templated = "python", ("string",), FIELD | THRESHOLD, False
    runs_code = True
    code: str = dataclasses.field(repr=False)  # so that an edit to its file is an edit to the check
    threshold: float | None = None

    @classmethod
    def read(cls, value: Any, config: CheckContext) -> dict[str, Any]:
        return dict(zip(("value", "code"), config.source.function(value, config.where), strict=True))

    def columns(self) -> Iterable[str]:
        """Every quoted name in the function's file, since any of them may be a column that it reads."""
        return re.findall(r"""["']([\w -]+)["']""", self.code)

    async def look(self, subject: Any, attempt: Attempt) -> Finding:
        answer = attempt.answer
        if re.search(rf"def {self.value.rpartition(':')[2]}\([^)]*\btool_calls\b", self.code):
            require_readable_calls(answer)
        returned = await attempt.services.call_function(
            self.value,
            [subject, dict(attempt.case.values)],
            transcript=answer.transcript or [],
            tool_calls=[
                {"name": call.tool, "arguments": json_or(call.text, call.text)}
                for call in answer.calls_made()
            ],
            metadata=answer.metadata or {},
        )
        fields = returned if isinstance(returned, dict) else {"score": returned}
        score = fields.get("score", fields.get("pass"))
        if not isinstance(score, int | float) or not 0 <= score <= 1:
            raise CheckError(
                f"the function returned {as_text(returned)[:80]}, not a bool or a score from 0 to 1"
            )
        reason = str(fields.get("reason", f"returned {as_text(score)}"))[:500]
        if self.threshold is not None:
            return Finding(score >= self.threshold, reason)
        return Finding(bool(fields.get("pass", score == 1)), reason, float(score))
