"""Plays a workflow's own cache steps around the action, with a fake of actions/cache."""

import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import yaml


@dataclass
class Saved:
    ref: str
    key: str
    files: dict


class Cache:
    """Entries never change, and belong to a ref. A failed download is only a miss."""

    def __init__(self):
        self.entries = []  # oldest first
        self.warnings = []
        self.download = lambda files: files  # what arrives of an entry

    def restore(self, ref, folder, prefixes):
        for scope in (ref, "refs/heads/main"):
            for prefix in prefixes:
                if found := [e for e in self.entries if e.ref == scope and e.key.startswith(prefix)]:
                    for name, data in self.download(found[-1].files).items():
                        folder.mkdir(parents=True, exist_ok=True)
                        (folder / name).write_bytes(data)
                    return

    def save(self, ref, folder, key):
        if not folder.exists() or any((entry.ref, entry.key) == (ref, key) for entry in self.entries):
            self.warnings.append("Cache save failed.")
        else:
            self.entries.append(Saved(ref, key, {file.name: file.read_bytes() for file in folder.iterdir()}))


class Workflow:
    """A workflow of one job. Each run gets its permissions, and a new machine."""

    def __init__(self, file, text, hub, act, cache):
        self._file, self._hub, self._act, self._cache = file, hub, act, cache
        workflow = yaml.safe_load(text)
        self._name = workflow["name"]
        (job,) = workflow["jobs"].values()
        self.permissions = job["permissions"]
        self._restore, self._gate, self._save = (
            step for step in job["steps"] if re.search("/cache/|^OWNER/", step["uses"])
        )
        self._numbers = {}  # by run id

    def run(self, trigger, **inputs):
        hub = self._hub
        trigger = hub.trigger(trigger) if isinstance(trigger, dict) else trigger
        pull = trigger.payload.get("pull_request")
        ref = f"refs/pull/{pull['number']}/merge" if pull else "refs/heads/main"
        machine = Path(tempfile.mkdtemp(dir=hub.origin.path.parent))
        context = {
            "runner.temp": f"{machine}/temp",
            "github.workflow": self._name,
            "github.run_id": str(trigger.run_id),
            "github.run_attempt": str(trigger.attempts + 1),
        }
        env = {
            "HOME": f"{machine}/home",
            "RUNNER_TEMP": context["runner.temp"],
            "GITHUB_REF": ref,
            "GITHUB_RUN_NUMBER": str(self._numbers.setdefault(trigger.run_id, len(self._numbers) + 1)),
            "GITHUB_WORKFLOW_REF": f"acme/shop/.github/workflows/{self._file}@{ref}",
        }

        def given(step, name):
            text = re.sub(r"\$\{\{ (\S+) }}", lambda found: context[found[1]], step["with"][name])
            return re.sub("^~", env["HOME"], text)

        prefixes = [given(self._restore, "key"), *given(self._restore, "restore-keys").splitlines()]
        self._cache.restore(ref, Path(given(self._restore, "path")), prefixes)
        hub.server.permissions = dict(self.permissions)
        inputs = {name: value for name, value in self._gate["with"].items() if "${{" not in value} | inputs
        job = self._act(trigger, prepare=lambda job: job.env.update(env), **inputs)
        if self._saves_after(job):
            self._cache.save(ref, Path(given(self._save, "path")), given(self._save, "key"))
        run = {"id": trigger.run_id, "head_sha": trigger.sha, "created_at": hub.state.now()}
        hub.state.workflow_runs[self._file].append(run | {"conclusion": job.listed["conclusion"]})
        shutil.rmtree(machine)
        return job

    def _saves_after(self, job):
        condition = r"\$\{\{ !cancelled\(\)(?: && steps\.(\S+)\.outputs\.(\S+) == '(\w+)')? }}"
        step, output, value = re.fullmatch(condition, self._save["if"]).groups()
        return step is None or (step == self._gate["id"] and job.outputs.get(output) == value)
