"""The team's function or command as a target."""

import asyncio
import json
from typing import Any

from gate.core.answer import Answer
from gate.core.target import CodeTarget
from gate.targets.processes import Crashed
from gate.targets.replies import kind_of, read_dollars, read_tool_call, read_usage, split_reasoning
from gate.targets.workspace import Workspace

_ABOUT_THE_CALL = {
    "error", "tool_calls", "model", "fingerprint", "system_fingerprint", "usage", "cost", "finish_reason",
    "tokenUsage", "finishReason", "metadata", "cached", "latencyMs", "raw",
}  # fmt: skip


async def answer_with_code(
    target: CodeTarget, workspace: Workspace, arguments: list[Any], timeout: float
) -> Answer:
    """A crash or an overrun is the side's own result. Raises Transient when a service behind it failed."""
    try:
        async with asyncio.timeout(timeout):
            if target.function:
                returned, latency = await workspace.call(target.function, target.folder, arguments)
            else:
                printed, latency = await workspace.run_command(target.command, target.folder, arguments[0])
                returned = _parse(printed)
        answer = _read(returned)
    except TimeoutError:
        return Answer(
            kind="timed-out", error=f"No answer within {timeout:g} seconds.", latency=timeout, dollars=0.0
        )
    except Crashed as error:
        return Answer(kind="crashed", error=str(error), dollars=0.0)
    answer.latency = max(round(latency, 4), 0.0001)  # zero is for a call that had no answer
    return answer


def _parse(printed: str) -> Any:
    try:
        return json.loads(printed)
    except (ValueError, RecursionError):
        fix = 'Print {"output": ...}, and send logs to standard error.'
        raise Crashed(f"The command's output is not JSON. {fix} It printed: {printed[:200]}") from None


def _is_error(returned: dict[str, Any]) -> bool:
    """Beside keys of the code's own, `error` is part of a structured answer."""
    return "error" in returned and returned.keys() <= _ABOUT_THE_CALL


def _read(returned: Any) -> Answer:
    described = isinstance(returned, dict) and ("output" in returned or _is_error(returned))
    fields = returned if described else {"output": returned}
    if fields.get("error"):
        raise Crashed(str(fields["error"])[:1000])
    output = fields.get("output")
    structured = output is not None and not isinstance(output, str)
    reasoning, text = (
        ("", json.dumps(output, ensure_ascii=False)) if structured else split_reasoning(output or "")
    )
    answer = Answer(text=text, reasoning=reasoning, structured=structured)
    try:
        answer.tool_calls = [*map(read_tool_call, fields.get("tool_calls") or ())]
    except (LookupError, TypeError, AttributeError):
        raise Crashed("`tool_calls` should be a list of {name, arguments}.") from None
    answer.finish_reason = str(fields.get("finish_reason") or fields.get("finishReason") or "") or None
    answer.kind = kind_of(answer)
    answer.served_model = str(fields.get("model") or "") or None
    answer.system_fingerprint = (
        str(fields.get("fingerprint") or fields.get("system_fingerprint") or "") or None
    )
    read_usage(answer, fields.get("usage") or fields.get("tokenUsage"))
    if "cost" in fields:
        answer.dollars = read_dollars(fields["cost"])
    return answer
