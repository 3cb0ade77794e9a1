"""After a hold: undoes the edits on the head, and asks again, to find the one that caused it."""

import asyncio
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from time import monotonic

import numpy as np

from gate.changes.change import Change, Changes
from gate.changes.edits import Edit, by_edits, variant_without
from gate.changes.places import describe
from gate.changes.undoing import Undoer
from gate.core.errors import GateError
from gate.core.variant import HEAD, SIDES, Variant
from gate.engine.caller import Caller
from gate.engine.retries import TRIES
from gate.engine.sampling import cancel_on_signals, until_done
from gate.engine.services import GraderUnusable
from gate.engine.session import Session, SessionOptions
from gate.engine.spending import OverBudget
from gate.files.tree import Tree
from gate.log.counting import as_counted
from gate.log.file import Log
from gate.log.index import RunCalls, SuiteCalls
from gate.log.records import SEARCH, CauseRecord
from gate.stats.cause import Explanation, Fallen, Floats, Probe, Undone, most_calls, pick_cases, search
from gate.targets.failures import CallFailed
from gate.targets.processes import Crashed

FIRST_RUN = 1001  # beyond every whole run's, so that a seeded request is not one that was asked before
MOST_UNANSWERED = 0.2  # of its calls, for a search that found nothing to say that no edit explains the drop
OUT_OF_BUDGET = "The run reached its `budget`."
ENDINGS: dict[type, str] = {TimeoutError: OUT_OF_BUDGET, KeyboardInterrupt: "It was interrupted."}
MOVED = "The edit that it named is no longer written that way. Run it again, with --fresh."


@dataclass(frozen=True)
class Hold:
    """What the search is told of a hold."""

    suites: Mapping[str, frozenset[str]]  # those that got worse, each with any cases that alone made the hold
    maybe_chance: frozenset[str]  # suites that show no drop of their own
    doubtful: bool  # the provider may be to blame, so only an edit that is tested may be named
    commit: Tree  # numbers the lines
    started: float  # when the verdict's calls began, by `monotonic`


def find_causes(changes: Changes, log: Log, options: SessionOptions, hold: Hold) -> None:
    """Logs a `cause` record for each of the suites. Whatever goes wrong ends only the search."""
    try:
        if log.recorded.manifest.kept:
            _place_again(changes, log, hold)
        else:
            _find(changes, log, options, hold)
    except (Exception, KeyboardInterrupt) as error:
        problem = str(error) if isinstance(error, GateError) else repr(error)
        problem = ENDINGS.get(type(error), problem)
        if left := tuple(name for name in hold.suites if name not in log.recorded.causes):
            with suppress(GateError):
                log.append(CauseRecord(suites=left, outcome="stopped", problem=problem))
    finally:
        options.progress.finish()


def planned_calls(changes: Changes) -> Iterator[tuple[Sequence[Change], int]]:
    """The suites that would be searched as one, and the most calls that it would take."""
    changed = [each for each in changes.suites if each.state == "changed"]
    if not (changed and changes.settings.find_cause):
        return
    for split, suites in by_edits(Undoer(changes), changed).items():
        if split and split.needs_calls:
            yield suites, most_calls(len(split.edits))


def _find(changes: Changes, log: Log, options: SessionOptions, hold: Hold) -> None:
    minutes = changes.settings.budget.minutes
    deadline = minutes and hold.started + minutes * 60
    undoer, searches = Undoer(changes, deadline), []
    for split, suites in by_edits(
        undoer, (each for each in changes.suites if each.name in hold.suites)
    ).items():
        names = {each.name for each in suites}
        # Where other edits may have made the hold, being a suite's only edit proves nothing.
        is_proven = names == {*hold.suites} or names - hold.maybe_chance
        if split is None:
            log.append(CauseRecord(suites=tuple(each.name for each in suites), outcome="too-many"))
        elif split.needs_calls:
            searches.append(_Search(undoer, suites, split.edits, hold, log.recorded))
        elif is_proven and not hold.doubtful:
            log.append(_Search(undoer, suites, split.edits, hold, log.recorded).without_calls())
    if searches:
        until_done(_run_all(searches, changes, log, options, deadline))


def _place_again(changes: Changes, log: Log, hold: Hold) -> None:
    """A kept verdict brings its causes, but a push that alters no request may have moved their lines."""
    undoer, kept = Undoer(changes), dict(log.recorded.causes)
    named = (each for each in changes.suites if each.name in kept and kept[each.name].causes)
    for split, suites in by_edits(undoer, named).items():
        now = [describe(undoer, suites[0], edit, hold.commit) for edit in (split.edits if split else ())]
        for record in {kept[each.name].suites: kept[each.name] for each in suites}.values():
            texts = [(cause.file, cause.removed, cause.added) for cause in record.causes]
            causes = tuple(cause for cause in now if (cause.file, cause.removed, cause.added) in texts)
            if len(causes) != len(texts):
                log.append(CauseRecord(suites=record.suites, outcome="stopped", problem=MOVED))
            elif causes != record.causes:
                log.append(replace(record, causes=causes))


async def _run_all(
    searches: Sequence["_Search"], changes: Changes, log: Log, options: SessionOptions, deadline: float | None
) -> None:
    """In turn, since two searches could share the head's processes, and a tight budget should finish one."""
    with cancel_on_signals():
        async with (
            Session(changes, log, options) as session,
            asyncio.timeout(deadline and deadline - monotonic()),
        ):
            for each in searches:
                log.append(await each.run(session))


class _Search:
    """The search among one set of edits. Suites that share them all pool their cases."""

    def __init__(
        self, undoer: Undoer, suites: Sequence[Change], edits: Sequence[Edit], hold: Hold, recorded: RunCalls
    ) -> None:
        self._undoer, self._suites, self._edits = undoer, suites, edits
        self._hold, self._recorded = hold, recorded
        self.names = tuple(change.name for change in suites)
        self._cases = [
            (change, index)
            for change in suites
            for index, case in enumerate(recorded.suites[change.name].suite.cases)
            if not case.added and (case.id in hold.suites[change.name] or not hold.suites[change.name])
        ]
        self._variants: dict[tuple[str, Undone], Variant | None] = {}
        self._asked: Counter[Probe] = Counter()
        self._lost = 0
        self._last_failure = "Some edits can't be undone apart from the others."
        self._stop: str | None = None

    def without_calls(self) -> CauseRecord:
        record = self._record(Explanation(tuple(range(len(self._edits)))))
        return replace(record, outcome="only-edit") if record.causes else record

    async def run(self, session: Session) -> CauseRecord:
        steps = search(len(self._edits), self._fallen())
        try:
            probes = next(steps)
            while True:
                scores = await self._ask(session, probes)
                if self._stop:
                    return self._stopped(self._stop)
                probes = steps.send(scores)
        except StopIteration as end:
            found: Explanation = end.value
        if not found.edits and self._lost > MOST_UNANSWERED * self._asked.total():
            return self._stopped(self._last_failure)
        return self._record(found)

    def _stopped(self, problem: str) -> CauseRecord:
        return CauseRecord(suites=self.names, outcome="stopped", edits=len(self._edits), problem=problem)

    def _record(self, found: Explanation) -> CauseRecord:
        record = CauseRecord(suites=self.names, outcome="unexplained", edits=len(self._edits))
        edits = [self._edits[number] for number in found.edits]
        if not edits or any(edit.is_rewrite for edit in edits):
            return replace(record, outcome="rewritten") if edits else record
        return replace(
            record,
            outcome="together" if found.together else "found",
            causes=tuple(describe(self._undoer, self._suites[0], edit, self._hold.commit) for edit in edits),
            cases=found.cases,
            recovered=found.recovered,
            control=found.control,
        )

    def _fallen(self) -> Fallen:
        scores: defaultdict[tuple[str, str, int], list[float]] = defaultdict(list)
        for name in self.names:
            rows = as_counted(self._recorded.suites[name]).rows
            for side in SIDES:
                for (index, _), row in sorted(rows[side].items()):
                    scores[side, name, index] += [] if row.score is None else [row.score]
        base, head = ([scores[side, change.name, index] for change, index in self._cases] for side in SIDES)
        return pick_cases(base, head)

    async def _ask(self, session: Session, probes: list[Probe]) -> Floats:
        calls = []
        for probe in probes:
            calls.append((probe, FIRST_RUN + self._asked[probe]))
            self._asked[probe] += 1
        session.progress.expect(len(calls))
        # Each variant of the team's code has processes of its own, so only one variant is running at a time.
        is_code = self._suites[0].variants[HEAD].code
        batches: defaultdict[Undone | None, list[tuple[Probe, int]]] = defaultdict(list)
        for probe, run in calls:
            batches[probe.undone if is_code else None].append((probe, run))
        for batch in batches.values():
            async with asyncio.TaskGroup() as tasks:
                for probe, run in batch:
                    tasks.create_task(self._call(session, probe, run))
            for variant in filter(None, (self._variant(probe) for probe, _ in batch if is_code)):
                await session.rest(variant)
        counted = {name: self._counted(name) for name in self.names}
        scores = []
        for probe, run in calls:
            change, index = self._cases[probe.case]
            row = counted[change.name].rows[_side(probe.undone)].get((index, run))
            scores.append(math.nan if row is None or row.score is None else row.score)
        self._lost += sum(map(math.isnan, scores))
        return np.array(scores)

    async def _call(self, session: Session, probe: Probe, run: int) -> None:
        change, index = self._cases[probe.case]
        failure: Exception | None = None
        try:
            if not self._stop and (variant := self._variant(probe)):
                caller = Caller(session, change, self._recorded.searches[change.name])
                failure = await caller.call(variant, index, run, extra=True, tries=TRIES)
        except OverBudget:
            self._stop = OUT_OF_BUDGET
        except GraderUnusable as error:
            self._stop = str(error)
        except (CallFailed, Crashed, GateError) as error:
            failure = error  # a mix of the two sides may not work where each of them does
        self._last_failure = str(failure or self._last_failure)
        session.progress.advance()

    def _variant(self, probe: Probe) -> Variant | None:
        change, _ = self._cases[probe.case]
        if (key := (change.name, probe.undone)) not in self._variants:
            edits = (self._edits[number] for number in probe.undone)
            self._variants[key] = variant_without(self._undoer, change, edits, _side(probe.undone))
        return self._variants[key]

    def _counted(self, name: str) -> SuiteCalls:
        """The search's calls, counted by the same rules as the verdict's."""
        judged = self._recorded.suites[name]
        return as_counted(replace(judged, rows=judged.rows | self._recorded.searches[name].rows))


def _side(undone: Undone) -> str:
    numbers = ",".join(str(number + 1) for number in sorted(undone))
    return f"{SEARCH}undo {numbers}" if undone else f"{SEARCH}control"
