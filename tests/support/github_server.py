"""A stateful loopback GitHub: one repository's API, and its git remote over HTTP.

`tests/github/check_openapi.py` checks these shapes against GitHub's own description.
"""

import base64
import itertools
import json
import os
import re
import subprocess
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.support.github_state import BOT, REPOSITORY, Issue, State, user

TOKEN = "ghs_test0123456789abcdefTOKEN"
WRITE_ALL = {"contents": "read", "pull-requests": "write", "statuses": "write", "actions": "read"}


@dataclass
class Reply:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


@dataclass
class Exchange:
    method: str
    path: str  # below the repository
    query: dict
    body: dict | None
    reply: Reply | None = None


def refusal(status, message, **headers):
    return Reply(status, {"message": message}, {k.replace("_", "-"): v for k, v in headers.items()})


class GitHubServer:
    """Serves the API below /api/v3, as GitHub Enterprise Server does, so a lost prefix shows."""

    def __init__(self, git_folder, tls=None):
        self.state = State()
        self.git_folder = git_folder
        self.login = BOT
        self.permissions = dict(WRITE_ALL)
        self.exchanges = []
        # Gets each Exchange and a function that serves it. Returns the Reply, or None to hang up.
        self.intercept = lambda exchange, serve: serve()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        self.api_url = f"{self.url}/api/v3"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def writes(self):
        return [exchange for exchange in self.exchanges if exchange.method != "GET"]

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def serve(self, exchange):
        if exchange.path == "/api/v3/user":
            if self.login.endswith("[bot]"):
                return refusal(403, "Resource not accessible by integration")
            return Reply(200, user(self.login))
        for method, pattern, scope, handler in self._routes():
            if method == exchange.method and (match := re.fullmatch(pattern, exchange.path)):
                allowed = ("read", "write") if method == "GET" else ("write",)
                if self.permissions.get(scope) not in allowed:
                    return refusal(403, "Resource not accessible by integration")
                return handler(exchange, *map(unquote, match.groups()))
        return refusal(404, "Not Found")

    def _routes(self):
        issue = f"issues/({'|'.join(map(str, self.state.issues)) or 'none'})"
        return [
            ("GET", r"issues", "issues", self._issues),
            ("POST", r"issues", "issues", self._create_issue),
            ("PATCH", issue, "issues", self._edit_issue),
            ("GET", f"{issue}/events", "issues", self._issue_events),
            ("GET", r"pulls/(\d+)", "pull-requests", self._pull),
            ("GET", r"pulls/(\d+)/comments", "pull-requests", self._review_comments),
            ("POST", r"pulls/(\d+)/comments", "pull-requests", self._create_review_comment),
            ("GET", r"issues/(\d+)/events", "pull-requests", self._events),
            ("GET", r"issues/(\d+)/comments", "pull-requests", self._comments),
            ("POST", r"issues/(\d+)/comments", "pull-requests", self._create_comment),
            ("PATCH", r"issues/comments/(\d+)", "pull-requests", self._edit_comment),
            ("GET", r"commits/(\w+)/statuses", "statuses", self._statuses),
            ("POST", r"statuses/(\w+)", "statuses", self._create_status),
            ("GET", r"collaborators/([^/]+)/permission", "contents", self._permission),
            ("GET", r"actions/runs", "actions", self._runs),
            ("GET", r"actions/workflows/([^/]+)/runs", "actions", self._workflow_runs),
            ("GET", r"actions/runs/(\d+)/attempts/(\d+)/jobs", "actions", self._jobs),
        ]

    def _issues(self, exchange):
        query = {"state": "open"} | exchange.query
        issues = [issue.shape() for issue in reversed(self.state.issues.values())]
        issues = [each for each in issues if query["state"] in ("all", each["state"])]
        return self._page(
            exchange, [each for each in issues if query.get("creator") in (None, each["user"]["login"])]
        )

    def _create_issue(self, exchange):
        return _too_long(exchange.body["body"]) or Reply(
            201, Issue(self.state, self.login, **exchange.body).shape()
        )

    def _edit_issue(self, exchange, number):
        (issue := self.state.issues[int(number)]).fields.update(exchange.body)
        return Reply(200, issue.shape())

    def _issue_events(self, exchange, number):
        return self._page(exchange, self.state.issues[int(number)].events)

    def _pull(self, exchange, number):
        return Reply(200, self.state.pulls[int(number)].shape())

    def _review_comments(self, exchange, number):
        return self._page(exchange, self.state.pulls[int(number)].review_comments)

    def _create_review_comment(self, exchange, number):
        """Its lines must lie in one hunk of the pull request's diff."""
        pull, body = self.state.pulls[int(number)], exchange.body
        git = ["git", "--git-dir", self.git_folder, "diff", f"{pull.base}...{body['commit_id']}"]
        diff = subprocess.run([*git, "--", body["path"]], capture_output=True, text=True).stdout
        hunks = [(int(a), int(size or 1)) for a, size in re.findall(r"^@@ \S+ \+(\d+),?(\d*)", diff, re.M)]
        first, last = body.get("start_line", body["line"]), body["line"]
        if body.get("start_line") == last or not any(a <= first <= last < a + size for a, size in hunks):
            return refusal(422, "Validation Failed")
        pull.review_comments.append({"id": next(self.state.ids), "user": user(self.login), **body})
        return Reply(201, pull.review_comments[-1])

    def _events(self, exchange, number):
        return self._page(exchange, self.state.pulls[int(number)].events)

    def _comments(self, exchange, number):
        return self._page(exchange, self.state.pulls[int(number)].comments)

    def _create_comment(self, exchange, number):
        body = exchange.body["body"]
        return _too_long(body) or Reply(201, self.state.pulls[int(number)].comment(self.login, body))

    def _edit_comment(self, exchange, id):
        comments = itertools.chain.from_iterable(pull.comments for pull in self.state.pulls.values())
        (comment,) = (comment for comment in comments if comment["id"] == int(id))
        if refused := _too_long(exchange.body["body"]):
            return refused
        comment["body"] = exchange.body["body"]
        return Reply(200, comment)

    def _statuses(self, exchange, commit):
        return self._page(exchange, self.state.statuses[commit][::-1])

    def _create_status(self, exchange, commit):
        description = exchange.body["description"]
        if len(description) > 140 or any(ord(char) > 0xFFFF for char in description):
            return refusal(422, "Validation Failed")
        return Reply(201, self.state.add_status(commit, self.login, **exchange.body))

    def _permission(self, exchange, login):
        if not (role := self.state.roles.get(login)):
            return refusal(404, "Not Found")
        permission = {"maintain": "write", "triage": "read"}.get(role, role)
        return Reply(200, {"permission": permission, "role_name": role, "user": user(login)})

    def _runs(self, exchange):
        runs = [run for run in self.state.runs[::-1] if run["head_branch"] == exchange.query["branch"]]
        page = self._page(exchange, runs)
        return Reply(200, {"total_count": len(runs), "workflow_runs": page.body}, page.headers)

    def _workflow_runs(self, exchange, file):
        runs = self.state.workflow_runs[file][::-1]
        runs = [run for run in runs if exchange.query.get("status") in (None, run["conclusion"])]
        page = self._page(exchange, runs)
        return Reply(200, {"total_count": len(runs), "workflow_runs": page.body}, page.headers)

    def _jobs(self, exchange, run_id, attempt):
        jobs = [dict(job) for job in self.state.jobs[int(run_id), int(attempt)].values()]
        page = self._page(exchange, jobs)
        return Reply(200, {"total_count": len(jobs), "jobs": page.body}, page.headers)

    def _page(self, exchange, items):
        size, page = min(100, int(exchange.query.get("per_page", 30))), int(exchange.query.get("page", 1))
        query = urlencode(exchange.query | {"page": page + 1})
        link = f'<{self.api_url}/repositories/1/{exchange.path}?{query}>; rel="next"'
        headers = {"Link": link} if len(items) > page * size else {}
        return Reply(200, items[(page - 1) * size : page * size], headers)


def _too_long(body):
    return refusal(422, "Body is too long") if len(body.encode()) > 65_535 else None


class _Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        url = urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        serve = self._api if url.path.startswith("/api/") else self._git
        if (reply := serve(self.server.github, url, sent)) is None:
            return
        data = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Type": "application/json", **reply.headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", len(data))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = handle_any

    def _api(self, github, url, sent):
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return refusal(401, "Bad credentials")
        if url.path == "/api/graphql":
            return Reply(200, {"data": {"viewer": {"login": github.login}}})
        path = re.sub(f"^/api/v3/(repos/{REPOSITORY}|repositories/1)/", "", url.path)
        exchange = Exchange(self.command, path, dict(parse_qsl(url.query)), json.loads(sent or "null"))
        github.exchanges.append(exchange)
        exchange.reply = github.intercept(exchange, lambda: github.serve(exchange))
        return exchange.reply

    def _git(self, github, url, sent):
        """A private repository: exactly one header, with the token, gets in."""
        basic = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
        if (
            self.headers.get_all("Authorization") != [f"Basic {basic}"]
            or "contents" not in github.permissions
        ):
            return Reply(401, b"", {"WWW-Authenticate": 'Basic realm="GitHub"'})
        cgi = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(github.git_folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "PATH_INFO": url.path.removeprefix(f"/{REPOSITORY}"),
            "QUERY_STRING": url.query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        output = subprocess.run(["git", "http-backend"], input=sent, env=cgi, capture_output=True).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return Reply(int(headers.pop("Status", "200")[:3]), body, headers)

    def log_message(self, *_):
        pass
