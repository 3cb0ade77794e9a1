"""One night of `watch`: its calls, and what it leaves in the store."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from gate.changes.change import Change
from gate.core.variant import HEAD
from gate.engine.keys import Keys
from gate.engine.storing import has_a_seed_for_each_run
from gate.log.file import Log
from gate.log.index import RunCalls
from gate.log.manifest import LoggedNight, LoggedWatch, LoggedWatched
from gate.log.nights import version_of, watched
from gate.log.records import EndRecord
from gate.stats.nights import NIGHTLY_RUNS, assess, runs_wanted
from gate.store.history import NIGHTS, History, Memory, Sums

UNFINISHED = "This night's calls did not finish. Run `evalverdict watch` again."


class NightlyRuns:
    """Makes the nightly runs, then more for requests that have no past and for suites in doubt."""

    def __init__(
        self, watch: LoggedWatch, keys: Mapping[str, Keys], memory: Memory, history: History
    ) -> None:
        self._watch, self._keys, self._memory, self._history = watch, keys, memory, history

    def sample(self, log: Log, make_runs: Callable[[list[Change]], None]) -> None:
        recorded, runs = log.recorded, dict.fromkeys(self._keys, NIGHTLY_RUNS)
        make_runs(self._changes(runs))
        for name in self._keys:
            log.append(self._memory.past(name, self._case_keys(recorded, name), self._history))
        while more := {name: count for name, count in self._wanted(recorded) if count > runs[name]}:
            runs |= more
            for name in more:  # stands if the run is killed
                log.append(EndRecord(suite=name, problem=UNFINISHED))
            make_runs(self._changes(more))

    def _changes(self, runs: Mapping[str, int]) -> list[Change]:
        """In the log's order. A suite that needs no more runs is left as it ended."""
        changes = (each.change for each in self._keys.values())
        return [
            replace(each, runs=runs[each.name]) if each.name in runs else replace(each, state="unchanged")
            for each in changes
        ]

    def _wanted(self, recorded: RunCalls) -> Iterator[tuple[str, int]]:
        def works(name: str | None) -> bool:
            return name is not None and not recorded.suites[name].stop

        logged = [suite for suite in self._watch.suites if works(suite.name)]
        suites = [watched(recorded, suite, with_earlier=works(suite.earlier)) for suite in logged]
        for each, wanted in zip(logged, map(runs_wanted, suites, assess(suites)), strict=True):
            yield from (
                (name, count) for name, count in zip((each.name, each.earlier), wanted, strict=True) if name
            )

    def remember(self, recorded: RunCalls, tonight: Mapping[str, LoggedNight], failed: Sequence[str]) -> bool:
        """`failed` are the log's suites that measured nothing. False if the store forgot."""
        nights = {suite.name: suite.nights for suite in self._watch.suites}
        for name, night in tonight.items():
            nights[name] = (*(replace(each, broke=()) for each in nights[name]), night)[-NIGHTS:]
        history = replace(self._history, nights=nights)
        beyond_use = any(self._is_beyond_use(recorded, suite, failed) for suite in self._watch.suites)
        if beyond_use and not history.has_drop:  # all the suites share that commit, and a drop rests on it
            history = replace(history, earlier=recorded.manifest.head, earlier_at=self._watch.at)
        scores = (
            case
            for suite in self._watch.suites
            for name in (suite.earlier, suite.name)
            if name and name not in failed and suite.name in tonight
            for case in self._scores(recorded, name, tonight[suite.name])
        )
        return self._memory.save(history, scores)

    def _is_beyond_use(self, recorded: RunCalls, suite: LoggedWatched, failed: Sequence[str]) -> bool:
        """The earlier prompts mostly gave no answer where today's did, as when their model is retired."""
        rows = recorded.suites[suite.earlier].rows[HEAD].values() if suite.earlier else ()
        silent = suite.earlier in failed and 2 * sum(row.kind == "ok" for row in rows) <= len(rows)
        return suite.name not in failed and bool(suite.problem or silent)

    def _scores(
        self, recorded: RunCalls, name: str, night: LoggedNight
    ) -> Iterator[tuple[str, Sums, Sums, Sums]]:
        version, status = version_of(recorded.suites[name]), night.provider or "steady"
        seeded = has_a_seed_for_each_run(self._keys[name].change.variants[HEAD])
        past = version.next_past(status, seeded=seeded)
        sums = (each.sums.T.tolist() for each in (past.level, past.doubted, version.now))
        return zip(self._case_keys(recorded, name), *sums, strict=True)

    def _case_keys(self, recorded: RunCalls, name: str) -> list[str]:
        return self._keys[name].scores([case.id for case in recorded.suites[name].suite.cases])
