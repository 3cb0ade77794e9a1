"""What the log shows of a suite's judge: its tests, and what each rubric found."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from gate.core.case import CheckResult
from gate.log.records import CallName, JudgeRecord, JudgeTest, JudgeTestRecord

TestKey = tuple[JudgeTest, str, int, int]  # then the side, the index and the run
PLANTED_PAIRS = 8  # that test a `pairwise` judge. Tossing a coin passes them 4 times in 100
FEWEST_PAIRS = 5  # of answers that are graded again, to say whose the noise is


def key_of(test: JudgeTest, name: CallName) -> TestKey:
    return test, name.side, name.index, name.run


@dataclass
class RubricUse:
    """The cases that one rubric graded, and the grades that it gave."""

    cases: set[int] = field(default_factory=set)
    scores: set[float] = field(default_factory=set)  # 0 for a failure


@dataclass
class JudgeCalls:
    """One suite's tests of its judge, and its rubrics by their text."""

    tests: dict[TestKey, JudgeTestRecord] = field(default_factory=dict)
    # Replies to a test that has not finished, so that a resumed run doesn't pay for them again.
    replies: defaultdict[TestKey, list[JudgeRecord]] = field(default_factory=lambda: defaultdict(list))
    rubrics: defaultdict[str, RubricUse] = field(default_factory=lambda: defaultdict(RubricUse))

    def add_test(self, record: JudgeTestRecord) -> None:
        self.tests[key_of(record.test, record)] = record
        self.replies.pop(key_of(record.test, record), None)

    def add_checks(self, case: int, checks: Iterable[CheckResult], *, scored: bool = True) -> None:
        """The parts of a check count only as passing or failing."""
        for check in checks:
            if check.rubric:
                self.rubrics[check.rubric].cases.add(case)
                self.rubrics[check.rubric].scores.add(check.passed * (check.score if scored else 1.0))
            self.add_checks(case, check.parts, scored=False)
