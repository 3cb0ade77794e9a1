"""What `watch` does when the store has none of its earlier nights.

actions/cache reports a failed download as a miss, and always restores the newest entry. So a store that was
started after a failed download would hide the intact one for good. The watch therefore waits before it
starts again, and counts the nights in an issue, which outlives the cache.
"""

import shutil
from contextlib import suppress
from pathlib import Path

from gate.core.errors import GateError
from gate.core.settings import ACCEPT_LABEL
from gate.github.acceptance import Accepted
from gate.github.client import ApiError
from gate.github.event import Event
from gate.github.issue import WatchIssue

NIGHTS_TO_WAIT = 2  # a longer wait outlasts a longer outage, but watches nothing after an eviction
LOST = "The watch has lost its history: this workflow has run before, but the store has no earlier night."
WAITING = f"{LOST} Nothing was measured or saved, in case only the cache's download failed."
ADVICE = (
    f"The watch carries on as soon as the store is back. After {NIGHTS_TO_WAIT} scheduled runs without it, "
    f"it starts again. To start again with the next run, add the label `{ACCEPT_LABEL}` to its issue."
)
RESTARTED = (
    f"{LOST} It has started again, and can't see a provider's drop from before tonight. That is expected "
    "once for a config that is new to the workflow. If it recurs, give this job a cache key of its own."
)


def wait_for_history(event: Event, issue: WatchIssue, store_file: Path) -> str:
    """Returns who asked to start again, if anyone did. Raises while the history may still come back."""
    try:
        if isinstance(label := issue.acceptance(), Accepted):
            return label.by
        missed = int(issue.value) if issue.value.isdecimal() else 0
        if event.name == "schedule" and event.attempt == 1:
            missed += 1
        if missed > NIGHTS_TO_WAIT:
            return ""
        text = f"{WAITING}\n\n{ADVICE}\n\n<sub>[Latest run]({event.run_url})</sub>\n"
        issue.report("the watch has lost its history", text, str(missed))
        advice = ADVICE
    except ApiError as error:
        if event.attempt > 1 and not error.may_have_landed:
            return ""
        advice = f"Can't keep an issue about it. {error} Re-run this job to start again without it."
    # A broken download can leave an empty folder or file, which a workflow that always saves would upload.
    with suppress(OSError):
        if {file.name for file in store_file.parent.iterdir()} <= {".gitignore", store_file.name}:
            shutil.rmtree(store_file.parent)
    raise GateError(f"{WAITING} {advice}")
