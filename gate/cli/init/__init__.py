"""`evalverdict init`: a working config, sample cases and a workflow."""

import json
import os
import re
import shlex
from importlib.metadata import distribution
from importlib.resources import files
from itertools import count
from pathlib import Path

from gate.core.errors import GateError
from gate.files.tree import WorkingTree, matching
from gate.formats.loading import load_config
from gate.formats.native.schema import json_schema
from gate.report.escape import log_safe

CONFIG = "evalverdict.yml"
WORKFLOW = ".github/workflows/evalverdict.yml"
SCHEMA = ".github/evalverdict.schema.json"
UNKNOWN_ACTION = "OWNER/evalverdict@main"
OTHER_CONFIGS = ("**/promptfooconfig.{yaml,yml,json}", "**/*.prompt.{yml,yaml}")


def set_up(root: Path, model: str) -> str:
    """Writes what is missing, and returns what to tell the user."""
    tree = WorkingTree(root)
    found = sorted(
        matching(tree.paths, OTHER_CONFIGS), key=lambda path: (path.count("/"), ".prompt." in path)
    )
    found = [path for path in found if "node_modules/" not in path and "${{" not in path]
    has_config = os.path.lexists(root / CONFIG)
    config = found[0] if found and not has_config else CONFIG
    action = _installed_from() or UNKNOWN_ACTION
    wanted = {} if has_config or found else _sample_suite(root, model)
    wanted[WORKFLOW] = _workflow(config, action)
    written = [path for path, text in wanted.items() if _create(root / path, text)]

    lines = [f"Wrote {path}" for path in written]
    lines += [f"Kept your {path}" for path in dict.fromkeys((config, *wanted)) if path not in written]
    try:
        load_config(tree, config)
    except GateError as error:
        lines.append(f"\nMend this first: {error}")
    if others := [path for path in found if path != config]:
        lines.append(
            f"\nAlso found {', '.join(others[:5])}. Each needs a step with its own `config` and `out`."
        )
    lines += _next_steps(config, needs_owner=action == UNKNOWN_ACTION and WORKFLOW in written)
    return log_safe("\n".join(lines))


def _next_steps(config: str, *, needs_owner: bool) -> list[str]:
    option = "" if config == CONFIG else f" --config {shlex.quote(config)}"
    steps = [
        f"Set OPENAI_API_KEY (and OPENAI_BASE_URL for another server), then try: evalverdict noise{option}",
        *([f"In {WORKFLOW}, replace OWNER with the account that hosts evalverdict."] if needs_owner else []),
        "Add OPENAI_API_KEY as a repository secret, and commit these files.",
        "Make `evalverdict` a required check.",
    ]
    return ["", "Next:", *(f"  {number}. {step}" for number, step in enumerate(steps, 1))]


def _template(name: str) -> str:
    return files(__name__).joinpath("files", name).read_text()


def _sample_suite(root: Path, model: str) -> dict[str, str]:
    names = (f"evals/triage{f'-{number}' if number > 1 else ''}" for number in count(1))
    folder = next(name for name in names if not os.path.lexists(root / name))
    config = _template("config.yml").replace("@SCHEMA@", SCHEMA).replace("@FOLDER@", folder)
    return {
        CONFIG: config.replace("@MODEL@", _yaml_text(model)),
        f"{folder}/prompt.md": _template("prompt.md"),
        f"{folder}/cases.csv": _template("cases.csv"),
        SCHEMA: json_schema(),
    }


def _workflow(config: str, action: str) -> str:
    text = _template("workflow.yml").replace(UNKNOWN_ACTION, action)
    if config == CONFIG:
        return text
    return re.sub(r"( +)api-key:", lambda key: f"{key[1]}config: {_yaml_text(config)}\n{key[0]}", text)


def _yaml_text(text: str) -> str:
    return text if re.fullmatch(r"[A-Za-z][\w./:-]*\w", text) else json.dumps(text)


def _installed_from() -> str | None:
    """The action at the very commit that pip installed, if that came from GitHub."""
    origin = json.loads(distribution("evalverdict").read_text("direct_url.json") or "{}")
    repository = re.search(r"github\.com[/:]([\w.-]+/[\w.-]+?)(\.git)?/?$", origin.get("url", ""))
    return (
        f"{repository[1]}@{origin['vcs_info']['commit_id']}" if repository and "vcs_info" in origin else None
    )


def _create(path: Path, text: str) -> bool:
    if os.path.lexists(path):
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write(text)
    return True
