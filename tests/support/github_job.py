"""Plays GitHub's part around the action: merge commits, depth-1 checkouts and a job's variables."""

import itertools
import json
import re
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.support.github_server import TOKEN, GitHubServer
from tests.support.github_state import REPOSITORY, Pull
from tests.support.repo import Repo

ACTION = yaml.safe_load((Path(__file__).parents[2] / "action.yml").read_text())
COMPOSITE = yaml.safe_load((Path(__file__).parents[2] / "composite/action.yml").read_text())


@dataclass
class Trigger:
    """An event. Running it twice is a re-run: the same commit and the same payload."""

    name: str
    payload: dict
    sha: str
    run_id: int
    attempts: int = 0
    read_only: bool = False


@dataclass
class Job:
    workspace: Path
    files: Path  # the payload, the summary and the outputs
    env: dict
    listed: dict  # its entry in GitHub's list of the run's jobs
    status: int | None = None
    log: str = ""

    @property
    def summary(self):
        return (self.files / "summary").read_text()

    @property
    def outputs(self):
        return dict(line.split("=", 1) for line in (self.files / "output").read_text().splitlines())

    @property
    def verdict(self):
        return json.loads((self.workspace / self.outputs["out"] / "verdict.json").read_text())

    @property
    def commands(self):
        """The lines that a runner would obey."""
        return [line for line in re.split(r"[\r\n]", self.log) if re.search(r"^\s*::|##\[", line)]


def configure(repo, settings):
    """Written straight to the file, as starting git is most of these tests' cost."""
    with (repo.path / ".git/config").open("a") as file:
        file.write(f"[maintenance]\nauto = false\n{settings}\n")


def _defaults(matrix):
    """action.yml's defaults, as the runner fills them in."""
    values = {"${{ github.token }}": TOKEN, "${{ toJSON(matrix) }}": json.dumps(matrix, indent=2)}
    defaults = {name: declared.get("default", "") for name, declared in ACTION["inputs"].items()}
    return {name: values.get(default, default) for name, default in defaults.items()}


class Hub:
    """`origin` stands for the repository on GitHub."""

    def __init__(self, origin: Repo, folder: Path, tls=None):
        self.origin = origin
        self.server = GitHubServer(origin.path / ".git", tls)
        self.state = self.server.state
        self._folders = (folder / f"job-{number}" for number in itertools.count())
        self._merges = {}  # GitHub keeps a test merge until either side moves
        configure(origin, "[uploadpack]\nallowFilter = true\nallowAnySHA1InWant = true")

    def commit(self, files, *, on="main"):
        """A commit on top of `on`, which stays where it is."""
        self.origin.git("checkout", "--quiet", "--detach", on)
        return self.origin.commit(files)

    def advance_main(self, files):
        self.origin.git("update-ref", "refs/heads/main", commit := self.commit(files))
        return commit

    def open(self, files=None, *, head=None, branch="change", **fields):
        base = self.origin.git("rev-parse", fields.get("base_branch", "main"))
        return Pull(self.state, head=head or self.commit(files), base=base, branch=branch, **fields)

    def push(self, pull, files):
        return self.trigger(pull.push(self.commit(files, on=pull.head)))

    def retarget(self, pull, branch):
        return self.trigger(pull.retarget(branch, self.origin.git("rev-parse", branch)))

    def trigger(self, payload):
        """The pull_request event for one of a Pull's payloads."""
        pull = payload["pull_request"]
        outside = pull["head"]["repo"]["full_name"] != REPOSITORY or pull["user"]["type"] == "Bot"
        merge = self._merge(pull["base"]["ref"], pull["head"]["sha"])
        return Trigger("pull_request", payload, merge, self.state.run_of(payload), read_only=outside)

    def enqueue(self, pull):
        base, head = self.origin.git("rev-parse", "main"), self._merge("main", pull.head)
        ref = f"refs/heads/gh-readonly-queue/main/pr-{pull.number}-{base}"
        group = {"base_sha": base, "head_sha": head, "head_ref": ref, "base_ref": "refs/heads/main"}
        payload = {"action": "checks_requested", "merge_group": group}
        return Trigger("merge_group", payload, head, next(self.state.ids))

    def pushed(self, before, after):
        payload = {"before": before, "after": after, "repository": {"default_branch": "main"}}
        return Trigger("push", payload, after, next(self.state.ids))

    def scheduled(self, name="schedule"):
        payload = {"repository": {"default_branch": "main"}}
        return Trigger(name, payload, self.origin.git("rev-parse", "main"), next(self.state.ids))

    def job(self, trigger, inputs, *, ref=None, fetch=(), matrix=None, name=None):
        """A fresh job after actions/checkout with `persist-credentials: false`, before the action runs."""
        folder = next(self._folders)
        checkout, files = Repo(folder / "workspace"), folder / "files"
        configure(checkout, f'[remote "origin"]\nurl = {self.origin.path.as_uri()}')
        checkout.git("fetch", "--quiet", "--depth=1", *fetch, "origin", ref or trigger.sha)
        checkout.git("checkout", "--quiet", "--detach", "FETCH_HEAD")
        checkout.git("remote", "set-url", "origin", f"{self.server.url}/{REPOSITORY}")
        files.mkdir()
        (files / "event.json").write_text(json.dumps(trigger.payload))
        (files / "summary").touch()
        (files / "output").touch()
        trigger.attempts += 1
        if trigger.read_only:
            self.server.permissions = dict.fromkeys(self.server.permissions, "read")
        job_id = "shard" if "shard" in inputs else "evalverdict"
        name = name or (f"{job_id} ({', '.join(map(str, matrix.values()))})" if matrix else job_id)
        listed = self.state.start_job(trigger.run_id, trigger.attempts, name)
        env = {
            "RUNNER_NAME": listed["runner_name"],
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": self.server.api_url,
            "GITHUB_GRAPHQL_URL": f"{self.server.url}/api/graphql",
            "GITHUB_SERVER_URL": self.server.url,
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_EVENT_NAME": trigger.name,
            "GITHUB_WORKFLOW": "evalverdict",
            "GITHUB_JOB": job_id,
            "GITHUB_WORKFLOW_REF": f"{REPOSITORY}/.github/workflows/evalverdict.yml@refs/pull/7/merge",
            "GITHUB_ACTION": "__OWNER_evalverdict",
            "GITHUB_SHA": trigger.sha,
            "GITHUB_RUN_ID": str(trigger.run_id),
            "GITHUB_RUN_ATTEMPT": str(trigger.attempts),
            "GITHUB_WORKSPACE": str(checkout.path),
            "GITHUB_EVENT_PATH": str(files / "event.json"),
            "GITHUB_STEP_SUMMARY": str(files / "summary"),
            "GITHUB_OUTPUT": str(files / "output"),
        }
        given = _defaults(matrix) | inputs
        return Job(checkout.path, files, env | {f"INPUT_{k.upper()}": v for k, v in given.items()}, listed)

    def _merge(self, base, head):
        base = self.origin.git("rev-parse", base)
        if (base, head) not in self._merges:
            tree = self.origin.git("merge-tree", "--write-tree", base, head)
            self._merges[base, head] = self.origin.git(
                "commit-tree", tree, "-p", base, "-p", head, "-m", "Merge"
            )
        return self._merges[base, head]
