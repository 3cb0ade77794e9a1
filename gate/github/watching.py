"""The action on a schedule: it runs `watch`, and keeps the config's issue."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from gate import watch
from gate.core.digest import digest
from gate.core.errors import GateError
from gate.core.settings import ACCEPT_LABEL
from gate.engine.progress import Progress
from gate.github.acceptance import Accepted, Void, issue_acceptance
from gate.github.channels import Channels
from gate.github.client import ApiError, Client
from gate.github.evaluate import job_for
from gate.github.event import Event
from gate.github.inputs import Inputs
from gate.github.issue import DropIssue
from gate.github.notes import REPORT_BYTES, about_void_label
from gate.github.revisions import gather_branch
from gate.report.comment import render_comment
from gate.report.escape import span
from gate.report.heading import headline
from gate.report.terminal import render_text
from gate.store.file import Store
from gate.verdict.watch_format import WatchVerdict

FORGOTTEN = (
    "> [!NOTE]\n> The store has lost the nights before this drop, so a recovery can't be told from it. "
    f"To close this issue, add the label `{ACCEPT_LABEL}`."
)


class Watcher:
    """Runs one night of `watch` and tells GitHub. A call that GitHub refuses becomes a warning."""

    def __init__(self, inputs: Inputs, event: Event, channels: Channels, bundle: Path | None) -> None:
        self._inputs, self._event, self._channels, self._bundle = inputs, event, channels, bundle
        self._client = Client(event, inputs.token, bundle)
        self._matrix_id = "" if inputs.matrix in ("", "null") else digest(inputs.matrix)[:12]
        self._issue = DropIssue(self._client, f"{inputs.config} {self._matrix_id}".strip())

    def run(self, store: Store, progress: Progress) -> tuple[WatchVerdict, str]:
        """The verdict, and who accepted the level before it."""
        if self._inputs.shard or self._inputs.merge:
            raise GateError("`watch` has no shards. Leave out the inputs `shard` and `merge`.")
        if not self._event.is_on_default_branch:
            raise GateError("`watch` is for the default branch. Run the workflow from there.")
        label = None
        with self._allowed_to_fail("see whether the drop was accepted"):
            label = issue_acceptance(self._client, issue) if (issue := self._issue.current) else None
        accepted_by = label.by if isinstance(label, Accepted) else ""
        verdict = self._watch(store, progress, accept=bool(accepted_by))
        text = self._channels.redact(self._surround(verdict, label))
        self._channels.say(render_text(verdict))
        self._channels.summarise(text)
        if verdict.verdict != "pass":
            self._channels.annotate("error", headline(verdict))
        with self._allowed_to_fail("keep the issue"):
            self._keep_issue(verdict, text, accepted_by)
        return verdict, accepted_by

    def _watch(self, store: Store, progress: Progress, *, accept: bool) -> WatchVerdict:
        inputs = self._inputs
        with tempfile.TemporaryDirectory(prefix="evalverdict-") as scratch:
            found, branch = gather_branch(
                self._event, inputs.workspace, inputs.token, Path(scratch), self._bundle
            )
            job = job_for(inputs, found, store)
            return watch.watch(
                job, progress, accept=accept, branch=replace(branch, matrix_id=self._matrix_id)
            )

    def _surround(self, verdict: WatchVerdict, label: Accepted | Void | None) -> str:
        void = about_void_label(label) if isinstance(label, Void) else ""
        accepting = (
            "The issue closes when the score is back. To accept the new level, someone with write access can "
            f"add the label `{ACCEPT_LABEL}` to it, which the next run honours."
        )
        link = f"<sub>[Run and full report]({self._event.run_url})</sub>"
        report = render_comment(verdict, limit=REPORT_BYTES).strip()
        blocks = (void, report, accepting * (verdict.verdict == "hold"), link)
        return "\n\n".join(filter(None, blocks)) + "\n"

    def _keep_issue(self, verdict: WatchVerdict, text: str, accepted_by: str) -> None:
        run = f"[This run]({self._event.run_url})"
        if accepted_by and not verdict.problem:
            self._issue.close(
                f"### ☑️ Accepted by {span(accepted_by)}\n\n{run} took the level below as the new one."
            )
        if verdict.verdict == "hold":
            title = self._channels.redact(headline(verdict)).removeprefix("Drop: ")
            self._issue.report(f"evalverdict: {title}", text, verdict.started)
        elif verdict.verdict == "pass" and self._issue.is_from(verdict.started):
            self._issue.close(f"### ✅ Recovered\n\n{run} no longer sees the drop below.")
        elif verdict.verdict == "pass":
            self._issue.add_note(FORGOTTEN)

    @contextmanager
    def _allowed_to_fail(self, deed: str) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            self._channels.annotate("warning", f"Can't {deed}. {error} The result is in the job summary.")
