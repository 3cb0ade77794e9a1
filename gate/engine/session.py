"""What all of a run's calls share: connections, processes, the budget and the log."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterable, Mapping
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from gate.changes.change import Changes
from gate.core.answer import Answer
from gate.core.model import Endpoint, Model
from gate.core.settings import Budget
from gate.core.target import CodeTarget
from gate.core.variant import Variant
from gate.engine.prices import Prices
from gate.engine.retries import TRIES, Retrier
from gate.engine.spending import Admission, Spending
from gate.engine.throttle import DEFAULT_CEILING
from gate.log.file import Log, RecordReader
from gate.store.file import Store
from gate.store.replies import Replies
from gate.targets.apis import OPENAI, apis
from gate.targets.endpoints import Access, access, endpoint_of
from gate.targets.failures import CallFailed
from gate.targets.workspace import Workspace

if TYPE_CHECKING:
    from gate.targets.client import Client

DEFAULT_PROCESSES = 8


@dataclass(frozen=True)
class SessionOptions:
    """What the user and the surroundings give a run."""

    env: Mapping[str, str]
    checkout: Path
    concurrency: int | None
    store: Store
    replies: Replies | None = None  # where a later session needs this one's


class Session(AsyncExitStack):
    """What all of a run's calls share: connections, processes, the budget and the log."""

    def __init__(self, changes: Changes, log: Log, options: SessionOptions) -> None:
        super().__init__()
        self.log, self.options = log, options
        self.redactor, self.env = log.redactor, options.env
        concurrency = options.concurrency
        self.budget = _share(changes.settings.budget, log.recorded.manifest.part[1])
        self.records = self.enter_context(RecordReader())
        renews = log.recorded.manifest.command == "record"
        self.replies = options.replies or self.enter_context(closing(Replies(options.store, renews=renews)))
        self.callback(self.replies.save)
        self.prices = Prices(changes.settings.prices)
        self.most_in_flight = concurrency or DEFAULT_CEILING
        self.check_slots = asyncio.Semaphore(DEFAULT_PROCESSES // 2)
        totals = log.recorded.totals
        self.spending = Spending(self.budget, totals.calls, totals.nanodollars / 1e9)
        self.code_retrier = Retrier(concurrency or DEFAULT_PROCESSES)
        self._retriers: dict[str, Retrier] = {}
        self._clients: dict[Endpoint, tuple[Access, Client]] = {}
        self._workspaces: dict[tuple[object, ...], tuple[Workspace, asyncio.Task[None]]] = {}
        self._changed = [file for change in changes.suites for file in change.changed_files]
        self.refused_formats: set[tuple[str, str]] = set()  # a judge's name, and `response_format` as JSON
        self.twins = changes.twins
        self._locks = WeakValueDictionary[Hashable, asyncio.Lock]()

    def lock(self, *key: Hashable) -> asyncio.Lock:
        """For an answer that several calls want, so that only the first of them asks for it."""
        return self._locks.setdefault(key, asyncio.Lock())

    @property
    def awaited(self) -> int:
        """Calls that have been sent and not yet answered."""
        return self.spending.open

    async def workspace(self, variant: Variant) -> Workspace:
        """Suites with the same setup share one. Raises Crashed or Transient if `setup` failed."""
        own = code if (code := variant.code) and (code.setup or code.interpreter) else None
        alone = variant.suite.is_runner and variant.suite.name  # its copy is put back after each run
        variables = code.variables if code else ()
        key = (variant.files, own and (own.setup, own.interpreter, bool(own.command)), alone, variables)
        if key not in self._workspaces:
            given = {**self.env, **dict(variables)}
            env = {name: value for name, value in given.items() if value is not None}
            workspace = Workspace(variant.files, env, self.options.checkout, self._changed)
            self.push_async_callback(workspace.close)
            self._workspaces[key] = workspace, (setup := asyncio.create_task(_set_up(workspace, own)))
            self.push_async_callback(_cancel, setup)
        workspace, setup = self._workspaces[key]
        await asyncio.shield(setup)
        return workspace

    async def rest(self, variants: Iterable[Variant], *, remove: bool = False) -> None:
        """Stops the processes in their copies. Unless `remove`, it keeps what `setup` installed there."""
        own = {variant.files for variant in variants}
        for key in [key for key in self._workspaces if key[0] in own]:
            workspace, _ = self._workspaces.pop(key) if remove else self._workspaces[key]
            await (workspace.close() if remove else workspace.rest())
            if not remove:
                await workspace.restore_files()

    def _client(self, model: Model, timeout: float) -> tuple[Access, "Client"]:
        endpoint = endpoint_of(model)
        if endpoint not in self._clients:
            from gate.targets.client import Client  # a run that calls no model never pays for this import

            reach = access(endpoint, self.env)
            client = Client(reach, is_default=endpoint.base_url is None and endpoint.vendor == OPENAI)
            self._clients[endpoint] = reach, client
            self.push_async_callback(client.close)
            retrier = self._retriers.setdefault(reach.url, Retrier(self.options.concurrency))
            ping = partial(client.ping, apis()[model.api])
            self.callback(asyncio.create_task(retrier.watch_for_silence(ping, reach.host, timeout)).cancel)
        return self._clients[endpoint]

    async def ask(
        self, model: Model, body: dict[str, Any], timeout: float, tries: int = TRIES, *, grading: bool = False
    ) -> Answer:
        """Grading goes ahead of new answers, so that a judge that can't work is found out early."""
        reach, client = self._client(model, timeout)
        name = reach.model_name(model.name)

        async def attempt() -> Answer:
            answer = await client.send(apis()[model.api], {**body, "model": name})
            self.prices.price(answer, name, reach.url)
            return answer

        try:
            return await self.within_budget(self._retriers[reach.url], attempt, timeout, tries, first=grading)
        except CallFailed as error:
            key = f"the key in {reach.key_variable}" if reach.key_variable else "no key"
            error.args = (f"{error} The call was for {name} at {reach.host}, with {key}.",)
            raise

    async def within_budget(
        self,
        retrier: Retrier,
        attempt: Callable[[], Awaitable[Answer]],
        timeout: float | None,
        tries: int,
        *,
        first: bool = False,
    ) -> Answer:
        admission, answer = Admission(self.spending), None
        try:
            answer = await retrier.call(
                attempt, admit=admission.admit, timeout=timeout, tries=tries, first=first
            )
            return answer
        finally:
            admission.settle(answer)


async def _set_up(workspace: Workspace, target: CodeTarget | None) -> None:
    if target:
        await workspace.set_up(target.setup, target.interpreter, target.folder, command=bool(target.command))


async def _cancel(setup: asyncio.Task[None]) -> None:
    """Returns once it has ended, since it still uses its workspace while it stops."""
    setup.cancel()
    await asyncio.gather(setup, return_exceptions=True)


def _share(budget: Budget, shards: int) -> Budget:
    """Shards run side by side, so each has all of the time and its part of the rest."""
    calls = None if budget.calls is None else budget.calls // shards
    return replace(budget, calls=calls, dollars=budget.dollars and budget.dollars / shards)
