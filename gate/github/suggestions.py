"""Offers the undoing of a harmful edit as a review suggestion, once."""

import re

from gate.core.digest import digest
from gate.core.redaction import MASK
from gate.github.comment import NEEDS
from gate.github.publisher import live_pull
from gate.github.shapes import Comment
from gate.github.step import ActionStep
from gate.report.cause import cause_sentence
from gate.report.prose import as_markdown
from gate.verdict.format import Verdict

MARKER = "<!-- evalverdict undo "


def suggest(step: ActionStep, verdict: Verdict) -> None:
    """Posts one comment for each edit, whichever commit, job or config found it."""
    # An edit is known by its text, since a later push may move its line.
    offers = {
        f"{MARKER}{digest(cause.file, cause.removed, cause.added)[:16]} -->": (suite, cause.file, cause.undo)
        for suite in verdict.suites
        for cause in suite.causes
        if cause.undo and MASK not in cause.undo.text  # committing a masked key would damage the line
    }
    live = live_pull(step) if offers and step.event.pull else None
    if not live or live.head.sha != step.event.commit:
        return  # on a commit that has been replaced, it would be out of date from the start
    path = f"pulls/{live.number}/comments"
    with step.allowed_to_fail("suggest undoing the edit"):
        made = [comment.body or "" for comment in step.github.marked(Comment, path, MARKER, needs=NEEDS)]
        for marker, (suite, file, undo) in offers.items():
            if not any(body.startswith(marker) for body in made):
                sentence = as_markdown(cause_sentence(suite))
                text = f"{marker}\n{sentence} This undoes the edit:\n\n{_block(undo.text)}\n"
                where = {"commit_id": live.head.sha, "path": file, "line": undo.end_line, "side": "RIGHT"}
                if undo.line < undo.end_line:
                    where |= {"start_line": undo.line, "start_side": "RIGHT"}
                step.github.send("POST", path, {"body": text, **where}, needs=NEEDS, once=True)


def _block(text: str) -> str:
    ticks = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{ticks}suggestion\n{text}{ticks}"
