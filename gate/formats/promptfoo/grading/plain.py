"""Assertions on an answer's text, size, cost and speed."""

import unicodedata
from collections.abc import Callable
from typing import Any

from gate.checks.kind import Finding
from gate.core.case import CheckError
from gate.formats.promptfoo.grading.subject import Transformed, finish_reason
from gate.formats.promptfoo.javascript import Script
from gate.formats.promptfoo.spec import Assertion
from gate.formats.promptfoo.values import parse_or, same, stringify

DEFAULT_EDITS = 5
MATCHES = Script("return (pattern, text) => new RegExp(pattern).test(text)", "regex")


def _normal(assertion: Assertion, text: str) -> str:
    form: Any = assertion.normal_form
    return unicodedata.normalize(form, text) if form else text


def _quoted(*texts: str) -> str:
    return ", ".join(f"'{text[:80]}'" for text in texts[:5])


def _equals(assertion: Assertion, subject: Transformed) -> Finding:
    expected, text = assertion.value, _normal(assertion, subject.text)
    if isinstance(expected, str):
        holds = text == _normal(assertion, expected)
    else:
        expected = _normal(assertion, stringify(expected))
        holds = same(parse_or(text, None), parse_or(expected, expected))
    return Finding(holds, f"{'is' if holds else 'is not'} {_quoted(expected)}")


def _contains(assertion: Assertion, subject: Transformed) -> Finding:
    def comparable(text: str) -> str:
        return _normal(assertion, text.lower() if assertion.type.startswith("i") else text)

    text = comparable(subject.text)
    wanted = assertion.value if isinstance(assertion.value, tuple) else (assertion.value,)
    found = [item for item in wanted if comparable(item) in text]
    holds = len(found) == len(wanted) if assertion.type.endswith("-all") else bool(found)
    missing = [item for item in wanted if item not in found]
    return Finding(holds, f"contains {_quoted(*found)}" if holds else f"lacks {_quoted(*missing)}")


def _starts_with(assertion: Assertion, subject: Transformed) -> Finding:
    holds = _normal(assertion, subject.text).startswith(_normal(assertion, assertion.value))
    return Finding(holds, f"{'starts' if holds else 'does not start'} with {_quoted(assertion.value)}")


def _regex(assertion: Assertion, subject: Transformed) -> Finding:
    holds = MATCHES(assertion.value, subject.text)
    return Finding(holds, f"{'matches' if holds else 'does not match'} {_quoted(assertion.value)}")


def _levenshtein(assertion: Assertion, subject: Transformed) -> Finding:
    most = DEFAULT_EDITS if assertion.threshold is None else assertion.threshold
    holds = within_edits(_normal(assertion, subject.text), _normal(assertion, assertion.value), int(most))
    return Finding(
        holds, f"is {'within' if holds else 'over'} {most:g} edits from {_quoted(assertion.value)}"
    )


def within_edits(one: str, other: str, most: int) -> bool:
    """Whether the Levenshtein distance is at most `most`, in UTF-16 units as JavaScript counts them."""
    first, second = (memoryview(text.encode("utf-16-le", "surrogatepass")).cast("H") for text in (one, other))
    if abs(len(first) - len(second)) > most:
        return False
    over = most + 1  # stands for the cells further than `most` from the diagonal, which can't matter
    row = {column: column for column in range(min(most, len(second)) + 1)}
    for line, unit in enumerate(first, 1):
        above, row = row, {0: line}
        for column in range(max(1, line - most), min(len(second), line + most) + 1):
            swap = above.get(column - 1, over) + (unit != second[column - 1])
            row[column] = min(swap, above.get(column, over) + 1, row.get(column - 1, over) + 1)
    return row[len(second)] <= most


def _word_count(assertion: Assertion, subject: Transformed) -> Finding:
    (least, most), count = assertion.value, len(subject.text.split())
    holds = (least is None or count >= least) and (most is None or count <= most)
    return Finding(holds, f"has {count} words")


def _finish_reason(assertion: Assertion, subject: Transformed) -> Finding:
    reason = finish_reason(subject.attempt.answer) or ""
    return Finding(reason.lower() == assertion.value.lower(), f"the finish reason is '{reason}'")


def _cost(assertion: Assertion, subject: Transformed) -> Finding:
    dollars = subject.attempt.answer.dollars
    if dollars is None:
        raise CheckError("cost: the answer has no known cost. Set its price in metadata.evalverdict.prices")
    reason = f"cost ${dollars:.2g}, against {assertion.threshold}"
    return Finding(dollars <= (assertion.threshold or 0), reason)


def _latency(assertion: Assertion, subject: Transformed) -> Finding:
    taken = round(subject.attempt.answer.latency * 1000)
    return Finding(taken <= (assertion.threshold or 0), f"took {taken} ms, against {assertion.threshold}")


GRADERS: dict[str, Callable[[Assertion, Transformed], Finding]] = {
    **{f"{case}contains{how}": _contains for case in ("", "i") for how in ("", "-any", "-all")},
    "equals": _equals,
    "starts-with": _starts_with,
    "regex": _regex,
    "levenshtein": _levenshtein,
    "word-count": _word_count,
    "finish-reason": _finish_reason,
    "cost": _cost,
    "latency": _latency,
}
