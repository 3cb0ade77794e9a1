"""What a night of `watch` shows, from its call log."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from gate.core.fields import copy_as
from gate.core.settings import ACCEPT_LABEL
from gate.core.text import clip
from gate.core.variant import HEAD
from gate.log.counting import as_counted
from gate.log.file import RecordReader
from gate.log.index import RunCalls, SuiteCalls
from gate.log.manifest import LoggedNight, LoggedWatch, LoggedWatched
from gate.log.nights import watched
from gate.stats.drift import CONFIRMING_RUNS, LASTING_SHARE, Drift
from gate.stats.nights import Parts, Watched, assess
from gate.verdict.from_log import spend
from gate.verdict.rules import MOST_LOST, overall, rule_on_night
from gate.verdict.soundness import cached, mostly_fails
from gate.verdict.watch_format import Commit, FallenCase, Night, Part, WatchedSuite, WatchVerdict

FALLEN_CASES = 200
ANSWER_LENGTH = 400
REMEMBERED_BACKENDS = 5
NEVER_PASSES = "The suite passes no case, so it could show no drop. Check its expected values."


@dataclass(frozen=True)
class Judged:
    """The verdict, and what the store should remember of the night."""

    verdict: WatchVerdict
    tonight: dict[str, LoggedNight]  # by suite, if it was measured
    failed: list[str]  # the log's suites that measured nothing


def judge_night(recorded: RunCalls) -> Judged:
    manifest, watch = recorded.manifest, recorded.manifest.watch
    assert watch
    with RecordReader() as records:
        silent = {name: mostly_fails(as_counted(each), records) for name, each in recorded.suites.items()}
        problems = {name: _problem(each, silent[name], records) for name, each in recorded.suites.items()}
        for suite in watch.suites:
            # Code that mostly crashes may only lack a key. A model that stops answering may have got worse.
            if (calls := recorded.suites[suite.name]).suite.head_model and _ever_passed(recorded, suite):
                problems[suite.name] = _problem(calls, None, records)
            elif not (problems[suite.name] or _ever_passed(recorded, suite)):
                problems[suite.name] = NEVER_PASSES
        measured = {
            suite.name: watched(recorded, suite, with_earlier=not problems.get(suite.earlier or ""))
            for suite in watch.suites
            if not problems[suite.name]
        }
        parts = dict(zip(measured, assess([*measured.values()]), strict=True))
        suites, tonight = [], {}
        for suite in watch.suites:
            team_problem = suite.problem or problems.get(suite.earlier or "")
            if found := parts.get(suite.name):
                lost = _lost_track(suite, found, measured[suite.name].today.now.level, team_problem)
                problems[suite.name] = None if _has_drop(found) else silent[suite.name] or lost
            if problem := problems[suite.name]:
                nights = tuple(_nights(suite.nights))
                suites.append(
                    WatchedSuite(
                        name=suite.name,
                        verdict="error",
                        outcome="not-evaluated",
                        problem=problem,
                        nights=nights,
                    )
                )
                continue
            today = measured[suite.name]
            found = _confirmed_cases(parts[suite.name], today, suite, recorded.suites[suite.name])
            night = _tonight(recorded, watch, suite, today, found)
            if not lost:  # or a second drop would make the watch forget the first
                tonight[suite.name] = night
            suites.append(_suite(suite, night, found, team_problem, recorded.suites[suite.name], records))
    verdict = WatchVerdict(
        verdict=overall(suite.verdict for suite in suites),
        calls=recorded.totals.calls,
        config=manifest.config,
        head=manifest.head,
        earlier=copy_as(Commit, watch.earlier) if watch.earlier else None,
        started=watch.started,
        accepted=watch.accepted,
        spend=spend(recorded),
        suites=tuple(suites),
    )
    return Judged(verdict, tonight, [name for name, problem in problems.items() if problem])


def _problem(recorded: SuiteCalls, silent: str | None, records: RecordReader) -> str | None:
    if problem := recorded.stop or silent or cached(recorded):
        return problem
    rows = recorded.rows[HEAD].values()
    lost = [row for row in rows if row.score is None]
    if len(lost) > MOST_LOST * len(rows):
        reason = records.grading(lost[-1]).check_error or records.call(lost[-1]).error
        return f"{len(lost):,} of {len(rows):,} calls got no score. {reason}"
    return None


def _has_drop(parts: Parts) -> bool:
    return any(found and found.status == "drop" for found in (parts.provider, parts.team))


def _lost_track(suite: LoggedWatched, parts: Parts, score: float, team_problem: str | None) -> str | None:
    """A confirmed drop doesn't end just because there is nothing left to compare with."""
    if not suite.nights:
        return None
    last = suite.nights[-1]
    for drop, is_lost, reason in (
        (last.provider_drop, not parts.provider, "The suite's requests or checks have changed"),
        (last.team_drop, team_problem, "The earlier prompts can no longer be run"),
    ):
        if is_lost and drop is not None and score <= last.score + (1 - LASTING_SHARE) * max(drop, 0):
            return (
                f"{reason} since its drop was confirmed, and at {score:.0%} its score is not back. Mend the "
                f"drop, or accept the level with `watch --accept` or the label `{ACCEPT_LABEL}`. "
                f"{team_problem or ''}"
            ).strip()
    return None


def _ever_passed(recorded: RunCalls, suite: LoggedWatched) -> bool:
    versions = (recorded.suites[name] for name in (suite.name, suite.earlier) if name)
    tonight = (row.score for version in versions for row in version.rows[HEAD].values())
    return any(tonight) or any(night.score for night in suite.nights)


def _confirmed_cases(parts: Parts, today: Watched, suite: LoggedWatched, recorded: SuiteCalls) -> Parts:
    """In a night's few runs a flaky case can look broken, so such a night only repeats what is known."""
    if today.today.runs >= CONFIRMING_RUNS:
        return parts
    known, cases = {*(suite.nights[-1].broke if suite.nights else ())}, recorded.suite.cases

    def known_only(found: Drift) -> Drift:
        return replace(
            found, broke=tuple(index for index in found.broke if cases[index].id in known), fixed=()
        )

    return Parts(*(known_only(found) if found else None for found in (parts.provider, parts.team)))


def _tonight(
    recorded: RunCalls, watch: LoggedWatch, suite: LoggedWatched, today: Watched, parts: Parts
) -> LoggedNight:
    def drop(found: Drift | None, confirmed: float | None) -> float | None:
        if found is None or found.status != "drop":
            return None
        return found.before - found.after if confirmed is None else confirmed

    calls = recorded.suites[suite.name]
    backends = Counter(sorted(row.backend for row in calls.rows[HEAD].values() if row.backend))
    broke = {index for found in (parts.provider, parts.team) if found for index in found.broke}
    return LoggedNight(
        at=watch.at,
        commit=recorded.manifest.head or "",
        prompts=suite.prompts,
        earlier=watch.earlier.id if watch.earlier else None,
        score=today.today.now.level,
        noise=today.today.now.noise,
        backends=tuple(name for name, _ in backends.most_common(REMEMBERED_BACKENDS)),
        provider=parts.provider.status if parts.provider else None,
        team=parts.team.status if parts.team else None,
        provider_drop=drop(parts.provider, today.provider_drop),
        team_drop=drop(parts.team, today.team_drop),
        broke=tuple(calls.suite.cases[index].id for index in sorted(broke)),
    )


def _suite(
    suite: LoggedWatched,
    night: LoggedNight,
    parts: Parts,
    team_problem: str | None,
    recorded: SuiteCalls,
    records: RecordReader,
) -> WatchedSuite:
    logged = (*suite.nights, night)
    nights = tuple(_nights(logged))
    verdict, outcome = rule_on_night(night.provider, night.team, untried=bool(team_problem and suite.nights))
    start = len(nights) - 1
    while start and nights[start - 1].dropped and not nights[start - 1].accepted:
        start -= 1
    calm = (
        each
        for each, own in zip(nights[-2::-1], logged[-2::-1], strict=True)
        if own.accepted or own.provider not in ("drop", "doubt")
    )
    return WatchedSuite(
        name=suite.name,
        verdict=verdict,
        outcome=outcome,
        team_problem=team_problem,
        newer=suite.newer,
        score=night.score,
        provider=_part(parts.provider, recorded, records) if parts.provider else None,
        team=_part(parts.team, recorded, records) if parts.team else None,
        last_steady=next(calm, None) if night.provider == "drop" else None,
        first_seen=nights[start] if verdict == "hold" else None,
        commits=tuple(copy_as(Commit, commit) for commit in suite.commits),
        nights=nights,
    )


def _nights(nights: Sequence[LoggedNight]) -> Iterator[Night]:
    for before, night in zip((*nights[:1], *nights), nights, strict=False):
        yield copy_as(
            Night,
            night,
            new_backends=bool({*night.backends} - {*before.backends}),
            new_prompts=night.prompts != before.prompts,
            dropped="drop" in (night.provider, night.team),
        )


def _part(found: Drift, recorded: SuiteCalls, records: RecordReader) -> Part:
    cases, fell = recorded.suite.cases, found.fell[:FALLEN_CASES] if found.status == "drop" else ()
    scored = (item for item in sorted(recorded.rows[HEAD].items()) if item[1].score is not None)
    worst = {case: row for (case, _), row in sorted(scored, key=lambda item: -(item[1].score or 0))}

    def fallen(index: int, before: float, after: float) -> FallenCase:
        call = records.call(worst[index]) if index in worst else None
        tools = (
            (f"{each['function']['name']}({each['function']['arguments']})" for each in call.tool_calls)
            if call
            else ()
        )
        answer = (call.answer or " ".join(tools) or call.error or "") if call else ""
        return copy_as(
            FallenCase, cases[index], before=before, after=after, answer=clip(answer, ANSWER_LENGTH)
        )

    return copy_as(
        Part,
        found,
        change=found.after - found.before,
        broke=tuple(cases[index].id for index in found.broke),
        fixed=tuple(cases[index].id for index in found.fixed),
        fell=tuple(fallen(*case) for case in fell),
    )
