"""The action's entry point. Nothing that GitHub's API refuses can turn a hold into a pass."""

from collections.abc import Mapping

from gate.core.errors import GateError
from gate.engine.progress import Progress
from gate.github import evaluate, publisher, recording
from gate.github.activity import Repeat, choose
from gate.github.channels import Channels
from gate.github.identity import identify
from gate.github.step import ActionStep, open_step
from gate.github.watching import Watcher
from gate.report.comment import render_comment
from gate.verdict.format import Verdict


def main(env: Mapping[str, str], progress: Progress) -> int:
    """Runs the action, and returns its exit status."""
    channels = Channels(env)
    try:
        with open_step(env, channels, progress) as step:
            return _act(step)
    except GateError as error:
        verdict = Verdict(verdict="error", problem=channels.redact(str(error)))
        channels.annotate("error", str(error))
        channels.summarise(render_comment(verdict))
        return verdict.exit_status
    finally:
        channels.write_outputs()


def _act(step: ActionStep) -> int:
    identity = identify(step.inputs, step.github)
    statuses = publisher.read_statuses(step) if step.event.brings_no_commit else []
    match choose(step.event, step.inputs, identity, statuses):
        case "watch":
            return Watcher(step).run()
        case "record":
            recording.record(step)
        case "judge":
            return evaluate.judge(step, identity)
        case "run-shard":
            evaluate.run_shard(step, identity)
        case Repeat(record, publish):
            step.channels.say(f"This commit was judged against this base already: {record.headline}")
            if publish:
                return evaluate.repeat(step, record)
        case "skip-closed":
            if conflict := publisher.held_elsewhere(step, identity.job, statuses):
                raise GateError(conflict)
            step.channels.say("The pull request is closed, so there is nothing to judge.")
    step.channels.outputs |= {"verdict": "", "accepted-by": ""}
    return 0
