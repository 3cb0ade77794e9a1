"""Narrows a change to code down to its lines, with no call: each variant runs on the replies that we have."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from time import monotonic
from typing import NamedTuple

from gate.changes.change import Change, Changes
from gate.changes.edits import Edit, Split, variant_without
from gate.changes.undoing import Difference, Undoer
from gate.core.errors import GateError
from gate.core.variant import BASE, HEAD, Variant
from gate.engine.caller import Caller
from gate.engine.code import traffic_of
from gate.engine.runner import RunnerCaller
from gate.engine.session import Session, SessionOptions
from gate.engine.traffic import Traffic
from gate.log.file import Log
from gate.log.records import SEARCH
from gate.targets.failures import CallFailed
from gate.targets.processes import Crashed

# Each variant needs a copy and a `setup` of its own. None is started beyond either limit.
MOST_VARIANTS = 24
MOST_MINUTES = 10


class _Trace(NamedTuple):
    """What a variant did on the replies that we have."""

    seen: tuple[str | None, ...]  # for each suite, a hash of its requests and results. None if it sent none
    missed: bool  # a request had no reply, so the results mean nothing
    failures: int  # crashes, or a runner's failed tests


class Tracer:
    """Rules out the edits that alter no request and no result."""

    def __init__(self, log: Log, undoer: Undoer, suites: Sequence[Change]) -> None:
        self._log, self._undoer, self._suites = log, undoer, suites
        self._traces: dict[frozenset[Difference], _Trace | None] = {}
        self._tries, self._ends = 0, monotonic() + MOST_MINUTES * 60
        self._session: Session
        self._traffic: Mapping[str, Traffic]
        self._base: _Trace | None
        self._head: _Trace | None

    async def narrowed(
        self, split: Split, changes: Changes, options: SessionOptions, deadline: float | None
    ) -> Split:
        """Fewer and smaller edits than these files, such that undoing them all still gives the base's trace.

        Raises TimeoutError at the `deadline`, which is by `monotonic`.
        """
        async with (
            Session(changes, self._log, options) as self._session,
            asyncio.timeout(deadline and deadline - monotonic()),
        ):
            self._traffic = await traffic_of(self._session, self._suites)
            if not await self._can_be_traced():
                return split
            files = [edit.parts[0] for edit in split.edits]
            self._traces[self._undoer.as_whole_files(files)] = self._base
            files = await self._that_matter(files, self._base)
            if not await self._gives_the_base(files):
                return split
            lines = [line for file in files for line in self._undoer.lines(file.file)]
            lines = await self._that_matter(lines, self._base)
            choices = (*([line] for line in lines), await self._with_stuck_files_whole(lines))
            parts = await anext((each for each in choices if await self._gives_the_base(each)), files)
        return Split(tuple(Edit((part,)) for part in parts), is_whole=True, is_traced=True)

    async def _can_be_traced(self) -> bool:
        """Whether the sides differ, have all of their replies, and do the same again on the same replies."""
        base, head = ([change.variants[side] for change in self._suites] for side in (BASE, HEAD))
        self._head = await self._rehearse(head, keep=True)
        if not self._head or self._head.missed or await self._rehearse(head) != self._head:
            return False
        self._base = await self._rehearse(base)
        return bool(self._base and not self._base.missed and self._base != self._head)

    async def _that_matter(self, parts: list[Difference], trace: _Trace | None) -> list[Difference]:
        """By halves. `trace` is that of undoing them all. What could not be tried is kept."""
        if trace == self._head:
            return []
        if len(parts) == 1:
            return parts
        halves = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        for half in halves:
            if await self._gives_the_base(half):
                return await self._that_matter(half, self._base)
        return [part for half in halves for part in await self._that_matter(half, await self._without(half))]

    async def _with_stuck_files_whole(self, lines: list[Difference]) -> list[Difference]:
        """A line that can't be undone alone, such as half of a renaming, stands for its whole file."""
        stuck = {line.file for line in lines if not self._runs(await self._without([line]))}
        return [*dict.fromkeys(Difference(line.file) if line.file in stuck else line for line in lines)]

    def _runs(self, trace: _Trace | None) -> bool:
        assert self._base and self._head
        most_failures = max(self._base.failures, self._head.failures)
        return bool(trace and any(trace.seen) and (trace.missed or trace.failures <= most_failures))

    async def _gives_the_base(self, parts: list[Difference]) -> bool:
        return bool(parts) and await self._without(parts) == self._base

    async def _without(self, parts: Iterable[Difference]) -> _Trace | None:
        """None if the head can't be run with these undone, or if the limits have been reached."""
        undone = self._undoer.as_whole_files(parts)
        if undone not in self._traces and len(self._traces) < MOST_VARIANTS and monotonic() < self._ends:
            edits = [Edit(tuple(undone))]
            variants = [variant_without(self._undoer, change, edits, HEAD) for change in self._suites]
            self._traces[undone] = await self._rehearse([*filter(None, variants)]) if all(variants) else None
        return self._traces.get(undone)

    async def _rehearse(self, variants: Sequence[Variant], *, keep: bool = False) -> _Trace | None:
        """`variants` has one for each suite. Their copies are removed afterwards, unless `keep`."""
        self._tries += 1
        name, seen, missed, failures = f"{SEARCH}trace {self._tries}", [], False, 0
        try:
            for change, variant in zip(self._suites, variants, strict=True):
                traffic, recorded = self._traffic[change.name], self._log.recorded.searches[change.name]
                caller = (RunnerCaller if change.is_runner else Caller)(
                    self._session, change, recorded, traffic
                )
                await caller.code.set_up(variant := replace(variant, name=name))
                failures += await caller.rehearse_one(variant, traffic.remembered_runs)
                signature, has_missed = traffic.take_rehearsal(name)
                seen.append(signature)
                missed |= has_missed
        except (CallFailed, Crashed, GateError):
            return None
        finally:
            await self._session.rest(variants, remove=not keep)
        return _Trace(tuple(seen), missed, failures)
