"""After a hold: splits the change into edits, runs the search among them, and logs what it found."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from gate.changes.change import Change, Changes
from gate.changes.edits import MOST_EDITS, Edit, Split, by_edits
from gate.changes.places import describe
from gate.changes.undoing import Difference, Undoer
from gate.core.errors import GateError
from gate.core.variant import HEAD
from gate.engine.drive import drive, run_to_end
from gate.engine.progress import Progress
from gate.engine.search import OUT_OF_BUDGET, TOO_DEAR, SearchExecutor, calls_of_a_run
from gate.engine.session import SessionOptions
from gate.files.tree import Tree
from gate.log.causes import Retried
from gate.log.file import Log
from gate.log.index import RunCalls
from gate.log.records import CauseRecord
from gate.log.samples import to_sample
from gate.stats.sample import Sample
from gate.strategies.cause import Explanation, find_cause, most_calls

MOST_UNANSWERED = 0.2  # of its calls, for a search that found nothing to say that no edit explains the drop
ENDINGS: dict[type, str] = {TimeoutError: OUT_OF_BUDGET, KeyboardInterrupt: "It was interrupted."}
UNSEEN = "A `runner` makes only whole runs, and the gate can't count this one's calls to a model."
MOVED = "The edit that it named is no longer written that way. Run it again, with --fresh."


@dataclass(frozen=True)
class Hold:
    """What the search is told of a hold."""

    suites: Mapping[str, frozenset[str]]  # those that got worse, each with any cases that alone made the hold
    maybe_chance: frozenset[str]  # suites that show no drop of their own
    doubtful: bool  # the provider may be to blame, so only an edit that is tested may be named
    commit: Tree  # numbers the lines
    deadline: float | None  # by `monotonic`


def find_causes(changes: Changes, log: Log, hold: Hold, options: SessionOptions, progress: Progress) -> None:
    """Logs a `cause` record for each of the suites. Whatever goes wrong ends only the search."""
    try:
        if log.recorded.manifest.kept:
            _place_again(changes, log, hold)
        else:
            _find(changes, log, hold, options, progress)
    except (Exception, KeyboardInterrupt) as error:
        problem = ENDINGS.get(type(error), str(error) if isinstance(error, GateError) else repr(error))
        if left := tuple(name for name in hold.suites if name not in log.recorded.causes):
            with suppress(GateError):
                log.append(CauseRecord(suites=left, outcome="stopped", problem=problem))


def planned_calls(changes: Changes) -> Iterator[tuple[Sequence[Change], int]]:
    """The suites that would be searched as one, and the most calls that it would take."""
    changed = [each for each in changes.suites if each.state == "changed"]
    if not (changed and changes.settings.find_cause):
        return
    undoer = Undoer(changes)
    for split, suites in by_edits(undoer, changed).items():
        asked = [each for each in suites if not each.is_runner]  # a runner's cost is unknown until it has run
        if not (split and asked):
            continue
        edits = len(split.edits)
        if asked[0].proxy_hosts is not None:  # its files may be split into lines
            edits = min(sum(len(undoer.lines(edit.parts[0].file)) for edit in split.edits), MOST_EDITS)
        if (split.needs_calls or edits > len(split.edits)) and edits <= MOST_EDITS:
            yield asked, most_calls(edits)


def _find(changes: Changes, log: Log, hold: Hold, options: SessionOptions, progress: Progress) -> None:
    """Suites that share all of their edits are searched as one. Those that need no calls come first."""
    undoer = Undoer(changes, hold.deadline)
    groups = by_edits(undoer, (each for each in changes.suites if each.name in hold.suites))
    for split, suites in sorted(groups.items(), key=lambda group: bool(group[0] and group[0].needs_calls)):
        names = tuple(each.name for each in suites)
        # Where other edits may have made the hold, being a suite's only edit proves nothing.
        is_sure = bool({*names} == {*hold.suites} or {*names} - hold.maybe_chance) and not hold.doubtful
        if split is None:
            log.append(CauseRecord(suites=names, outcome="too-many"))
            continue
        # Each record replaces the last, so a file stays named if the search for its line comes to nothing.
        if is_sure:
            _log_untested(log, undoer, suites, split, hold)
        if (is_sure or split.needs_calls) and _can_be_narrowed(log.recorded, names, split):
            from gate.engine.tracing import Tracer  # a search of prompts never pays for the proxy's imports

            tracer = Tracer(log, undoer, suites)
            split = run_to_end(partial(tracer.narrowed, split, changes, options, hold.deadline))
            if is_sure and split.is_traced:
                _log_untested(log, undoer, suites, split, hold)
        if split.needs_calls:
            if (record := _obstacle(log.recorded, suites, split)) is None:
                executor = SearchExecutor(log, undoer, suites, split.edits)
                sample, cases = _suspects(log.recorded, names, hold)
                strategy = find_cause(len(split.edits), sample, cases)
                found = drive(strategy, executor.opened(changes, options, hold.deadline), progress)
                record = _record(found, undoer, suites, split.edits, hold)
                if record.causes:
                    outcomes = zip(found.cases, found.recovered, found.control, strict=True)
                    retried = (Retried(cases[n][0], sample.cases[n].id, *both) for n, *both in outcomes)
                    record = replace(record, retried=tuple(retried))
                if not found.edits and executor.lost > MOST_UNANSWERED * executor.asked:
                    record = replace(record, outcome="stopped", problem=executor.last_failure)
            if record.causes or names[0] not in log.recorded.causes:
                log.append(record)


def _log_untested(log: Log, undoer: Undoer, suites: Sequence[Change], split: Split, hold: Hold) -> None:
    """Names what needs no call: the only edit, or the one file that has all of the edits to the code."""
    edits, files = split.edits, {part.file for edit in split.edits for part in edit.parts}
    if split.needs_calls:
        if not (split.is_traced and len(files) == 1):
            return
        edits = (Edit((Difference(files.pop()),)),)
    record = _record(Explanation(tuple(range(len(edits)))), undoer, suites, edits, hold)
    outcome: Literal["traced", "only-edit"] = "traced" if split.is_traced else "only-edit"
    log.append(replace(record, outcome=outcome) if record.causes else record)


def _can_be_narrowed(recorded: RunCalls, names: Sequence[str], split: Split) -> bool:
    """Running the code is free only if its calls go through the proxy."""
    parts = [part for edit in split.edits for part in edit.parts]
    is_one_line = len(parts) == 1 and parts[0].splice
    return bool(parts) and not is_one_line and all(recorded.suites[name].requests.total for name in names)


def _obstacle(recorded: RunCalls, suites: Sequence[Change], split: Split) -> CauseRecord | None:
    """Why no calls are made. A runner needs a whole run for each edit, and two for the test."""
    names, edits = tuple(each.name for each in suites), len(split.edits)
    if edits > MOST_EDITS:
        return CauseRecord(suites=names, outcome="too-many")
    runners = [each.name for each in suites if each.is_runner]
    if not all(recorded.suites[name].requests.total for name in runners):
        return CauseRecord(suites=names, outcome="stopped", problem=UNSEEN)
    if sum(calls_of_a_run(recorded, name) for name in runners) * (edits + 2) > most_calls(edits):
        return CauseRecord(suites=names, outcome="stopped", problem=TOO_DEAR)
    return None


def _suspects(recorded: RunCalls, names: Sequence[str], hold: Hold) -> tuple[Sample, list[tuple[str, int]]]:
    """The scores of the cases that may show the cause, and each one's suite and index."""
    samples, cases = [], []
    for name in names:
        suite, decisive = recorded.suites[name].suite, hold.suites[name]
        own = [
            index for index in suite.indices(added=False) if not decisive or suite.cases[index].id in decisive
        ]
        samples.append(to_sample(recorded.suites[name], own))
        cases += [(name, index) for index in own]
    return Sample.joined(samples), cases


def _record(
    found: Explanation, undoer: Undoer, suites: Sequence[Change], edits: Sequence[Edit], hold: Hold
) -> CauseRecord:
    record = CauseRecord(suites=tuple(each.name for each in suites), outcome="unexplained", edits=len(edits))
    guilty = [edits[number] for number in found.edits]
    if not guilty or any(edit.is_rewrite for edit in guilty):
        return replace(record, outcome="rewritten") if guilty else record
    return replace(
        record,
        outcome="together" if found.together else "found",
        causes=tuple(describe(undoer, suites[0], edit, hold.commit) for edit in guilty),
        cases=len(found.cases),
        recovered=sum(found.recovered),
        control=sum(found.control),
    )


def _place_again(changes: Changes, log: Log, hold: Hold) -> None:
    """A kept verdict brings its causes, but a push that alters no request may have moved their lines."""
    undoer, kept = Undoer(changes), dict(log.recorded.causes)
    named = (each for each in changes.suites if each.name in kept and kept[each.name].causes)
    for split, suites in by_edits(undoer, named).items():
        edits = [*split.edits] if split else []
        if suites[0].variants[HEAD].code:
            files = {cause.file for each in suites for cause in kept[each.name].causes}
            files &= {edit.parts[0].file for edit in edits}
            edits = [
                Edit((part,))
                for file in sorted(files)
                for part in dict.fromkeys([Difference(file), *undoer.lines(file)])
            ]
        now = [describe(undoer, suites[0], edit, hold.commit) for edit in edits]
        for record in {kept[each.name].suites: kept[each.name] for each in suites}.values():
            texts = [(cause.file, cause.removed, cause.added) for cause in record.causes]
            causes = tuple(cause for cause in now if (cause.file, cause.removed, cause.added) in texts)
            if len(causes) != len(texts):
                log.append(CauseRecord(suites=record.suites, outcome="stopped", problem=MOVED))
            elif causes != record.causes:
                log.append(replace(record, causes=causes))
