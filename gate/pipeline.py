"""One function for each command: load, sample, judge, render.

What only a run with calls needs is imported where it is used, so that an unchanged suite is done in a moment.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

from gate.calls.log import FolderInUse, Log, read_logs
from gate.changes import revisions
from gate.changes.change import Changes
from gate.core.errors import GateError
from gate.core.outputs import LOG
from gate.core.plan import Plan
from gate.core.redaction import Redactor
from gate.files.tree import CommitTree, join
from gate.formats.settings import read_policy
from gate.job import Job, changes_of, head_tree, make_calls, opened_log, session_options, storing_for
from gate.report.files import write_noise, write_reports
from gate.report.heading import headline
from gate.run.progress import Progress
from gate.run.storing import Storing
from gate.verdict.causes import maybe_chance, to_explain
from gate.verdict.format import NoiseReport, Verdict
from gate.verdict.from_log import judge
from gate.verdict.watch_format import WatchVerdict

if TYPE_CHECKING:
    from gate.run.session import SessionOptions


def run(job: Job, progress: Progress) -> Verdict | None:
    """The gate. Returns None for a shard whose log is whole, since a shard decides nothing."""
    redactor = Redactor.from_env(job.env)
    try:
        verdict = _verdict(job, redactor, progress)
    except FolderInUse as error:
        return _failure(job.config, str(error))  # the files there are the other run's
    except GateError as error:
        verdict = _failure(job.config, redactor.text(str(error)))
    except KeyboardInterrupt:
        with suppress(GateError):
            write_reports(_failure(job.config, "The run was interrupted. Finish it with --resume."), job.out)
        raise
    return verdict and _written(verdict, job.out)


def report(places: Sequence[Path], out: Path) -> Verdict | WatchVerdict:
    """Judges one call log again, or the logs of all of a run's shards."""
    try:
        recorded = read_logs(places)
        if recorded.manifest.watch:
            from gate.report.watch_files import write_watch
            from gate.verdict.watch import judge_night

            write_watch(night := judge_night(recorded).verdict, out)
            return night
        if recorded.manifest.command != "run":
            raise GateError("This log is from `evalverdict noise`, so it has no base to compare with.")
        verdict = judge(recorded)
    except GateError as error:
        verdict = _failure(None, str(error))
    return _written(verdict, out)


def noise(job: Job, repeats: int | None, progress: Progress) -> NoiseReport:
    from gate.verdict.noise import measure

    changes = revisions.for_noise(head_tree(job), join("", job.config), repeats).only(job.suites)
    storing = storing_for(job, changes, "noise")
    with _sampled(job, changes, storing, Redactor.from_env(job.env), progress) as log:
        measured = measure(log.recorded)
    write_noise(measured, job.out)
    return measured


def plan(job: Job) -> Plan:
    from gate.run.estimate import Estimator, monthly_cost

    changes = changes_of(job)
    return replace(Estimator(changes, job.env).plan(), watch=monthly_cost(changes.configs["head"], job.env))


def compare_files(base: Path, head: Path, policy: Mapping[str, Any], out: Path) -> Verdict:
    from gate.results.sides import read_sides
    from gate.verdict.from_results import judge_results

    try:
        rules = read_policy(policy)
        verdict = judge_results(*read_sides(base, head), (str(base), str(head)), rules)
    except GateError as error:
        verdict = Verdict(verdict="error", source="compare", problem=str(error))
    return _written(verdict, out)


def compare(base: Iterable[Mapping[str, Any]], head: Iterable[Mapping[str, Any]], **policy: Any) -> Verdict:
    """Judges rows with `case`, `run`, `score` and optionally `fingerprint`, `tags`, `group` and `critical`.

    Keywords are those of the config's `policy`. The result's `verdict` is "pass" or "hold": rows that are
    bad, or that can't be judged, raise GateError.
    """
    from gate.verdict.from_results import judge_results

    verdict = judge_results(base, head, ("base", "head"), read_policy(policy))
    if verdict.verdict == "error":
        # A caller who tests only for "hold" must not sail past this.
        raise GateError(f"{headline(verdict)}. {verdict.suites[0].problem or ''}".strip())
    return verdict


def _verdict(job: Job, redactor: Redactor, progress: Progress) -> Verdict | None:
    """The calls leave memory when this returns, which makes room for the reports."""
    changes = changes_of(job)
    storing = storing_for(job, changes, "run")
    storing.look_for_verdict()
    started = monotonic()
    with _sampled(job, changes, storing, redactor, progress) as log:
        recorded = log.recorded
        stops = [suite.stop for suite in recorded.suites.values() if suite.stop]
        if job.shard and not stops:
            return None
        verdict = _failure(job.config, stops[0]) if job.shard else judge(recorded)
        unjudged = {suite.name for suite in verdict.suites if suite.verdict == "error"}
        storing.save_answers(recorded, unjudged)
        storing.save_verdict(recorded, unjudged, job.out / LOG)
        if changes.settings.find_cause and to_explain(verdict):
            _written(verdict, job.out)  # now, so that the hold stands if the search is killed
            _find_causes(job, changes, log, session_options(job, redactor, progress), verdict, started)
            storing.save_verdict(recorded, unjudged, job.out / LOG)
            verdict = judge(recorded)
    return verdict


@contextmanager
def _sampled(
    job: Job, changes: Changes, storing: Storing, redactor: Redactor, progress: Progress
) -> Iterator[Log]:
    """The log, still open, once the calls are made."""
    with opened_log(job, changes, storing.manifest, redactor) as log:
        if log.recorded.manifest.kept:
            log.copy(storing.kept_records)
        else:
            storing.recall_base(log)
            make_calls(job, changes, log, redactor, progress)
        yield log


def _find_causes(
    job: Job, changes: Changes, log: Log, options: "SessionOptions", verdict: Verdict, started: float
) -> None:
    from gate.run.causes import Hold, find_causes

    commit = CommitTree(job.repo, job.pushed, job.checkout) if job.pushed else changes.configs["head"].tree
    doubtful = any(suite.outcome == "confounded" for suite in verdict.suites)
    find_causes(
        changes, log, options, Hold(to_explain(verdict), maybe_chance(verdict), doubtful, commit, started)
    )


def _failure(config: str | None, problem: str) -> Verdict:
    return Verdict(verdict="error", config=config, problem=problem)


def _written(verdict: Verdict, out: Path) -> Verdict:
    try:
        write_reports(verdict, out)
    except GateError as error:
        return _failure(verdict.config, " ".join(filter(None, dict.fromkeys((verdict.problem, str(error))))))
    return verdict
