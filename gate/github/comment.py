"""The one comment that each config keeps on a pull request."""

from time import sleep
from urllib.parse import quote

from gate.github.client import PAUSES, ApiError, Client
from gate.github.shapes import Comment

NEEDS = "pull-requests: write"


class Thread:
    """Finds, creates and edits one config's comment."""

    def __init__(self, client: Client, number: int, config: str, commit: str) -> None:
        self._client = client
        self._path = f"issues/{number}/comments"
        self._marker = f"<!-- evalverdict {quote(config)} "
        self._first_line = f"{self._marker}{commit} -->\n"

    def text_for_this_commit(self) -> str:
        """For showing again, never for deciding: maintainers can edit it."""
        mine = self._find()
        body = mine.body.replace("\r\n", "\n") if mine else ""
        return body.removeprefix(self._first_line) if body.startswith(self._first_line) else ""

    def post(self, text: str, *, create: bool) -> None:
        for pause in PAUSES:
            try:
                return self._post(text, create)
            except _MaybePosted:
                sleep(pause)
        return self._post(text, create)

    def _post(self, text: str, create: bool) -> None:
        body = {"body": self._first_line + text}
        if mine := self._find():
            if mine.body != body["body"]:
                self._client.send("PATCH", f"issues/comments/{mine.id}", body, needs=NEEDS)
        elif create:
            try:
                self._client.send("POST", self._path, body, needs=NEEDS, once=True)
            except ApiError as error:
                raise (_MaybePosted(error.problem) if error.may_have_landed else error) from None

    def _find(self) -> Comment | None:
        # Anyone can paste the marker, so the author must match too.
        for page in self._client.pages(list[Comment], self._path, needs=NEEDS):
            for comment in page:
                if comment.body.startswith(self._marker) and self._client.is_me(comment.user):
                    return comment
        return None


class _MaybePosted(ApiError):
    """Creating a comment has no idempotency key, so look for it before trying again."""
