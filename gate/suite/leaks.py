"""The ways in which a head's prompt can come to read the expected answers."""

from collections.abc import Sequence

from gate.suite.columns import answer_columns, pick
from gate.suite.model import Case, Suite
from gate.suite.tables import canonical

COPY_SHARE = 0.9


def leaks(base: Suite, head: Suite, cases: Sequence[tuple[Case, Case]]) -> tuple[str, ...]:
    """Columns and files. `cases` has each of the base's, and the same as the head is given it."""
    answers = answer_columns(base)
    leaked = set(answers & head.reads)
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


def _is_copy(name: str, other: str, cases: Sequence[Case]) -> bool:
    pairs = [[text.casefold() for _, text in pick(case, (name, other))] for case in cases]
    copies = [pair[0] for pair in pairs if len(pair) == 2 and pair[0] == pair[1] != ""]
    # One constant that happens to be most cases' answer is no copy.
    return len(copies) >= COPY_SHARE * len(cases) and (len(set(copies)) > 1 or len(copies) == len(cases))
