"""Keeps text from users and models as text."""

import re

# Controls, surrogates, line separators, bidi overrides and invisible spaces. Joiners stay: scripts need them.
_HIDDEN = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069"
    r"\ud800-\udfff\ufeff\ufffe\uffff]"
)
# Any `::` can come to start a line once text is wrapped. Only the loopback address `[::1]` is spared.
_LOG_COMMAND = re.compile(r":(?=:(?!1\]))|#(?=#(?:vso)?\[)", re.IGNORECASE)


def visible(text: str) -> str:
    """Spells out each character that could hide, reorder or corrupt text. Newlines and tabs stay."""
    return _HIDDEN.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return visible(text).replace("\n", "↵").replace("\t", " ")


def log_safe(text: str) -> str:
    """Text that neither a CI runner nor a terminal will take for a command."""
    return _LOG_COMMAND.sub(r"\g<0> ", visible(text))


def span(line: str) -> str:
    """A code span for use outside tables, where the escape before a pipe would show."""
    ticks, line = _delimit(line, least=1)
    padded = line.strip(" ") and (line[0] in "` " or line[-1] in "` ")
    return f"{ticks} {line} {ticks}" if padded else f"{ticks}{line or ' '}{ticks}"


def fence(text: str, language: str) -> str:
    ticks, text = _delimit(text, least=3)
    return f"{ticks}{language}\n{visible(text)}\n{ticks}"


def _delimit(text: str, least: int) -> tuple[str, str]:
    # GitHub's parser caps the length of a delimiter, so a very long run of backticks is broken up.
    text = re.sub("`{20}(?=`)", r"\g<0> ", text)
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))]), text
