"""Links in report.html from the names that a sentence quotes to the table of cases."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from html import escape
from urllib.parse import urlencode

from gate.report.escape import one_line
from gate.report.prose import as_html, quote
from gate.verdict.format import SuiteVerdict

NAMED = ("broke", "suspected", "fixed", "maybe-fixed", "flaky", "changed")  # a summary names no other case
_CODE = re.compile("<code>.*?</code>")


def address(**view: str) -> str:
    """A view of the table, as address.js reads it."""
    return "#" + urlencode({key: one_line(value) for key, value in view.items() if value}, safe="/")


class Links:
    """The suites, tags and cases that a quoted name can link to."""

    def __init__(self, suites: Sequence[SuiteVerdict], aliases: Mapping[str, str] = {}) -> None:
        """`aliases` gives the suite in the table of cases that another name stands for."""
        # By a name's HTML: its kind and its whole text, with the suites that have it.
        self._meanings = defaultdict[str, dict[tuple[str, str], list[str]]](dict)
        for suite in suites:
            names = {("suite", suite.name)} if suite.details else set()
            names |= {("tag", tag) for case in suite.details for tag in case.tags}
            names |= {("case", case.id) for case in suite.details if case.status in NAMED}
            names |= {("case", each.case) for each in suite.retried}
            for kind, name in names:
                self._meanings[as_html(quote(name))].setdefault((kind, name), []).append(suite.name)
        for alias, name in aliases.items():
            self._meanings[as_html(quote(alias))]["suite", name] = [name]

    def html(self, sentence: str, suite: str | None = None) -> str:
        """The sentence as HTML, with a link on each name that has one meaning. It is about `suite`."""
        html = as_html(sentence)
        found = (meaning for code in _CODE.findall(html) for meaning in self._meanings.get(code, ()))
        about = {suite} if suite else {name for kind, name in found if kind == "suite"}

        def link(code: re.Match[str]) -> str:
            meanings = self._meanings.get(code[0], {})
            if len(meanings) != 1:
                return code[0]
            (((kind, name), suites),) = meanings.items()
            suites = [each for each in suites if each in about] or suites
            return f'<a href="{escape(_address(kind, name, suites))}">{code[0]}</a>'

        return _CODE.sub(link, html)


def _address(kind: str, name: str, suites: Sequence[str]) -> str:
    suite = suites[0] if len(suites) == 1 else ""
    if kind == "case":
        return address(case=f"{suite}/{name}") if suite else address(q=f'"{name}"')
    return address(suite=suite, tag=name if kind == "tag" else "")
