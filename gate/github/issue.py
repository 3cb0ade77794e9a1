"""An issue that `watch` keeps open while a problem lasts: a drop, or a missing history."""

import re
from functools import cached_property
from urllib.parse import quote

from gate.github.client import Client
from gate.github.records import fit
from gate.github.shapes import Issue

NEEDS = "issues: write"
# An issue starts with a hidden marker. That ends in a value of the caller's, or in this once it is over.
SETTLED = "settled"


class WatchIssue:
    """Finds, opens, edits and closes the issue with this name. A later problem gets a new one."""

    def __init__(self, client: Client, name: str) -> None:
        self._client, self._marker = client, f"<!-- evalverdict watch {quote(name)} "

    @cached_property
    def current(self) -> Issue | None:
        """The issue of a problem that is not over, even if someone has closed it."""
        query = {"creator": self._client.login, "state": "all", "sort": "created", "direction": "desc"}
        for page in self._client.pages(list[Issue], "issues", needs=NEEDS, **query):
            for issue in page:
                # Anyone can paste the marker, so the author must match too.
                if (
                    (issue.body or "").startswith(self._marker)
                    and self._client.is_me(issue.user)
                    and not issue.pull_request
                ):
                    return None if self._marker_end(issue) == SETTLED else issue
        return None

    @property
    def value(self) -> str:
        """What `report` last put in the marker. Empty with no current issue."""
        return self._marker_end(self.current) if self.current else ""

    def report(self, title: str, text: str, value: str) -> None:
        fields = {"title": fit(f"evalverdict: {title}"), "body": f"{self._marker}{value} -->\n{text}"}
        if self.current:
            self._client.send(
                "PATCH", f"issues/{self.current.number}", fields | {"state": "open"}, needs=NEEDS
            )
        else:
            self._client.send("POST", "issues", fields, needs=NEEDS, once=True)

    def add_note(self, note: str) -> None:
        if self.current and note not in (body := self.current.body or ""):
            marker, _, text = body.partition("\n")
            self._client.send(
                "PATCH", f"issues/{self.current.number}", {"body": f"{marker}\n{note}\n\n{text}"}, needs=NEEDS
            )

    def close(self, reason: str) -> None:
        """Its last report stays, under the reason."""
        if issue := self.current:
            self.current = None
            body = f"{self._marker}{SETTLED} -->\n{reason}\n\n---\n\n" + (issue.body or "").partition("\n")[2]
            fields = {"body": body, "state": "closed", "state_reason": "completed"}
            self._client.send("PATCH", f"issues/{issue.number}", fields, needs=NEEDS)

    def _marker_end(self, issue: Issue) -> str:
        return re.split(r"\s", (issue.body or "").removeprefix(self._marker))[0]
