"""What is large enough for a report to point out. None of it changes a verdict."""

from collections import Counter

from gate.verdict.format import SuiteVerdict

GLARING = 0.1  # beside a change in score this large, "no difference seen" would read as a mistake
NOTABLE_COST = 0.1  # a relative change in cost or tokens
MOSTLY_THE_JUDGE = 0.5  # of the variance


def common_tag(suite: SuiteVerdict) -> tuple[str, int] | None:
    """A tag that most of the broken cases have, and how many, unless most of the suite has it too."""
    broke = set(suite.broke)
    tags = Counter(tag for case in suite.details if case.id in broke for tag in case.tags)
    for tag, times in tags.most_common(1):
        usual = sum(tag in case.tags for case in suite.compared) / len(suite.compared)
        if times >= 3 and times / len(broke) >= max(0.5, 1.5 * usual):
            return tag, times
    return None
