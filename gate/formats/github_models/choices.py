"""Which of several choices a judge's free text names."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from enum import IntEnum

# A letter of a script that puts spaces between its words. The others start at U+0E00.
_LETTER = r"[^\W_\u0e00-\U0010ffff]"
_MARKS = r"""[ \t*_`"'“”\[\](){}#>-]*"""
_STOPS = r".,;:!?\n\u3002\uff0c\uff1a\uff1b\uff01\uff1f—"
_NOT = r"(?:\b(?:not|never|cannot|neither|nor)|n['\u2019]t)\b"
_DENIED = re.compile(rf"(?:{_NOT}(?: (?:a|an|be|quite|\w+ly))?|[不非未没]是?){_MARKS}\Z", re.IGNORECASE)
_DOUBTED = re.compile(
    rf"(?:{_NOT}(?:(?!\b(?:but|so|and)\b)[^{_STOPS}])*|\b(?:no|partly|partially|almost|hardly) {_MARKS})\Z",
    re.IGNORECASE,
)
_QUESTIONED = re.compile(rf"{_MARKS}(?:\?|:{_MARKS}(?:no|false){_MARKS}(?:[{_STOPS}]|\Z))", re.IGNORECASE)
_CONTEXT = 120  # characters read on each side of a choice


class Use(IntEnum):
    """How a reply uses a choice, from the weakest sign to the strongest."""

    DENIED = 0  # "It is not correct."
    MENTIONED = 1  # "It is correct."
    CLAUSE = 2  # "Correct, as it names Paris."
    LINE = 3  # "Verdict: correct"


def chosen(reply: str, choices: Sequence[str]) -> int | None:
    """The index of the choice. None if the reply names none, or names several with equal force."""
    uses = list(_uses(_normal(reply), [_normal(choice) for choice in choices]))
    strongest = max((use for use, _ in uses), default=None)
    named = {index for use, index in uses if use == strongest}
    if strongest == Use.DENIED:
        named = {0, 1} - named if len(choices) == 2 else set()
    return named.pop() if len(named) == 1 else None


def _normal(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def _whole(choice: str) -> str:
    """A pattern for the choice that finds neither `correct` in `incorrect` nor 1 in 1.5."""
    start = rf"(?<!{_LETTER})(?<!\d\.)" if re.match(_LETTER, choice) else ""
    if choice[-1].isdigit():
        return rf"{start}{re.escape(choice)}(?:\.0)?(?!\.?\d)(?: ?(?:/|out of) ?\d+)?"
    ending = "(?:e?d|e?s)?" if len(choice) > 3 else ""  # `passed` names `pass`
    return start + re.escape(choice) + (f"{ending}(?!{_LETTER})" if re.match(_LETTER, choice[-1]) else "")


def _uses(reply: str, choices: Sequence[str]) -> Iterator[tuple[Use, int]]:
    longest_first = sorted(range(len(choices)), key=lambda index: -len(choices[index]))
    pattern = "|".join(f"({_whole(choices[index])})" for index in longest_first)
    for found in re.finditer(pattern, reply, re.IGNORECASE):
        index = longest_first[(found.lastindex or 1) - 1]
        before = reply[max(0, found.start() - _CONTEXT) : found.start()]
        after = reply[found.end() : found.end() + _CONTEXT]
        if _QUESTIONED.match(after):
            continue
        if _DENIED.search(before):
            yield Use.DENIED, index
        elif re.search(rf"(\A|[\n:]){_MARKS}\Z", before) and re.match(
            rf"{_MARKS}[.!]?{_MARKS}\r?(\n|\Z)", after
        ):
            yield Use.LINE, index
        elif re.search(rf"(\A|[{_STOPS}]){_MARKS}\Z", before) and re.match(
            rf"{_MARKS}([{_STOPS}]|\Z)", after
        ):
            yield Use.CLAUSE, index
        elif not _DOUBTED.search(before) and found[0] != "a":  # an article, even if `A` is a choice
            yield Use.MENTIONED, index
