"""Assertions written in JavaScript or Python."""

import builtins
import symtable
import textwrap
from typing import Any

from gate.checks.kind import Finding
from gate.checks.structured import Unreadable
from gate.core.case import CheckError
from gate.formats.promptfoo.grading.subject import Transformed
from gate.formats.promptfoo.javascript import RUNS_TEXT
from gate.formats.promptfoo.spec import Assertion, Python
from gate.formats.promptfoo.values import is_number, parse_or, stringify

# Code that raises on an answer has failed that answer. A missing module or name says nothing about it.
_GUARD = """
def guarded(output, context):
    import dataclasses, inspect
    function = load()
    try:
        result = function(output, context)
        if hasattr(result, "__await__"):
            import asyncio
            result = asyncio.run(result)
    except ImportError:
        raise
    except Exception as error:
        undefined = type(error) is NameError or inspect.ismodule(getattr(error, "obj", None))
        return {"raised": repr(error), "undefined": undefined}
    return {"returned": dataclasses.asdict(result) if dataclasses.is_dataclass(result) else result}
"""
_FROM_FILE = """
def load():
    import importlib.util, operator, os, sys
    path = os.path.abspath({path!r})
    if path not in sys.modules:
        sys.path.insert(0, os.path.dirname(path))
        spec = importlib.util.spec_from_file_location(path, path)
        sys.modules[path] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[path])
        except BaseException:
            del sys.modules[path]
            raise
    return operator.attrgetter({name!r})(sys.modules[path])
"""


def python_source(code: Python) -> str:
    if code.function:
        path, _, name = code.function.rpartition(":")
        return _FROM_FILE.format(path=path, name=name) + _GUARD
    text = code.text.strip()
    body = textwrap.dedent(code.text) if "\n" in text or text.startswith("return ") else f"return {text}"
    main = f"def main(output, context):\n{textwrap.indent(body, '    ')}\n"
    return f"import json, math\n{main}def load():\n    return main\n{_GUARD}"


def undefined_names(code: Python) -> list[str]:
    """The names that inline code uses and never defines. Raises SyntaxError if the code can't compile."""
    source = code.text if code.function else python_source(code)
    compile(source, "assertion", "exec")
    if code.function or RUNS_TEXT.search(code.text):
        return []
    scopes = [symtable.symtable(source, "assertion", "exec")]
    for scope in scopes:
        scopes += scope.get_children()
    symbols = [symbol for scope in scopes for symbol in scope.get_symbols() if symbol.is_global()]
    defined = {symbol.get_name() for symbol in symbols if symbol.is_assigned() or symbol.is_imported()}
    return sorted({symbol.get_name() for symbol in symbols} - defined - {*dir(builtins)})


def javascript(assertion: Assertion, subject: Transformed) -> Finding:
    return _finding(assertion, assertion.value(subject.output, subject.context(assertion)))


async def python(assertion: Assertion, subject: Transformed) -> Finding:
    arguments = [subject.output, subject.context(assertion)]
    file, source = (assertion.value.function or "").rpartition(":")[0], python_source(assertion.value)
    outcome = await subject.attempt.services.call_function(f"{file}:guarded", arguments, source)
    if "raised" in outcome:
        if outcome["undefined"] and not RUNS_TEXT.search(assertion.value.text):
            raise CheckError(f"the Python assertion is broken: {outcome['raised'][:200]}")
        raise Unreadable(f"raised {outcome['raised'][:200]}")
    result = outcome["returned"]
    if isinstance(result, str):
        result = parse_or(result if result.startswith("{") else result.lower(), result)
    if isinstance(result, dict):
        result = {"pass": result.get("pass_"), **result}
        if assertion.threshold and is_number(result.get("score")) and result["score"] < assertion.threshold:
            result["pass"] = False
    return _finding(assertion, result)


def _finding(assertion: Assertion, result: Any) -> Finding:
    """What the code's return value says. Raises Unreadable for one of another shape."""
    reason, threshold = f"returned {stringify(result)[:200]}", assertion.threshold
    match result:
        case bool():
            return Finding(result, reason)
        case int() | float() if is_number(result):
            return Finding(result > 0 if threshold is None else result >= threshold, reason, result)
        case {"pass": bool(holds), "score": score, "reason": str(said)} if is_number(score):
            return Finding(holds, said[:500], score)
    raise Unreadable(f"{reason}, not a boolean, a number or {{pass, score, reason}}")
