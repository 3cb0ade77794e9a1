"""The action on a schedule: it runs `watch`, and keeps the config's issue."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from gate import watch
from gate.calls.store import Store
from gate.core.digest import digest
from gate.core.errors import GateError
from gate.core.settings import ACCEPT_LABEL
from gate.github.acceptance import Accepted, Void, issue_acceptance
from gate.github.channels import Channels
from gate.github.client import ApiError, Client
from gate.github.evaluate import job_for
from gate.github.event import Event
from gate.github.history import RESTARTED, wait_for_history
from gate.github.inputs import Inputs
from gate.github.issue import WatchIssue
from gate.github.notes import about_void_label
from gate.github.revisions import gather_branch
from gate.github.runs import Runs
from gate.report.escape import span
from gate.report.watch_files import headline, render_markdown, render_text, write_watch
from gate.run.progress import Progress
from gate.verdict.rules import overall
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
        name = f"{inputs.config} {self._matrix_id}".strip()
        self._issue = WatchIssue(self._client, name)
        self._history_issue = WatchIssue(self._client, f"{name} history")
        self._restarted, self._restarted_by = False, ""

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
        with self._allowed_to_fail("close the issue about the lost history"):
            if not verdict.problem:
                self._history_issue.close(
                    "### Started again" if self._restarted else "### ✅ The history is back"
                )
        if self._restarted and not (self._restarted_by or verdict.problem):
            verdict = replace(verdict, verdict=overall([verdict.verdict, "error"]), problem=RESTARTED)
            write_watch(verdict, self._inputs.out)
        text = self._channels.redact(self._surround(verdict, label))
        self._channels.say(render_text(verdict))
        self._channels.summarise(text)
        if verdict.verdict != "pass":
            self._channels.annotate("error", verdict.problem or headline(verdict))
        with self._allowed_to_fail("keep the issue"):
            self._keep_issue(verdict, text, accepted_by)
        return verdict, accepted_by or self._restarted_by

    def _watch(self, store: Store, progress: Progress, *, accept: bool) -> WatchVerdict:
        inputs = self._inputs
        with tempfile.TemporaryDirectory(prefix="evalverdict-") as scratch:
            found, branch = gather_branch(
                self._event, inputs.workspace, inputs.token, Path(scratch), self._bundle
            )
            branch = replace(branch, matrix_id=self._matrix_id, on_no_history=lambda: self._start(store))
            return watch.watch(job_for(inputs, found, store), progress, accept=accept, branch=branch)

    def _start(self, store: Store) -> None:
        """Lets a night with no history go ahead, or raises if a lost one may still come back."""
        self._restarted = Runs(self._client, self._event).workflow_has_passed()
        with suppress(ApiError):
            self._restarted |= bool(self._issue.current)
        # If a store without the history was restored, the next runs would get that one too.
        if self._restarted and store.file and not (store.file.exists() and store.file.stat().st_size):
            self._restarted_by = wait_for_history(self._client, self._event, self._history_issue, store.file)

    def _surround(self, verdict: WatchVerdict, label: Accepted | Void | None) -> str:
        void = about_void_label(label) if isinstance(label, Void) else ""
        accepting = (
            "The issue closes when the score is back. To accept the new level, someone with write access can "
            f"add the label `{ACCEPT_LABEL}` to it, which the next run honours."
        )
        link = f"<sub>[Run and full report]({self._event.run_url})</sub>"
        blocks = (void, render_markdown(verdict).strip(), accepting * (verdict.verdict == "hold"), link)
        return "\n\n".join(filter(None, blocks)) + "\n"

    def _keep_issue(self, verdict: WatchVerdict, text: str, accepted_by: str) -> None:
        run = f"[This run]({self._event.run_url})"
        if accepted_by and verdict.problem in (None, RESTARTED):
            self._issue.close(
                f"### ☑️ Accepted by {span(accepted_by)}\n\n{run} took the level below as the new one."
            )
        if verdict.verdict == "hold":
            title = self._channels.redact(headline(verdict)).removeprefix("Drop: ")
            # The issue names the history that first saw the drop. Only that one can see it recover.
            self._issue.report(title, text, self._issue.value or str(verdict.started))
        elif verdict.verdict == "pass" and self._issue.value == str(verdict.started):
            self._issue.close(f"### ✅ Recovered\n\n{run} no longer sees the drop below.")
        elif verdict.verdict == "pass" or verdict.problem == RESTARTED:
            self._issue.add_note(FORGOTTEN)

    @contextmanager
    def _allowed_to_fail(self, deed: str) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            self._channels.annotate("warning", f"Can't {deed}. {error} The result is in the job summary.")
