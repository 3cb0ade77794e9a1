"""The action's steps. Nothing that GitHub's API refuses can turn a hold into a pass."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from gate.errors import GateError
from gate.github import notes, shards
from gate.github.acceptance import LABEL, Accepted, Void, find_acceptance
from gate.github.certificates import ca_bundle
from gate.github.client import ApiError, Client
from gate.github.comment import Thread
from gate.github.evaluate import Evaluation, evaluate
from gate.github.event import Event, read_event
from gate.github.inputs import Inputs, read_inputs
from gate.github.jobs import Identity, Jobs, identify
from gate.github.records import Record, Records, fit, standing
from gate.github.repeats import can_claim, to_repeat
from gate.github.runner import Level, Runner, owned_like
from gate.github.shapes import PullRequest
from gate.pipeline import Progress
from gate.report import headline, render_comment, render_text
from gate.verdict.model import Verdict


def main(env: Mapping[str, str], progress: Progress) -> int:
    """Runs the action, and returns its exit status."""
    runner = Runner(env)
    outputs = {"verdict": "error"}  # stands after a crash or a cancellation
    try:
        inputs, event = read_inputs(env), read_event(env)
        inside = inputs.out.is_relative_to(inputs.workspace)
        # The container's path to the workspace means nothing to later steps.
        outputs["out"] = (inputs.out.relative_to(inputs.workspace) if inside else inputs.out).as_posix()
        warn = partial(runner.annotate, "warning")
        with owned_like(inputs.workspace, inputs.out), ca_bundle(env, event.server_url, warn) as bundle:
            record, accepted_by = _Action(inputs, event, runner, bundle).run(progress)
        outputs |= {"verdict": record.verdict if record else "", "accepted-by": accepted_by}
        return 0 if accepted_by or not record else Verdict(verdict=record.verdict).exit_status
    except GateError as error:
        verdict = Verdict(verdict="error", problem=runner.redact(str(error)))
        runner.annotate("error", str(error))
        runner.summarise(render_comment(verdict))
        return verdict.exit_status
    finally:
        runner.set_outputs(outputs)


class _Action:
    def __init__(self, inputs: Inputs, event: Event, runner: Runner, bundle: Path | None) -> None:
        self._inputs = inputs
        self._event = event
        self._runner = runner
        self._bundle = bundle
        self._client = Client(event, inputs.token, bundle)
        self._jobs = Jobs(self._client, event)
        self._records = Records(self._client, event, inputs.config)
        pull = event.pull
        self._thread = pull and Thread(self._client, pull.number, inputs.config, pull.head.sha)
        self._warned: set[str] = set()

    @cached_property
    def _identity(self) -> Identity:
        return identify(self._inputs, self._event, self._jobs)

    def run(self, progress: Progress) -> tuple[Record | None, str]:
        """The verdict, which a shard leaves open, and who accepted it."""
        if self._event.is_about_a_label:
            records = self._read_records()
            if recorded := to_repeat(records, self._identity, self._inputs, self._event):
                return self._repeat(recorded, records)
        evaluation = evaluate(self._inputs, self._event, self._bundle, progress)
        if self._inputs.shard:
            shards.sign(self._inputs.out, self._identity.source)
        if evaluation is None:
            self._runner.say("This shard's log is whole. The job with the input `merge` gives the verdict.")
            return None, ""
        self._runner.say(render_text(evaluation.verdict))
        if self._inputs.shard:
            raise GateError(_problems(evaluation.verdict) or "This shard could not finish.")
        return self._announce(evaluation)

    def _announce(self, evaluation: Evaluation) -> tuple[Record, str]:
        verdict = evaluation.verdict
        record = Record(
            verdict=verdict.verdict,
            headline=fit(self._runner.redact(headline(verdict))),
            run_url=self._event.run_url,
            job=self._identity.job,
            source=self._identity.source,
        )
        if can_claim(self._identity, record):
            record = replace(record, shards=evaluation.shards)
        report = render_comment(verdict, limit=notes.REPORT_BYTES)
        if advice := notes.advice_on_keys(verdict, self._event, self._inputs):
            self._runner.say(advice)
            report = f"{report.rstrip()}\n\n{advice}"
        # Where the token keeps no statuses, the comment remembers. These are only shown.
        records = self._read_records() or notes.records_in(self._read_comment())
        accepted_by = self._publish(record, report, records, is_news=verdict.has_news)
        self._annotate(evaluation, accepted=bool(accepted_by))
        return record, accepted_by

    def _repeat(self, recorded: Record, records: list[Record]) -> tuple[Record | None, str]:
        record = replace(recorded, label_event=None, repeated=True)
        self._runner.say(f"A label changed, so this commit's recorded verdict stands: {record.headline}")
        if self._inputs.shard:
            return None, ""
        report = notes.report_of(record, self._read_comment())
        accepted_by = self._publish(record, report, records, is_news=record.verdict != "pass")
        if record.verdict != "pass" and not accepted_by:
            self._runner.annotate("error", record.headline)
        return record, accepted_by

    def _publish(self, record: Record, report: str, records: list[Record], *, is_news: bool) -> str:
        """Writes the summary, status and comment. Returns who accepted the verdict, if anyone did."""
        # Read now, not from the payload: a push or a label may have come while the suites ran.
        live = self._live_pull()
        label = None
        if live and record.verdict != "pass":
            label = find_acceptance(self._client, self._event, self._records, live)
        accepted_by = ""
        if isinstance(label, Accepted):
            record, accepted_by = replace(record, label_event=label.label_event), label.by
            self._runner.annotate("notice", f"Accepted by {label.by} with the label {LABEL}.")
        elif isinstance(label, Void):
            self._runner.annotate("warning", f"The label {LABEL} doesn't count. {label.reason}")

        siblings = [item for item in records if item.is_sibling_of(record)]
        restated = standing(records, record.source) if record.repeated else None
        earlier = [item for item in records if not (item.repeated or item is restated or item in siblings)]
        text = self._runner.redact(notes.surround(report, self._event, record, earlier, label))
        self._runner.summarise(text)
        self._keep_status(record, records, accepted_by)
        if live:
            outranked = any(item.severity > record.severity for item in siblings)
            self._keep_comment(text, live, outranked=outranked, is_news=is_news)
        return accepted_by

    def _keep_status(self, record: Record, records: list[Record], accepted_by: str) -> None:
        own = [item for item in records if item.source == record.source]
        already_recorded = record.repeated and record.label_event == own[-1].label_event
        if self._event.commit and not already_recorded:
            with self._allowed_to_fail("record the verdict as a commit status"):
                self._records.write(self._event.commit, record, accepted_by)

    def _keep_comment(self, text: str, live: PullRequest, *, outranked: bool, is_news: bool) -> None:
        if not self._thread:
            return
        if live.head.sha != self._event.commit:
            self._runner.say("The pull request has a newer commit, so its comment is left alone.")
        elif outranked:
            self._runner.say("Another job with this config has a worse verdict, and keeps the comment.")
        else:
            with self._allowed_to_fail("post the comment"):
                self._thread.post(text, create=is_news)

    def _annotate(self, evaluation: Evaluation, *, accepted: bool) -> None:
        verdict = evaluation.verdict
        level: Level = "warning" if accepted else "error"
        for suite in verdict.suites:
            if suite.verdict == "hold":
                message = headline(replace(verdict, verdict="hold", suites=(suite,)))
                for file in suite.changed_files:
                    self._runner.annotate(level, message, file=file, line=evaluation.first_changes[file])
                if not suite.changed_files:
                    self._runner.annotate(level, message)
        if verdict.verdict == "error":
            self._runner.annotate(level, _problems(verdict) or headline(verdict))

    def _read_records(self) -> list[Record]:
        if self._event.pull:
            with self._allowed_to_fail("read this commit's earlier verdicts"):
                return self._records.read(self._event.pull.head.sha)
        return []

    def _read_comment(self) -> str:
        if self._thread:
            with self._allowed_to_fail("read the comment"):
                return self._thread.text_for_this_commit()
        return ""

    def _live_pull(self) -> PullRequest | None:
        if number := self._event.number:
            with self._allowed_to_fail("read the pull request's current head and labels"):
                return self._client.get(PullRequest, f"pulls/{number}", needs="pull-requests: read")
        # A first attempt's payload is recent. A re-run's may be days old.
        return self._event.pull if self._event.attempt == 1 else None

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
                self._runner.annotate("warning", message)


def _problems(verdict: Verdict) -> str:
    found = (verdict.problem, *(suite.problem for suite in verdict.suites))
    return "\n".join(dict.fromkeys(problem for problem in found if problem))
