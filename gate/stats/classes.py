"""A classifier's recall, precision and macro F1."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from gate.stats.normal import Z95
from gate.stats.results import Classification, ClassScore, Interval


def classify(cases: Iterable[tuple[str, Sequence[str]]]) -> Classification:
    """Takes each case's class, and those that its answers named. A case counts once, however many it has."""
    sizes: Counter[str] = Counter()
    confusion: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    given: dict[str, float] = defaultdict(float)
    for label, named in cases:
        sizes[label] += 1
        for name, times in Counter(named).items():
            confusion[label][name] += times / len(named)
            given[name] += times / len(named)
    classes, f1 = {}, []
    for label, size in sorted(sizes.items()):
        right = confusion[label].get(label, 0.0)
        classes[label] = ClassScore(
            cases=size,
            recall=_wilson(right / size, size),
            precision=_wilson(right / given[label], given[label]) if given[label] else None,
            answered=dict(sorted(confusion[label].items())),
        )
        f1.append(2 * right / (size + given[label]))
    # Classes count equally, so the small ones set the uncertainty. This is Kish's effective sample size.
    effective = len(sizes) ** 2 / sum(1 / size for size in sizes.values())
    return Classification(macro_f1=_wilson(fmean(f1), effective), classes=classes)


def _wilson(share: float, cases: float) -> Interval:
    """Wilson's (1927) interval, which stays wide at 0 and 1."""
    share, pull = min(share, 1.0), Z95**2 / cases
    middle, reach = share + pull / 2, math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return Interval(share, max((middle - reach) / (1 + pull), 0.0), min((middle + reach) / (1 + pull), 1.0))
