"""The action after a merge: it fills the store, posts nothing, and never fails the branch."""

import traceback

from gate import commands
from gate.core.errors import GateError
from gate.github.revisions import gather_head
from gate.github.step import ActionStep
from gate.verdict.recording import gaps, summary


def record(step: ActionStep) -> None:
    try:
        recorded = commands.record(step.job(gather_head(step.remote())), step.progress)
        step.channels.say(summary(recorded))
        problems = gaps(recorded)
    except GateError as error:
        problems = [str(error)]
    except Exception:
        problems = [f"evalverdict crashed. Please report this.\n{traceback.format_exc(-4)}"]
    for problem in problems:
        step.channels.annotate("warning", f"Some answers were not recorded. {problem}")
