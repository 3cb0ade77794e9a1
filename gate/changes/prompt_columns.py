"""Prompt text that is kept in a column of the cases, and so is under test like the rest of the prompt."""

from collections import Counter, defaultdict
from dataclasses import replace

from gate.changes.columns import answer_columns, columns_of, image_columns, pick
from gate.core.case import Case
from gate.core.matching import Key, match_by
from gate.core.suite import Suite
from gate.core.text import column


def with_prompt_columns(base: Suite, head: Suite, *, whole_inputs: bool) -> Suite:
    """The base, with each value that the head edits as prompt text marked as shared.

    An edit is to the prompt when it leaves the rest of its case alone, and either the old text stood in
    several cases or the column is edited in many. With `whole_inputs`, it may be a case's only input.
    Where no expected answer shows that such a case is still the same, many must share a word of the edit.
    """
    inputs = base.reads & head.reads & columns_of(base) & columns_of(head)
    images = image_columns(base)
    before, after = ([dict(pick(case, inputs)) for case in suite.cases] for suite in (base, head))
    uses = Counter(value for values in before for value in values.items())
    kept = {value for values in after for value in values.items()}
    if before == after:
        return base
    # The columns that tell the cases apart: their values are mostly different, and mostly survive.
    survivors = Counter(name for name, _ in uses.keys() & kept)
    stable = {name for name in inputs if 2 * survivors[name] > len(before)}
    answers = answer_columns(base)
    keys: list[Key[Case]] = [
        lambda case, _: pick(case, inputs),
        lambda case, _: pick(case, stable) or None,
        lambda case, _: case.id,
        lambda case, _: repr(case.checks) if whole_inputs else None,
    ]
    edited, matches = defaultdict(list), match_by(keys, base.cases, head.cases)
    reworded = {old: _words(before[old]) ^ _words(after[new]) for old, new in matches.items()}
    times = Counter(word for words in reworded.values() for word in words)
    is_labelled = not base.pairwise_of and (
        answers or any(c.checks != base.cases[0].checks for c in base.cases)
    )
    for old, new in matches.items():
        names = [name for name in before[old] if before[old][name] != after[new].get(name)]
        same_answer = pick(base.cases[old], answers) == pick(head.cases[new], answers)
        if len(names) < len(inputs):
            is_prompt = stable.isdisjoint(names)
        else:
            is_shared = not reworded[old] or max(map(times.__getitem__, reworded[old])) >= max(
                len(before) / 4, 2
            )
            is_same_case = same_answer and _alike(before[old], after[new])
            is_prompt = whole_inputs and is_same_case and bool(is_labelled or is_shared)
        for name in names:
            if is_prompt and name not in images:
                edited[name].append((old, same_answer))

    cases = list(base.cases)
    for name, edits in edited.items():
        for index, same_answer in edits:
            widespread = len(edits) >= max(len(cases) / 4, 3) or uses[name, before[index][name]] > 1
            if 2 * len(edits) > len(cases) or (same_answer and widespread):
                case = cases[index]
                cases[index] = replace(case, shared=case.shared | {str(column(case.values, name))})
    return replace(base, cases=tuple(cases))


def _alike(before: dict[str, str], after: dict[str, str]) -> bool:
    """Whether the new input is an edit of the old, and not another case."""
    old, new = _words(before), _words(after)
    return 2 * len(old & new) >= min(len(old), len(new)) > 1


def _words(values: dict[str, str]) -> set[str]:
    return {*" ".join(values.values()).split()}
