"""The activities for a change: judging it, running one shard of it, and repeating its verdict."""

import traceback
from dataclasses import replace

from gate import commands
from gate.core.errors import GateError
from gate.core.redaction import Redactor
from gate.github import notes, publisher, shards
from gate.github.channels import Level
from gate.github.identity import Identity
from gate.github.records import Record, fit
from gate.github.revisions import Revisions, gather
from gate.github.step import ActionStep
from gate.github.suggestions import suggest
from gate.report.cause import cause_sentence
from gate.report.comment import render_comment
from gate.report.files import write_reports
from gate.report.heading import headline
from gate.report.prose import as_plain
from gate.report.terminal import render_text
from gate.verdict.format import Verdict


def judge(step: ActionStep, identity: Identity) -> int:
    """Publishes the verdict of a run, or of the shards' logs, and returns the exit status."""
    verdict, revisions, signatures = _evaluate(step)
    assert verdict  # only a shard has none
    event, pull = step.event, step.event.current_pull
    if advice := notes.advice_on_keys(verdict, event, step.inputs.env):
        # Code that fails for want of a key says nothing about the base.
        verdict = replace(verdict, suites=tuple(replace(each, base_broken=False) for each in verdict.suites))
    step.channels.say(render_text(verdict))
    record = Record(
        verdict=verdict.verdict,
        headline=fit(step.channels.redact(headline(verdict))),
        run_url=event.run_url,
        pull=event.number,
        base=pull.base.ref if pull else "",
        job=identity.job,
        source=identity.source,
        key=verdict.key or "",
        kept=bool(verdict.kept),
    )
    if identity.can_claim(record):
        record = replace(record, shards=signatures)
    report = render_comment(verdict, limit=notes.REPORT_BYTES, can_be_accepted=bool(pull))
    if advice:
        step.channels.say(advice)
        report = f"> [!NOTE]\n> {advice}\n\n{report}"
    accepted_by = publisher.publish(step, record, report, is_news=verdict.has_news)
    _annotate(step, verdict, revisions, "warning" if accepted_by else "error")
    if not accepted_by:
        suggest(step, verdict)
    return _conclude(step, record, accepted_by)


def run_shard(step: ActionStep, identity: Identity) -> None:
    verdict, _, _ = _evaluate(step)
    shards.sign(step.inputs.out, identity.signature)
    if verdict:
        step.channels.say(render_text(verdict))
        raise GateError(_problems(verdict) or "This shard could not finish.")
    step.channels.say("This shard's log is whole. The job with the input `merge` gives the verdict.")


def repeat(step: ActionStep, recorded: Record) -> int:
    """Publishes a recorded verdict again, under today's labels, and returns the exit status."""
    record = replace(recorded, label_event=None, repeated=True)
    report = notes.report_of(record, publisher.read_comment(step))
    accepted_by = publisher.publish(step, record, report, is_news=record.verdict != "pass")
    if record.verdict != "pass" and not accepted_by:
        step.channels.annotate("error", record.headline)
    return _conclude(step, record, accepted_by)


def _evaluate(step: ActionStep) -> tuple[Verdict | None, Revisions | None, tuple[str, ...]]:
    """The verdict (None for a shard that finished), the commits, and the merged shards' signatures."""
    inputs = step.inputs
    try:
        revisions = gather(step.event, step.remote())
        if inputs.merge:
            verdict, signatures = shards.merge(inputs, revisions)
            return verdict, revisions, signatures
        return commands.run(step.job(revisions), step.progress), revisions, ()
    except GateError as error:
        problem = str(error)
    except Exception:
        # As a verdict, a crash replaces an earlier pass in the comment, and the label can get past it.
        problem = f"evalverdict crashed. Please report this.\n{traceback.format_exc(-4)}"
    problem = Redactor.from_env(inputs.env).text(problem)
    verdict = Verdict(verdict="error", problem=problem, config=inputs.config)
    write_reports(verdict, inputs.out)
    return verdict, None, ()


def _annotate(step: ActionStep, verdict: Verdict, revisions: Revisions | None, level: Level) -> None:
    for suite in verdict.suites:
        if revisions and (suite.verdict == "hold" or suite.causes):
            message = headline(replace(verdict, verdict="hold", suites=(suite,)))
            if suite.cause_search:
                message += f". {as_plain(cause_sentence(suite))}"
            places = [(cause.file, cause.line) for cause in suite.causes]
            places = places or [(file, revisions.first_changed_line(file)) for file in suite.changed_files]
            for file, line in dict.fromkeys(places):
                step.channels.annotate(level, message, file=file, line=line)
            if not places:
                step.channels.annotate(level, message)
    if verdict.verdict == "error":
        step.channels.annotate(level, _problems(verdict) or headline(verdict))


def _conclude(step: ActionStep, record: Record, accepted_by: str) -> int:
    step.channels.outputs |= {"verdict": record.verdict, "accepted-by": accepted_by}
    return 0 if accepted_by else Verdict(verdict=record.verdict).exit_status


def _problems(verdict: Verdict) -> str:
    found = (verdict.problem, *(suite.problem for suite in verdict.suites))
    return "\n".join(dict.fromkeys(problem for problem in found if problem))
