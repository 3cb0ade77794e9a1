"""Runs one suite's own code, through the proxy unless that is turned off."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any

from gate.changes.change import Change
from gate.core.answer import Answer
from gate.core.variant import Variant
from gate.engine.session import Session
from gate.engine.spending import Admission
from gate.targets.code import answer_with_code
from gate.targets.failures import CallFailed, Transient

if TYPE_CHECKING:
    from gate.engine.execution import Execution
    from gate.engine.traffic import Traffic

TIMED_OUT_WAITING = "Your code ran out of time while the gate kept a call to a model waiting."


async def traffic_of(session: Session, changes: Sequence[Change]) -> dict[str, "Traffic"]:
    """Starts the proxy, if any of these suites uses it. By suite."""
    proxied = [change for change in changes if change.variants and change.proxy_hosts is not None]
    if not proxied:
        return {}
    from gate.engine.lanes import Lanes  # a run with no code never pays for these imports
    from gate.engine.purchases import Purchases
    from gate.engine.traffic import Traffic

    config = session.log.recorded.manifest.config
    hosts = {host for change in proxied for host in change.proxy_hosts or ()}
    seen = filter(None, (session.replies.suite(config, (change.base or change).name) for change in proxied))
    keys = {name for suite in seen for name in suite.key_variables}
    lanes, purchases = await Lanes.start(session, session.env, hosts, keys), Purchases(session)
    traffic = {change.name: Traffic(session, change, lanes, purchases) for change in proxied}
    for each in traffic.values():
        session.callback(each.remember)
    session.push_async_callback(purchases.close)
    return traffic


class CodeRunner:
    """Calls a function, a command or a service. `traffic` is None where the proxy is off."""

    def __init__(self, session: Session, traffic: "Traffic | None", timeout: float) -> None:
        self._session, self._traffic, self._timeout = session, traffic, timeout

    async def set_up(self, variant: Variant, *, is_rehearsal: bool = False) -> None:
        """Raises Crashed or Transient if `setup` or `serve` failed. A service's start counts as run 0."""
        workspace = await self._session.workspace(variant)
        if is_rehearsal:
            await workspace.save_files()
        if variant.code and variant.code.http:
            try:
                async with self.execution(variant, 0, None, is_rehearsal=is_rehearsal) as (_, env):
                    await workspace.service(variant.code, env)
            except Transient as error:
                raise Transient(f"service did not start. {error}") from None

    async def answer(self, variant: Variant, arguments: list[Any], run: int, case: str, tries: int) -> Answer:
        """The call counts towards the budget only while the proxy has seen none of the suite's requests."""
        traffic, admission, answer = self._traffic, Admission(self._session.spending), None

        async def admit() -> None:
            if not (traffic and traffic.has_seen):
                await admission.admit()
            if traffic and traffic.has_seen:
                admission.settle(None)
            elif traffic:
                traffic.admissions.add(admission)

        try:
            answer = await self._session.code_retrier.call(
                lambda: self._attempt(variant, arguments, run, case, is_rehearsal=False),
                admit=admit,
                timeout=None,
                tries=tries,
            )
            return answer
        finally:
            admission.settle(answer)
            if traffic:
                traffic.admissions.discard(admission)

    async def rehearse(self, variant: Variant, arguments: list[Any], run: int, case: str) -> bool:
        """Whether the code gave an answer."""
        with suppress(CallFailed):
            return (await self._attempt(variant, arguments, run, case, is_rehearsal=True)).kind == "ok"
        return False

    async def _attempt(
        self, variant: Variant, arguments: list[Any], run: int, case: str, *, is_rehearsal: bool
    ) -> Answer:
        assert variant.code
        workspace = await self._session.workspace(variant)
        async with self.execution(variant, run, case, is_rehearsal=is_rehearsal) as (execution, env):
            answer = await answer_with_code(variant.code, workspace, arguments, self._timeout, env)
            if execution and execution.was_delayed and answer.kind == "timed-out":
                raise Transient(TIMED_OUT_WAITING)
        self._session.prices.price(answer, None, None)
        if self._traffic and execution:
            execution.describe(answer, execution.claim())
            result = None if execution.refused else result_of(answer)  # so a fallback gets no stored grade
            self._traffic.note_result(variant.name, run, case, result, is_rehearsal=is_rehearsal)
        return answer

    @asynccontextmanager
    async def execution(
        self, variant: Variant, run: int, case: str | None, *, is_rehearsal: bool
    ) -> AsyncIterator[tuple["Execution | None", Mapping[str, str]]]:
        if self._traffic is None:
            yield None, {}
        else:
            async with self._traffic.execution(variant, run, case, is_rehearsal=is_rehearsal) as opened:
                yield opened


def result_of(answer: Answer) -> object:
    """All of an answer that a check can read."""
    return answer.kind, answer.text, answer.tool_calls, answer.transcript, answer.metadata
