"""What a report should point out. None of it changes a verdict."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from math import sqrt

from gate.log.manifest import AppliedPolicy, class_tag
from gate.stats.results import Slice, TagSlice
from gate.verdict.format import SuiteVerdict, Verdict

GLARING = 0.1  # beside a change in score this large, "no difference seen" would read as a mistake
MOSTLY_THE_JUDGE = 0.5  # of the variance
NOTABLE_RECALL, NOTABLE_CASES = 0.25, 2  # what a class must lose, as a share of its cases and in number
FEWEST_CASES = 3  # that fell, for their tag to be named
SCORE_RULES = frozenset({"across-cases", "large-drop", "range", "together"})


def saw_little(suite: SuiteVerdict, policy: AppliedPolicy) -> bool:
    """Whether the suite is too small or too noisy, and this run did not rule out a large drop either."""
    return bool(suite.needs and not saw_no_change(suite)) and (
        suite.ruled_out is None or suite.ruled_out > GLARING + policy.tolerance / 100
    )


def same_requests(suite: SuiteVerdict) -> bool:
    """Whether the gate saw the suite's code send requests, and the same ones on both sides."""
    sent = suite.requests
    return bool(suite.base and sent and sent.live + sent.shared + sent.stored and not sent.differing)


def saw_no_change(suite: SuiteVerdict) -> bool:
    return same_requests(suite) and not (suite.cases_down or suite.cases_up)


def held_on_score(suite: SuiteVerdict) -> bool:
    return not SCORE_RULES.isdisjoint(suite.rules)


def dropped(verdict: Verdict) -> list[SuiteVerdict]:
    """The suites that are held because their answers got worse."""
    return [suite for suite in verdict.suites if suite.delta and suite.outcome == "regressed"]


def carrying(suite: SuiteVerdict) -> list[Slice]:
    """The tags and backends that hold the suite, or the one that has most of its drop. The worst is first."""
    backends = [each for each in suite.fingerprints if each.held and "fingerprint" in suite.rules]
    if not held_on_score(suite):
        return sorted([*(tag for tag in suite.tags if tag.held), *backends], key=lambda part: part.delta.mean)
    is_own = "together" not in suite.rules  # or else the suite may be lower by chance
    tags = _standing_out((tag for tag in suite.tags if is_own or tag.held), [suite])
    return [*islice(chain(tags, (each for each in backends if _fell_alone(each, suite))), 1)]


def shared_tag(verdict: Verdict) -> TagSlice | None:
    """The tag that has most of the drop of several held suites, with its figures over all of them."""
    suites, is_confounded = dropped(verdict), any(each.outcome == "confounded" for each in verdict.suites)
    if verdict.together is None or len(suites) < 2 or is_confounded:
        return None
    return next(_standing_out(verdict.together.tags, suites), None)


def _fell_alone(backend: Slice, suite: SuiteVerdict) -> bool:
    others = (each.delta.mean for each in suite.fingerprints if each is not backend)
    return min(others, default=-1) > backend.delta.mean / 4


def _standing_out(tags: Iterable[TagSlice], suites: Sequence[SuiteVerdict]) -> Iterator[TagSlice]:
    """Those with most of what these suites lost, and with far more of it than their share of the cases."""
    all_lost = -sum(suite.delta.mean * suite.cases for suite in suites if suite.delta)
    cases = sum(suite.cases for suite in suites)
    for tag in tags:
        share = max(0.5 if tag.held else 0.75, 1.5 * tag.cases / cases)
        if -tag.delta.mean * tag.cases >= max(FEWEST_CASES, share * all_lost):
            yield tag


def common_tag(suites: Sequence[SuiteVerdict]) -> tuple[str, int] | None:
    """A tag that most of the broken cases have, and how many, unless chance would explain that."""
    cases = [case for suite in suites for case in suite.compared]
    broke = [case for case in cases if case.status == "broke"]
    for tag, times in Counter(tag for case in broke for tag in case.tags).most_common(1):
        usual = sum(tag in case.tags for case in cases) / len(cases)
        by_chance = len(broke) * usual + 2 * sqrt(len(broke) * usual * (1 - usual))
        if times >= max(FEWEST_CASES, len(broke) / 2) and times > by_chance:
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
