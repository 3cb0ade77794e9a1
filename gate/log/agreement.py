"""How often a judge agrees with the right grades of its examples, and when that is too seldom."""

from collections.abc import Sequence
from dataclasses import dataclass

from gate.core.text import clip
from gate.core.variant import BASE
from gate.log.index import SuiteCalls
from gate.log.manifest import LoggedExample
from gate.log.records import JudgeTestRecord

GRADINGS = 3  # of each example. The majority counts, so that a chance slip seldom shows
MOST_MISSED = 0.25  # of all the examples
MOST_MISSED_OF_A_GRADE = 0.5  # of those that should pass, and of those that should fail
LISTED = 3
DROPPED = "the base's "  # begins the id of an example that the head deletes or relabels


@dataclass(frozen=True)
class Miss:
    """An example that the judge got wrong, or could not grade."""

    example: LoggedExample
    graded: bool
    reason: str  # the judge's, or the error

    def __str__(self) -> str:
        did = ("failed" if self.example.passes else "passed") if self.graded else "gave no grade to"
        answer, reason = (" ".join(text.split()) for text in (self.example.answer, self.reason))
        return f"{self.example.id}: it {did} '{clip(answer, 60)}'. {clip(reason, 200)}".strip()


@dataclass(frozen=True)
class Agreement:
    """How one side's judge did on that side's examples."""

    side: str
    examples: Sequence[LoggedExample]
    misses: Sequence[Miss]
    finished: bool  # every example has been put to the judge

    @property
    def trusted(self) -> bool:
        """A config has two examples of each grade or more, so one miss is always allowed."""
        wanted, missed = [each.passes for each in self.examples], [m.example.passes for m in self.misses]
        return len(missed) <= MOST_MISSED * len(wanted) and all(
            missed.count(grade) <= MOST_MISSED_OF_A_GRADE * wanted.count(grade) for grade in (True, False)
        )

    @property
    def problem(self) -> str:
        whose, own = ("base's ", ", in a pull request of its own") if self.side == BASE else ("", "")
        fix = f"Use a stronger judge, make the rubric more specific, or correct the examples{own}."
        if any(miss.example.id.startswith(DROPPED) for miss in self.misses):
            fix += " Examples that this change deletes or relabels still count, so do that separately."
        if not any(miss.graded for miss in self.misses):
            fix = "Run the check again, or use another judge."
        agreed = f"{len(self.examples) - len(self.misses):,} of its {len(self.examples):,} examples"
        opening = f"The {whose}judge agrees with {agreed}, so its grades can't be trusted. {fix}"
        return "\n".join([opening, *map(str, self.misses[:LISTED])])


def agreements(recorded: SuiteCalls) -> list[Agreement]:
    """One for each side that has examples."""
    examples, found = recorded.suite.judge_examples, []
    for side in dict.fromkeys(example.side for example in examples):
        tested = [
            (example, _gradings(recorded, index))
            for index, example in enumerate(examples)
            if example.side == side
        ]
        misses = [miss for example, gradings in tested if (miss := _miss(example, gradings))]
        finished = all(len(gradings) == GRADINGS for _, gradings in tested)
        found.append(Agreement(side, [example for example, _ in tested], misses, finished))
    return found


def _gradings(recorded: SuiteCalls, index: int) -> list[JudgeTestRecord]:
    side, tests = recorded.suite.judge_examples[index].side, recorded.judge.tests
    return [found for run in range(1, GRADINGS + 1) if (found := tests.get(("example", side, index, run)))]


def _miss(example: LoggedExample, gradings: list[JudgeTestRecord]) -> Miss | None:
    graded = [each.checks for each in gradings if each.checks]
    wrong = [checks for checks in graded if all(check.passed for check in checks) != example.passes]
    if not graded:
        return Miss(example, False, next((each.check_error or "" for each in gradings), ""))
    if 2 * len(wrong) < len(graded):
        return None
    return Miss(example, True, min(wrong[0], key=lambda check: check.passed).reason)
