"""A suite's verdict, with the numbers that explain it."""

import math
from dataclasses import replace

import numpy as np

from gate.stats.look import Look
from gate.stats.policy import Policy
from gate.stats.power import Sensitivity
from gate.stats.results import BackendSlice, Decision, Doubt, Interval, Outcome, Status, TagSlice
from gate.stats.sample import Bools, Calls, Sample
from gate.stats.scores import case_variances, summarize
from gate.stats.trial import Trial


def decide(sample: Sample, policy: Policy, *, suites: int, live: bool = True) -> Decision:
    """Judges one of `suites` changed suites.

    A live sample came from `next_step`, so its early looks are paid for. Any other is judged once, as it is.
    """
    sample = replace(sample, base=sample.base.in_order(), head=sample.head.in_order())
    trial = Trial(sample, policy, suites, live=live)
    look = trial.look()
    if not look.pairs.case.size:
        asked = np.intersect1d(sample.base.regular().case, sample.head.regular().case).size
        return Decision(
            verdict="error",
            outcome="not-evaluated",
            doubt="lost-calls" if asked else "no-cases",
            base=summarize(sample.base),
            head=summarize(sample.head),
            lost_calls=trial.lost,
        )

    def names(cases: Bools) -> tuple[str, ...]:
        return tuple(sorted(sample.cases[index].id for index in np.flatnonzero(cases).tolist()))

    doubt = _doubt(trial, sample)
    rules = () if doubt else trial.rules()
    verdict: Status = "error" if doubt else "hold" if rules else "pass"
    base, head = look.scores
    flips, broke = trial.flips(), trial.broke()
    # When another rule made the hold, an early look's stricter interval decided nothing, and only confuses.
    delta = look.suite.ordinary_interval if rules and not look.suite.held else look.suite.interval
    runs = max(len(base.runs), len(head.runs))
    sensitivity = _sensitivity(trial)
    planned = policy.repeats if live else max(round(float(np.median(flips.runs[look.pairs.case]))), 1)
    return Decision(
        verdict=verdict,
        outcome=_outcome(trial, verdict),
        rules=rules,
        doubt=doubt,
        cases=look.pairs.case.size,
        runs=runs,
        base=base,
        head=head,
        delta=delta,
        noise_floor=look.pairs.noise_floor,
        fingerprints=_backend_slices(trial, verdict, delta),
        backends=trial.routing.state,
        tags=_tag_slices(look, verdict),
        broke=names(broke),
        fixed=names(trial.fixed()),
        suspected=names(flips.fell & ~broke),
        flaky=names((flips.base.varies | flips.head.varies) & ~flips.fell & ~flips.rose),
        cases_down=int(np.count_nonzero(look.pairs.change < 0)),
        cases_up=int(np.count_nonzero(look.pairs.change > 0)),
        ranges_apart=runs > 1 and head.max < base.min,
        ruled_out=max(0.0, -delta.low) if verdict == "pass" and delta.low > -1 else None,
        detectable_drop=sensitivity.detectable_drop(planned),
        needs=sensitivity.needs(planned),
        lost_calls=trial.lost,
    )


def _doubt(trial: Trial, sample: Sample) -> Doubt | None:
    look = trial.look()
    base, head = look.scores
    held = {bool(trial.rules(reading)) for reading in trial.readings}
    if len(held) > 1:
        return "lost-calls"
    if base.max == head.max == 0:
        return "never-passes"
    # A head that passes all that the base does, and more, needs no test that could have failed.
    only_gains = look.pairs.mean > 0 and not (look.pairs.change < 0).any()
    sensitive = _sensitivity(trial).detectable_drop(trial.runs) is not None
    return None if True in held or only_gains or sensitive or _could_hold(trial, sample) else "cannot-fail"


def _could_hold(trial: Trial, sample: Sample) -> bool:
    """Whether a head that failed every call would be held."""
    base = sample.base.regular().answered()
    head = sample.head.regular()
    if trial.live:  # the gate would have gone on, and confirmed the breaks
        copies = math.ceil(max(trial.policy.repeats, trial.runs_to_confirm.max()) / trial.runs)
        base = head = sum(
            (replace(base, run=base.run + copy * trial.runs) for copy in range(copies)), Calls.empty()
        ).in_order()
    worst = replace(sample, base=base, head=replace(head, score=np.zeros(head.case.size)), model_changed=True)
    return bool(Trial(worst, trial.policy, trial.suites, live=trial.live).rules())


def _outcome(trial: Trial, verdict: Status) -> Outcome:
    confounded = trial.routing.state == "differed"
    if verdict == "error":
        return "not-evaluated"
    if verdict == "hold":
        return "confounded" if confounded else "regressed"
    # Lost calls may not make a gain either.
    looks = [trial.look(reading) for reading in trial.readings]
    gained = all(look.suite.interval.low > 0 and look.scores[1].mean > look.scores[0].max for look in looks)
    return "improved" if gained and not confounded else "no-difference"


def _tag_slices(look: Look, verdict: Status) -> tuple[TagSlice, ...]:
    """The worst first."""
    if not look.tags:
        return ()
    base, head = look.pairing.weighted()
    slices = (
        TagSlice(
            tag=tag,
            cases=test.pairs.case.size,
            base=base.score(test.pairs.case),
            head=head.score(test.pairs.case),
            delta=test.interval,
            noise_floor=test.pairs.noise_floor,
            held=test.held and verdict == "hold" and "tag" in look.rules,
        )
        for tag, test in look.tags.items()
    )
    return tuple(sorted(slices, key=lambda each: (not each.held, each.delta.mean)))


def _backend_slices(trial: Trial, verdict: Status, delta: Interval) -> tuple[BackendSlice, ...]:
    look, strata = trial.look(), trial.routing.strata
    whole = len(strata) == 1
    slices = []
    for index, test in ({0: look.suite} if whole else look.backends).items():
        sides = look.scores if whole else [side.score() for side in look.backend_pairings[index].weighted()]
        slices.append(
            BackendSlice(
                fingerprint=strata[index].name,
                members=strata[index].members,
                cases=test.pairs.case.size,
                base=sides[0],
                head=sides[1],
                delta=delta if whole else test.interval,
                noise_floor=test.pairs.noise_floor,
                held=verdict == "hold" and (whole or (test.held and "fingerprint" in look.rules)),
            )
        )
    return tuple(slices)


def _sensitivity(trial: Trial) -> Sensitivity:
    look, base = trial.look(), trial.flips(extra=False).base.tally
    case = look.pairs.case
    variances = case_variances(base.squares[case], base.freedom[case])
    # Without repeats, all of the disagreement between the sides has to count as noise.
    variance = look.pairs.change.var() / 2 if variances is None else variances.mean()
    return Sensitivity(
        means=base.mean[case],
        variance=float(variance),
        units=look.suite.spread.units,
        policy=trial.policy,
        budget=trial.budget,
    )
