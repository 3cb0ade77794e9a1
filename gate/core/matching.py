"""Pairs the items of two lists, by the surest sign first."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")
Key = Callable[[T, bool], Hashable]  # of an item, and whether it is the base's; None pairs with nothing


def match_by(keys: Iterable[Key[T]], base: Sequence[T], head: Sequence[T]) -> dict[int, int]:
    """For each base item with a partner, its index in the head. Items with equal keys pair in order."""
    matches: dict[int, int] = {}
    for key in keys:
        taken = set(matches.values())
        waiting = defaultdict(list)
        for index in reversed(range(len(head))):
            if index not in taken and (value := key(head[index], False)) is not None:
                waiting[value].append(index)
        for index, item in enumerate(base):
            if waiting and index not in matches and (candidates := waiting.get(key(item, True))):
                matches[index] = candidates.pop()
    return matches
