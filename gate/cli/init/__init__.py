"""`evalverdict init`: a working config, sample cases and a workflow."""

import os
import shlex
from collections import Counter
from collections.abc import Mapping
from datetime import date
from importlib.resources import files
from itertools import count
from pathlib import Path

from gate.changes.change import suite_models
from gate.cli.init.evals import SuiteKeys, find_evals
from gate.cli.init.vendor import free_tiers, keys_in_code, pick_api, variables
from gate.cli.init.workflow import UNKNOWN_ACTION, installed_from, workflow, yaml_text
from gate.core.errors import GateError
from gate.core.model import Model
from gate.core.suite import Suite
from gate.core.target import CodeTarget
from gate.files.git import default_branch
from gate.files.tree import matching
from gate.files.working_tree import WorkingTree
from gate.formats.loading import NeedsPromptfoo, config_text, load_config, validate_suites
from gate.formats.native.schema import json_schema
from gate.report.escape import log_safe
from gate.report.plan import shutdown_notes
from gate.targets.apis import Api
from gate.targets.shutdowns import near_shutdown

CONFIG = "evalverdict.yml"
WORKFLOW = ".github/workflows/evalverdict.yml"
WATCH_WORKFLOW = ".github/workflows/evalverdict-watch.yml"
SCHEMA = ".github/evalverdict.schema.json"
OTHER_CONFIGS = ("**/promptfooconfig.{yaml,yml,json,js,cjs,mjs,ts}", "**/*.prompt.{yml,yaml}")
MOST_LISTED = 5
ABOUT_RUNNERS = """\
# yaml-language-server: $schema={schema}
# Both sides get the base's copy of `tests`, so list there all that grades, and nothing that is under test.
# Any other change runs a suite. To narrow that, give it `paths`.
"""


def set_up(root: Path, model: str | None, env: Mapping[str, str], *, watch: bool = False) -> str:
    """Writes what is missing, and returns what to tell the user."""
    tree = WorkingTree(root)
    found = sorted(
        matching(tree.paths, OTHER_CONFIGS), key=lambda path: (path.count("/"), ".prompt." in path)
    )
    found = [path for path in found if "node_modules/" not in path and "${{" not in path]
    api = pick_api(model, env)
    config, wanted, model = CONFIG, {}, model or str(api.sample_model)
    if not os.path.lexists(root / CONFIG):
        runners, found = _runners(tree, found, model, api)
        if runners:
            text = f"{ABOUT_RUNNERS.format(schema=SCHEMA)}{config_text(runners)}\n"
            wanted = {CONFIG: text, SCHEMA: json_schema()}
        elif found:
            config = found[0]
        else:
            wanted = _sample_suite(root, model, api)
    written = [path for path, text in wanted.items() if _create(root / path, text)]
    tree = WorkingTree(root)
    suites, notes = _suites(tree, config)
    models = [each for suite in suites for each in suite_models(suite)]
    notes += [f"\n{note}" for note in shutdown_notes(near_shutdown(models, date.today()))]
    notes += [f"\n{note}" for note in free_tiers(models)]
    code = [suite.target for suite in suites if isinstance(suite.target, CodeTarget)]
    names = variables(models, api, env, keys_in_code(tree, suites))
    action = installed_from() or UNKNOWN_ACTION
    for path, template in [(WORKFLOW, "workflow.yml"), *[(WATCH_WORKFLOW, "watch.yml")] * watch]:
        text = _template(template).replace(
            "branches: [main]", f"branches: [{yaml_text(default_branch(root))}]"
        )
        wanted[path] = workflow(text, None if config == CONFIG else config, action, names, code)
        written += [path] * _create(root / path, wanted[path])

    lines = [f"Wrote {path}" for path in written]
    lines += [f"Kept your {path}" for path in dict.fromkeys((config, *wanted)) if path not in written]
    for suite in (suite for suite in suites if suite.is_runner and CONFIG in written):
        lines.append(
            f"The suite '{suite.name}' runs your own evals. Check its `setup`, `runner` and `tests`."
        )
    lines += notes
    named = " ".join(word for target in code for word in target.command)
    if others := [path for path in found if path != config and path not in named]:
        listed = ", ".join(others[:MOST_LISTED])
        lines.append(f"\nAlso found {listed}. Each needs a step with its own `config` and `out`.")
    lines += _next_steps(config, names, [path for path in written if "uses: OWNER/" in wanted[path]])
    return log_safe("\n".join(lines))


def _runners(
    tree: WorkingTree, configs: list[str], model: str, api: Api
) -> tuple[dict[str, SuiteKeys], list[str]]:
    """Suites for the team's own evals, by name, and the other `configs`, which the gate reads itself."""
    found, others = [*find_evals(tree, model, api.name)], configs[MOST_LISTED:]
    for path in reversed(configs[:MOST_LISTED]):
        try:
            if config := load_config(tree, path):
                validate_suites(config, config.suites.values())
        except NeedsPromptfoo as refusal:
            found.insert(0, ("promptfoo", refusal.suite))
            continue
        except GateError:
            pass
        others.insert(0, path)
    seen: Counter[str] = Counter()
    suites = {}
    for tool, keys in found:
        seen[tool] += 1
        suites[tool if seen[tool] == 1 else f"{tool}-{seen[tool]}"] = keys
    return suites, others


def _suites(tree: WorkingTree, path: str) -> tuple[list[Suite], list[str]]:
    """The config's suites, or else what is wrong with it."""
    try:
        config = load_config(tree, path)
    except GateError as error:
        return [], [f"\nMend this first: {error}"]
    return [*config.suites.values()] if config else [], []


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
        CONFIG: config.replace("@CAP@", api.token_cap).replace("@MODEL@", yaml_text(model) + protocol),
        f"{folder}/prompt.md": _template("prompt.md"),
        f"{folder}/cases.csv": _template("cases.csv"),
        SCHEMA: json_schema(),
    }


def _create(path: Path, text: str) -> bool:
    if os.path.lexists(path):
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write(text)
    return True
