"""GitHub's API for one repository: retries, pages, and refusals that name the missing permission."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property, reduce
from operator import getitem
from pathlib import Path
from time import sleep, time
from typing import Any, TypeVar
from urllib.parse import urlencode, urlsplit

import requests
from pydantic import TypeAdapter

from gate.core.errors import GateError
from gate.github.event import Event
from gate.github.shapes import Comment, Issue, PullRequest, User

T = TypeVar("T")
P = TypeVar("P", Comment, Issue)

PAUSES = (0.5, 2.0, 5.0)  # seconds before each retry, unless GitHub names a time
LONGEST_PAUSE = 120.0
TIMEOUT = 30.0
DEFAULT_LOGIN = "github-actions[bot]"
UNTRUSTED = (
    "GitHub's certificate isn't trusted. If a private authority signed it, name that in SSL_CERT_FILE."
)


class ApiError(GateError):
    """GitHub refused a request, or could not be reached."""

    def __init__(self, problem: str, status: int | None = None) -> None:
        super().__init__(problem)
        self.status = status  # None when no usable answer came

    @property
    def may_have_landed(self) -> bool:
        return self.status is None or self.status >= 500


class GitHub:
    """Paths are relative to the repository. `needs` is the permission that a call takes."""

    def __init__(self, event: Event, token: str, ca_bundle: Path | None = None) -> None:
        self.event, self.ca_bundle, self._token = event, ca_bundle, token
        self._root = f"{event.api_url}/repos/{event.repository}"

    def get(self, shape: type[T], path: str, *inside: str, needs: str | None = None) -> T:
        return _parse(shape, self._request("GET", f"{self._root}/{path}", needs), *inside)

    def pull(self, number: int) -> PullRequest:
        return self.get(PullRequest, f"pulls/{number}", needs="pull-requests: read")

    def items(self, shape: type[T], path: str, *inside: str, needs: str, **query: str) -> Iterator[T]:
        """Yields a list's items, page by page. `inside` is the field of a page that holds them, if any."""
        url: str | None = f"{self._root}/{path}?{urlencode({**query, 'per_page': 100})}"
        while url:
            if urlsplit(url)[:2] != urlsplit(self._root)[:2]:
                raise ApiError("GitHub's next page is on another host, which must not get the token.")
            response = self._request("GET", url, needs)
            yield from _parse(list[shape], response, *inside)  # type: ignore[valid-type]
            url = response.links.get("next", {}).get("url")

    def marked(self, shape: type[P], path: str, marker: str, *, needs: str, **query: str) -> Iterator[P]:
        """Yields this token's own posts that start with `marker`, which anyone else could paste."""
        for post in self.items(shape, path, needs=needs, **query):
            if (post.body or "").startswith(marker) and self.is_me(post.user):
                yield post

    def send(
        self, method: str, path: str, body: Mapping[str, object], *, needs: str, once: bool = False
    ) -> None:
        """With `once`, a request that may have landed is not sent again."""
        self._request(method, f"{self._root}/{path}", needs, once=once, json=body)

    def is_me(self, user: User | None) -> bool:
        return user is not None and user.login == self.login

    @cached_property
    def login(self) -> str:
        # GraphQL names any token's owner. REST's /user refuses a workflow's or an app's token.
        query = {"query": "{ viewer { login } }"}
        with suppress(ApiError):
            response = self._request("POST", self.event.graphql_url, json=query)
            return _parse(str, response, "data", "viewer", "login")
        with suppress(ApiError):
            return _parse(str, self._request("GET", f"{self.event.api_url}/user"), "login")
        return DEFAULT_LOGIN

    def _request(
        self, method: str, url: str, needs: str | None = None, once: bool = False, **sent: Any
    ) -> requests.Response:
        if not self._token:
            raise ApiError("There is no token. Set the input `github-token`, or GITHUB_TOKEN.", 401)
        verify = str(self.ca_bundle) if self.ca_bundle else True
        for backoff in (*PAUSES, None):
            asked = None
            try:
                response = requests.request(
                    method, url, auth=self._sign, timeout=TIMEOUT, verify=verify, **sent
                )
            except requests.RequestException as cause:
                if "CERTIFICATE_VERIFY_FAILED" in str(cause):
                    raise ApiError(UNTRUSTED) from None
                error = ApiError(f"GitHub can't be reached ({type(cause).__name__}).")
            else:
                if response.ok:
                    return response
                asked = _asked_pause(response)
                error = _refusal(response, needs if asked is None else None)
            retry = not once if error.may_have_landed else asked is not None
            if not retry or backoff is None or (asked or 0) > LONGEST_PAUSE:
                break
            sleep(backoff if asked is None else asked)
        raise error

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        # As `auth`, so that a .netrc on the runner can't replace the token.
        request.headers["Authorization"] = f"Bearer {self._token}"
        request.headers["Accept"] = "application/vnd.github+json"
        request.headers["X-GitHub-Api-Version"] = "2022-11-28"
        request.headers["User-Agent"] = "evalverdict"
        return request


def _asked_pause(response: requests.Response) -> float | None:
    """The wait that GitHub asks for. A 403 is a rate limit as often as it is a refusal."""
    after, reset = (response.headers.get(name, "") for name in ("retry-after", "x-ratelimit-reset"))
    if after.isdecimal():
        return float(after)
    if response.status_code not in (403, 429):
        return None
    if response.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(0.0, int(reset) - time())
    return 60.0 if response.status_code == 429 or "rate limit" in response.text.lower() else None


def _refusal(response: requests.Response, needs: str | None) -> ApiError:
    try:
        message = str(response.json()["message"])
    except (ValueError, KeyError, TypeError):
        message = response.reason
    problem = f"GitHub answered {response.status_code} ({message[:200]})."
    if needs and response.status_code in (403, 404):
        problem += f" The job needs the permission `{needs}`."
    return ApiError(problem, response.status_code)


def _parse(shape: type[T], response: requests.Response, *inside: str) -> T:
    try:
        return TypeAdapter(shape).validate_python(reduce(getitem, inside, response.json()))
    except (ValueError, LookupError, TypeError):
        raise ApiError(f"GitHub's answer for {urlsplit(response.url).path} can't be read.") from None
