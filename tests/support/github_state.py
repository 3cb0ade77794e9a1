"""What the loopback GitHub remembers, in the shapes of GitHub's API, less the fields that no test needs."""

import itertools
from collections import defaultdict
from datetime import UTC, datetime, timedelta

REPOSITORY = "acme/shop"
BOT = "github-actions[bot]"


def user(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


class State:
    def __init__(self):
        self.roles = {"maintainer": "maintain", "author": "write", "triager": "triage", "stranger": "read"}
        self.pulls, self.issues = {}, {}
        self.statuses = defaultdict(list)  # by commit, oldest first
        self.runs = []
        self.workflow_runs = defaultdict(list)  # the finished ones, by the workflow's file name
        self.started = []  # each payload, with the id of the run that it started
        self.jobs = defaultdict(dict)  # by run and attempt, then by name
        self.ids = itertools.count(1001)
        self.step = timedelta(seconds=5)
        self._time = datetime(2026, 1, 1, tzinfo=UTC)

    def now(self):
        """Each reading is `step` later than the last."""
        self._time += self.step
        return self._time.strftime("%Y-%m-%dT%H:%M:%SZ")

    def add_status(self, commit, login, **fields):
        status = {"id": next(self.ids), "creator": user(login), "created_at": self.now(), **fields}
        self.statuses[commit].append(status)
        return status

    def run_of(self, payload):
        return next(run_id for sent, run_id in self.started if sent is payload)

    def start_job(self, run_id, attempt=1, name="evalverdict"):
        job = {"name": name, "runner_name": f"runner {next(self.ids)}", "status": "in_progress"}
        self.jobs[run_id, attempt][name] = job
        job |= {"conclusion": None, "completed_at": None}
        return job

    def end_job(self, job, conclusion):
        job |= {"status": "completed", "conclusion": conclusion, "completed_at": self.now()}


class Issue:
    def __init__(self, state, author, **fields):
        self._state, self.events = state, []
        self.fields = {
            "number": next(state.ids),
            "user": user(author),
            "state": "open",
            "labels": [],
            **fields,
        }
        state.issues[self.fields["number"]] = self

    def shape(self):
        return dict(self.fields)

    def label(self, name, by):
        self.fields["labels"] = [{"name": name}]
        event = {"id": next(self._state.ids), "event": "labeled", "actor": user(by), "label": {"name": name}}
        self.events.append(event | {"created_at": self._state.now()})


class Pull:
    """Each change returns the payload that GitHub would send, and lists the workflow run that it starts."""

    def __init__(self, state, *, head, base, branch, base_branch="main", source=REPOSITORY, author="author"):
        self.state = state
        self.number = len(state.pulls) + 7
        self.head, self.base = head, base
        self.branch, self.base_branch = branch, base_branch
        self.source, self.author = source, author
        self.closed = self.merged = False
        self.labels, self.events, self.comments, self.review_comments = [], [], [], []
        self.created_at = self.updated_at = state.now()
        state.pulls[self.number] = self

    def shape(self):
        return {
            "number": self.number,
            "state": "closed" if self.closed else "open",
            "merged": self.merged,
            "user": user(self.author),
            "head": {"sha": self.head, "ref": self.branch, "repo": {"full_name": self.source}},
            "base": {"sha": self.base, "ref": self.base_branch, "repo": {"full_name": REPOSITORY}},
            "labels": [{"name": name} for name in self.labels],
            "created_at": self.created_at,
            "updated_at": self.updated_at,
        }

    def comment(self, login, body):
        self.comments.append({"id": next(self.state.ids), "user": login and user(login), "body": body})
        return self.comments[-1]

    def opened(self):
        return self._start_run("opened", self.author)

    def push(self, head, *, forced=False):
        self.head = head
        self.updated_at = self.state.now()
        if forced:
            self._log("head_ref_force_pushed", self.author, commit_id=head)
        return self._start_run("synchronize", self.author)

    def edit_title(self):
        self.updated_at = self.state.now()
        return self._start_run("edited", self.author, changes={"title": {"from": "Draft"}})

    def retarget(self, branch, base, *, event="base_ref_changed"):
        old = {"ref": {"from": self.base_branch}, "sha": {"from": self.base}}
        self.base_branch, self.base = branch, base
        self._log(event, self.author)
        return self._start_run("edited", self.author, changes={"base": old})

    def close(self, *, merged=False):
        self.closed, self.merged = True, merged
        self._log("closed", self.author)

    def reopen(self):
        self.close()
        self.closed = False
        self._log("reopened", self.author)
        return self._start_run("reopened", self.author)

    def label(self, name, by):
        self.labels.append(name)
        self._log("labeled", by, label={"name": name})
        return self._start_run("labeled", by, label={"name": name})

    def unlabel(self, name, by):
        self.labels.remove(name)
        self._log("unlabeled", by, label={"name": name})
        return self._start_run("unlabeled", by, label={"name": name})

    def _log(self, event, login, **fields):
        self.updated_at = self.state.now()
        entry = {"id": next(self.state.ids), "event": event, "actor": user(login), "commit_id": None}
        self.events.append(entry | {"created_at": self.updated_at} | fields)

    def _start_run(self, action, sender, **fields):
        self.state.runs.append(
            {
                "id": next(self.state.ids),
                "event": "pull_request",
                "head_sha": self.head,
                "head_branch": self.branch,
                "head_repository": {"full_name": self.source},
                "created_at": self.state.now(),
            }
        )
        payload = {"action": action, "sender": user(sender), "pull_request": self.shape(), **fields}
        self.state.started.append((payload, self.state.runs[-1]["id"]))
        return payload
