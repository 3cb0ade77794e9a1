"""The action's inputs, as the runner or an ordinary step passes them."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gate.core.errors import GateError
from gate.core.settings import INPUT_VARIABLES
from gate.job import parse_shard


@dataclass(frozen=True, kw_only=True)
class ActionInputs:
    """The action's inputs, checked and with their defaults."""

    workspace: Path
    config: str  # normalised, since it names the comment and the status
    out: Path
    store: Path | None
    concurrency: int | None
    shard: tuple[int, int] | None
    merge: tuple[str, ...]
    on_push: str  # "judge" or "record"
    matrix: str  # empty in a step that gets no defaults; "null" in a job with no matrix
    token: str = field(repr=False)
    env: Mapping[str, str] = field(repr=False)  # the job's variables, with the inputs' key and endpoint


def read_inputs(env: Mapping[str, str]) -> ActionInputs:
    def given(name: str, fallback: str = "") -> str:
        # Shells drop variables with a hyphen in their name, so a `run:` step uses underscores.
        names = (f"INPUT_{name.upper()}", f"INPUT_{name.upper().replace('-', '_')}", fallback)
        return next((value for key in names if (value := env.get(key, "").strip())), "")

    def expanded(path: str) -> str:
        # As actions/cache and the artifact actions read the same path.
        return re.sub(r"^~(?=/|$)", lambda _: env.get("HOME") or str(Path.home()), path)

    workspace = Path(required(env, "GITHUB_WORKSPACE")).resolve()
    shard, merge = given("shard"), given("merge")
    if shard and merge:
        raise GateError("The inputs `shard` and `merge` are for different jobs. Set only one.")
    # The runner empties this folder for every job, so it holds only what the workflow restored.
    store = given("store") or ((temp := env.get("RUNNER_TEMP")) and f"{temp}/evalverdict-store")
    endpoint = {variable: given(name, variable) for name, variable in INPUT_VARIABLES.items()}
    return ActionInputs(
        workspace=workspace,
        config=_config(workspace, given("config") or "evalverdict.yml"),
        out=_folder(workspace, "out", expanded(given("out")) or "evalverdict-out"),
        store=_folder(workspace, "store", expanded(store)) if store else None,
        concurrency=_concurrency(given("concurrency")),
        shard=parse_shard(shard) if shard else None,
        merge=tuple(expanded(line.strip()) for line in merge.splitlines() if line.strip()),
        on_push=_on_push(given("on-push") or "judge"),
        matrix=given("matrix"),
        token=given("github-token", "GITHUB_TOKEN"),
        env={**env, **endpoint},
    )


def required(env: Mapping[str, str], name: str) -> str:
    if value := env.get(name):
        return value
    raise GateError(f"{name} is not set. `evalverdict action` is for GitHub Actions; elsewhere, use `run`.")


def _config(workspace: Path, text: str) -> str:
    path = Path(os.path.relpath(workspace / text, workspace))
    if ".." in path.parts:
        raise GateError(f"The input `config` must be a file in the repository, not '{text}'.")
    return path.as_posix()


def _folder(workspace: Path, name: str, text: str) -> Path:
    folder = (workspace / text).resolve()
    # A pull request could commit the folder as a link to anywhere, and the container runs as root.
    if not Path(text).is_absolute() and not folder.is_relative_to(workspace):
        raise GateError(f"The input `{name}` ('{text}') leads out of the workspace. Choose another folder.")
    return folder


def _on_push(text: str) -> str:
    if text not in ("judge", "record"):
        raise GateError(f"The input `on-push` must be judge or record, not '{text}'.")
    return text


def _concurrency(text: str) -> int | None:
    if text and not (text.isdecimal() and int(text) > 0):
        raise GateError(f"The input `concurrency` must be a whole number above 0, not '{text}'.")
    return int(text) if text else None
