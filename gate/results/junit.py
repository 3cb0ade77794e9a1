"""JUnit XML, as pytest, vitest, jest and most other test tools write it. A file is one run."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, fromstring

from gate.core.errors import GateError, Where
from gate.core.text import canonical
from gate.results.rows import Row, ToolRows, is_outage

_SUITES = ("testsuites", "testsuite")
_FAULTS = ("failure", "error", "flakyFailure", "flakyError", "rerunFailure", "rerunError")
_PARTS = (*_FAULTS, "skipped", "properties", "system-out", "system-err", "attachments")
_PASSED = {"run", "completed", "pass", "passed", "success", "ok"}  # as a test's `status` or `result`
_SKIPPED = {"notrun", "disabled", "skipped", "suppressed"}
_EXPECTED_FAILURES = ("pytest.xfail", "XFAIL")  # as the type of a <skipped>: pytest's and xmlrunner's
_FAILED = {"fail", "failed", "failure", "error"}
_NOT_XML = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f]")  # some tools leave these in
_EXCEPTION = re.compile(r"(\w+\.)*(?P<name>\w*(Error|Exception))\b")
_GO_SUBTEST = re.compile(r"(Test|Fuzz)\w*/\S*")
# What jest, Surefire and Gradle call the failure of a hook that serves a whole file or class.
_WHOLE_FILE = re.compile(r"|Test execution failure: .*|classMethod|executionError")
_PROPERTIES = (
    "score", "fingerprint", "model", "cost", "input_tokens", "output_tokens", "answer", "tags", "critical",
    "group",
)  # fmt: skip


def rows(text: str, where: Where) -> list[Row] | None:
    """A row for each test, with namesakes numbered. None for XML of another kind."""
    if "<!ENTITY" in text.partition("<testsuite")[0]:
        raise GateError("XML that declares entities is not read. Remove its DOCTYPE.", where)
    try:
        root = fromstring(_NOT_XML.sub("", text).lstrip())
    except ParseError as error:
        problem = f"This is not whole XML ({error}). Perhaps the tool was stopped while it wrote."
        raise GateError(problem, Where(where.file, error.position[0])) from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag not in _SUITES:
        return None
    for suite in (suite for suite in root.iter() if suite.tag in _SUITES):
        _check_totals(suite, where)
    # Whatever holds a test is a suite. Node puts some in an <undefined>.
    suites = [suite for suite in root.iter() if suite.find("testcase") is not None]
    namesakes: defaultdict[str, list[Row]] = defaultdict(list)
    found = ToolRows()
    for suite in suites:
        for row in [*_with_parents_read([*_tests(suite, root)], suite.get("name", ""))]:
            name = " > ".join(dict.fromkeys(filter(None, (row["owner"], row["name"] or "(no title)"))))
            (same := namesakes[name]).append(row)
            if len(same) > 1:
                # An unknown tool may list each attempt, with a failure in only the last.
                name, row["implied"] = f"{name} #{len(same)}", not same[0]["failures"]
            found.append(row | {"case": name, "run": 1, "suites": len(suites)})
    return found


def _check_totals(suite: Element, where: Where) -> None:
    counted = any(re.fullmatch(r"[1-9]\d*", suite.get(total, "")) for total in ("failures", "errors"))
    loose = any(part.tag in _FAULTS for part in suite)
    if (counted or loose) and not any(_faults(test) for test in suite.iter("testcase")):
        raise GateError(
            f"The suite '{suite.get('name', '')}' reports a failure that none of its tests shows. Have the "
            "tool put a <failure> or an <error> in each <testcase> that fails.",
            where,
        )


def _tests(suite: Element, root: Element) -> Iterator[Row]:
    """pytest and Go never give two tests one name, so there a namesake is a retry or a teardown."""
    is_pytest = suite.get("name") == "pytest" or root.get("name") == "pytest tests"
    unique = is_pytest or suite.find("properties/property[@name='go.version']") is not None
    tests: dict[object, Element] = {}
    attempts: Counter[Element] = Counter()
    for test in suite.iterfind("testcase"):
        key = (test.get("classname"), test.get("name")) if unique else test
        if tests.setdefault(key, test) is not test:
            tests[key].extend(test)
        attempts[tests[key]] += is_pytest  # Go also runs tests again that had passed
    for test in tests.values():
        owner, name = test.get("classname", suite.get("name", "")).strip(), test.get("name", "").strip()
        if owner == name:  # jest repeats the title there
            owner = test.get("file", owner)
        elif owner == "test" and not unique:  # Node has that word there for every test
            owner = suite.get("name", owner)
        facts = {"owner": owner, "name": name, "latency": _seconds(test.get("time", ""))}
        if (skip := test.find("skipped")) is not None:
            facts["skip_message"] = _message(skip)
        yield facts | {"failures": len(_faults(test)), "attempts": attempts[test]} | _outcome(test)


def _with_parents_read(tests: list[Row], suite: str) -> Iterator[Row]:
    """The tests, less the parents that only sum up their subtests. A parent's own failure stays."""
    subtests: dict[tuple[str, str], list[Row]] = {}
    for test in tests:
        steps = test["name"].split("/") if _GO_SUBTEST.fullmatch(test["name"]) else []
        for depth in range(1, len(steps)):
            subtests.setdefault((test["owner"], "/".join(steps[:depth])), []).append(test)
    for test in tests:
        if children := subtests.get((test["owner"], test["name"])):
            if not test["failures"] or any(child["failures"] for child in children):
                continue
        elif test["failures"]:  # vitest lists a file or a `describe` only when one of its hooks fails
            whole = test["name"] == suite or _WHOLE_FILE.fullmatch(test["name"])
            start = "" if whole else f"{test['name']} > "
            children = [each for each in tests if each["name"].startswith(start)]
            children = [each for each in children if each["name"] != test["name"]]
            test["unloaded"] = bool(whole) and not children
        for child in children or ():
            if "skipped" in child:
                child["stopped_by"] = test.get("error") or test.get("reason")
        test["implied"] = bool(children)
        yield test


def _seconds(written: str) -> float | None:
    try:
        seconds = float(written.replace(",", "" if "." in written else "."))
    except ValueError:
        return None
    return seconds if 0 <= seconds < math.inf else None


def _statuses(test: Element) -> set[str]:
    return {test.get(name, "").lower() for name in ("status", "result")} - {""}


def _faults(test: Element) -> list[Element]:
    """Failures before errors. One that a retry mended counts too, or retries would hide a drop."""
    listed = [part for tag in _FAULTS for part in test.findall(tag)]
    return listed or [Element("failure") for _ in _statuses(test) & _FAILED]


def _outcome(test: Element) -> Row:
    listed = (
        (canonical(each.get("name", "")), each.get("value", each.text))
        for each in test.iterfind("properties/property")
    )
    own = {name: value for name, value in listed if name in _PROPERTIES and value}
    for fault in _faults(test):
        message = _message(fault) or "The test failed."
        raised = _EXCEPTION.match(message)
        asserted = not raised or "Assert" in raised["name"] or message.startswith("Error: expect(")  # jest's
        if fault.tag.lower().endswith("failure") and asserted:
            return own | {"score": 0.0, "reason": message}
        return own | {"score": None if is_outage(message) else 0.0, "error": message}
    if (skip := test.find("skipped")) is not None and skip.get("type") in _EXPECTED_FAILURES:
        return own | {"score": 0.0, "reason": f"Failed as expected. {_message(skip)}".strip()}
    if skip is not None or _statuses(test) & _SKIPPED:
        return own | {"score": None, "skipped": "" if skip is None else _message(skip)}
    for unknown in sorted(_statuses(test) - _PASSED | {part.tag for part in test} - {*_PARTS}):
        fix = "Have the tool write <failure>, <error> or <skipped>, and none of them for a pass."
        return own | {"score": None, "reason": f"The gate can't tell what '{unknown}' means in a test. {fix}"}
    return own | {"score": None if own.get("score", "").lower() == "nan" else own.get("score", 1.0)}


def _message(part: Element) -> str:
    """With the exception's name in front, where the tool keeps it apart."""
    message, text, kind = part.get("message", "").strip(), (part.text or "").strip(), part.get("type", "")
    if message in ("collection failure", "collection skipped"):  # pytest's, for a whole file
        last_line = text.rpartition("\n")[2]
        return f"{message}: {last_line.removeprefix('E ').strip()}"
    if message in ("", "Failed"):  # Go's tools say no more there
        message = text or message
    if not _EXCEPTION.match(kind):  # Node and mocha name it only in the stack
        first_line = re.escape(message.partition("\n")[0])
        kind = ["", *re.findall(rf"\b(\w*Error)(?: \[\w+\])?: {first_line}", text)][-1]
    return f"{kind}: {message}" if _EXCEPTION.match(kind) and not message.startswith(kind) else message
