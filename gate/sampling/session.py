"""What all of a run's calls share: connections, processes, the budget and the log."""

import asyncio
import posixpath
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gate.checks.model import Answer
from gate.redaction import Redactor
from gate.sampling.budget import Meter
from gate.sampling.log import Log, Records
from gate.sampling.prices import Prices
from gate.sampling.progress import Progress
from gate.sampling.retries import TRIES, Lane
from gate.sampling.throttle import DEFAULT_CEILING
from gate.suite.changes import Changes, Side
from gate.suite.model import Budget, CodeTarget, Endpoint, Model
from gate.targets.code import answer_with_code
from gate.targets.endpoints import Access, access
from gate.targets.workspace import Workspace

if TYPE_CHECKING:
    from gate.targets.client import Client

DEFAULT_PROCESSES = 8
Vectors = list[list[float]]


@dataclass(frozen=True)
class SessionOptions:
    env: Mapping[str, str]
    checkout: Path
    concurrency: int | None
    redactor: Redactor
    progress: Progress


class Session(AsyncExitStack):
    def __init__(self, changes: Changes, log: Log, options: SessionOptions) -> None:
        super().__init__()
        self.log, self.redactor, self.progress, self.env = (
            log,
            options.redactor,
            options.progress,
            options.env,
        )
        checkout, concurrency = options.checkout, options.concurrency
        self.budget = _share(changes.settings.budget, log.ledger.manifest.part[1])
        self.records = self.enter_context(Records())
        self.prices = Prices(changes.settings.prices)
        self.folders = {side: posixpath.dirname(config.path) for side, config in changes.configs.items()}
        self.most_in_flight = concurrency or DEFAULT_CEILING
        self.check_slots = asyncio.Semaphore(DEFAULT_PROCESSES // 2)
        totals = log.ledger.totals
        self._meter = Meter(self.budget, totals.calls, totals.nanodollars / 1e9)
        self._configs, self._checkout, self._concurrency = changes.configs, checkout, concurrency
        self._code_lane = Lane(concurrency or DEFAULT_PROCESSES)
        self._lanes: dict[str, Lane] = {}
        self._clients: dict[Endpoint, tuple[Access, Client]] = {}
        self._workspaces: dict[tuple[object, ...], asyncio.Task[Workspace]] = {}
        self._changed = [file for change in changes.suites for file in change.changed_files]
        self.refused_formats: set[tuple[str, str]] = set()  # by a judge's name: `response_format` types

    @property
    def awaited(self) -> int:
        """Calls that have been sent and not yet answered."""
        return self._meter.open

    async def workspace(self, side: Side, target: CodeTarget | None) -> Workspace:
        """Suites with the same setup share one. Raises Crashed or Transient if the setup failed."""
        own = target if target and (target.setup or target.interpreter) else None
        key = (side, own.setup, own.interpreter, bool(own.command)) if own else (side,)
        if key not in self._workspaces:
            workspace = Workspace(self._configs[side].tree, self.env, self._checkout, self._changed)
            self.push_async_callback(workspace.close)
            self._workspaces[key] = asyncio.create_task(_set_up(workspace, own))
            self.callback(self._workspaces[key].cancel)
        return await asyncio.shield(self._workspaces[key])

    def _client(self, endpoint: Endpoint, timeout: float) -> tuple[Access, "Client"]:
        if endpoint not in self._clients:
            from gate.targets.client import Client  # a run that calls no model never pays for this import

            reach = access(endpoint, self.env)
            client = Client(reach, is_default=endpoint.base_url is None)
            self._clients[endpoint] = reach, client
            self.push_async_callback(client.close)
            lane = self._lanes.setdefault(reach.url, Lane(self._concurrency))
            self.callback(
                asyncio.create_task(lane.watch_for_silence(client.ping, reach.host, timeout)).cancel
            )
        return self._clients[endpoint]

    async def ask(
        self, model: Model, body: dict[str, Any], timeout: float, tries: int = TRIES, *, grading: bool = False
    ) -> tuple[Answer, Vectors]:
        """Grading goes ahead of new answers, so that a judge that can't work is found out early."""
        reach, client = self._client(model.endpoint, timeout)
        name = reach.model_name(model.name)

        async def attempt() -> tuple[Answer, Vectors]:
            answer, vectors = await client.send(model.api, {**body, "model": name})
            self.prices.price(answer, name, reach.url)
            return answer, vectors

        return await self._metered(self._lanes[reach.url], attempt, timeout, tries, first=grading)

    async def run_code(
        self, target: CodeTarget, side: Side, arguments: list[Any], timeout: float, tries: int
    ) -> Answer:
        async def attempt() -> tuple[Answer, Vectors]:
            answer = await answer_with_code(target, await self.workspace(side, target), arguments, timeout)
            self.prices.price(answer, None, None)
            return answer, []

        return (await self._metered(self._code_lane, attempt, None, tries))[0]

    async def _metered(
        self,
        lane: Lane,
        attempt: Callable[[], Awaitable[tuple[Answer, Vectors]]],
        timeout: float | None,
        tries: int,
        *,
        first: bool = False,
    ) -> tuple[Answer, Vectors]:
        admitted, answer = False, None

        async def admit() -> None:
            nonlocal admitted
            await self._meter.admit()
            admitted = True

        try:
            answer, vectors = await lane.call(attempt, admit=admit, timeout=timeout, tries=tries, first=first)
            return answer, vectors
        finally:
            if admitted:
                self._meter.settle(answered=answer is not None, dollars=answer.dollars if answer else None)


async def _set_up(workspace: Workspace, target: CodeTarget | None) -> Workspace:
    if target:
        await workspace.set_up(target.setup, target.interpreter, target.folder, command=bool(target.command))
    return workspace


def _share(budget: Budget, shards: int) -> Budget:
    """Shards run side by side, so each has all of the time and its part of the rest."""
    calls = None if budget.calls is None else budget.calls // shards
    return replace(budget, calls=calls, dollars=budget.dollars and budget.dollars / shards)
