"""The ways in which a head's prompt can come to read the expected answers."""

from collections.abc import Sequence
from dataclasses import replace

from gate.changes.columns import answer_columns, pick
from gate.core.case import Case
from gate.core.errors import GateError
from gate.core.suite import Suite
from gate.core.text import canonical, column

COPY_SHARE = 0.9  # of the cases in which a column must equal the answers to count as a copy
SAMPLED_CASES = 20  # cases whose requests are rendered again with another answer


def leaks(base: Suite, head: Suite, cases: Sequence[tuple[Case, Case]]) -> tuple[str, ...]:
    """The columns and files of answers that the head newly reads. `cases` are as each side is sent them."""
    answers = answer_columns(base)
    leaked = set(answers & head.reads)
    leaked |= {name for name in answers - leaked if _newly_sent(name, base, head, cases)}
    leaked |= ({*base.case_files, *head.case_files} & {*head.files}) - {*base.files}
    supplied = {
        canonical(key)
        for case, given in cases
        for key, value in given.values.items()
        if value != case.values.get(key)
    }
    given_cases = [given for _, given in cases]
    leaked |= {
        name for name in supplied & head.reads for other in answers if _is_copy(name, other, given_cases)
    }
    return tuple(sorted(leaked))


def _newly_sent(name: str, base: Suite, head: Suite, cases: Sequence[tuple[Case, Case]]) -> bool:
    """Whether the head's request changes with this column, by whatever route, where the base's does not."""
    return any(
        _moves_request(name, head, given) and not _moves_request(name, base, case)
        for case, given in cases[:: len(cases) // SAMPLED_CASES + 1]
    )


def _moves_request(name: str, suite: Suite, case: Case) -> bool:
    key = column(case.values, name)
    if key is None:
        return False
    try:
        return suite.render(case) != suite.render(replace(case, values={**case.values, key: "probe"}))
    except GateError:
        return False  # a template that fails is reported when it is rendered for the run


def _is_copy(name: str, other: str, cases: Sequence[Case]) -> bool:
    pairs = [[text.casefold() for _, text in pick(case, (name, other))] for case in cases]
    copies = [pair[0] for pair in pairs if len(pair) == 2 and pair[0] == pair[1] != ""]
    # One constant that happens to be most cases' answer is no copy.
    return len(copies) >= COPY_SHARE * len(cases) and (len(set(copies)) > 1 or len(copies) == len(cases))
