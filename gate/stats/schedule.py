"""Which calls to make next: whole runs until the score is settled, then repeats of the suspect cases."""

import math
from collections.abc import Sequence

import numpy as np

from gate.stats.analysis import Analysis, LostAs
from gate.stats.design import Design
from gate.stats.error_rate import FIRST_LOOK, ErrorRate, stops_early
from gate.stats.flips import CLEAR_GAP, MOST_CASES, runs_to_confirm, runs_to_confirm_critical
from gate.stats.policy import Policy
from gate.stats.sample import Bools, CaseInfo, Floats, Ints, Sample, Step

# Stop with a pass once a hold at the last run is less likely than this.
FUTILE = 0.03
# Suspects confirmed in each direction, besides critical cases: this many, or this share of a larger suite.
SUSPECTS, SUSPECT_SHARE = 20, 0.1
# Most suspects are noise, and this many repeats clear them before the rest are spent.
SCREENING_RUNS = 2
# Repeats of a suspect that may stand in for lost calls, or for calls that missed a shared backend.
SPARE_RUNS = 3
# The cases that rose most get more repeats before "no case improved" is believed.
RISERS, RISER_RUNS = 10, 10


def next_step(sample: Sample, design: Design) -> Step | None:
    """The calls to make on both sides, or None when `decide` has all that it needs.

    A shard holds only some of the cases, so it makes every run and confirms whatever might matter.
    """
    cases, policy, shard = len(sample.cases), design.policy, design.kind == "shard"
    if not cases:
        return None
    if not sample.base.case.size:
        return _whole_runs(cases, 1, _fewest_runs(policy, shard))
    analysis = Analysis(sample, design)
    if analysis.runs < policy.repeats and not sample.base.extra.any() and not _settled(analysis):
        return _whole_runs(cases, analysis.runs + 1, analysis.runs + 1)
    if not analysis.flips().runs.any():
        return None

    made = np.bincount(sample.base.case[sample.base.extra], minlength=cases)
    wanted = _suspect_repeats(analysis, made, shard)
    if not wanted.any() and policy.rule == "paired" and (shard or _hangs_on_rule_3(analysis)):
        wanted = _riser_repeats(analysis, made)
    if not wanted.any():
        return None
    case = np.repeat(np.arange(cases), wanted)
    nth = np.arange(case.size) - (np.cumsum(wanted) - wanted)[case]
    return Step(case, max(policy.repeats, analysis.runs) + made[case] + nth + 1, extra=True)


def call_range(cases: Sequence[CaseInfo], design: Design) -> tuple[int, int]:
    """The fewest and most calls that a suite can take on both sides together, follow-ups included."""
    policy, shard = design.policy, design.kind == "shard"
    size, critical = len(cases), sum(case.critical for case in cases)
    if not size:
        return 0, 0
    fewest = _fewest_runs(policy, shard)
    budget = ErrorRate.of(design)
    needed = runs_to_confirm(budget, MOST_CASES if shard else size)
    if critical:
        needed = max(needed, runs_to_confirm_critical(budget, MOST_CASES if shard else critical))

    def most_after(runs: int) -> int:
        each = max(needed - runs, 0) + SPARE_RUNS
        if policy.rule == "range":
            return size * runs + critical * each
        suspects = min(critical + 2 * _most_suspects(size, policy), size)
        risers = min(RISERS, size)
        return size * runs + min(suspects * each + risers * RISER_RUNS, size * max(each, RISER_RUNS))

    return 2 * size * fewest, 2 * max(map(most_after, range(fewest, max(policy.repeats, fewest) + 1)))


def _fewest_runs(policy: Policy, shard: bool) -> int:
    return FIRST_LOOK if stops_early(policy) and not shard else max(policy.repeats, FIRST_LOOK)


def _whole_runs(cases: int, first: int, last: int) -> Step:
    runs = np.arange(first, last + 1)
    return Step(np.tile(np.arange(cases), runs.size), np.repeat(runs, cases), extra=False)


def _settled(analysis: Analysis) -> bool:
    """Whether the score holds already, or is unlikely to at the last run, however lost calls are read."""
    seen = analysis.look()
    if not seen.pairs.case.size or not (seen.pairing.base.score.any() or seen.pairing.head.score.any()):
        return False
    looks = [analysis.look(reading) for reading in analysis.readings]
    # More runs may yet put both sides on one backend, and so clear the prompt or convict it.
    if all(look.rules for look in looks):
        return analysis.routing.state != "differed"
    return all(not look.rules and look.chance_at_last_run() < FUTILE for look in looks)


def _hangs_on_rule_3(analysis: Analysis) -> bool:
    return any(analysis.rules(reading) == ("only-breaks",) for reading in analysis.readings)


def _most_suspects(cases: int, policy: Policy) -> int:
    return max(SUSPECTS, math.ceil(cases * SUSPECT_SHARE)) + math.ceil(cases * policy.tolerance / 100)


def _suspect_repeats(analysis: Analysis, made: Ints, shard: bool) -> Ints:
    """Repeats for the cases that flipped in every run so far, and still need confirming."""
    needed = analysis.runs_to_confirm
    if shard:
        critical = runs_to_confirm_critical(analysis.budget, MOST_CASES)
        needed = np.where(analysis.layout.critical, critical, runs_to_confirm(analysis.budget, MOST_CASES))
    suspects = _suspects(analysis, "against") | _suspects(analysis, "for")
    seen, planned = analysis.flips(), np.maximum(needed - analysis.runs, 0)
    short = np.where(seen.comparable, needed - seen.runs, np.maximum(needed - seen.runs, SPARE_RUNS))
    short = np.where((made == 0) & (planned > SCREENING_RUNS + 1), SCREENING_RUNS, short)
    allowed = planned + SPARE_RUNS - made
    return np.asarray(np.where(suspects, np.minimum(short, allowed), 0).clip(min=0), np.int64)


def _suspects(analysis: Analysis, reading: LostAs) -> Bools:
    """Falls if lost calls go against the head, or rises if they go for it. The whole runs pick them."""
    before, now = analysis.flips(reading, extra=False), analysis.flips(reading)
    falls = reading == "against"
    flipped, still = (before.fell, now.fell) if falls else (before.rose, now.rose)
    critical = analysis.layout.critical & falls
    if analysis.policy.rule == "range":
        return still & critical
    seen = analysis.flips(extra=False)
    most = _most_suspects(analysis.layout.size, analysis.policy)
    return still & (critical | _top(flipped & ~critical, seen.runs + np.abs(seen.change) / 2, most))


def _riser_repeats(analysis: Analysis, made: Ints) -> Ints:
    change = analysis.flips(extra=False).change
    risers = _top(change >= CLEAR_GAP / 2, change, RISERS)
    return np.where(risers, RISER_RUNS - made, 0).clip(min=0)


def _top(among: Bools, rank: Floats, most: int) -> Bools:
    candidates = np.flatnonzero(among)
    chosen = np.zeros_like(among)
    chosen[candidates[np.argsort(-rank[candidates], kind="stable")[:most]]] = True
    return chosen
