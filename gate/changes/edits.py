"""Splits a suite's change into edits: the smallest differences that alter a request and can be undone."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

from wcmatch.glob import escape

from gate.changes.change import Change
from gate.changes.edited import edited_files
from gate.changes.suites import code_key
from gate.changes.undoing import Difference, Undoer, overlap, words
from gate.core.variant import BASE, HEAD, Variant
from gate.files.templates import as_text

MOST_EDITS = 64
MOST_TRIES = 400  # each try loads the config again
FEW_PARTS = 10  # up to this many are tried one by one, and more by halves
LONGEST_RUN = 12  # the most neighbouring parts to try undoing together
# A prompt is rewritten when it keeps less than this share of its wording, and has this many edits or more.
REWRITTEN_SHARE, REWRITTEN_EDITS = 0.2, 4


class _TooManyTries(Exception):
    pass


@dataclass(frozen=True)
class Edit:
    """Parts that are undone as one. The first is the one to point at."""

    parts: tuple[Difference, ...]
    is_rewrite: bool = False  # of the whole prompt


@dataclass(frozen=True)
class Split:
    """A suite's edits, in the order of their files and lines."""

    edits: tuple[Edit, ...]
    is_whole: bool  # undoing them all gives the base's requests
    is_traced: bool = False  # the code was run to show that, and the change may have other edits

    @property
    def needs_calls(self) -> bool:
        """Whether the search must call the model. Undoing the only edit gives the base, which has run."""
        return bool(self.edits) and not (len(self.edits) == 1 and (self.is_whole or self.edits[0].is_rewrite))


class _Requests(NamedTuple):
    """What a variant sends, in the parts that an edit can alter."""

    messages: int  # a hash
    model: object
    params: str
    server: object


def by_edits(undoer: Undoer, changes: Iterable[Change]) -> dict[Split | None, list[Change]]:
    """The suites, grouped by their edits. Those under None have too many to search."""
    groups: dict[Split | None, list[Change]] = {}
    for change in changes:
        found = None
        with suppress(_TooManyTries):
            found = (
                _by_file(undoer, change) if change.variants[HEAD].code else _Splitter(undoer, change).split()
            )
        # Running the code may rule out most of its files.
        is_few = found and (len(found.edits) <= MOST_EDITS or change.variants[HEAD].code)
        groups.setdefault(found if is_few else None, []).append(change)
    return groups


def variant_without(undoer: Undoer, change: Change, edits: Iterable[Edit], name: str) -> Variant | None:
    """The head with these edits undone, or None if that can't be run."""
    if not (parts := [part for edit in edits for part in edit.parts]):
        return replace(change.variants[HEAD], name=name)
    if (undone := undoer.without(change, parts)) is None:
        return None
    # It is sent the base's cases, so its own copy of them would only fill the memory.
    return replace(undone.head, name=name, suite=replace(undone.head.suite, cases=()))


def _by_file(undoer: Undoer, change: Change) -> Split:
    """One edit for each changed file, since only running the code shows which lines can be undone apart."""
    head, files = change.variants[HEAD], {*change.changed_files}
    # The suite's `paths` may leave out the config, and the files that make the code's arguments.
    read = (change.configs[HEAD].path, *head.suite.case_files)
    for file in {*edited_files(undoer.base, undoer.head, [*map(escape, read)])} - files:
        undone = undoer.without(change, [Difference(file)])
        if not undone or _how_it_runs(undone.head, change) != _how_it_runs(head, change):
            files.add(file)
    parts = (
        lines[0] if len(lines := undoer.lines(file)) == 1 else Difference(file) for file in sorted(files)
    )
    return Split(tuple(Edit((part,)) for part in parts), is_whole=True)


def _how_it_runs(variant: Variant, change: Change) -> object:
    return variant.code and code_key(variant.code), _rendered(variant, change)


def _rendered(variant: Variant, change: Change) -> int:
    """A hash of what the base's cases are sent."""
    cases = variant.cases[: sum(not paired.added for paired in change.paired_cases)]
    return hash(tuple(hash(repr(variant.suite.render(case))) for case in cases))


class _Splitter:
    """Tries undoing the parts, to learn which of them matter to a model's suite and which need another."""

    def __init__(self, undoer: Undoer, change: Change) -> None:
        self._undoer, self._change, self._tries = undoer, change, 0
        self._base, self._head = (self._requests(change.variants[side]) for side in (BASE, HEAD))
        self._try = cache(self._without)
        self._new_wording = _has_new_wording(change)

    def split(self) -> Split:
        parts = [*chain.from_iterable(map(self._that_matter, self._undoer.parts(self._change)))]
        groups = [each for each in parts if self._try(each)]
        groups = self._with_partners([each for each in parts if not self._try(each)], groups)
        groups = sorted((each for each in groups if self._try(each) != self._head), key=_place)
        groups = [each for each in groups if not self._only_points_at_a_file(each, groups)]

        # A model's name means nothing at another vendor, so the two are undone together.
        moves = [each for each in groups if self._alters(each) & {"model", "server"}]
        moves.sort(key=lambda each: "model" not in self._alters(each))
        wording = [each for each in groups if self._new_wording and self._alters(each) == {"messages"}]
        wording = wording if sum(map(len, wording)) >= REWRITTEN_EDITS else []
        edits = [Edit(each) for each in groups if each not in (*moves, *wording)]
        edits += [Edit(sum(together, ()), together is wording) for together in (moves, wording) if together]
        edits.sort(key=lambda edit: _place(edit.parts))
        return Split(tuple(edits), self._try(sum(groups, ())) == self._base)

    def _that_matter(self, parts: Sequence[Difference]) -> Iterator[tuple[Difference, ...]]:
        """The parts that alter a request. Halving rules out many others, such as new cases, in few tries."""
        if self._try(whole := tuple(parts)) == self._head:
            return
        is_rewrite = (
            self._new_wording and len(parts) >= REWRITTEN_EDITS and self._alters(whole) == {"messages"}
        )
        if len(parts) == 1 or is_rewrite:
            yield whole
        else:
            size = 1 if len(parts) <= FEW_PARTS else -(-len(parts) // 2)
            for start in range(0, len(parts), size):
                yield from self._that_matter(parts[start : start + size])

    def _with_partners(
        self, stuck: list[tuple[Difference, ...]], groups: list[tuple[Difference, ...]]
    ) -> list[tuple[Difference, ...]]:
        """A part that can't be undone alone, such as an `if` without its `endif`, joins what it needs."""
        while stuck:
            first, *rest = stuck
            runs = (rest[:size] for size in range(1, min(len(rest), LONGEST_RUN) + 1))
            choices = chain(runs, ([other] for other in rest[1:]), [rest], ([each] for each in groups))
            partners = next((each for each in choices if self._try(sum(each, first))), [])
            joined = sum(partners, ()) + first if partners and partners[0] in groups else sum(partners, first)
            stuck = [each for each in rest if each not in partners]
            if partners and self._try(joined) != self._try(partners[0]):
                groups = [*(each for each in groups if each not in partners), joined]
        return groups

    def _only_points_at_a_file(
        self, parts: tuple[Difference, ...], groups: list[tuple[Difference, ...]]
    ) -> bool:
        """Whether these parts only name a new file. That file's own edits are the more exact cause."""
        new = {each[0].file for each in groups if self._undoer.base.find(each[0].file) is None}
        undone = self._undoer.without(self._change, parts) if new - {parts[0].file} else None
        return bool(undone and new - undone.files)

    def _alters(self, parts: tuple[Difference, ...]) -> set[str]:
        after = self._try(parts) or self._head
        return {name for name, old, new in zip(after._fields, self._head, after, strict=True) if old != new}

    def _without(self, parts: tuple[Difference, ...]) -> _Requests | None:
        self._tries += 1
        if self._tries > MOST_TRIES:
            raise _TooManyTries
        undone = self._undoer.without(self._change, parts)
        return self._requests(undone.head) if undone else None

    def _requests(self, variant: Variant) -> _Requests:
        model = variant.suite.target.model
        # As text, because the order of a schema's or a tool's properties reaches the model.
        params = json.dumps(sorted(model.params.items())) if model else ""
        server = model and (model.api, model.endpoint)
        return _Requests(_rendered(variant, self._change), model and model.name, params, server)


def _place(parts: tuple[Difference, ...]) -> tuple[str, int]:
    return parts[0].file, parts[0].splice.order if parts[0].splice else 0


def _has_new_wording(change: Change) -> bool:
    """Whether the prompt was rewritten, going by the first case's messages without its own values."""
    old, new = (
        words(" ".join(_texts(variant.suite.render(variant.cases[0]))))
        for variant in (change.variants[BASE], change.variants[HEAD])
    )
    case = change.variants[BASE].cases[0]
    own = words(" ".join(as_text(value) for name, value in case.values.items() if name not in case.shared))
    return bool(old - own and new - own) and overlap(old - own, new - own) < REWRITTEN_SHARE


def _texts(data: Any) -> Iterator[str]:
    if isinstance(data, dict):
        data = [value for key, value in data.items() if key not in ("role", "type")]
    yield from chain.from_iterable(map(_texts, data)) if isinstance(data, list) else [str(data)]
