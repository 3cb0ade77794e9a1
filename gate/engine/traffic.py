"""One suite's calls to models through the proxy, and which of them the store may answer.

A rehearsal runs both sides against the store alone. Only what both sent in it comes from the store later, so
a provider's drift can never reach one side alone.
"""

import asyncio
import hashlib
import json
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from dataclasses import asdict
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from gate.changes.change import Change
from gate.core.answer import Answer
from gate.core.digest import digest
from gate.core.variant import BASE, BASE_TESTS, HEAD, REFERENCE, SIDES, Variant
from gate.engine.differences import RequestSample
from gate.engine.execution import Execution
from gate.engine.lanes import Lane, Lanes
from gate.engine.purchases import Purchases
from gate.engine.session import Session
from gate.engine.spending import Admission
from gate.log.records import CallName, RehearsalRecord, ReplySource
from gate.proxy.reply import Reply
from gate.proxy.request import ModelRequest
from gate.proxy.reuse import LASTING
from gate.proxy.wire import race
from gate.store.replies import SeenSuite
from gate.strategies.record import REMEMBERED_RUNS
from gate.targets.failures import Transient
from gate.targets.processes import Crashed

REFUSED = "Your code refused the proxy's certificate."
RETRY_SECONDS = 1  # code that repeats a refused request this much later is waiting to retry
_RESULT = "result "  # tells a result's mark from a draw
_VARIANTS = (*SIDES, BASE_TESTS)

T = TypeVar("T")


class Traffic:
    """What one suite's code sends, in the rehearsal and in the scored runs."""

    remembered_runs = REMEMBERED_RUNS

    def __init__(self, session: Session, change: Change, lanes: Lanes, purchases: Purchases) -> None:
        self.session, self.lanes, self.purchases, self.name = session, lanes, purchases, change.name
        self._recorded, manifest = session.log.recorded.suites[change.name], session.log.recorded.manifest
        known_as = change.base or change  # in `watch`, the earlier code shares today's draws
        self.suite = known_as.written_name  # and a `pairwise` suite shares its twin's
        self.shares = manifest.limits.latency is None  # a reply that is used again takes no time
        is_compared = change.state == "changed" and self.shares
        self._stored_as = known_as.name if is_compared else change.name
        self.can_rehearse = is_compared and bool(session.replies.suite(manifest.config, self._stored_as))
        self._is_recording = manifest.command == "record"  # with no other side, any stored answer will do
        self.has_seen = bool(self._recorded.requests.total)
        self.admissions: set[Admission] = set()  # of calls to the code, which count until a request is seen
        self.differences = RequestSample(change, self._recorded.requests)
        self._added = {case.id for case in self._recorded.suite.cases if case.added}
        self._key_variables: set[str] = set()
        self._whole_runs: dict[tuple[str, int, bool], Execution] = {}
        # By side, in the remembered runs: each draw that it asked for, and each of its results.
        self._rehearsed: defaultdict[str, set[str]] = defaultdict(set)
        self._scored: defaultdict[str, set[str]] = defaultdict(set)
        self._rehearsed_requests: Counter[str] = Counter()
        self._missed: set[str] = set()
        self._is_retrying = asyncio.Event()
        self._is_runner = change.is_runner
        self._only_tests = bool(change.edits.test_files and not change.with_base_tests)
        self._refers_to_vendor = False
        self._agreed: set[str] = set()  # in the rehearsal, by both sides
        self._grading = WeakValueDictionary[str, asyncio.Lock]()

    @property
    def is_replayed(self) -> bool:
        """Both sides sent the same requests in the rehearsal, and the store had them all."""
        return bool(self._recorded.rehearsal and self._recorded.rehearsal.same)

    @asynccontextmanager
    async def execution(
        self, variant: Variant, run: int, case: str | None, *, is_rehearsal: bool = False
    ) -> AsyncIterator[tuple[Execution, Mapping[str, str]]]:
        """Gives the variables for the code's process. Raises afterwards if what it did there is void."""
        if variant.code and variant.code.http:
            key = variant.name, run, is_rehearsal
            execution = self._whole_runs.setdefault(
                key, Execution(self, variant.name, run, None, is_rehearsal=is_rehearsal)
            )
            lane = await self.lanes.of_service((variant.files, variant.code.command), execution)
            # It rehearses one case at a time, to show which requests follow from a refusal.
            async with lane.taken((self.name, key, is_rehearsal and case), lambda: execution):
                execution.refused.clear()
                with self._watched(execution, lane):
                    yield execution, lane.env
        else:
            execution = Execution(self, variant.name, run, case, is_rehearsal=is_rehearsal)
            async with self.lanes.own(variant.files, execution) as lane:
                with self._watched(execution, lane):
                    yield execution, lane.env

    @contextmanager
    def _watched(self, execution: Execution, lane: Lane) -> Iterator[None]:
        earlier, refusals = len(execution.mishaps), lane.port.refusals
        execution.calls_under_way += 1
        try:
            yield
        except (Transient, Crashed):  # the proxy knows better what became of the call
            if not execution.mishaps[earlier:]:
                raise
        finally:
            execution.calls_under_way -= 1
        if self.purchases.fault:
            raise self.purchases.fault
        if mishaps := execution.mishaps[earlier:]:
            raise min(mishaps, key=lambda mishap: isinstance(mishap, Transient))
        if lane.port.refusals > refusals:  # that host is tunnelled from now on
            raise Transient(REFUSED)

    def note_request(
        self, request: ModelRequest, side: str, run: int, case: str | None, draw: str, *, is_rehearsal: bool
    ) -> None:
        self._refers_to_vendor |= request.reuse != "any"
        if is_rehearsal:
            self._rehearsed[side].add(draw)
            self._rehearsed_requests[side] += not request.embeds
            return
        if side == REFERENCE and self.can_rehearse:  # both sides meet it, so a stored one favours neither
            self._agreed.add(draw)
        if run <= REMEMBERED_RUNS[-1] and case not in self._added:
            self._scored[side].add(draw)
            self.differences.note(request, side, case)
        self.has_seen = True
        while self.admissions:
            self.admissions.pop().settle(None)
        self._key_variables |= {*request.key_variables}

    def note_result(self, side: str, run: int, case: str, result: object, *, is_rehearsal: bool) -> None:
        if run in REMEMBERED_RUNS and case not in self._added:
            (self._rehearsed if is_rehearsal else self._scored)[side].add(_mark(case, run, result))

    def rehearsed(self, request: ModelRequest, draw: str, refused: dict[str, float]) -> Reply:
        """`refused` has the time at which this call to the code was first refused each request."""
        if refused and not self._is_runner:  # perhaps a fallback, which a scored run would not send
            self._missed.add(draw)
        replies = self.session.replies
        sealed = (replies.of_today(draw) or replies.remembered(draw)) if request.reuse in LASTING else None
        if sealed and (reply := Reply.unsealed(sealed, request.secret)):
            return reply
        self._missed.add(draw)
        now = time.monotonic()
        if now - refused.setdefault(request.key, now) > RETRY_SECONDS:
            self._is_retrying.set()
        return Reply.refusal(400, "evalverdict has no stored answer to this request.")

    async def unless_retrying(self, rehearsal: Coroutine[Any, Any, T]) -> T | None:
        """None once the code waits to retry, which could take a whole `timeout` for each case."""
        ended: list[T] = []

        async def rehearse() -> None:
            ended.append(await rehearsal)

        await race(rehearse(), self._is_retrying.wait())
        return next(iter(ended), None)

    async def rehearse(self, runs: Coroutine[Any, Any, None]) -> None:
        await self.unless_retrying(runs)
        base, head, tried = (
            {each for each in self._rehearsed[side] if not each.startswith(_RESULT)} for side in _VARIANTS
        )
        if self._only_tests:  # the head with the base's tests is the base
            tried = base
        same = base == head | tried and not self._missed  # the head may have deleted tests
        # A stored reply may name something that the vendor no longer has, so no live request may follow it.
        if not self._refers_to_vendor or same:
            self._agreed = (self._rehearsed[BASE] & self._rehearsed[HEAD]) - self._missed
        if not tried <= base:  # the base's tests are compared with the base too
            self._agreed &= self._rehearsed[BASE_TESTS]
        if base or head:
            record = RehearsalRecord(
                suite=self.name,
                same=same,
                requests=dict(self._rehearsed_requests),
                signature=None if self._missed else _signature(self._rehearsed),
            )
            self.session.log.append(record)

    def take_rehearsal(self, side: str) -> tuple[str | None, bool]:
        """A hash of one variant's requests and results, if it sent any, and whether a reply was missing."""
        seen, missed, self._missed = self._rehearsed.pop(side, set()), self._missed, set()
        has_sent = any(not each.startswith(_RESULT) for each in seen)
        return digest(sorted(seen)) if has_sent else None, bool(missed)

    def withdraw_one_sided(self) -> bool:
        """Whether one side alone got stored replies in a runner's run. They are asked afresh from now on.

        Which test sent a request is unknown, so a rehearsal can't tell a fallback from the next test's.
        """
        lone = self._agreed & (self._scored[BASE] ^ self._scored[HEAD])
        self._agreed -= lone
        return not self.is_replayed and any(not each.startswith(_RESULT) for each in lone)

    def run_to_draw(self, run: int) -> int:
        """Where no request differs, a further run only has to show that the code does the same again."""
        return REMEMBERED_RUNS[(run - 1) % len(REMEMBERED_RUNS)] if self.is_replayed and run else run

    def known(self, request: ModelRequest, draw: str) -> Iterator[tuple[ReplySource, bytes | None]]:
        """Where its reply may be found without a call."""
        if request.reuse in LASTING and (draw in self._agreed or self.is_replayed or self._is_recording):
            yield "stored", self.session.replies.remembered(draw)
        yield "shared", self.session.replies.of_today(draw)

    def is_lasting(self, request: ModelRequest, run: int) -> bool:
        """Whether its reply goes to the store."""
        return self.shares and request.reuse in LASTING and (run <= REMEMBERED_RUNS[-1] or request.embeds)

    def remember(self) -> None:
        """Stores what a later run needs to know of the suite."""
        recorded, config = self._recorded, self.session.log.recorded.manifest.config
        if self._scored.get(HEAD) and recorded.requests.answered:
            is_whole = recorded.endings and not recorded.stop
            cases = sum(run == 1 for _, run in recorded.rows[HEAD]) if is_whole else 0
            seen = SeenSuite(sorted(self._key_variables), cases, recorded.requests.first_run)
            self.session.replies.add_suite(config, self._stored_as, seen)

    @property
    def signature(self) -> str | None:
        return _signature(self._scored) if self.has_seen else None

    async def grade(
        self, name: CallName, graded: object, asked: object, buy: Callable[[], Awaitable[Answer]]
    ) -> tuple[Answer, bool]:
        """A judge's reply, and whether it was used again. The same answer gets the same grade on both sides.

        `graded` is the code's result, or None for an example. `asked` tells this request from any other.
        """
        drawn = self.run_to_draw(name.run)
        is_same = graded is not None and _mark(name.case, drawn, graded) in self._agreed
        # Where the sides' results differ, each run is graded anew, or a judge's slip would seem to repeat.
        run = drawn if is_same else name.run
        material = hashlib.sha512(json.dumps([asked, self.suite, name.case, run]).encode()).digest()
        draw, secret, replies = material[:32].hex(), material[32:], self.session.replies
        is_agreed = is_same or self._is_recording or (graded is None and self.is_replayed)
        async with self._grading.setdefault(draw, asyncio.Lock()):
            sealed = replies.of_today(draw) or (replies.remembered(draw) if is_agreed else None)
            if sealed and (reply := Reply.unsealed(sealed, secret)):
                return Answer(**json.loads(b"".join([chunk async for chunk in reply.chunks()]))), True
            answer = await buy()
            sealed = Reply(200, {}, json.dumps(asdict(answer)).encode()).sealed(secret)
            replies.add(draw, sealed, lasts=graded is None or name.run in REMEMBERED_RUNS)
        return answer, False


def _signature(seen: Mapping[str, set[str]]) -> str:
    return digest([sorted(seen.get(side, ())) for side in _VARIANTS])


def _mark(case: str, run: int, result: Any) -> str:
    return _RESULT + digest(case, run, result)
