"""Which of the head's new tests stand for the base's tests that have vanished."""

from collections.abc import Mapping, Set

from gate.core.matching import Key, match_by

# A test that moves keeps its own name, and one that is renamed keeps its parameters.
_KEYS: list[Key[str]] = [
    lambda name, _: name.rpartition(" > ")[2],
    lambda name, _: name.partition(" | ")[2] or None,  # after the name of a task, a suite or a prompt
    lambda name, _: name.partition("[")[2] or None,
]


def successors(vanished: Mapping[str, float], new: Mapping[str, float], settled: Set[str]) -> dict[str, str]:
    """By the old name. Each mapping has mean scores.

    Tests that their names don't pair are set against each other as groups: the best with the best, and the
    worst with the worst. So a renaming shows no change, and hides no drop. A `settled` test is judged in
    another way, so no worse test stands for it unless their names pair them.
    """
    old_names, new_names = (sorted(side, key=side.__getitem__) for side in (vanished, new))
    found = {old_names[old]: new_names[own] for old, own in match_by(_KEYS, old_names, new_names).items()}
    taken = {*found.values()}
    left = [name for name in old_names if name not in found]
    right = [name for name in new_names if name not in taken]
    count = min(len(left), len(right))
    pairs = zip(_spread(left, count), _spread(right, count), strict=True)
    return found | {old: own for old, own in pairs if old not in settled or new[own] >= vanished[old]}


def _spread(names: list[str], count: int) -> list[str]:
    """That many of them, evenly spaced."""
    return [names[(2 * index + 1) * len(names) // (2 * count)] for index in range(count)]
