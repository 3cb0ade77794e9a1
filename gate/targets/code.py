"""The team's function, command or service as a target."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any

from gate.core.answer import Answer
from gate.core.target import CodeTarget
from gate.targets.processes import Crashed
from gate.targets.returned import read_returned
from gate.targets.workspace import Workspace


async def answer_with_code(
    target: CodeTarget, workspace: Workspace, arguments: list[Any], timeout: float, env: Mapping[str, str]
) -> Answer:
    """A crash or an overrun is the side's own result. Raises Transient when a service behind it failed."""
    try:
        if target.http:
            returned, latency = await workspace.ask_service(target, arguments[0], timeout, env)
        else:
            returned, latency = await asyncio.wait_for(_run(target, workspace, arguments, env), timeout)
        answer = read_returned(returned)
    except TimeoutError:
        return Answer(
            kind="timed-out", error=f"No answer within {timeout:g} seconds.", latency=timeout, dollars=0.0
        )
    except Crashed as error:
        return Answer(kind="crashed", error=str(error), dollars=0.0)
    answer.latency = max(round(latency, 4), 0.0001)  # zero is for a call that had no answer
    return answer


async def _run(
    target: CodeTarget, workspace: Workspace, arguments: list[Any], env: Mapping[str, str]
) -> tuple[Any, float]:
    if target.function:
        return await workspace.call(target.function, target.folder, arguments, env=env)
    printed, latency = await workspace.run_command(target.command, target.folder, arguments[0], env)
    return _parse(printed), latency


def _parse(printed: str) -> Any:
    try:
        return json.loads(printed)
    except (ValueError, RecursionError):
        fix = 'Print {"output": ...}, and send logs to standard error.'
        raise Crashed(f"The command's output is not JSON. {fix} It printed: {printed[:200]}") from None
