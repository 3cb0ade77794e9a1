"""How the two sides' requests differ, in the repository's own words, since a request may be private."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import islice, pairwise
from typing import Any, NamedTuple

from gate.changes.change import Change
from gate.changes.undoing import overlap, text_of, words
from gate.core.text import clip
from gate.core.variant import BASE, HEAD, SIDES
from gate.log.records import DifferenceRecord
from gate.log.requests import SentRequests
from gate.proxy.request import ModelRequest

SAMPLED = 16  # requests of each side
LONGEST_TEXT = 100_000  # characters, of a request or a file
MOST_FILES = 50
MOST_LINES, LINE_LENGTH = 8, 240  # that are kept of each side
FEW_WORDS = 4  # fewer may stand in a file by chance, so they count only in a line that changed

_TEXTS = ("messages", "input", "contents", "prompt", "system", "instructions", "systemInstruction")
_GROUPS = ("generationConfig", "options")  # of parameters
_TOKEN = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+|\S")
_SENTENCE_END = re.compile(r"\n|(?<=[.!?]) +|(?<=。)")
_OTHER = {BASE: HEAD, HEAD: BASE}


class _Sent(NamedTuple):
    """What is compared of one request."""

    case: str | None = None
    text: str = ""
    settings: frozenset[tuple[str, str, int]] = frozenset()  # each name, what may be shown, and a hash


class RequestSample:
    """A sample of the requests that only one side has sent. `sent` is the log's count of them all."""

    def __init__(self, change: Change, sent: SentRequests) -> None:
        self._change, self._sent = change, sent
        self._samples: dict[str, dict[str, _Sent]] = {side: {} for side in SIDES}

    def note(self, request: ModelRequest, side: str, case: str | None) -> None:
        if side not in SIDES or self._change.state != "changed":
            return
        key, own = request.key[:32], self._samples[side]
        is_shared = self._samples[_OTHER[side]].pop(key, None) or self._sent.has(_OTHER[side], key)
        if not is_shared and len(own) < SAMPLED:
            text = "\n".join(_texts([request.body.get(name) for name in (*_TEXTS, "tools")]))
            own[key] = _Sent(case, text[:LONGEST_TEXT], frozenset(_settings(request)))

    def record(self) -> DifferenceRecord | None:
        """None if the sample is empty, or if its differences can't be told in the changed files' words."""
        samples = {
            side: [sent for key, sent in sorted(own.items()) if not self._sent.has(_OTHER[side], key)]
            for side, own in self._samples.items()
        }
        if not any(samples.values()):
            return None
        files = {side: self._files(side) for side in SIDES}
        removed, added = (
            _lines(samples[side], samples[_OTHER[side]], _Source(files[side], files[_OTHER[side]]))
            for side in SIDES
        )
        record = DifferenceRecord(suite=self._change.name, removed=removed, added=added)
        return record if removed or added else None

    def _files(self, side: str) -> str:
        tree, files = self._change.configs[side].tree, self._change.changed_files[:MOST_FILES]
        return "\n".join((text_of(tree, file) or "")[:LONGEST_TEXT] for file in files)


class _Source:
    """One side's changed files, which hold all that may be quoted."""

    def __init__(self, text: str, other: str) -> None:
        others = {*other.splitlines()}
        self._changed = _spaced("\n".join(line for line in text.splitlines() if line not in others))
        self._text = _spaced(text)
        self._pairs = {*pairwise(_TOKEN.findall(self._text))}  # spares most searches of the text
        self.has = cache(self._has)

    def _has(self, fragment: str) -> bool:
        if len(re.findall(r"[\u3040-\u9fff]|\w+", fragment)) >= FEW_WORDS:
            return fragment in self._text
        is_there = fragment in self._changed and re.search(r"\w", fragment)
        return bool(is_there and re.search(rf"(?<!\w){re.escape(fragment)}(?!\w)", self._changed))

    def runs(self, sentence: str) -> Iterator[str]:
        """The sentence, cut wherever the files don't go on as it does."""
        start = 0
        for last, token in pairwise(_TOKEN.finditer(sentence)):
            run = sentence[start : token.end()]
            if (last[0], token[0]) not in self._pairs or len(run) > LINE_LENGTH or run not in self._text:
                yield sentence[start : last.end()]
                start = token.start()
        yield sentence[start:]


def _lines(own: list[_Sent], others: list[_Sent], source: _Source) -> tuple[str, ...]:
    """What each request has that the likeliest of the other side's lacks. The commonest lines come first."""
    found, wordings = Counter[str](), [(other, words(other.text)) for other in others]
    for sent in own:
        wording = words(sent.text)
        likeness = {other: (overlap(wording, its), other.case == sent.case) for other, its in wordings}
        other = max(likeness, key=likeness.__getitem__, default=_Sent(settings=sent.settings))
        lines = [
            f"{name}: {value if source.has(value) else '…'}"
            for name, value, _ in sorted(sent.settings - other.settings)
        ]
        known = _spaced(other.text)
        new = (each for each in map(_spaced, _SENTENCE_END.split(sent.text)) if each not in known)
        runs = (run for each in new for run in source.runs(each) if source.has(run) and run not in known)
        lines += islice(runs, MOST_LINES + 1)
        found.update([*dict.fromkeys(clip(line, LINE_LENGTH) for line in lines)])
    return (*(line for line, _ in found.most_common(MOST_LINES)), *["…"] * (len(found) > MOST_LINES))


def _settings(request: ModelRequest) -> Iterator[tuple[str, str, int]]:
    body = {**request.body, "model": request.model}
    for group in _GROUPS:
        body |= body.pop(group) if isinstance(body.get(group), dict) else {}
    for name, value in body.items():
        if name == "tools" and isinstance(value, list):
            for tool in _tools(value):
                yield "tool", str(tool.get("name", tool.get("type")))[:LINE_LENGTH], hash(json.dumps(tool))
        elif name not in _TEXTS and re.fullmatch(r"\w{1,40}", name):
            yield name, str(value)[:LINE_LENGTH], hash(json.dumps(value))


def _tools(listed: Any) -> Iterator[Mapping[str, Any]]:
    """In any vendor's shape."""
    for tool in listed if isinstance(listed, list) else [listed]:
        if isinstance(tool, dict):
            inner = tool.get("function") or tool.get("functionDeclarations")
            yield from _tools(inner) if inner else [tool]


def _texts(data: Any) -> Iterator[str]:
    if isinstance(data, dict):
        data = [value for key, value in data.items() if key not in ("role", "type", "name")]
    if isinstance(data, str):
        yield data
    elif isinstance(data, list):
        for each in data:
            yield from _texts(each)


def _spaced(text: str) -> str:
    """With single spaces. An escaped newline in code counts as one."""
    return " ".join(text.replace("\\n", " ").split())
