"""`evalverdict init`: a working config, sample cases and a workflow."""

import json
import os
import re
import shlex
from collections.abc import Mapping
from datetime import date
from importlib.metadata import distribution
from importlib.resources import files
from itertools import count
from pathlib import Path

from gate.changes.change import suite_models
from gate.cli.init.vendor import pick_api, variables
from gate.core.errors import GateError
from gate.core.model import Model
from gate.files.tree import WorkingTree, matching
from gate.formats.loading import load_config
from gate.formats.native.schema import json_schema
from gate.report.escape import log_safe
from gate.report.plan import shutdown_notes
from gate.targets.apis import Api
from gate.targets.shutdowns import near_shutdown

CONFIG = "evalverdict.yml"
WORKFLOW = ".github/workflows/evalverdict.yml"
WATCH_WORKFLOW = ".github/workflows/evalverdict-watch.yml"
SCHEMA = ".github/evalverdict.schema.json"
UNKNOWN_ACTION = "OWNER/evalverdict@main"
INPUTS = {"api-key": "OPENAI_API_KEY", "base-url": "OPENAI_BASE_URL"}  # other variables go under `env`
OTHER_CONFIGS = ("**/promptfooconfig.{yaml,yml,json}", "**/*.prompt.{yml,yaml}")


def set_up(root: Path, model: str | None, env: Mapping[str, str], *, watch: bool = False) -> str:
    """Writes what is missing, and returns what to tell the user."""
    tree = WorkingTree(root)
    found = sorted(
        matching(tree.paths, OTHER_CONFIGS), key=lambda path: (path.count("/"), ".prompt." in path)
    )
    found = [path for path in found if "node_modules/" not in path and "${{" not in path]
    has_config = os.path.lexists(root / CONFIG)
    config = found[0] if found and not has_config else CONFIG
    action = _installed_from() or UNKNOWN_ACTION
    api = pick_api(model, env)
    wanted = {} if has_config or found else _sample_suite(root, model or str(api.sample_model), api)
    written = [path for path, text in wanted.items() if _create(root / path, text)]
    models, notes = _models(WorkingTree(root), config)
    names = variables(models, api, env)
    for path, template in [(WORKFLOW, "workflow.yml"), *[(WATCH_WORKFLOW, "watch.yml")] * watch]:
        wanted[path] = _workflow(template, config, action, names)
        written += [path] * _create(root / path, wanted[path])

    lines = [f"Wrote {path}" for path in written]
    lines += [f"Kept your {path}" for path in dict.fromkeys((config, *wanted)) if path not in written]
    lines += notes
    if others := [path for path in found if path != config]:
        lines.append(
            f"\nAlso found {', '.join(others[:5])}. Each needs a step with its own `config` and `out`."
        )
    lines += _next_steps(config, names, [path for path in written if UNKNOWN_ACTION in wanted[path]])
    return log_safe("\n".join(lines))


def _models(tree: WorkingTree, path: str) -> tuple[list[Model], list[str]]:
    """Those that the config calls, and what the user should know about it."""
    try:
        config = load_config(tree, path)
    except GateError as error:
        return [], [f"\nMend this first: {error}"]
    models = [model for suite in (config.suites.values() if config else ()) for model in suite_models(suite)]
    return models, [f"\n{note}" for note in shutdown_notes(near_shutdown(models, date.today()))]


def _next_steps(config: str, names: list[str], need_owner: list[str]) -> list[str]:
    option = "" if config == CONFIG else f" --config {shlex.quote(config)}"
    listed, kind = " and ".join(names), "repository secrets" if len(names) > 1 else "a repository secret"
    steps = [
        f"{f'With {listed} set, try' if names else 'Try'}: evalverdict noise{option}",
        *(f"In {path}, replace OWNER with the account that hosts evalverdict." for path in need_owner),
        f"Add {listed} as {kind}, and commit these files." if names else "Commit these files.",
        "Make `evalverdict` a required check.",
    ]
    return ["", "Next:", *(f"  {number}. {step}" for number, step in enumerate(steps, 1))]


def _template(name: str) -> str:
    return files(__name__).joinpath("files", name).read_text()


def _sample_suite(root: Path, model: str, api: Api) -> dict[str, str]:
    names = (f"evals/triage{f'-{number}' if number > 1 else ''}" for number in count(1))
    folder = next(name for name in names if not os.path.lexists(root / name))
    config = _template("config.yml").replace("@SCHEMA@", SCHEMA).replace("@FOLDER@", folder)
    protocol = "" if api.name == Model.api else f"\n    api: {api.name}"
    return {
        CONFIG: config.replace("@CAP@", api.token_cap).replace("@MODEL@", _yaml_text(model) + protocol),
        f"{folder}/prompt.md": _template("prompt.md"),
        f"{folder}/cases.csv": _template("cases.csv"),
        SCHEMA: json_schema(),
    }


def _workflow(template: str, config: str, action: str, names: list[str]) -> str:
    secrets = {name: f"${{{{ secrets.{name} }}}}" for name in names}
    inputs = {} if config == CONFIG else {"config": _yaml_text(config)}
    inputs |= {name: secrets.pop(variable) for name, variable in INPUTS.items() if variable in secrets}
    lines = []
    for section, values in (("with", inputs), ("env", secrets)):
        lines += [f"{section}:"] * bool(values) + [f"  {name}: {value}" for name, value in values.items()]
    text = _template(template).replace(UNKNOWN_ACTION, action)
    return re.sub(
        r"( +)with:\n +api-key:.*\n", lambda old: "".join(f"{old[1]}{line}\n" for line in lines), text
    )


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
