"""The action on a schedule: it runs `watch`, and keeps the config's issue."""

from contextlib import suppress
from dataclasses import replace

from gate import watch
from gate.core.digest import digest
from gate.core.settings import ACCEPT_LABEL
from gate.github.acceptance import Accepted, Void
from gate.github.client import ApiError
from gate.github.history import RESTARTED, wait_for_history
from gate.github.issue import WatchIssue
from gate.github.notes import REPORT_BYTES, about_void_label
from gate.github.revisions import gather_head
from gate.github.runs import workflow_has_passed
from gate.github.step import ActionStep
from gate.report.comment import render_comment
from gate.report.escape import span
from gate.report.files import write_reports
from gate.report.heading import headline
from gate.report.terminal import render_text
from gate.verdict.rules import overall
from gate.verdict.watch_format import WatchVerdict

FORGOTTEN = (
    "> [!NOTE]\n> The store has lost the nights before this drop, so a recovery can't be told from it. "
    f"To close this issue, add the label `{ACCEPT_LABEL}`."
)


class Watcher:
    """Runs one night of `watch` and tells GitHub."""

    def __init__(self, step: ActionStep) -> None:
        self._step = step
        self._matrix_id = "" if step.inputs.matrix in ("", "null") else digest(step.inputs.matrix)[:12]
        name = f"{step.inputs.config} {self._matrix_id}".strip()
        self._issue = WatchIssue(step.github, name)
        self._history_issue = WatchIssue(step.github, f"{name} history")
        self._restarted, self._restarted_by = False, ""

    def run(self) -> int:
        """Returns the exit status."""
        step, channels, label = self._step, self._step.channels, None
        with step.allowed_to_fail("see whether the drop was accepted"):
            label = self._issue.acceptance()
        accepted_by = label.by if isinstance(label, Accepted) else ""
        verdict = self._watch(accept=bool(accepted_by))
        text = channels.redact(self._surround(verdict, label))
        channels.say(render_text(verdict))
        channels.summarise(text)
        if verdict.verdict != "pass":
            channels.annotate("error", verdict.problem or headline(verdict))
        with step.allowed_to_fail("keep the issue"):
            self._keep_issue(verdict, text, accepted_by)
        channels.outputs |= {"verdict": verdict.verdict, "accepted-by": accepted_by or self._restarted_by}
        return verdict.exit_status

    def _watch(self, *, accept: bool) -> WatchVerdict:
        step, remote = self._step, self._step.remote()
        head = gather_head(remote)
        branch = watch.WatchedBranch(remote.log(head.head), remote.snapshots, self._matrix_id, self._start)
        verdict = watch.watch(step.job(head), step.progress, accept=accept, branch=branch)
        if verdict.problem:
            return verdict
        with step.allowed_to_fail("close the issue about the lost history"):
            self._history_issue.close(
                "### Started again" if self._restarted else "### ✅ The history is back"
            )
        if self._restarted and not self._restarted_by:
            verdict = replace(verdict, verdict=overall([verdict.verdict, "error"]), problem=RESTARTED)
            write_reports(verdict, step.inputs.out)
        return verdict

    def _start(self) -> None:
        """Lets a night with no history go ahead, or raises if a lost one may still come back."""
        self._restarted, file = workflow_has_passed(self._step.github), self._step.store.file
        with suppress(ApiError):
            self._restarted |= bool(self._issue.current)
        # If a store without the history was restored, waiting is no use: the next runs would get it too.
        if self._restarted and file and not (file.exists() and file.stat().st_size):
            self._restarted_by = wait_for_history(self._step.event, self._history_issue, file)

    def _surround(self, verdict: WatchVerdict, label: Accepted | Void | None) -> str:
        void = about_void_label(label) if isinstance(label, Void) else ""
        accepting = (
            "The issue closes when the score is back. To accept the new score, someone with write access can "
            f"add the label `{ACCEPT_LABEL}` to it, which the next run honours."
        )
        link = f"<sub>[Run and full report]({self._step.event.run_url})</sub>"
        report = render_comment(verdict, limit=REPORT_BYTES).strip()
        blocks = (void, report, accepting * (verdict.verdict == "hold"), link)
        return "\n\n".join(filter(None, blocks)) + "\n"

    def _keep_issue(self, verdict: WatchVerdict, text: str, accepted_by: str) -> None:
        run = f"[This run]({self._step.event.run_url})"
        if accepted_by and verdict.problem in (None, RESTARTED):
            self._issue.close(
                f"### ☑️ Accepted by {span(accepted_by)}\n\n{run} took the score below as the new baseline."
            )
        if verdict.verdict == "hold":
            title = self._step.channels.redact(headline(verdict)).removeprefix("Drop: ")
            # The issue names the history that first saw the drop. Only that one can see it recover.
            self._issue.report(title, text, self._issue.value or str(verdict.started))
        elif verdict.verdict == "pass" and self._issue.value == str(verdict.started):
            self._issue.close(f"### ✅ No drop any more\n\n{run} no longer sees it in today's cases.")
        elif verdict.verdict == "pass" or verdict.problem == RESTARTED:
            self._issue.add_note(FORGOTTEN)
