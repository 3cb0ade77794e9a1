"""A config's JavaScript, on an embedded engine that has no files, network or environment."""

import json
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import quickjs  # type: ignore[import-untyped]

from gate.files.bounds import MAX_CPU_SECONDS

MAX_MEMORY_BYTES = 128 * 2**20

# Both revisions, and every shard, must get the same inputs from code that reads the clock or rolls dice.
_TODAY = int(time.time()) // 86400 * 86_400_000
_STEADY = f"""{{
  let state = 1;
  Math.random = () => (state = state * 48271 % 2147483647) / 2147483647;
  Date = class extends Date {{
    constructor(...parts) {{ super(...(parts.length ? parts : [{_TODAY}])); }}
    static now() {{ return {_TODAY}; }}
  }};
}}"""
_DRIVER = """
globalThis.console = new Proxy({}, {get: () => () => {}});
((code, values, write) => (async () => write({value: await Function(code)()(...values)}))()
  .catch(error => write({error: String(error)}))
  .then(text => { globalThis.outcome = text; }))(...JSON.parse(job), JSON.stringify);
"""
_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*|/\*.*?\*/)|(?P<text>(["'`])(?:\\.|(?!\3)[^\\])*+\3)|[\w$]+|\+\+|--|\S""",
    re.DOTALL,
)
_PATTERN = re.compile(r"/(?:\\.|\[(?:\\.|[^\]\\\n])*+\]|[^/\\\[\n])++/")
# A slash after one of these opens a pattern. After anything else it divides.
_BEFORE_PATTERN = {"", *"(,=:[!&|?{};+-*%<>~^", "return", "typeof", "case", "else", "of", "in", "await"}
_NODE_CALL = re.compile(
    r"(?<![\w./$])(?:(require|fetch|import)\s*\(|(import)\s+[\w{*]|(process)\.(?:env|main))"
)
_UNDEFINED = re.compile(r"ReferenceError: '?([\w$]+)")
_NODE_GLOBAL = re.compile(
    r"require|fetch|process|Buffer|URL\w*|Intl|Text..coder|crypto|structuredClone"
    r"|set(?:Timeout|Interval|Immediate)|__dirname|__filename"
)
# Code that runs the answer may miss a name that the answer should have defined.
RUNS_TEXT = re.compile(r"(?<![\w.])(eval|exec|Function)\(")
_EXPORTED = re.compile(r"^export\s+(?=(?:async\s+)?(?:function|const|let|var)\s+([\w$]+))", re.MULTILINE)


class Threw(Exception):
    """The code threw, as it may on a bad answer."""


class Stopped(Exception):
    """The code could not finish here, which says nothing about the answer."""


class Broken(Stopped):
    """The code uses a name that doesn't exist."""


@dataclass(frozen=True, slots=True)
class Script:
    """`code` is the body of a function that returns the function to call."""

    code: str
    label: str

    @classmethod
    def inline(cls, text: str, subject: str = "output") -> "Script":
        """One line is an expression, perhaps after declarations. More lines are a function's body."""
        body = text
        if "\n" not in text.strip() and not re.search(r"(^|;)\s*(return|throw)\b", _blanked(text)):
            line = text.strip().rstrip("; ")
            start = _blanked(line).rfind(";") + 1 if re.match(r"(const|let|var)\s", line) else 0
            body = f"{line[:start]} return {line[start:]}"
        return cls(f"return function({subject}, context) {{\n{body}\n}}", text.strip())

    @classmethod
    def module(cls, text: str, path: str, export: str | None) -> "Script":
        """A function from a CommonJS or ES module."""
        named = ", ".join(_EXPORTED.findall(text))
        text = re.sub(r"(?m)^export\s+default\s+", "module.exports.default = ", _EXPORTED.sub("", text))
        text = re.sub(r"(?m)^export\s*(\{[\w\s,$]*\})", r"Object.assign(module.exports, \1)", text)
        wanted = json.dumps(export or "default")
        code = (
            f"const module = {{exports: {{}}}};\n"
            f"(exports => {{\n{text}\n;Object.assign(module.exports, {{{named}}});}})(module.exports);\n"
            f"return module.exports[{wanted}] ?? module.exports.default?.[{wanted}] ?? module.exports;"
        )
        return cls(code, f"{path}:{export}" if export else path)

    def __call__(self, *values: Any, steady: bool = False) -> Any:
        """Each call gets a new engine, so that no answer's grade depends on an earlier one."""
        return _run(self.code, values, steady)

    def validate(self) -> None:
        """Raises ValueError if it would fail on every call."""
        if found := _NODE_CALL.search(_blanked(self.code)):
            raise ValueError(_needs_node(found[found.lastindex or 0]))
        try:
            kind = _run("return code => typeof Function(code)()", [self.code], False)
        except (Threw, Stopped) as error:
            raise ValueError(f"The JavaScript '{self.label[:60]}' can't run: {error}") from None
        if kind != "function":
            raise ValueError(f"'{self.label}' exports no such function.")
        try:
            self("{}", {"vars": {}, "prompt": ""})
        except Broken as error:
            raise ValueError(str(error)) from None
        except (Threw, Stopped):
            pass  # as it may on a made-up answer


def _blanked(code: str) -> str:
    """The code with its strings, patterns and comments as spaces."""
    kept, position, previous = [], 0, ""
    while token := _TOKEN.search(code, position):
        pattern = (
            _PATTERN.match(code, token.start()) if token[0] == "/" and previous in _BEFORE_PATTERN else None
        )
        text = (pattern or token)[0]
        kept += [code[position : token.start()], " " * len(text) if pattern or token.lastgroup else text]
        position = token.start() + len(text)
        previous = previous if token["comment"] else text
    return "".join(kept)


def _needs_node(name: str) -> str:
    return f"JavaScript runs without Node here, so '{name}' is not supported. Use a python assertion."


def _run(code: str, values: Sequence[Any], steady: bool) -> Any:
    engine = quickjs.Context()
    engine.set("job", json.dumps([code, values]))
    engine.set_memory_limit(MAX_MEMORY_BYTES)
    engine.set_time_limit(MAX_CPU_SECONDS)
    deadline = time.process_time() + MAX_CPU_SECONDS
    text = None
    try:
        engine.eval(_STEADY + _DRIVER if steady else _DRIVER)
        while engine.execute_pending_job() and time.process_time() < deadline:
            pass
        text = engine.get("outcome")
    except quickjs.JSException:
        pass  # only the engine's own limits get past the driver's catch
    outcome = json.loads(text) if isinstance(text, str) else {"error": "InternalError"}
    error = outcome.get("error")
    if error is None:
        return outcome.get("value")
    # An engine with no memory left for an error throws null.
    if error.startswith("InternalError") or error == "null":
        limits = f"{MAX_CPU_SECONDS} seconds and {MAX_MEMORY_BYTES // 2**20} MiB"
        raise Stopped(f"The JavaScript did not finish within its limits of {limits}.")
    if missing := _UNDEFINED.match(error):
        if _NODE_GLOBAL.fullmatch(missing[1]):
            raise Broken(_needs_node(missing[1]))
        if not RUNS_TEXT.search(code):
            raise Broken(f"The JavaScript is broken: {error[:200]}.")
    raise Threw(error)
