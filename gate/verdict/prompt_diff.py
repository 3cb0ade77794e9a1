"""How the head's request differs from the base's. Cases that got the same edit share one diff."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from difflib import unified_diff
from functools import lru_cache
from typing import Any

from gate.files.templates import as_text

MOST_DIFFS = 50  # of one suite
DIFF_ROOM = 500_000  # characters, past which a suite gets no further diff
# Thai, Japanese and Chinese put no spaces between words, so there each character counts as one.
_WORD = re.compile(r"[^\s!-/:-@\[-`{-~\u0e00-\u0e7f\u2000-\u206f\u2e80-\u9fff\uff00-\uffef]+|.", re.DOTALL)


class PromptDiffs:
    """Gives each of a suite's cases the diff of the first case that got the same edit."""

    def __init__(self) -> None:
        self._by_edit: dict[Hashable, str] = {}
        self._room = DIFF_ROOM

    def between(self, base: list[Any], head: list[Any]) -> str | None:
        """Unified diff lines without file headers, or None if there is no room for another diff."""
        old, new = [*_lines(base)], [*_lines(head)]
        if old == new:
            return ""
        edit = edit_between(old, new)
        if edit not in self._by_edit and len(self._by_edit) < MOST_DIFFS and self._room > 0:
            self._by_edit[edit] = "\n".join([*unified_diff(old, new, lineterm="", n=2)][2:])
            self._room -= len(self._by_edit[edit])
        return self._by_edit.get(edit)


def words(text: str) -> list[str]:
    """Words, and each character between them."""
    return _WORD.findall(text)


def edit_between(old: Iterable[str], new: Iterable[str]) -> Hashable:
    """The words that these lines lose and gain. A case's input is on both sides, and so cancels out."""
    before, after = Counter(old), Counter(new)
    return _word_change(" ".join((before - after).elements()), " ".join((after - before).elements()))


@lru_cache(maxsize=MOST_DIFFS)  # most cases differ in the same lines
def _word_change(old: str, new: str) -> Hashable:
    counts = Counter(old.split())
    counts.subtract(Counter(new.split()))
    change = Counter[str]()
    # Splitting at spaces is far quicker, so only what differs is split further.
    for piece, times in counts.items():
        if times:
            change.update({word: n * times for word, n in Counter(words(piece)).items()})
    return frozenset((word, times) for word, times in change.items() if times)


def _lines(item: Any) -> Iterator[str]:
    match item:
        case list():
            yield from (line for each in item for line in _lines(each))
        case {"role": role, "content": content, **rest}:
            yield f"[{role}] {as_text(rest)}" if rest else f"[{role}]"
            yield from _lines(content)
        case {"type": "text" | "input_text", "text": str(text), **rest}:
            yield from _lines([text, rest] if rest else text)
        case {"type": "image_url", "image_url": {"url": str(url), **options}, **rest} if not rest:
            yield f"{url} {as_text(options)}" if options else url
        case _:
            yield from as_text(item).split("\n")
