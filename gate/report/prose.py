"""Sentences that are written once and shown as Markdown, HTML or plain text.

A sentence is a string in which `quote` and `strong` have marked some parts with control characters.
`quote` spells out the control characters of its own text, so untrusted text can't forge a mark.
"""

import re
from collections.abc import Callable, Sequence
from html import escape

from gate.report.escape import one_line, span

NAME_LENGTH = 60
END_KEPT = 25  # characters of a text that is shortened
_QUOTED = re.compile("\x02(.*?)\x03")
_STRONG, _END_STRONG = "\x0e", "\x0f"


def quote(text: str, length: int = NAME_LENGTH) -> str:
    """Marks a name, an answer or a command. All untrusted text enters a sentence through here."""
    return f"\x02{_shorten(one_line(_shorten(text, length)), length)}\x03"


def _shorten(text: str, length: int) -> str:
    """Keeps the end too, since the names of tests and files often differ only at their ends."""
    return text if len(text) <= length else f"{text[: length - END_KEPT - 1]}…{text[-END_KEPT:]}"


def strong(sentence: str) -> str:
    return f"{_STRONG}{sentence}{_END_STRONG}"


def series(items: Sequence[str], last: str = "and") -> str:
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)


def names(texts: Sequence[str], most: int = 5, noun: str = "") -> str:
    return first_of([quote(text) for text in texts[:most]], len(texts), noun)


def first_of(shown: Sequence[str], total: int, noun: str = "") -> str:
    """Such as "a, b and 3 more suites"."""
    rest = total - len(shown)
    return series([*shown, count(rest, f"more {noun}") if noun else f"{rest:,} more"] if rest else shown)


def left_out(total: int, shown: int, noun: str) -> list[str]:
    """A sentence that says where the rest are, if there are any."""
    return [f"And {count(total - shown, f'more {noun}')}: see {quote('report.html')}."] * (total > shown)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def agree(number: int, one: str, many: str) -> str:
    return one if number == 1 else many


def capital(sentence: str) -> str:
    return sentence[:1].upper() + sentence[1:]


def as_plain(sentence: str) -> str:
    return _convert(sentence, str, str, "", "")


def as_markdown(sentence: str) -> str:
    return _convert(sentence, str, span, "**", "**")


def as_html(sentence: str) -> str:
    return _convert(sentence, escape, lambda text: f"<code>{escape(text)}</code>", "<strong>", "</strong>")


def _convert(
    sentence: str, own: Callable[[str], str], quoted: Callable[[str], str], opening: str, closing: str
) -> str:
    parts = (quoted(part) if index % 2 else own(part) for index, part in enumerate(_QUOTED.split(sentence)))
    return "".join(parts).replace(_STRONG, opening).replace(_END_STRONG, closing)
