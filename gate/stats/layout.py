"""What a suite says about its cases, in columns."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gate.stats.sample import Bools, CaseInfo, Ints

# With fewer, the test across groups could hardly fail, so the cases count one by one.
FEWEST_GROUPS = 20


@dataclass(frozen=True)
class Layout:
    """The cases' tags, groups and critical marks, as arrays."""

    size: int
    critical: Bools
    unit: Ints | None  # cases of one group share a number; None if groups are not used
    tags: dict[str, Ints]  # each tag's cases

    @staticmethod
    def of(cases: Sequence[CaseInfo]) -> "Layout":
        critical, unit = np.zeros(len(cases), np.bool_), np.arange(len(cases))
        groups: dict[str, int] = {}
        tags: defaultdict[str, list[int]] = defaultdict(list)
        for index, case in enumerate(cases):
            if case.critical:
                critical[index] = True
            if case.group:
                unit[index] = groups.setdefault(case.group, index)
            if case.tags:
                for tag in set(case.tags):
                    tags[tag].append(index)
        by_tag = {tag: np.array(tags[tag]) for tag in sorted(tags)}
        grouped = groups and np.unique(unit).size >= FEWEST_GROUPS
        return Layout(len(cases), critical, unit if grouped else None, by_tag)
