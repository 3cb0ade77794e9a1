"""How a case is shown to people."""

from collections import Counter
from collections.abc import Iterable, Sequence

from gate.changes.columns import pick
from gate.core.case import Case
from gate.core.data_urls import without_images
from gate.core.text import canonical, clip

NAME_LENGTH = 48


def describe_input(case: Case, reads: Iterable[str]) -> str:
    picked = _shown(case, set(reads) - set(map(canonical, case.shared))) or _shown(case, reads)
    named = {text: name for name, text in picked}  # a renamed column is shown once
    return picked[0][1] if len(named) == 1 else "\n".join(f"{name}: {text}" for text, name in named.items())


def case_names(cases: Sequence[Case], reads: frozenset[str]) -> list[str]:
    """Unique names. A case without an id is named by the start of the inputs that set it apart."""
    first = set(pick(cases[0], reads))
    varying = {name for case in cases if not case.id for name, _ in set(pick(case, reads)) - first}
    used: Counter[str] = Counter()
    names = []
    for case in cases:
        stem = name = case.id or _snippet(case, varying or reads)
        while used[name]:
            used[stem] += 1
            name = f"{stem} ({used[stem]})"
        used[name] += 1
        names.append(name)
    return names


def _shown(case: Case, columns: Iterable[str]) -> list[tuple[str, str]]:
    return [(name, without_images(text)) for name, text in pick(case, columns)]


def _snippet(case: Case, columns: Iterable[str]) -> str:
    text = " ".join(" · ".join(dict.fromkeys(text[:200] for _, text in _shown(case, columns))).split())
    return clip(text, NAME_LENGTH) or "case"
