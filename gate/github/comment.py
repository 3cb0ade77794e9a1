"""The one comment that each config keeps on a pull request."""

from time import sleep
from urllib.parse import quote

from gate.github.client import PAUSES, ApiError, GitHub
from gate.github.shapes import Comment, PullRequest

NEEDS = "pull-requests: write"


def read(github: GitHub, pull: PullRequest, config: str) -> str:
    """The comment's text, if it is about this head. Maintainers can edit it, so it must decide nothing."""
    mine, first_line = _find(github, pull, config), f"{_marker(config)}{pull.head.sha} -->\n"
    body = ((mine and mine.body) or "").replace("\r\n", "\n")
    return body.removeprefix(first_line) if body.startswith(first_line) else ""


def post(github: GitHub, pull: PullRequest, config: str, text: str, *, create: bool) -> None:
    body = {"body": f"{_marker(config)}{pull.head.sha} -->\n{text}"}
    # A POST that got no answer may have made the comment, so each try looks for it first.
    for pause in (*PAUSES, None):
        if mine := _find(github, pull, config):
            if mine.body != body["body"]:
                github.send("PATCH", f"issues/comments/{mine.id}", body, needs=NEEDS)
        elif create:
            try:
                github.send("POST", f"issues/{pull.number}/comments", body, needs=NEEDS, once=True)
            except ApiError as error:
                if pause is None or not error.may_have_landed:
                    raise
                sleep(pause)
                continue
        return


def _find(github: GitHub, pull: PullRequest, config: str) -> Comment | None:
    return next(github.marked(Comment, f"issues/{pull.number}/comments", _marker(config), needs=NEEDS), None)


def _marker(config: str) -> str:
    return f"<!-- evalverdict {quote(config)} "
