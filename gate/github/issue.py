"""An issue that `watch` keeps open while a problem lasts: a drop, or a missing history."""

import re
from functools import cached_property
from urllib.parse import quote

from gate.github.acceptance import Accepted, Void, issue_acceptance
from gate.github.client import GitHub
from gate.github.records import fit
from gate.github.shapes import Issue

NEEDS = "issues: write"
# An issue starts with a hidden marker. That ends in a value of the caller's, or in this once it is over.
SETTLED = "settled"


class WatchIssue:
    """Finds, opens, edits and closes the issue with this name. A later problem gets a new one."""

    def __init__(self, github: GitHub, name: str) -> None:
        self._github, self._marker = github, f"<!-- evalverdict watch {quote(name)} "

    @cached_property
    def current(self) -> Issue | None:
        """The issue of a problem that is not over, even if someone has closed it."""
        query = {"creator": self._github.login, "state": "all", "sort": "created", "direction": "desc"}
        found = self._github.marked(Issue, "issues", self._marker, needs=NEEDS, **query)
        latest = next((issue for issue in found if not issue.pull_request), None)
        return latest if latest and self._marker_end(latest) != SETTLED else None

    @property
    def value(self) -> str:
        """What `report` last put in the marker. Empty with no current issue."""
        return self._marker_end(self.current) if self.current else ""

    def report(self, title: str, text: str, value: str) -> None:
        fields = {"title": fit(f"evalverdict: {title}"), "body": f"{self._marker}{value} -->\n{text}"}
        if self.current:
            self._edit(self.current, **fields, state="open")
        else:
            self._github.send("POST", "issues", fields, needs=NEEDS, once=True)

    def add_note(self, note: str) -> None:
        if self.current and note not in (body := self.current.body or ""):
            self._edit(self.current, body=body.replace("\n", f"\n{note}\n\n", 1))

    def close(self, reason: str) -> None:
        """Closes it, with the reason above its last report."""
        if issue := self.current:
            self.current = None
            body = f"{self._marker}{SETTLED} -->\n{reason}\n\n---\n\n" + (issue.body or "").partition("\n")[2]
            self._edit(issue, body=body, state="closed", state_reason="completed")

    def acceptance(self) -> Accepted | Void | None:
        return issue_acceptance(self._github, self.current) if self.current else None

    def _edit(self, issue: Issue, **fields: str) -> None:
        self._github.send("PATCH", f"issues/{issue.number}", fields, needs=NEEDS)

    def _marker_end(self, issue: Issue) -> str:
        return re.split(r"\s", (issue.body or "").removeprefix(self._marker))[0]
