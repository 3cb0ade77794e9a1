"""Sends the team's requests on to their vendors, with the gate's retries and budget, and each only once."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from gate.core.answer import Answer
from gate.engine.retries import TRIES, Retrier
from gate.engine.session import Session
from gate.engine.spending import OverBudget
from gate.engine.stops import Stop
from gate.proxy.reply import Reply
from gate.proxy.request import ModelRequest
from gate.targets.failures import CallFailed, Rejected, Transient, Unusable

REFUSALS_OF_A_KEY = (401, 402, 403, 429)  # a 429 that no wait mends is a spent quota
LONGEST_CALL = 1800  # seconds. The app's own timeout ends its wait, and this frees the connection
FELT_DELAY = 0.1  # seconds


@dataclass
class Purchase:
    """One request on its way. `reply` is set as soon as the app can start reading it."""

    reply: asyncio.Future[Reply] = field(default_factory=asyncio.Future)
    arrived: float = field(default_factory=time.monotonic)
    sent: float | None = None  # when its latest attempt left, while that is under way or answered
    # Told the answer, which is "lost" if the vendor refused it, or else why the app's result is void.
    listeners: list[Callable[[Answer | Exception], None]] = field(default_factory=list)

    @property
    def is_delayed(self) -> bool:
        """Whether the gate has kept the app waiting, in a queue or for a retry."""
        return (self.sent or time.monotonic()) - self.arrived > FELT_DELAY


class Purchases:
    """The requests that are under way, by draw."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._retriers: dict[str, Retrier] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self.under_way: dict[str, Purchase] = {}
        self.fault: BaseException | None = None  # of the gate's own, such as a full disk

    def start(self, request: ModelRequest, draw: str, *, lasts: bool) -> Purchase:
        """It goes on if the app hangs up, since the other side may want it and it is paid for."""
        purchase = self.under_way[draw] = Purchase()
        self._tasks.add(task := asyncio.create_task(self._buy(request, draw, purchase, lasts)))
        task.add_done_callback(self._ended)
        return purchase

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        self.fault = self.fault or (None if task.cancelled() else task.exception())

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _buy(self, request: ModelRequest, draw: str, purchase: Purchase, lasts: bool) -> None:
        session = self._session
        retrier = self._retriers.setdefault(request.host, Retrier(session.most_in_flight))
        result: Answer | Exception
        try:
            async with asyncio.timeout(LONGEST_CALL):
                result = await session.within_budget(
                    retrier, lambda: self._attempt(request, purchase), None, TRIES
                )
        except _Refused as refusal:
            result = refusal.void or Answer(kind="lost")
        except Unusable as error:
            result = Stop(f"Your code's calls to {request.host} can't be answered. {error}")
        except (Transient, TimeoutError) as error:
            result = Transient(f"Your code's call to {request.host} met an outage. {error}".strip())
        except OverBudget as error:
            result = error
        finally:
            del self.under_way[draw]
        if not purchase.reply.done():
            purchase.reply.set_result(Reply.refusal(503, str(result)))
        elif isinstance(result, Answer) and (reply := purchase.reply.result()).is_whole:
            is_good = reply.status == 200 and not result.cache
            session.replies.add(draw, reply.sealed(request.secret), lasts=lasts and is_good)
        for listener in purchase.listeners:
            listener(result)

    async def _attempt(self, request: ModelRequest, purchase: Purchase) -> Answer:
        purchase.sent = time.monotonic()
        try:
            reply = await request.send()
            if reply.status != 200 and isinstance(failure := reply.outcome(request), Transient):
                raise failure
        except Transient:
            purchase.sent = None
            raise
        purchase.reply.set_result(reply)
        await reply.ended()
        outcome = reply.outcome(request)
        if isinstance(outcome, CallFailed):
            raise _Refused(request, reply, outcome)
        self._session.prices.price(outcome, request.model, request.url)
        return outcome


class _Refused(Rejected):
    """A failure that the app has already been given. It is the app's own result, unless that is `void`."""

    def __init__(self, request: ModelRequest, reply: Reply, failure: CallFailed) -> None:
        self.void: Exception | None = None
        if isinstance(failure, Transient):  # a stream broke off
            self.void = Transient(f"Your code's call to {request.host} met an outage. {failure}")
        elif isinstance(failure, Unusable) and request.key_variables and reply.status in REFUSALS_OF_A_KEY:
            self.void = Stop(f"{request.host} refused the key in {request.key_variables[0]}. {failure}")
