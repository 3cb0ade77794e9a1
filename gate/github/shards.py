"""The shards' output folders, as a shard leaves them and as the merging job reads them.

Each shard signs its folder, and the merging job records the signatures with its verdict. That tells a
shard, on a later label, whether the job that needs its log has a verdict to repeat.
"""

import glob
import re
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from gate import commands
from gate.core.errors import GateError
from gate.core.outputs import VERDICT
from gate.github.inputs import ActionInputs
from gate.github.revisions import Revisions
from gate.report.files import write_file
from gate.verdict.format import Verdict

SIGNATURE_FILE = "shard.txt"
SIGNATURE_LENGTH = 6  # short, because all the shards' signatures go into one link


def sign(out: Path, signature: str) -> None:
    write_file(out / SIGNATURE_FILE, signature)


def merge(inputs: ActionInputs, revisions: Revisions) -> tuple[Verdict, tuple[str, ...]]:
    """The verdict on all the shards' logs, and their signatures."""
    folders = _folders(inputs)
    verdict = commands.report(folders, inputs.out)
    if verdict.source == "watch":
        raise GateError("The input `merge` names the log of a `watch`, which judges no change.")
    if verdict.problem and verdict.head is None:
        raise GateError(next(filter(None, map(_why_it_stopped, folders)), verdict.problem))
    if (verdict.base, verdict.head) != (revisions.base, revisions.head):
        raise GateError(
            f"The shards' logs compare {_pair(verdict.base, verdict.head)}, but this event compares "
            f"{_pair(revisions.base, revisions.head)}. Re-run all jobs, with the same checkout in each."
        )
    if verdict.config != inputs.config:
        raise GateError(
            f"The shards' logs are for {verdict.config}, not {inputs.config}. Give all the same `config`."
        )
    return verdict, _signatures(folders)


def _folders(inputs: ActionInputs) -> list[Path]:
    folders = set()
    for pattern in inputs.merge:
        matches = glob.glob(pattern, root_dir=inputs.workspace, recursive=True)  # noqa: PTH207 (absolute too)
        found = {path.resolve() for match in matches if (path := inputs.workspace / match).is_dir()}
        if not found:
            raise GateError(
                f"The input `merge` ('{pattern}') matches no folder. See whether the shards' jobs "
                "finished and uploaded their output, and download it first. Then re-run all jobs."
            )
        folders |= found
    return sorted(folders)


def _signatures(folders: list[Path]) -> tuple[str, ...]:
    # Like a log, a signature may be one folder further down.
    files = [
        file for folder in folders for below in ("", "*/") for file in folder.glob(below + SIGNATURE_FILE)
    ]
    texts = {file.read_text(errors="replace") for file in files if file.is_file()}
    return tuple(sorted(text for text in texts if re.fullmatch(f"[0-9a-f]{{{SIGNATURE_LENGTH}}}", text)))


def _why_it_stopped(shard: Path) -> str | None:
    """The problem in a shard's verdict file. One that a bad config stopped leaves no log."""
    try:
        return TypeAdapter(Verdict).validate_json((shard / VERDICT).read_bytes()).problem
    except (OSError, ValidationError):
        return None


def _pair(base: str | None, head: str | None) -> str:
    return " with ".join(commit[:7] if commit else "no commit" for commit in (base, head))
