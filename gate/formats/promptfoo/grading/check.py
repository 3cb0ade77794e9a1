"""Transforms, weights and thresholds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from gate.checks import structured
from gate.core.case import Attempt, Case, Check, CheckError, CheckResult
from gate.core.errors import GateError, Where
from gate.formats.promptfoo import nunjucks
from gate.formats.promptfoo.grading import data, plain, scripts
from gate.formats.promptfoo.grading.judged import JUDGED
from gate.formats.promptfoo.grading.subject import Transformed, provider_output
from gate.formats.promptfoo.javascript import Script, Stopped, Threw
from gate.formats.promptfoo.spec import KIND, Assertion, Python, Spec
from gate.formats.promptfoo.values import parse_or

_IN_PROCESS = plain.GRADERS | data.GRADERS | {"javascript": scripts.javascript}
_AWAITED = JUDGED | {"python": scripts.python}
TYPES = (*_IN_PROCESS, *_AWAITED)
ASK_A_JUDGE = JUDGED.keys() - {"similar"}
# What promptfoo's context may hold and ours never does, read as .name, ["name"] or .get("name").
_NOT_IN_CONTEXT = re.compile(
    r"""\b(?:context|providerResponse)["'\])?]*(?:\.get\(["']|\[["']|\.)"""
    r"""(metadata|logProbs|trace|provider|raw)\b"""
)


class _TransformFailed(Exception):
    """It fails the whole test, whatever the weights and the threshold."""


@dataclass(frozen=True, kw_only=True)
class Assertions(Check):
    """All of a test's assertions as one check, since weights and a threshold decide together."""

    name = KIND
    spec: Spec

    @property
    def runs_code(self) -> bool:
        return any(leaf.type == "python" for leaf in self.spec.leaves())

    @property
    def expects_empty(self) -> bool:
        return any(
            (leaf.type, leaf.value, leaf.negate) == ("equals", "", False) for leaf in self.spec.leaves()
        )

    def validate(self) -> None:
        spec = self.spec
        for script in spec.transforms:
            _validate_code(script)
        for leaf in spec.leaves():
            for code in (leaf.transform, leaf.context_transform, leaf.value):
                if isinstance(code, Script | Python):
                    _validate_code(code)
            if leaf.type == "regex":
                _validate_pattern(leaf.value)
            elif leaf.type in ("is-json", "contains-json") and leaf.value:
                structured.validate_schema(data.as_promptfoo_reads(leaf.value))
            elif leaf.rubric_prompt:
                try:
                    for text in nunjucks.strings(parse_or(leaf.rubric_prompt, leaf.rubric_prompt)):
                        nunjucks.names(text, Where(KIND))
                except GateError as error:
                    raise ValueError(f"in rubricPrompt: {error.problem}") from None

    async def grade(self, attempt: Attempt) -> CheckResult:
        """A test scores 1 or 0. Raises CheckError when an assertion can't say."""
        spec = self.spec
        output = provider_output(attempt.answer, spec)
        subject = Transformed(output, spec, attempt, output, self.models)
        try:
            for transform in spec.transforms:
                subject = _transformed(subject, transform)
            result = await _combined(KIND, spec.assertions, spec.threshold, subject)
        except _TransformFailed as error:
            return CheckResult("transform", False, 0.0, str(error))
        except Stopped as error:
            raise CheckError(str(error)) from None
        except RecursionError:
            return CheckResult(KIND, False, 0.0, "the answer's JSON is nested too deeply")
        return replace(result, score=float(result.passed))


def assertions_of(case: Case) -> Assertions:
    (check,) = case.checks
    assert isinstance(check, Assertions)
    return check


def judged_alone(case: Case) -> list[Check]:
    """The case's check with only the assertions that ask a judge, for an answer that needs no transform."""
    check = assertions_of(case)
    judged = tuple(replace(leaf, transform=None) for leaf in check.spec.leaves() if _rubric(leaf))
    spec = replace(check.spec, assertions=judged, threshold=None, transforms=(), parses_json=False)
    return [replace(check, spec=spec)] if judged else []


def _transformed(subject: Transformed, transform: Script) -> Transformed:
    try:
        output = transform(subject.output, subject.transform_context())
    except Threw as error:
        raise _TransformFailed(f"'{transform.label[:80]}' threw {str(error)[:200]}") from None
    if output is None:
        raise _TransformFailed(f"'{transform.label[:80]}' returned nothing")
    return replace(subject, output=output)


async def _combined(
    name: str, assertions: Sequence[Assertion], threshold: float | None, subject: Transformed
) -> CheckResult:
    if not assertions:
        return CheckResult(name, True, 1.0, "the test has no assertions")
    parts, total, weights = [], 0.0, 0.0
    for assertion in assertions:
        parts.append(await _one(assertion, subject))
        total += parts[-1].score * assertion.weight
        weights += assertion.weight
    score = total / weights if weights > 0 else 0.0
    reasons = [f"{part.check}: {part.reason}" for part in parts if not part.passed]
    passed = not reasons
    if threshold is not None:
        passed = score >= threshold
        reasons.insert(0, f"scores {score:.2f}, against {threshold}")
    return CheckResult(name, passed, score, "; ".join(reasons[:3]) or "every assertion passed", tuple(parts))


async def _one(assertion: Assertion, subject: Transformed) -> CheckResult:
    if assertion.members:
        return await _combined(assertion.type, assertion.members, assertion.threshold, subject)
    if assertion.transform:
        subject = _transformed(subject, assertion.transform)
    kind, rubric = assertion.type, _rubric(assertion)
    name, is_optional = f"not-{kind}" if assertion.negate else kind, assertion.weight == 0
    try:
        if kind in _AWAITED:
            finding = await _AWAITED[kind](assertion, subject)
        else:
            finding = _IN_PROCESS[kind](assertion, subject)
    except Threw as error:
        return CheckResult(name, is_optional, 0.0, f"threw {str(error)[:200]}", rubric=rubric)
    except structured.Unreadable as error:
        return CheckResult(name, is_optional, 0.0, str(error), rubric=rubric)
    result = finding.result(name, assertion.negate, rubric)
    if kind in ("javascript", "python") and finding.score is not None:
        result = replace(result, score=float(finding.score))  # `not-` leaves a score that the code chose
    return replace(result, passed=True) if is_optional else result


def _rubric(assertion: Assertion) -> str | None:
    """None unless it asks a judge, and can fail."""
    if assertion.type not in ASK_A_JUDGE or assertion.weight == 0:
        return None
    is_rubric = assertion.type in ("llm-rubric", "model-graded-closedqa")
    return str(assertion.value) if is_rubric and assertion.value else assertion.type


@lru_cache(maxsize=1024)
def _validate_code(code: Script | Python) -> None:
    if found := _NOT_IN_CONTEXT.search(code.code if isinstance(code, Script) else code.text):
        raise ValueError(f"'{found[1]}' in a script's context is not supported")
    if isinstance(code, Script):
        code.validate()
        return
    try:
        undefined = scripts.undefined_names(code)
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError(f"the Python '{code.function or code.text[:60]}' is not valid: {error}") from None
    if undefined:
        raise ValueError(
            f"the Python '{code.text[:60]}' uses '{undefined[0]}' without defining or importing it"
        )


@lru_cache(maxsize=1024)
def _validate_pattern(pattern: str) -> None:
    try:
        plain.MATCHES(pattern, "")
    except (Threw, Stopped) as error:
        raise ValueError(f"'{pattern[:80]}' is not a valid JavaScript regex ({error})") from None
