"""What is large enough for a report to point out. None of it changes a verdict."""

from collections import Counter

from gate.log.manifest import class_tag
from gate.verdict.format import SuiteVerdict

GLARING = 0.1  # beside a change in score this large, "no difference seen" would read as a mistake
NOTABLE_COST = 0.1  # a relative change in cost or tokens
MOSTLY_THE_JUDGE = 0.5  # of the variance
NOTABLE_RECALL, NOTABLE_CASES = 0.25, 2  # what a class must lose, as a share of its cases and in number


def common_tag(suite: SuiteVerdict) -> tuple[str, int] | None:
    """A tag that most of the broken cases have, and how many, unless most of the suite has it too."""
    broke = set(suite.broke)
    tags = Counter(tag for case in suite.details if case.id in broke for tag in case.tags)
    for tag, times in tags.most_common(1):
        usual = sum(tag in case.tags for case in suite.compared) / len(suite.compared)
        if times >= 3 and times / len(broke) >= max(0.5, 1.5 * usual):
            return tag, times
    return None


def fallen_classes(suite: SuiteVerdict) -> list[str]:
    """The classes that held the suite or lost much of their recall, the worst first."""
    if suite.head_classes is None:
        return []
    before, held = suite.base_classes or suite.head_classes, {tag.tag for tag in suite.tags if tag.held}
    fallen = []
    for name, now in suite.head_classes.classes.items():
        lost, is_held = round(before.classes[name].recall.mean - now.recall.mean, 9), class_tag(name) in held
        if is_held or lost >= round(max(NOTABLE_RECALL, NOTABLE_CASES / now.cases), 9):
            fallen.append((not is_held, -lost, name))
    return [name for *_, name in sorted(fallen)]
