"""Calls the team's Python functions, one request a line.

It runs as a script on the team's own interpreter, so it needs only the standard library of Python 3.9.
"""

from __future__ import annotations

import sys

if __name__ == "__main__" and not getattr(sys.flags, "safe_path", False):
    del sys.path[0]  # this folder, whose modules would hide the team's

import asyncio
import dataclasses
import enum
import importlib
import importlib.util
import inspect
import json
import os
import time
import traceback
from functools import cache
from pathlib import Path
from typing import Any

# Failures of a service behind the code, by the names that the common clients give them.
OUTAGES = {"APIConnectionError", "ConnectionError", "TransportError", "ClientConnectionError", "URLError"}


@cache
def load_file(path: str) -> dict[str, Any]:
    file = top = Path(path)
    while (top.parent / "__init__.py").exists():
        top = top.parent
    sys.path.insert(0, str(top.parent))
    if top != file:  # in a package, where relative imports must work
        return vars(importlib.import_module(".".join(file.relative_to(top.parent).with_suffix("").parts)))
    name = file.stem if file.stem not in sys.modules else f"{file.stem}_{len(sys.modules)}"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return vars(module)


@cache
def load_source(source: str) -> dict[str, Any]:
    names: dict[str, Any] = {}
    exec(compile(source, "<config>", "exec"), names)
    return names


def serve(request: dict[str, Any], loop: asyncio.AbstractEventLoop) -> dict[str, Any]:
    names = load_source(request["source"]) if "source" in request else load_file(request["file"])
    if request["name"] not in names:
        raise NameError(f"the file defines no function '{request['name']}'")
    function, arguments, offered = names[request["name"]], request["arguments"], request["offered"]
    wanted = [*inspect.signature(function).parameters][len(arguments) :] if offered else []
    started = time.perf_counter()
    result = function(*arguments, **{name: offered[name] for name in wanted if name in offered})
    if inspect.iscoroutine(result):
        result = loop.run_until_complete(result)
    return {"result": result, "latency": time.perf_counter() - started}


def describe(error: BaseException) -> dict[str, Any]:
    holders = (error, getattr(error, "response", None))
    codes = (getattr(holder, name, None) for holder in holders for name in ("status_code", "status", "code"))
    status = next((code for code in codes if isinstance(code, int) and 400 <= code < 600), None)
    kinds = {kind.__name__ for kind in type(error).__mro__}
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(ROOT)]
    place = f" ({os.path.relpath(frames[-1].filename, ROOT)}:{frames[-1].lineno})" if frames else ""
    return {
        "crash": f"{type(error).__name__}: {str(error)[:1000]}{place}",
        "rate_limited": status == 429,
        "outage": status >= 500 if status else bool(kinds & OUTAGES),
    }


def plain(value: Any) -> Any:
    """JSON for the objects that such code commonly returns: pydantic models, numpy values and dataclasses."""
    for method in ("model_dump", "tolist", "isoformat"):
        if hasattr(value, method):
            return getattr(value, method)()
    if dataclasses.is_dataclass(value):  # it may have slots
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, (set, frozenset)):
        return list(value)
    if hasattr(value, "__next__") or hasattr(value, "__anext__"):
        raise TypeError("the code returned a stream. Read it to its end, and return the result")
    return getattr(value, "__dict__", None) or str(value)


def main() -> None:
    # The code's own prints and reads must not touch the two pipes.
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    loop = asyncio.new_event_loop()  # one for all calls, as a client that the code keeps may be tied to it
    asyncio.set_event_loop(loop)
    for line in requests:
        try:
            reply = json.dumps(serve(json.loads(line), loop), default=plain)
        except (Exception, SystemExit) as error:
            reply = json.dumps(describe(error))
        print("\x1e" + reply, file=replies, flush=True)


if __name__ == "__main__":
    ROOT = sys.argv.pop()
    main()
