"""Offers the undoing of a harmful edit as a review suggestion, once."""

import re
from collections.abc import Iterator

from gate.core.digest import digest
from gate.core.redaction import MASK
from gate.github.client import Client
from gate.github.comment import NEEDS
from gate.github.shapes import Comment
from gate.report.cause import cause_sentence
from gate.report.prose import as_markdown
from gate.verdict.format import Cause, SuiteVerdict, Undo, Verdict


def suggest(client: Client, number: int, commit: str, verdict: Verdict) -> None:
    """One comment for each edit, whichever commit, job or config found it. Raises ApiError."""
    offers = {_marker(cause): (suite, cause, undo) for suite, cause, undo in _undoable(verdict)}
    if not offers:
        return
    path = f"pulls/{number}/comments"
    comments = (comment for page in client.pages(list[Comment], path, needs=NEEDS) for comment in page)
    # Anyone can paste the marker, so the author must match too.
    made = [
        comment.body
        for comment in comments
        if comment.body.startswith((*offers,)) and client.is_me(comment.user)
    ]
    for marker, (suite, cause, undo) in offers.items():
        if not any(body.startswith(marker) for body in made):
            sentence = as_markdown(cause_sentence(suite))
            text = f"{marker}\n{sentence} This undoes the edit:\n\n{_block(undo.text)}\n"
            where = {"commit_id": commit, "path": cause.file, "line": undo.end_line, "side": "RIGHT"}
            if undo.line < undo.end_line:
                where |= {"start_line": undo.line, "start_side": "RIGHT"}
            client.send("POST", path, {"body": text, **where}, needs=NEEDS, once=True)


def _undoable(verdict: Verdict) -> Iterator[tuple[SuiteVerdict, Cause, Undo]]:
    for suite in verdict.suites:
        for cause in suite.causes:
            # Committing a line in which a key was masked would damage it.
            if cause.undo and MASK not in cause.undo.text:
                yield suite, cause, cause.undo


def _marker(cause: Cause) -> str:
    """Made from the edit's text and not its line, which a later push may move."""
    return f"<!-- evalverdict undo {digest(cause.file, cause.removed, cause.added)[:16]} -->"


def _block(text: str) -> str:
    ticks = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{ticks}suggestion\n{text}{ticks}"
