"""What a night of `watch` shows, from its call log."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace

from gate.core.settings import ACCEPT_LABEL
from gate.core.variant import HEAD
from gate.log.counting import as_counted
from gate.log.file import RecordReader
from gate.log.index import RunCalls, SuiteCalls
from gate.log.manifest import LoggedNight, LoggedWatch, LoggedWatched
from gate.log.records import ReferenceRecord
from gate.stats.baseline import Moments
from gate.stats.thresholds import ANALYSES, LASTING_SHARE
from gate.strategies.logged import LoggedScores, watched_suites
from gate.strategies.watch import assess
from gate.verdict.from_log import spend
from gate.verdict.judges import untrusted_judge
from gate.verdict.rules import MOST_LOST, overall, rule_on_night
from gate.verdict.soundness import cached, last_loss, mostly_fails
from gate.verdict.watch_format import Night, Part, WatchedSuite, WatchVerdict
from gate.verdict.watch_parts import part_of

REMEMBERED_BACKENDS = 5
ACCEPT = f"accept the score with `watch --accept` or the label `{ACCEPT_LABEL}`."
COULD_SHOW_NO_DROP = "The suite passes {}, so it could show no drop. Check its expected values."


@dataclass(frozen=True)
class Judged:
    """The verdict, and what the store should remember of the night."""

    verdict: WatchVerdict
    tonight: dict[str, LoggedNight]  # by suite, if it was measured
    failed: set[str]  # the versions that measured nothing


def judge_night(recorded: RunCalls) -> Judged:
    manifest, watch = recorded.manifest, recorded.manifest.watch
    assert watch
    suites, tonight = [], {}
    with RecordReader() as records:
        silent = {name: mostly_fails(as_counted(each), records) for name, each in recorded.suites.items()}
        recorded = copy(recorded)
        recorded.suites = {name: _whole_runs(each) for name, each in recorded.suites.items()}
        problems = _problems(recorded, watch, silent, records)
        scores = LoggedScores(recorded)
        scores.failed = {name for name, problem in problems.items() if problem}
        for suite, found in zip(watch.suites, assess(watched_suites(recorded), scores), strict=True):
            if problem := problems[suite.name]:
                suites.append(_not_evaluated(suite, problem))
                continue
            provider, team = (each and part_of(suite.name, each, recorded, records) for each in found)
            # A drop that whole runs have shown stands, even if the calls ended early. Nothing else does.
            team_problem = suite.problem or problems.get(suite.earlier or "")
            if suite.earlier and (stop := recorded.suites[suite.earlier].stop) and not _is_drop(team):
                team, team_problem = None, stop
                scores.failed.add(suite.earlier)
            night = _tonight(recorded, watch, suite, scores, provider, team)
            calls = recorded.suites[suite.name]
            lost = _lost_track(suite, night, team_problem, _has_new_references(calls, records))
            unsound = calls.stop or silent[suite.name] or untrusted_judge(calls)
            problem = unsound or lost or _doubt(provider) or _doubt(team)
            if problem and "drop" not in (night.provider, night.team):
                scores.failed.add(suite.name)
                suites.append(_not_evaluated(suite, problem))
                continue
            if not lost:  # or a second drop would make the watch forget the first
                tonight[suite.name] = night
            suites.append(_suite(suite, night, provider, team, team_problem))
    verdict = WatchVerdict(
        verdict=overall(suite.verdict for suite in suites),
        calls=recorded.totals.calls,
        config=manifest.config,
        head=manifest.head,
        earlier=watch.earlier,
        started=watch.started,
        accepted=watch.accepted,
        spend=spend(recorded),
        suites=tuple(suites),
    )
    return Judged(verdict, tonight, scores.failed)


def _whole_runs(calls: SuiteCalls) -> SuiteCalls:
    """If the calls ended early, only the runs with no gap count."""
    if not calls.stop:
        return calls
    scored = Counter(run for (_, run), row in calls.rows[HEAD].items() if row.score is not None)
    whole = {key: row for key, row in calls.rows[HEAD].items() if scored[key[1]] == len(calls.suite.cases)}
    return replace(calls, rows=defaultdict(dict, {HEAD: whole}))


def _is_drop(part: Part | None) -> bool:
    return part is not None and part.status == "drop"


def _problems(
    recorded: RunCalls, watch: LoggedWatch, silent: dict[str, str | None], records: RecordReader
) -> dict[str, str | None]:
    """For each version, why its scores can't be compared. `silent` says if it mostly gave no answer."""
    problems = {name: _problem(each, silent[name], records) for name, each in recorded.suites.items()}
    for suite in watch.suites:
        calls = recorded.suites[suite.name]
        if not _ever_passed(recorded, suite):
            problems[suite.name] = problems[suite.name] or COULD_SHOW_NO_DROP.format("no case")
        elif calls.suite.head_model:
            # Code that mostly crashes may only lack a key. A model that stops answering may have got worse.
            problems[suite.name] = _problem(calls, None, records)
    return problems


def _problem(recorded: SuiteCalls, silent: str | None, records: RecordReader) -> str | None:
    rows = recorded.rows[HEAD].values()
    if recorded.stop and len(rows) < ANALYSES[0] * max(len(recorded.suite.cases), 1):
        return recorded.stop
    if problem := silent or cached(recorded):
        return problem
    if (lost := sum(row.score is None for row in rows)) > MOST_LOST * len(rows):
        return f"{lost:,} of {len(rows):,} calls got no score. {last_loss(recorded, records)}"
    return None


def _ever_passed(recorded: RunCalls, suite: LoggedWatched) -> bool:
    versions = (recorded.suites[name] for name in (suite.name, suite.earlier) if name)
    tonight = (row.score for version in versions for row in version.rows[HEAD].values())
    return any(tonight) or any(night.score for night in suite.nights)


def _doubt(part: Part | None) -> str | None:
    """Why the gate's own rules would not let this comparison pass."""
    if not (part and part.comparison and part.comparison.verdict == "error"):
        return None
    if part.comparison.doubt == "lost-calls":
        return f"The result depends on calls that got no score. {part.comparison.problem}"
    return COULD_SHOW_NO_DROP.format("too few cases")


def _has_new_references(calls: SuiteCalls, records: RecordReader) -> bool:
    """Against tonight's own answers, any model wins half of its comparisons."""
    references = [records.at(place, ReferenceRecord) for place in calls.references.values()]
    return bool(references) and not any(each.reused for each in references)


def _lost_track(
    suite: LoggedWatched, night: LoggedNight, team_problem: str | None, has_new_references: bool
) -> str | None:
    """A confirmed drop doesn't end just because there is nothing left to compare with."""
    if not suite.nights:
        return None
    last = suite.nights[-1]
    for drop, is_lost, reason in (
        (last.provider_drop, not night.provider, "The suite's requests or checks have changed"),
        (last.team_drop, team_problem, "The earlier prompts can no longer be run"),
    ):
        if not is_lost or drop is None:
            continue
        if has_new_references:
            return f"{reason} since its drop was confirmed, so its recovery can't be seen. To go on, {ACCEPT}"
        if night.score <= last.score + (1 - LASTING_SHARE) * max(drop, 0):
            return (
                f"{reason} since its drop was confirmed, and at {night.score:.0%} its score is not back. "
                f"Mend the drop, or {ACCEPT} {team_problem or ''}"
            ).strip()
    return None


def _tonight(
    recorded: RunCalls,
    watch: LoggedWatch,
    suite: LoggedWatched,
    scores: LoggedScores,
    provider: Part | None,
    team: Part | None,
) -> LoggedNight:
    def open_drop(part: Part | None, confirmed: float | None) -> float | None:
        if part and _is_drop(part):
            return -part.change if confirmed is None else confirmed
        return confirmed if recorded.suites[suite.name].stop else None  # only a whole night can end it

    sample, last = scores.sample([suite.name]), suite.nights[-1] if suite.nights else None
    tonight, rows = Moments.of(sample.head, sample.layout.size), recorded.suites[suite.name].rows[HEAD]
    backends = Counter(sorted(row.backend for row in rows.values() if row.backend))
    return LoggedNight(
        at=watch.at,
        commit=recorded.manifest.head or "",
        prompts=suite.prompts,
        earlier=watch.earlier.id if watch.earlier else None,
        score=tonight.score,
        noise=tonight.noise,
        backends=tuple(name for name, _ in backends.most_common(REMEMBERED_BACKENDS)),
        provider=provider.status if provider else None,
        team=team.status if team else None,
        provider_drop=open_drop(provider, last.provider_drop if last else None),
        team_drop=open_drop(team, last.team_drop if last else None),
    )


def _not_evaluated(suite: LoggedWatched, problem: str) -> WatchedSuite:
    nights = tuple(_nights(suite.nights))
    return WatchedSuite(
        name=suite.name, verdict="error", outcome="not-evaluated", problem=problem, nights=nights
    )


def _suite(
    suite: LoggedWatched,
    night: LoggedNight,
    provider: Part | None,
    team: Part | None,
    team_problem: str | None,
) -> WatchedSuite:
    nights = tuple(_nights((*suite.nights, night)))
    verdict, outcome = rule_on_night(night.provider, night.team, untried=bool(team_problem and suite.nights))
    start = len(nights) - 1
    while start and nights[start - 1].dropped and not nights[start - 1].accepted:
        start -= 1
    steady = [
        shown
        for shown, logged in zip(nights, suite.nights, strict=False)
        if logged.accepted or logged.provider not in ("drop", "doubt")
    ]
    return WatchedSuite(
        name=suite.name,
        verdict=verdict,
        outcome=outcome,
        team_problem=team_problem,
        newer=suite.newer,
        score=night.score,
        provider=provider,
        team=team,
        last_steady=steady[-1] if steady and night.provider == "drop" else None,
        first_seen=nights[start] if verdict == "hold" else None,
        commits=suite.commits,
        nights=nights,
    )


def _nights(nights: Sequence[LoggedNight]) -> Iterator[Night]:
    for before, night in zip((*nights[:1], *nights), nights, strict=False):
        yield Night(
            at=night.at,
            commit=night.commit,
            score=night.score,
            noise=night.noise,
            backends=night.backends,
            new_backends=bool({*night.backends} - {*before.backends}),
            new_prompts=night.prompts != before.prompts,
            dropped="drop" in (night.provider, night.team),
            accepted=night.accepted,
        )
