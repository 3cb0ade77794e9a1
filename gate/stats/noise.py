"""How much one revision moves by itself."""

import numpy as np

from gate.stats.arrays import Floats, Ints, Tally, sums, tidy
from gate.stats.normal import Z95
from gate.stats.power import Sensitivity
from gate.stats.results import Noise
from gate.stats.sample import Sample
from gate.stats.scores import summarize


def measure_noise(sample: Sample) -> Noise | None:
    """The head's, over all of the sample's suites. None if nothing was scored."""
    score = summarize(sample.head)
    if score is None:
        return None
    answered, size = sample.head.regular().answered().in_order(), sample.layout.size
    tally = Tally.of(answered.case, answered.score, size)
    case, variances = np.flatnonzero(tally.count), tally.variances()
    floor = sensitivity = None
    if variances is not None:
        floor = tidy(Z95 * np.sqrt(2 * (variances[case] / tally.count[case]).sum()) / case.size)
        sensitivity = Sensitivity(sample.layout, tally.mean, variances)
    served = np.bincount(answered.backend, minlength=len(sample.backends)).tolist()
    by_backend = sorted(zip(sample.backends, served, strict=True), key=lambda each: (-each[1], each[0]))
    return Noise(
        cases=case.size,
        score=score,
        noise_floor=floor,
        flaky=tuple(sorted(sample.cases[index].id for index in np.flatnonzero(tally.squares).tolist())),
        pass_all=_pass_all(sums(answered.case, answered.score == 1, size)[case], tally.count[case]),
        detectable_drop=sensitivity.detectable_drop(case) if sensitivity else None,
        needs=sensitivity.needs(case) if sensitivity else "repeats",
        backends={name: calls for name, calls in by_backend if calls},
        lost_calls=sample.head.lost,
    )


def _pass_all(passes: Floats, count: Floats) -> tuple[float, ...]:
    """pass^k (tau-bench, arXiv 2406.12045): C(passes, k) / C(calls, k), over cases with k calls."""
    chance, means = np.ones(count.size), []
    for taken in range(int(count.max())):
        enough = count > taken
        chance, passes, count = chance[enough], passes[enough], count[enough]
        chance = chance * np.maximum(passes - taken, 0) / (count - taken)
        means.append(tidy(chance.mean()))
    return tuple(means)


def judge_share(first: Floats, second: Floats, case: Ints) -> float | None:
    """The part of the variance within cases that is the judge's, from two gradings of each answer."""
    graded = ~(np.isnan(first) | np.isnan(second))
    first, second, case = first[graded], second[graded], case[graded]
    one, two = (Tally.of(case, grades, int(case.max(initial=0)) + 1) for grades in (first, second))
    if not one.freedom.any():
        return None
    judge = ((first - second) ** 2).mean() / 2
    total = max((one.squares + two.squares).sum() / (2 * one.freedom.sum()), judge)
    return tidy(judge / total) if total > 1e-12 else None
