"""Gathers the evidence on the suites that were run."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from gate.core.errors import GateError
from gate.core.variant import BASE, HEAD, SIDES
from gate.log.counting import as_counted, is_failure
from gate.log.expectations import base_test_rows
from gate.log.file import RecordReader
from gate.log.index import SuiteCalls
from gate.log.manifest import Manifest
from gate.log.samples import to_sample
from gate.stats.comparison import compare
from gate.stats.results import Comparison, Together
from gate.stats.sample import Sample
from gate.stats.scores import summarize
from gate.verdict import facts
from gate.verdict.classes import with_classes
from gate.verdict.details import case_details, count_groups, named_cases
from gate.verdict.format import Edits, SuiteVerdict
from gate.verdict.judges import judge_facts, untrusted_judge
from gate.verdict.pairwise import pairwise_facts
from gate.verdict.rules import Evidence, suite_verdict
from gate.verdict.soundness import (
    cached,
    critical_unanswered,
    last_loss,
    mostly_fails,
    mostly_refused,
    tools_unreported,
)
from gate.verdict.stored_base import with_stored_base


def judge_measured(
    suites: Sequence[SuiteCalls], manifest: Manifest, records: RecordReader
) -> tuple[dict[str, SuiteVerdict], Together | None]:
    """Those that can be compared are tested together."""
    counted = {
        each.suite.name: as_counted(with_stored_base(each) if each.stored_stand_in else each)
        for each in suites
    }
    samples = {name: to_sample(each, each.suite.indices(added=False)) for name, each in counted.items()}
    unsound = {
        each.suite.name: untrusted_judge(each)
        or mostly_fails(counted[each.suite.name], records)
        or cached(each)
        or mostly_refused(each)
        for each in suites
    }
    compared = {
        name: sample
        for name, each in counted.items()
        if not unsound[name] and (sample := _whole_runs(each, samples[name]))
    }
    found = compare(Sample.joined([*compared.values()])) if compared else None
    comparisons = dict(zip(compared, found.suites if found else (), strict=True))
    verdicts = {
        name: _suite(each, samples[name], comparisons.get(name), unsound[name], manifest, records)
        for name, each in counted.items()
    }
    for each in suites:
        today = [row for side in SIDES for row in each.rows[side].values()]
        verdicts[each.suite.name] = replace(verdicts[each.suite.name], timeline=facts.timeline(today))
    return verdicts, found.together if found else None


def _suite(
    recorded: SuiteCalls,
    sample: Sample,
    comparison: Comparison | None,
    unsound: str | None,
    manifest: Manifest,
    records: RecordReader,
) -> SuiteVerdict:
    logged = recorded.suite
    overruns, unmeasured = (
        facts.overruns(recorded, manifest.limits) if comparison and comparison.measures.delta else ((), [])
    )
    evidence = Evidence(
        state=logged.state,
        comparison=comparison,
        stopped=" ".join(filter(None, (logged.problem, recorded.stop))),
        head_failed=recorded.head_failed,
        unsound=unsound,
        untried=logged.untried
        or critical_unanswered(recorded, records)
        or tools_unreported(recorded, records),
        same_requests=any(recorded.requests.by_run.values()) and not recorded.requests.differing,
        overruns=overruns,
        unmeasured_limits=unmeasured,
        lost_because=last_loss(recorded, records),
        lost_share=sample.head.lost / max(sample.head.case.size, 1),
        # A few cases may all lose to their own references by chance.
        head_passes=logged.pairwise
        or bool(sample.head.answered().score.any())
        or len(sample.cases) < logged.size,
    )
    suite = suite_verdict(logged.name, evidence)
    if logged.state == "regraded":
        suite = replace(suite, cases=logged.size)
    elif not (suite.base or suite.head or suite.doubt):
        suite = _with_head_alone(suite, recorded, sample)
    rows = [row for side in SIDES for row in recorded.rows[side].values()]
    # A runner's requests are dealt out evenly, so other tests would pass for another cost.
    is_same_work = not (logged.runner and (logged.edits.added or logged.edits.deleted))
    return replace(
        with_classes(suite, recorded),
        groups=count_groups(sample.cases),
        fingerprints_sent=any(row.fingerprinted for row in rows),
        base_facts=facts.side_facts(recorded, BASE, logged.base_model),
        head_facts=facts.side_facts(recorded, HEAD, logged.head_model),
        runs=len(suite.head.runs) if recorded.stored_stand_in and suite.head else suite.runs,
        shifts=facts.shifts(recorded) if suite.delta and is_same_work else (),
        edits=_edits(recorded),
        judge=judge_facts(recorded),
        pairwise=pairwise_facts(recorded, suite.runs),
        requests=facts.requests(recorded),
        details=case_details(recorded, records, named_cases(suite)),
    )


def _whole_runs(recorded: SuiteCalls, sample: Sample) -> Sample | None:
    """None for a suite with one side. If its calls ended early, only the runs with no gap count."""
    if recorded.suite.state != "changed":
        return None
    if recorded.stored_stand_in:
        return sample
    base, head = sample.base.regular(), sample.head.regular()
    answered = Counter((base + head).answered().run.tolist() if recorded.stop else (base + head).run.tolist())
    runs = next(run for run in range(len(answered) + 1) if answered[run + 1] < 2 * len(sample.cases))
    if not recorded.stop and runs < len(answered):
        problem = "each run must have every case on both sides"
        raise GateError(f"The calls of '{recorded.suite.name}' can't be judged: {problem}. Run it again.")
    if recorded.stop and not runs:
        return None
    base, head = (side.take(side.extra | (side.run <= runs)) for side in (sample.base, sample.head))
    return replace(sample, base=base, head=head)


def _with_head_alone(suite: SuiteVerdict, recorded: SuiteCalls, sample: Sample) -> SuiteVerdict:
    """The head's score is worth showing for a new suite, and where it may repair a broken base."""
    failed = [is_failure(row) for row in recorded.regular(BASE).values() if row.score is not None]
    base_broken = 2 * sum(failed) > len(failed)
    may_repair = suite.verdict == "error" and recorded.suite.state != "new" and (base_broken or not failed)
    head = summarize(sample.head) if suite.verdict == "pass" or may_repair else None
    return replace(
        suite,
        cases=len(sample.cases),
        runs=len(head.runs) if head else 0,
        head=head,
        base_broken=base_broken,
        lost_calls=sample.base.lost + sample.head.lost,
    )


def _edits(recorded: SuiteCalls) -> Edits:
    logged = recorded.suite
    added = summarize(to_sample(recorded, logged.indices(added=True)).head)
    regular = recorded.regular("head").values()
    regraded = None
    if logged.state != "regraded" and not logged.runner and any(row.regraded is not None for row in regular):
        scores = [row.score if row.regraded is None else row.regraded for row in regular]
        regraded = fmean(score for score in scores if score is not None)
    on_base: defaultdict[int, list[bool]] = defaultdict(list)
    for (case, _), row in recorded.rows[BASE].items():
        if logged.cases[case].added and row.score is not None:
            on_base[case].append(row.passed)
    # The base loses to its own references half of the time, which is no failure.
    is_whole = on_base and not logged.pairwise and len(on_base) == len(logged.indices(added=True))
    fit = {case for case, _ in base_test_rows(recorded)}
    return Edits(
        **vars(logged.edits),
        added_score=added.mean if added else None,
        added_failing=sum(not all(passes) for passes in on_base.values()) if is_whole else None,
        regraded_score=regraded,
        unfit=len({*logged.indices(added=False)} - fit) if logged.runs_twice and regular else 0,
    )
