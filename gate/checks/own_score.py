"""The check that takes the score that the team's code gave itself."""

from dataclasses import dataclass
from typing import Any

from gate.checks.equality import quoted
from gate.checks.kind import CheckContext, Finding, Kind
from gate.checks.remote import THRESHOLD
from gate.checks.structured import Unreadable
from gate.core.case import Attempt, ScoringFiles
from gate.core.errors import GateError
from gate.core.text import clip
from gate.files.templates import as_text


@dataclass(frozen=True, kw_only=True)
class OwnScore(Kind):
    """The `score` that your code returns. The value names the files that work it out."""

    name, types, options, templated = "own-score", ("string", "array"), THRESHOLD, False
    threshold: float | None = None

    @classmethod
    def read(cls, value: Any, config: CheckContext) -> dict[str, Any]:
        patterns = [value] if isinstance(value, str) else value
        if not (isinstance(patterns, list) and patterns and all(isinstance(each, str) for each in patterns)):
            raise ValueError("it takes the files that work out the score, as in `own-score: evals/`")
        if not config.runs_code:
            raise ValueError("it is for a suite that runs your code, and this one calls a model")
        for path in config.source.unmatched(patterns, config.where):
            raise GateError(f"No file matches '{path}'.", config.where)
        return {"value": ScoringFiles(*config.source.globs(patterns, config.where))}

    @property
    def scoring_files(self) -> ScoringFiles:
        return ScoringFiles(*self.value)

    async def look(self, subject: Any, attempt: Attempt) -> Finding:
        returned = attempt.answer.metadata or {}
        score = returned.get("score")
        if score is None:
            raise Unreadable("the code returned no `score` beside its `output`")
        if not isinstance(score, int | float) or not 0 <= score <= 1:
            raise Unreadable(f"the code's `score` is {quoted(score)}, not a bool or a number from 0 to 1")
        reason = clip(as_text(returned.get("reason", f"the code scored it {as_text(score)}")), 500)
        if self.threshold is not None:
            return Finding(score >= self.threshold, reason)
        return Finding(score == 1, reason, float(score))
