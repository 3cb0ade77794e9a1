"""JUnit XML, as pytest, vitest, jest and most other test tools write it. A test scores 1 or 0."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, fromstring

from gate.core.errors import GateError, Where
from gate.core.text import canonical
from gate.results.rows import Row, ToolRows, is_outage

_ROOTS = ("testsuites", "testsuite")
_NOT_XML = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f]")  # some tools leave these in
_EXCEPTION = re.compile(r"(\w+\.)*(?P<name>\w*(Error|Exception))\b")
_PROPERTIES = (
    "score", "fingerprint", "model", "cost", "input_tokens", "output_tokens", "answer", "tags", "critical",
    "group",
)  # fmt: skip


def rows(text: str, where: Where) -> list[Row] | None:
    """None for XML of another kind. A test that a later <testsuite> lists again is a further run."""
    if "<!ENTITY" in text.partition("<testsuite")[0]:
        raise GateError("XML that declares entities is not read. Remove its DOCTYPE.", where)
    try:
        root = fromstring(_NOT_XML.sub("", text).lstrip())
    except ParseError as error:
        problem = f"This is not whole XML ({error}). Perhaps the tool was stopped while it wrote."
        raise GateError(problem, Where(where.file, error.position[0])) from None
    if _tag(root) not in _ROOTS:
        return None
    runs: Counter[str] = Counter()
    found = ToolRows()
    for suite in (element for element in root.iter() if _tag(element) in _ROOTS):
        for row in _tests(suite):
            runs[row["case"]] += 1
            found.append({**row, "run": runs[row["case"]]})
    return found


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _tests(suite: Element) -> Iterator[Row]:
    namesakes: Counter[str] = Counter()
    for test in suite.iterfind("{*}testcase"):
        owner, name = test.get("classname", suite.get("name", "")).strip(), test.get("name", "").strip()
        name = " > ".join(dict.fromkeys(filter(None, (owner, name))))
        # pytest lists a failed test a second time if its teardown fails too.
        if namesakes[name] and test.find("{*}error") is not None and "teardown" in _message(test[0]):
            continue
        namesakes[name] += 1
        case = name if namesakes[name] == 1 else f"{name} #{namesakes[name]}"
        yield {"case": case, "latency": _seconds(test.get("time", "")), **_outcome(test)}


def _seconds(written: str) -> float | None:
    try:
        seconds = float(written.replace(",", "" if "." in written else "."))
    except ValueError:
        return None
    return seconds if 0 <= seconds < math.inf else None


def _outcome(test: Element) -> Row:
    listed = (
        (canonical(each.get("name", "")), each.get("value", each.text))
        for each in test.iterfind("{*}properties/{*}property")
    )
    own = {name: value for name, value in listed if name in _PROPERTIES and value}
    parts = {_tag(part): part for part in reversed(test)}
    if (fault := parts.get("failure", parts.get("error"))) is not None:
        message = _message(fault) or "The test failed."
        raised = _EXCEPTION.match(message)
        asserted = not raised or "Assert" in raised["name"] or message.startswith("Error: expect(")  # jest's
        if _tag(fault) == "failure" and asserted:
            return own | {"score": 0.0, "reason": message}
        return own | {"score": None if is_outage(message) else 0.0, "error": message}
    if (skip := parts.get("skipped")) is not None and skip.get("type") == "pytest.xfail":
        return own | {"score": 0.0, "reason": f"Failed as expected. {_message(skip)}".strip()}
    if skip is not None or test.get("status") in ("notrun", "disabled", "skipped"):
        return own | {"score": None, "skipped": "" if skip is None else _message(skip)}
    return {"score": 1.0} | own


def _message(part: Element) -> str:
    """With the exception's name in front, where the tool keeps it apart."""
    message, kind = (part.get("message") or part.text or "").strip(), part.get("type", "")
    if message in ("collection failure", "collection skipped"):  # pytest's, for a whole file
        last_line = (part.text or "").strip().rpartition("\n")[2]
        return f"{message}: {last_line.removeprefix('E ').strip()}"
    return f"{kind}: {message}" if _EXCEPTION.match(kind) and not message.startswith(kind) else message
