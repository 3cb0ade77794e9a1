"""The action's steps. Nothing that GitHub's API refuses can turn a hold into a pass."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from gate.calls.store import Store
from gate.core.errors import GateError
from gate.github import notes, shards
from gate.github.certificates import ca_bundle
from gate.github.channels import Channels, Level, owned_like
from gate.github.client import ApiError, Client
from gate.github.evaluate import Evaluation, evaluate
from gate.github.event import Event, read_event
from gate.github.identity import identify
from gate.github.inputs import Inputs, read_inputs
from gate.github.publisher import Publisher
from gate.github.records import Record, fit
from gate.github.repeats import can_claim, to_repeat
from gate.github.runs import Runs
from gate.github.shapes import PullRequest
from gate.github.shared_head import why_not_green
from gate.github.watching import Watcher
from gate.report.cause import cause_sentence
from gate.report.comment import render_comment
from gate.report.heading import headline
from gate.report.prose import as_plain
from gate.report.terminal import render_text
from gate.run.progress import Progress
from gate.verdict.format import Verdict

CONTAINER_HOME = Path("/github/home")
OWN_HOME = (
    "`~` is the container's own home folder, which steps outside a container don't see. "
    "Put `store` and `out` in the workspace or under `runner.temp`."
)


def main(env: Mapping[str, str], progress: Progress) -> int:
    """Runs the action, and returns its exit status."""
    channels = Channels(env)
    outputs = {"verdict": "error", "store-changed": "false"}  # these stand after a crash or a cancellation
    try:
        inputs, event = read_inputs(env), read_event(env)
        inside = inputs.out.is_relative_to(inputs.workspace)
        # The container's path to the workspace means nothing to later steps.
        outputs["out"] = (inputs.out.relative_to(inputs.workspace) if inside else inputs.out).as_posix()
        warn = partial(channels.annotate, "warning")
        if any(folder and folder.is_relative_to(CONTAINER_HOME) for folder in (inputs.store, inputs.out)):
            warn(OWN_HOME)
        # A fork could have planted entries in its own cache. A re-run is asked for to get new answers.
        fresh = event.attempt > 1 and not event.is_watch
        store = Store(None if event.lacks_secrets else inputs.store, fresh=fresh, warn=warn)
        with (
            owned_like(inputs.workspace, inputs.out, inputs.store),
            _noting_changes(store, outputs),
            ca_bundle(env, event.server_url, warn) as bundle,
        ):
            if event.is_watch:
                night, accepted_by = Watcher(inputs, event, channels, bundle).run(store, progress)
                outputs |= {"verdict": night.verdict, "accepted-by": accepted_by}
                return night.exit_status
            record, accepted_by = _Action(inputs, event, channels, bundle).run(store, progress)
        outputs |= {"verdict": record.verdict if record else "", "accepted-by": accepted_by}
        return 0 if accepted_by or not record else Verdict(verdict=record.verdict).exit_status
    except GateError as error:
        verdict = Verdict(verdict="error", problem=channels.redact(str(error)))
        channels.annotate("error", str(error))
        channels.summarise(render_comment(verdict))
        return verdict.exit_status
    finally:
        channels.set_outputs(outputs)


@contextmanager
def _noting_changes(store: Store, outputs: dict[str, str]) -> Iterator[None]:
    """Sets the output `store-changed` if the block writes to the store."""

    def modified_at() -> int | None:
        return store.file.stat().st_mtime_ns if store.file and os.access(store.file, os.R_OK) else None

    before = modified_at()
    try:
        yield
    finally:
        if modified_at() not in (before, None):
            outputs["store-changed"] = "true"


def _caught_up(event: Event, client: Client) -> Event:
    """A run may have waited, or be a re-run, so the pull request's base and state are read afresh."""
    if event.pull:
        with suppress(ApiError):  # the publisher asks again, and warns
            return event.updated(client.pull(event.pull.number))
    return event


class _Action:
    def __init__(self, inputs: Inputs, event: Event, channels: Channels, bundle: Path | None) -> None:
        client = Client(event, inputs.token, bundle)
        self._client = client
        self._inputs = inputs
        self._event = _caught_up(event, client)
        self._channels = channels
        self._bundle = bundle
        self._identity = identify(inputs, self._event, Runs(client, self._event))
        self._publisher = Publisher(client, self._event, inputs.config, channels)

    def run(self, store: Store, progress: Progress) -> tuple[Record | None, str]:
        """The verdict, which a shard leaves open, and who accepted it."""
        if (pull := self._event.current_pull) and self._event.brings_no_commit:
            statuses = self._publisher.read_records()
            records = [record for record in statuses if record.is_for(pull)]
            if recorded := to_repeat(records, self._identity, self._inputs, self._event):
                return self._repeat(recorded)
            if pull.state == "closed":
                self._leave_unjudged(pull, statuses)
                return None, ""
        evaluation = evaluate(self._inputs, self._event, store, self._bundle, progress)
        if self._inputs.shard:
            shards.sign(self._inputs.out, self._identity.source)
        if evaluation is None:
            self._channels.say("This shard's log is whole. The job with the input `merge` gives the verdict.")
            return None, ""
        self._channels.say(render_text(evaluation.verdict))
        if self._inputs.shard:
            raise GateError(_problems(evaluation.verdict) or "This shard could not finish.")
        return self._announce(evaluation)

    def _announce(self, evaluation: Evaluation) -> tuple[Record, str]:
        verdict, pull = evaluation.verdict, self._event.current_pull
        record = Record(
            verdict=verdict.verdict,
            headline=fit(self._channels.redact(headline(verdict))),
            run_url=self._event.run_url,
            pull=self._event.number,
            base=pull.base.ref if pull else "",
            job=self._identity.job,
            source=self._identity.source,
            key=verdict.key or "",
            kept=bool(verdict.kept),
        )
        if can_claim(self._identity, record):
            record = replace(record, shards=evaluation.shards)
        report = render_comment(verdict, limit=notes.REPORT_BYTES, can_be_accepted=bool(self._event.pull))
        if advice := notes.advice_on_keys(verdict, self._event, self._inputs):
            self._channels.say(advice)
            report = f"{report.rstrip()}\n\n{advice}"
        accepted_by = self._publisher.publish(record, report, is_news=verdict.has_news)
        self._annotate(evaluation, accepted=bool(accepted_by))
        if not accepted_by:
            self._publisher.suggest(verdict)
        return record, accepted_by

    def _repeat(self, recorded: Record) -> tuple[Record | None, str]:
        record = replace(recorded, label_event=None, repeated=True)
        self._channels.say(f"This commit was judged against this base already: {record.headline}")
        if self._inputs.shard:
            return None, ""
        report = notes.report_of(record, self._publisher.read_comment())
        accepted_by = self._publisher.publish(record, report, is_news=record.verdict != "pass")
        if record.verdict != "pass" and not accepted_by:
            self._channels.annotate("error", record.headline)
        return record, accepted_by

    def _leave_unjudged(self, pull: PullRequest, statuses: list[Record]) -> None:
        # An unmerged commit can still be merged, so it gets no green check.
        if not (pull.merged or self._inputs.shard):
            raise GateError("The pull request is closed, and has no verdict on record. Reopen it to get one.")
        if obstacle := why_not_green(self._client, self._event, self._identity.job, statuses):
            raise GateError(obstacle)
        self._channels.say("The pull request is closed, so there is nothing to judge.")

    def _annotate(self, evaluation: Evaluation, *, accepted: bool) -> None:
        verdict = evaluation.verdict
        level: Level = "warning" if accepted else "error"
        for suite in verdict.suites:
            if suite.verdict == "hold" or suite.causes:
                message = headline(replace(verdict, verdict="hold", suites=(suite,)))
                if suite.cause_search:
                    message += f". {as_plain(cause_sentence(suite))}"
                places = [(cause.file, cause.line) for cause in suite.causes]
                places = places or [(file, evaluation.first_changes[file]) for file in suite.changed_files]
                for file, line in dict.fromkeys(places):
                    self._channels.annotate(level, message, file=file, line=line)
                if not places:
                    self._channels.annotate(level, message)
        if verdict.verdict == "error":
            self._channels.annotate(level, _problems(verdict) or headline(verdict))


def _problems(verdict: Verdict) -> str:
    found = (verdict.problem, *(suite.problem for suite in verdict.suites))
    return "\n".join(dict.fromkeys(problem for problem in found if problem))
