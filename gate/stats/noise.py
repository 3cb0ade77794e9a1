"""How much one revision moves by itself."""

from collections.abc import Sequence

import numpy as np

from gate.stats.design import Design
from gate.stats.error_rate import ErrorRate
from gate.stats.flips import CaseScores
from gate.stats.layout import Layout
from gate.stats.pairs import Pairing
from gate.stats.policy import Policy
from gate.stats.power import Sensitivity
from gate.stats.results import Noise, tidy
from gate.stats.sample import Calls, CaseInfo, Floats, Ints
from gate.stats.scores import Tally, case_variances, summarize, sums


def measure_noise(
    cases: Sequence[CaseInfo], backends: Sequence[str], calls: Calls, policy: Policy
) -> Noise | None:
    """None if nothing was scored."""
    score = summarize(calls)
    if score is None:
        return None
    answered = calls.regular().answered().in_order()
    record = CaseScores.of(answered, len(cases))
    case = np.flatnonzero(record.tally.count)
    count = record.tally.count[case]
    variances = case_variances(record.tally.squares[case], record.tally.freedom[case])
    unit = Layout.of(cases).unit
    sensitivity = Sensitivity(
        means=record.tally.mean[case],
        variance=0.0 if variances is None else float(variances.mean()),
        units=case.size if unit is None else np.unique(unit[case]).size,
        policy=policy,
        budget=ErrorRate.of(Design("sequential", policy)),
    )
    floor = Pairing(answered, answered, len(cases)).pairs.noise_floor
    passes = sums(answered.case, (answered.score == 1).astype(np.float64), len(cases))[case]
    by_backend = zip(backends, np.bincount(answered.backend, minlength=len(backends)).tolist(), strict=True)
    return Noise(
        cases=case.size,
        score=score,
        noise_floor=floor,
        flaky=tuple(sorted(cases[index].id for index in np.flatnonzero(record.varies).tolist())),
        pass_all=_pass_all(passes, count),
        detectable_drop=None if floor is None else sensitivity.detectable_drop(policy.repeats),
        needs="repeats" if floor is None else sensitivity.needs(policy.repeats),
        backends={name: n for name, n in sorted(by_backend, key=lambda each: (-each[1], each[0])) if n},
        lost_calls=calls.lost,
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
