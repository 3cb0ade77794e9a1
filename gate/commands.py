"""One function for each command. `gate` is the whole of `evalverdict run`.

What only a run with calls needs is imported where it is used, so that an unchanged suite is done in a moment.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

from gate.changes import revisions
from gate.changes.change import Changes
from gate.changes.foreseen import foreseen_problem
from gate.core.errors import GateError
from gate.core.plan import Plan
from gate.core.redaction import Redactor
from gate.engine.manifest import manifest_of
from gate.engine.progress import Progress
from gate.files.tree import CommitTree, join
from gate.formats.settings import read_policy
from gate.job import Job, changes_of, head_tree, opened_log, reported, session_options, written
from gate.keeping import Keeper
from gate.log.file import Log, read_logs
from gate.log.index import RunCalls
from gate.report.escape import log_safe
from gate.report.files import write_noise
from gate.report.heading import headline
from gate.store.replies import Replies
from gate.verdict.causes import maybe_chance, to_explain
from gate.verdict.format import Verdict
from gate.verdict.from_log import judge
from gate.verdict.noise_format import NoiseReport
from gate.verdict.watch_format import WatchVerdict

if TYPE_CHECKING:
    from gate.strategies.steps import Strategy


def run(job: Job, progress: Progress) -> Verdict | None:
    """The verdict, with its reports written. None for a shard whose log is whole."""
    return reported(job, Verdict, lambda redactor: gate(job, redactor, progress), "Finish it with --resume.")


def gate(job: Job, redactor: Redactor, progress: Progress) -> Verdict | None:
    """Compares base and head, and on a hold finds the cause.

    Every call goes into the log, and the verdict is made from the log alone. A change that was judged
    before gets that run's log from the store, and makes no call.
    """
    changes = changes_of(job)
    keeper, started = Keeper(job, changes), monotonic()
    with opened_log(job, changes, keeper.manifest, redactor) as log, closing(Replies(job.store)) as replies:
        if not keeper.restore(log) and any(change.variants for change in changes.suites):
            _say_problems(job, changes, redactor, progress)
            _compare(job, changes, log, keeper, replies, progress)
            keeper.add_key(log)
        if job.shard:  # it decides nothing: `report` judges all of the shards together
            stop = next((suite.stop for suite in log.recorded.suites.values() if suite.stop), None)
            return Verdict(verdict="error", config=job.config, problem=stop) if stop else None

        verdict = judge(log.recorded)
        keeper.keep(log, verdict)
        if changes.settings.find_cause and to_explain(verdict):
            written(verdict, job.out)  # now, so that the hold stands if the search is killed
            _find_causes(job, changes, log, verdict, started, replies, progress)
            verdict = judge(log.recorded)
            keeper.keep(log, verdict)
    return verdict


def _say_problems(job: Job, changes: Changes, redactor: Redactor, progress: Progress) -> None:
    """The other suites still run, since accepting these problems must not accept a drop unseen."""
    problems = {change.name: foreseen_problem(change, job.env) for change in changes.suites}
    makes_calls = any(
        change.variants and problems[change.name] == change.problem for change in changes.suites
    )
    if makes_calls:  # or else the verdict comes at once
        for name, problem in problems.items():
            if problem:
                progress.say(log_safe(redactor.text(f"{name} can't be judged. {problem}")))


def _compare(
    job: Job, changes: Changes, log: Log, keeper: Keeper, replies: Replies, progress: Progress
) -> None:
    from gate.engine.drive import drive
    from gate.engine.executor import live_executor, shards_of, subjects
    from gate.strategies.compare import compare
    from gate.strategies.steps import Rehearse

    def strategy() -> "Strategy[None]":
        yield map(Rehearse, keeper.code_suites)  # what the code sends may show that this was judged before
        if not (keeper.code_suites and keeper.restore(log)):
            yield from compare(subjects(changes, log.recorded), shards_of(log.recorded.manifest))

    drive(strategy(), live_executor(changes, log, replace(session_options(job), replies=replies)), progress)


def _find_causes(
    job: Job,
    changes: Changes,
    log: Log,
    verdict: Verdict,
    started: float,
    replies: Replies,
    progress: Progress,
) -> None:
    from gate.engine.causes import Hold, find_causes

    minutes = changes.settings.budget.minutes
    hold = Hold(
        suites=to_explain(verdict),
        maybe_chance=maybe_chance(verdict),
        doubtful=any(suite.outcome == "confounded" for suite in verdict.suites),
        commit=CommitTree(job.repo, job.pushed, job.checkout) if job.pushed else changes.configs["head"].tree,
        deadline=minutes and started + minutes * 60,
    )
    find_causes(changes, log, hold, replace(session_options(job), replies=replies), progress)


def report(places: Sequence[Path], out: Path) -> Verdict | WatchVerdict:
    """Judges one call log again, or the logs of all of a run's shards."""
    try:
        recorded = read_logs(places)
        if recorded.manifest.watch:
            from gate.verdict.watch import judge_night

            return written(judge_night(recorded).verdict, out)
        if (command := recorded.manifest.command) != "run":
            raise GateError(f"This log is from `evalverdict {command}`, so it has no base to compare with.")
        verdict = judge(recorded)
    except GateError as error:
        verdict = Verdict(verdict="error", problem=str(error))
    return written(verdict, out)


def noise(job: Job, repeats: int | None, progress: Progress) -> NoiseReport:
    from gate.engine.drive import drive
    from gate.engine.executor import live_executor, subjects
    from gate.strategies.noise import noise
    from gate.verdict.noise import measure

    changes = revisions.for_noise(head_tree(job), join("", job.config), repeats).only(job.suites)
    with opened_log(job, changes, manifest_of(changes, "noise", None), Redactor.from_env(job.env)) as log:
        drive(
            noise(subjects(changes, log.recorded)),
            live_executor(changes, log, session_options(job)),
            progress,
        )
        measured = measure(log.recorded)
    write_noise(measured, job.out)
    return measured


def record(job: Job, progress: Progress) -> RunCalls:
    """The calls of the head's code suites. The answers that the store lacked are now in it."""
    from gate.engine.drive import drive
    from gate.engine.executor import live_executor, subjects
    from gate.strategies.record import record

    changes = revisions.for_record(head_tree(job), join("", job.config), job.suites)
    if not job.has_store(changes):
        raise GateError("There is no store to record in. Give `--store`, or the action's `store`, a folder.")
    with opened_log(job, changes, manifest_of(changes, "record", None), Redactor.from_env(job.env)) as log:
        strategy = record(subjects(changes, log.recorded))
        drive(strategy, live_executor(changes, log, session_options(job)), progress)
    return log.recorded


def plan(job: Job) -> Plan:
    from gate.engine.estimate import Estimator, last_runs, monthly_cost

    changes = changes_of(job)
    head = changes.configs["head"]
    seen = last_runs(head, job.store) if job.has_store(changes) else {}
    return replace(Estimator(changes, job.env, seen).plan(), watch=monthly_cost(head, job.env, seen))


def compare_files(
    base: Path, head: Path, policy: Mapping[str, Any], out: Path, env: Mapping[str, str]
) -> Verdict:
    from gate.results.sides import read_sides
    from gate.verdict.from_results import judge_results

    try:
        rules = read_policy(policy)
        verdict = judge_results(*read_sides(base, head), (str(base), str(head)), rules)
    except GateError as error:
        verdict = Verdict(verdict="error", source="compare", problem=str(error))
    masked: Verdict = Redactor.from_env(env).data(verdict)
    return written(masked, out)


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
