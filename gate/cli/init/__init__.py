"""`evalverdict init`: a config for the evals that a repository has, or else a sample, and a workflow."""

import os
import re
import shlex
from collections.abc import Mapping
from datetime import date
from importlib.resources import files
from itertools import count
from pathlib import Path

from gate.changes.change import suite_models
from gate.cli.init.configs import find_configs
from gate.cli.init.evals import Guess, find_evals
from gate.cli.init.guesses import by_name, config_for, shown, some
from gate.cli.init.sources import Sources, is_code
from gate.cli.init.vendor import free_tiers, keys_in_code, pick_api, variables
from gate.cli.init.workflow import UNKNOWN_ACTION, installed_from, tool_steps, workflow, yaml_text
from gate.core.errors import GateError
from gate.core.model import Model
from gate.core.suite import Suite
from gate.core.target import CodeTarget
from gate.files.git import default_branch
from gate.files.overlay import Overlay
from gate.files.tree import Tree, matching
from gate.files.working_tree import WorkingTree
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
_APP_FILES = "**/*.{py,js,jsx,mjs,ts,tsx,go,rb,rs,java,kt,cs,php,swift,ex,ipynb}"
_EXAMPLE = re.compile(r"(^|/)(examples?|samples?|templates?|fixtures|vendor|third_party)(/|$)")
_NO_EVALS = """\
Found no evals, so nothing was written: a sample would not test your app.
`init` knows pytest, vitest and jest tests that ask a model, evalite, pydantic-evals, Inspect and promptfoo.

Put a suite in evalverdict.yml, and run `evalverdict init` again for the workflow. This one calls your code:

suites:
  app:
    python: app.py:answer   # or `command`, or a `runner` for evals that you have
    cases: cases.csv        # a row for each input, with what its answer must say
    checks: [contains: "{{ expected }}"]

`evalverdict init --sample` writes a sample prompt and cases to start from."""


def set_up(root: Path, model: str | None, env: Mapping[str, str], *, watch: bool, sample: bool) -> str:
    """Writes what is missing, and returns what to tell the user."""
    api = pick_api(model, env)
    model = model or str(api.sample_model)
    config, wanted, notes = CONFIG, dict[str, str](), list[str]()
    if not os.path.lexists(root / CONFIG):
        sources = Sources(WorkingTree(root))
        found, guesses, notes = (None, {}, []) if sample else _find(sources, model, api)
        if guesses:
            wanted = {CONFIG: config_for(guesses, SCHEMA), SCHEMA: json_schema()}
        elif found:
            config = found
        elif sample or not sources.matching(_APP_FILES):
            wanted = _sample_suite(root, model, api)
            notes.append("\nThe suite 'triage' is a sample. It gates nothing of yours until you edit it.")
        else:
            return log_safe("\n".join([_NO_EVALS, *notes]))
    written = [path for path, text in wanted.items() if _create(root / path, text)]
    sources = Sources(WorkingTree(root))
    suites: list[Suite] = []
    try:
        suites = _suites(sources.tree, config)
    except GateError as error:
        notes.append(f"\nMend this first: {error}")
    models = [each for suite in suites for each in suite_models(suite)]
    notes += [f"\n{note}" for note in shutdown_notes(near_shutdown(models, date.today()))]
    notes += [f"\n{note}" for note in free_tiers(models)]
    commands, code = _code(sources, suites)
    names = variables(models, api, env, keys_in_code(sources, commands, code, env) if commands else [])
    steps = tool_steps(sources.tree, commands, code) if commands else None
    action = installed_from() or UNKNOWN_ACTION
    for path, template in [(WORKFLOW, "workflow.yml"), *[(WATCH_WORKFLOW, "watch.yml")] * watch]:
        text = _template(template).replace(
            "branches: [main]", f"branches: [{yaml_text(default_branch(root))}]"
        )
        wanted[path] = workflow(text, None if config == CONFIG else config, action, names, steps)
        written += [path] * _create(root / path, wanted[path])

    lines = [f"Wrote {path}" for path in written]
    lines += [f"Kept your {path}" for path in dict.fromkeys((config, *wanted)) if path not in written]
    lines += notes
    lines += _next_steps(config, names, [path for path in written if "uses: OWNER/" in wanted[path]])
    return log_safe("\n".join(lines))


def _find(sources: Sources, model: str, api: Api) -> tuple[str | None, dict[str, Guess], list[str]]:
    """A config to use in place, or else the suites to write, and what to say of them.

    Only evalverdict.yml can join several suites in one verdict, so there promptfoo runs its own configs.
    """
    configs = find_configs(sources)
    others = configs.on_promptfoo
    guesses = [*others, *find_evals(sources, model, api.name, has_others=bool(others or configs.readable))]
    guesses = [each for each in guesses if not _EXAMPLE.search(each.files[0])] or guesses
    left_out = configs.left_out | {
        each.files[0]: "it looks like an example" for each in others if each not in guesses
    }
    suites = {}
    for name, guess in by_name(guesses).items():
        try:
            _suites(
                Overlay(sources.tree, sources.tree, texts={CONFIG: config_for({name: guess}, SCHEMA)}), CONFIG
            )
            suites[name] = guess
        except GateError as error:
            left_out[guess.files[0]] = f"its suite would not load: {error.problem}"
    gated = [guess.place for guess in suites.values()]
    if len(gated) == 1 and gated[0] in configs.readable:
        suites = {}
    found = None if suites else next(iter([*gated, *configs.readable, *configs.broken]), None)
    notes = [line for name, guess in suites.items() for line in shown(sources, name, guess)]
    notes += [
        f"\nLeft out {path}: {why}" for path, why in (left_out | configs.broken).items() if path != found
    ]
    if apart := [path for path in configs.readable if path not in (found, *gated, *left_out)]:
        notes.append(f"\nAlso found {some(apart)}. Each needs a step with its own `config` and `out`.")
    return found, suites, notes


def _suites(tree: Tree, path: str) -> list[Suite]:
    config = load_config(tree, path)
    return [*config.suites.values()] if config else []


def _code(sources: Sources, suites: list[Suite]) -> tuple[str, list[str]]:
    """The commands that install and run the team's code, and the files that they seem to run."""
    words, files = list[str](), list[str]()
    for suite in suites:
        if isinstance(target := suite.target, CodeTarget):
            words += [target.setup or "", target.function or "", *target.command]
            listed = matching(sources.paths, target.tests.listed) if target.tests else []
            files += [
                *(path for path in suite.files if path not in target.setup_files),
                *filter(is_code, listed),
            ]
    return "\n".join(words), sources.reached(files)


def _next_steps(config: str, names: Mapping[str, str], need_owner: list[str]) -> list[str]:
    option = "" if config == CONFIG else f" --config {shlex.quote(config)}"
    added = []
    for context, kind in (("secrets", "repository secret"), ("vars", "repository variable")):
        if some_names := [name for name in names if names[name] == context]:
            added.append(f"{' and '.join(some_names)} as {f'{kind}s' if some_names[1:] else f'a {kind}'}")
    steps = [
        f"""{f"With {' and '.join(names)} set, try" if names else "Try"}: evalverdict noise{option}""",
        *(f"In {path}, replace OWNER with the account that hosts evalverdict." for path in need_owner),
        f"Add {', '.join(added)}, and commit these files." if names else "Commit these files.",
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
