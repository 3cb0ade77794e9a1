"""Tells GitHub a verdict: the job summary, the commit status and the comment."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from gate.core.errors import GateError
from gate.core.settings import ACCEPT_LABEL
from gate.github import notes
from gate.github.acceptance import Accepted, Void, find_acceptance
from gate.github.channels import Channels
from gate.github.client import ApiError, Client
from gate.github.comment import Thread
from gate.github.event import Event
from gate.github.records import STATES, Record, Records, current, standing
from gate.github.shapes import PullRequest
from gate.github.shared_head import why_not_green
from gate.github.suggestions import suggest
from gate.verdict.format import Verdict


class Publisher:
    """Publishes one config's verdict. A call that GitHub refuses becomes a warning."""

    def __init__(self, client: Client, event: Event, config: str, channels: Channels) -> None:
        self._client = client
        self._event = event
        self._channels = channels
        self._records = Records(client, config)
        pull = event.pull
        self._thread = pull and Thread(client, pull.number, config, pull.head.sha)
        self._warned: set[str] = set()

    def publish(self, record: Record, report: str, *, is_news: bool) -> str:
        """Returns who accepted the verdict, if anyone did. Raises if it can't be this commit's check."""
        # Read now, not from the payload: a push, a label or a new base may have come while the suites ran.
        live = self._live_pull()
        if live and record.base and record.base != live.base.ref:
            raise GateError(
                f"The pull request's base changed from {record.base} to {live.base.ref} while this job ran, "
                "so its verdict doesn't count. If no new run starts, re-run this one."
            )
        label = self._find_label(live, record) if live and record.verdict != "pass" else None
        accepted_by = ""
        if isinstance(label, Accepted):
            record, accepted_by = replace(record, label_event=label.label_event), label.by

        statuses = self.read_records()
        obstacle = "" if record.blocks else why_not_green(self._client, self._event, record.job, statuses)
        # Where the token keeps no statuses, the comment remembers. These are only shown.
        records = _beside(record, statuses) or _beside(record, notes.records_in(self.read_comment()))
        others = _other_jobs(record, records)
        restated = standing(records, record.source) if record.repeated else None
        elsewhere = {item.source for item in others}
        earlier = [
            item for item in records if not (item.repeated or item is restated or item.source in elsewhere)
        ]
        text = self._channels.redact(notes.surround(report, self._event, record, earlier, label, obstacle))
        self._channels.summarise(text)
        self._keep_status(record, statuses, accepted_by, obstacle)
        if live:
            outranked = any(item.severity > record.severity for item in others)
            self._keep_comment(text, live, outranked=outranked, is_news=is_news or bool(obstacle))
        if obstacle:
            raise GateError(obstacle)
        return accepted_by

    def suggest(self, verdict: Verdict) -> None:
        """A suggestion on a commit that has been replaced would be out of date from the start."""
        if self._event.pull and any(cause.undo for suite in verdict.suites for cause in suite.causes):
            live = self._live_pull()
            if live and live.head.sha == self._event.commit:
                with self._allowed_to_fail("suggest undoing the edit"):
                    suggest(self._client, live.number, live.head.sha, verdict)

    def read_records(self) -> list[Record]:
        """The head commit's, for any pull request and base."""
        if self._event.pull:
            with self._allowed_to_fail("read this commit's earlier verdicts"):
                return self._records.read(self._event.pull.head.sha)
        return []

    def read_comment(self) -> str:
        if self._thread:
            with self._allowed_to_fail("read the comment"):
                return self._thread.text_for_this_commit()
        return ""

    def _find_label(self, live: PullRequest, record: Record) -> Accepted | Void | None:
        label = find_acceptance(
            self._client, self._event, self._records, live, record.key if record.kept else ""
        )
        if isinstance(label, Accepted):
            self._channels.annotate("notice", f"Accepted by {label.by} with the label {ACCEPT_LABEL}.")
        elif isinstance(label, Void):
            self._channels.annotate("warning", f"The label {ACCEPT_LABEL} doesn't count. {label.reason}")
        return label

    def _keep_status(self, record: Record, statuses: list[Record], accepted_by: str, obstacle: str) -> None:
        """Jobs that share the config share the status, so it shows the worst of their verdicts."""
        records = _beside(record, statuses)
        blocking = [item for item in _other_jobs(record, records) if item.blocks]
        worst = max([record, *blocking], key=lambda item: item.severity)
        state, note = STATES[worst.verdict], "" if worst is record else "Another job did not pass"
        if obstacle:
            state, note = "error", "Another pull request with this commit did not pass"
        elif accepted_by:
            state, note = "success", f"Accepted by {accepted_by}"

        own = [item for item in records if item.source == record.source]
        recorded = record.repeated and own and own[-1].label_event == record.label_event
        if recorded and statuses[-1] is records[-1] and statuses[-1].state == state:
            return
        if self._event.commit:
            with self._allowed_to_fail("record the verdict as a commit status"):
                self._records.write(self._event.commit, replace(record, state=state), note)

    def _keep_comment(self, text: str, live: PullRequest, *, outranked: bool, is_news: bool) -> None:
        if not self._thread:
            return
        if live.head.sha != self._event.commit:
            self._channels.say("The pull request has a newer commit, so its comment is left alone.")
        elif outranked:
            self._channels.say("Another job with this config has a worse verdict, and keeps the comment.")
        else:
            with self._allowed_to_fail("post the comment"):
                self._thread.post(text, create=is_news)

    def _live_pull(self) -> PullRequest | None:
        if number := self._event.number:
            with self._allowed_to_fail("read the pull request's current head, base and labels"):
                return self._client.pull(number)
        # A first attempt's payload is recent. A re-run's may be days old.
        return self._event.current_pull if self._event.attempt == 1 else None

    @contextmanager
    def _allowed_to_fail(self, deed: str) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            message = f"Can't {deed}. {error} The verdict is in the job summary."
            if self._event.lacks_secrets and error.status == 403:
                message += " A fork's or Dependabot's pull request gets a read-only token."
            if message not in self._warned:
                self._warned.add(message)
                self._channels.annotate("warning", message)


def _beside(record: Record, records: list[Record]) -> list[Record]:
    """Those for the same pull request and base."""
    return [item for item in records if (item.pull, item.base) == (record.pull, record.base)]


def _other_jobs(record: Record, records: list[Record]) -> list[Record]:
    return [item for item in current([*records, record]) if item.source != record.source]
