"""One execution of the team's code, as the proxy sees it: which reply each of its requests gets."""

import asyncio
import math
from collections import Counter
from typing import TYPE_CHECKING

from gate.core.answer import Answer
from gate.core.digest import digest
from gate.engine.stops import Stop
from gate.log.records import ReplySource, RequestRecord
from gate.proxy.reply import Reply
from gate.proxy.request import ModelRequest
from gate.targets.failures import Transient

if TYPE_CHECKING:
    from gate.engine.traffic import Traffic

DISTURBED = "The gate kept a call to a model waiting, and your code gave up on it."
_AMOUNTS = ("input_tokens", "dollars", "list_dollars")


class Execution:
    """One call to a function or a command. Without a `case`: a whole run of a runner or of a service."""

    def __init__(
        self, traffic: "Traffic", side: str, run: int, case: str | None, *, is_rehearsal: bool
    ) -> None:
        self._traffic, self._side, self._run, self._case = traffic, side, run, case
        self._is_rehearsal = is_rehearsal
        self._times: Counter[str] = Counter()
        self._backends: Counter[tuple[str | None, str | None, str | None]] = Counter()
        self._unknown: set[str] = set()  # amounts that some reply lacked
        self.unclaimed: list[tuple[str, Answer]] = []  # each request's key, and what it used
        self.mishaps: list[Exception] = []  # each makes void what the code was doing at the time
        self.was_delayed = False
        self.calls_under_way = 0
        self.refused: dict[str, float] = {}  # in a rehearsal, by request: when the store first lacked it

    async def answer(self, request: ModelRequest) -> Reply:
        traffic, draw = self._traffic, self._draw(request)
        traffic.note_request(
            request, self._side, self._run, self._case, draw, is_rehearsal=self._is_rehearsal
        )
        if self._is_rehearsal:
            return traffic.rehearsed(request, draw, self.refused)
        for source, sealed in traffic.known(request, draw):
            if sealed and (reply := Reply.unsealed(sealed, request.secret)):
                outcome = reply.outcome(request)
                answer = outcome if isinstance(outcome, Answer) else Answer(kind="lost")
                traffic.session.prices.price(answer, request.model, request.url)
                self._note(request, source, answer)
                return reply
        if missing := traffic.lanes.placeholders.keys() & request.key_variables:
            problem = f"There is no API key: set {min(missing)}. A request of your code has no stored answer."
            self.mishaps.append(Stop(problem))
            return Reply.refusal(401, problem)
        shared = traffic.purchases.under_way.get(draw)
        purchase = shared or traffic.purchases.start(
            request, draw, lasts=traffic.is_lasting(request, self._run)
        )
        purchase.listeners.append(lambda result: self._note(request, "shared" if shared else "live", result))
        try:
            return await asyncio.shield(purchase.reply)
        except asyncio.CancelledError:  # the app hung up
            self.mishaps += [Transient(DISTURBED)] * purchase.is_delayed
            raise
        finally:
            self.was_delayed |= purchase.is_delayed

    def _draw(self, request: ModelRequest) -> str:
        """The nth time that a side sends a request, it gets the nth answer of that suite, run and case."""
        self._times[request.key] += 1
        if request.reuse == "never" or not self._traffic.shares:
            return digest(request.key, object())  # matches no other
        if request.embeds:  # which has no noise, and is often sent once by whichever call comes first
            return digest(request.key)
        run = self._traffic.run_to_draw(self._run)
        return digest(request.key, self._traffic.suite, self._case, run, self._times[request.key])

    def _note(self, request: ModelRequest, source: ReplySource, result: Answer | Exception) -> None:
        if isinstance(result, Exception):
            self.mishaps.append(result)
            return
        if result.kind != "lost":
            self.unclaimed.append((request.key, result))
            self._unknown |= {name for name in _AMOUNTS if getattr(result, name) is None}
            self._backends[
                result.system_fingerprint, result.served_model, result.provider
            ] += not request.embeds
        record = RequestRecord(
            suite=self._traffic.name,
            side=self._side,
            run=self._run,
            case=self._case,
            request=request.key[:32],
            embeds=request.embeds,
            source=source,
            refused=result.kind == "lost",
            served_model=result.served_model,
            system_fingerprint=result.system_fingerprint,
            input_tokens=result.input_tokens,
            output_tokens=result.output_tokens,
            dollars=result.dollars,
        )
        self._traffic.session.log.append(record)

    def describe(self, answer: Answer, used: list[Answer]) -> None:
        """Gives the code's answer the backend that mostly served it, and what those requests used."""
        if not self._backends:
            return
        ((backend, _),) = self._backends.most_common(1)
        answer.system_fingerprint, answer.served_model, answer.provider = backend
        # A latency of zero would mean that there was no answer.
        answer.latency = answer.latency or sum(each.latency for each in used) or 0.0001
        answer.cache = next((each.cache for each in used if each.cache), None)
        for name in (*_AMOUNTS, "output_tokens"):
            total = sum(getattr(each, name) or 0 for each in used)
            setattr(answer, name, None if name in self._unknown else total)

    def claim(self) -> list[Answer]:
        """What a call that has just ended used, in the order of the requests' keys.

        A service's calls overlap, so each takes an even share of what no call has claimed.
        """
        share = math.ceil(len(self.unclaimed) / (self.calls_under_way + 1))
        used, self.unclaimed = self.unclaimed[:share], self.unclaimed[share:]
        return [answer for _, answer in sorted(used, key=lambda each: each[0])]
