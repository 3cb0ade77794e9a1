"""Writes the generated docs: python -m tests.support.reference"""

import json
from pathlib import Path
from typing import get_args

import yaml
from typer.main import get_command

from benchmarks import figures
from gate.__main__ import program
from gate.checks import patterns
from gate.checks.kind import kinds
from gate.core.case import MAX_CASES
from gate.files import bounds, documents, templates
from gate.files.text import MAX_FILE_BYTES
from gate.formats import settings
from gate.formats.github_models import config as prompt_yml
from gate.formats.native import classes, images, schema
from gate.formats.promptfoo.assertions import SUPPORTED
from gate.formats.promptfoo.vendors import VENDORS
from gate.log import records
from gate.log.manifest import Manifest
from gate.proxy.reply import MAX_REPLY_BYTES as MAX_PROXIED_REPLY_BYTES
from gate.proxy.request import MAX_REQUEST_BYTES
from gate.report.reasons import DOUBTS, HOLDS
from gate.targets.apis import answering_apis, apis
from gate.targets.client import MAX_REPLY_BYTES
from gate.verdict.format import Verdict
from gate.verdict.noise_format import NoiseReport
from gate.verdict.watch_format import WatchVerdict
from tests.support.fields import code, describe, table

ROOT = Path(__file__).parents[2]
NOTICE = "<!-- Made by `make docs`. Edit the source, not this file. -->"
SECTIONS = {
    "Top level": schema.ConfigFile,
    "`suites.NAME`": schema.SuiteSection,
    "`suites.NAME.http`": schema.HttpSection,
    "`policy`": settings.PolicySection,
    "`budget`": settings.BudgetSection,
    "`limits`": settings.LimitsSection,
    "`prices.MODEL`": settings.PriceSection,
    "`endpoints.NAME`": schema.EndpointSection,
    "`judge` and `embeddings` (a model's name alone will do)": schema.ModelSection,
}


def default(field) -> str:
    if field.is_required():
        return "required"
    return (
        ""
        if field.default_factory or field.default in (None, {})
        else f"`{json.dumps(field.default).strip(chr(34))}`"
    )


def config_reference() -> str:
    lines = [NOTICE, "", "# Config reference", ""]
    lines += [
        "Paths are relative to the config. Top-level keys that start with `x-` are ignored, and can hold",
        "YAML anchors. [evalverdict.schema.json](evalverdict.schema.json) gives editors completion, and",
        "`evalverdict schema` prints it. [Suites](suites.md), [policy](suites.md#policy) and",
        "[checks](checks.md) have examples.",
    ]
    for title, section in SECTIONS.items():
        lines += ["", f"## {title}", "", "| Key | Default | Meaning |", "|---|---|---|"]
        lines += [
            f"| `{name}` | {default(field)} | {field.description} |"
            for name, field in section.model_fields.items()
        ]
    return "\n".join(lines + check_reference()) + "\n"


def check_reference() -> list[str]:
    checks = [(f"`{name}`", kind.__doc__, code(kind.options)) for name, kind in sorted(kinds().items())]
    options = {
        (f"`{name}`", option.schema["description"])
        for kind in kinds().values()
        for name, option in kind.options.items()
    }
    return [
        "",
        "## Checks",
        *table(("Check", "Meaning", "Options"), checks),
        *table(("Option", "Meaning"), sorted(options)),
    ]


def command_reference() -> str:
    lines = [NOTICE, "", "# Commands", "", "Exit status: 0 pass, 1 hold, 2 could not judge."]
    lines += ["`evalverdict --install-completion` sets up shell completion."]
    for name, command in get_command(program()).commands.items():
        lines += ["", f"## `evalverdict {name}`", "", command.help]
        if command.params:
            lines += ["", "| Option | Meaning |", "|---|---|"]
        for option in command.params:
            is_option = option.opts[0].startswith("-")
            usage = (
                f"{option.opts[0]} {option.metavar or ''}".strip()
                if is_option
                else option.metavar or option.name.upper()
            )
            shown = f" Default: `{option.default}`." if is_option and option.default else ""
            lines.append(f"| `{usage.replace('|', ' or ')}` | {option.help}{shown} |")
    return "\n".join(lines) + "\n"


def page(title: str, opening: str, lines: list[str]) -> str:
    return "\n".join([NOTICE, "", f"# {title}", "", opening, *lines]) + "\n"


def action_reference() -> str:
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    inputs = [
        (f"`{name}`", f"`{each['default']}`" if "default" in each else "", each["description"])
        for name, each in action["inputs"].items()
    ]
    outputs = [(f"`{name}`", each["description"]) for name, each in action["outputs"].items()]
    return page(
        "The action's inputs and outputs",
        "[The action](action.md) and the composite action have the same ones.",
        table(("Input", "Default", "Meaning"), inputs) + table(("Output", "Meaning"), outputs),
    )


def verdict_reference() -> str:
    blanks = {
        "suites": "the suite",
        "on": "",
        "fall": "",
        "both_scores": "",
        "own_score": "",
        "critical": "a critical case",
    }
    blanks |= {"broke": "some cases", "rises": "tokens, cost or latency rose past a limit"}
    reasons = [
        (f"`{value}`", field, reason.label.format(**blanks), reason.clause.format(**blanks))
        for field, values in (("`rules`", HOLDS), ("`doubt`", DOUBTS))
        for value, reason in values.items()
    ]
    return page(
        "verdict.json",
        "`run` and `compare` write a [Verdict](#verdict), and `watch` a [WatchVerdict](#watchverdict).\n"
        "`noise` writes a [NoiseReport](#noisereport) to `noise.json`. Scores and changes are fractions, so\n"
        "`-0.08` is a drop of 8 points. A figure that was not measured is `null`.",
        [
            "",
            "## Reasons not to pass",
            *table(("Value", "Of a suite's", "Label in the comment", "The heading says"), reasons),
            *describe([Verdict, WatchVerdict, NoiseReport]),
        ],
    )


def log_reference() -> str:
    return page(
        "The call log",
        "Each line of [`calls.jsonl`](reports.md#the-call-log) is one of these records, by its `type`.\n"
        "The first is a [Manifest](#manifest). Some fields are left out when they are empty.",
        describe(
            [Manifest, *get_args(records.LogRecord)], [records.CallName, records.LoggedReply, records.Grading]
        ),
    )


def support_reference() -> str:
    protocols = [
        (f"`{name}`", code(api.vendor.key_variables), code(api.vendor.url_variables), f"`{api.vendor.url}`")
        for name, api in apis().items()
        if name in answering_apis()
    ]
    providers = [
        (f"`{name}:`", code(sorted({route.api for route in routes.values()})), code(vendor.key_variables))
        for name, (vendor, routes) in VENDORS.items()
    ]
    keys = {
        "The file": prompt_yml._FILE,
        "`modelParameters`": prompt_yml._API_NAMES,
        "An evaluator": prompt_yml._EVALUATOR,
        "`string`": prompt_yml._STRING,
        "`llm`": prompt_yml._LLM,
        "`uses`": prompt_yml.BUILT_IN,
    }
    limits = {
        "Cases in a suite": MAX_CASES,
        "Classes in a suite": classes.MAX_CLASSES,
        "Bytes in a file, or in an unpacked xlsx": MAX_FILE_BYTES,
        "Bytes in an image": images.MAX_IMAGE_BYTES,
        "Bytes in an answer": MAX_REPLY_BYTES,
        "Bytes in a request that the proxy counts": MAX_REQUEST_BYTES,
        "Bytes in a reply that the proxy shares and keeps": MAX_PROXIED_REPLY_BYTES,
        "Levels of nesting in YAML or JSON": documents.MAX_DEPTH,
        "Values that YAML aliases expand to": documents.MAX_ALIAS_VALUES,
        "Characters that YAML aliases expand to": documents.MAX_ALIAS_CHARACTERS,
        "Characters in a template": templates.MAX_TEMPLATE_CHARACTERS,
        "Characters that a template renders": templates.MAX_RENDERED_CHARACTERS,
        "Bytes of memory for a rendering, on Linux": bounds.MAX_EXTRA_BYTES,
        "Characters in a regex": patterns.MAX_PATTERN_CHARACTERS,
        "Seconds of CPU for a rendering, a regex or a JSON Schema": bounds.MAX_CPU_SECONDS,
    }
    return page(
        "What is supported",
        "[Vendors](vendors.md), [promptfoo](promptfoo.md) and [`.prompt.yml`](github-models.md) say more.",
        [
            *("", "## Protocols"),
            *table(("`api`", "Key", "Address", "Default address"), protocols),
            *("", "## promptfoo"),
            *table(("A provider's id starts with", "Protocols", "Key"), providers),
            *("", f"Assertions, also with `not-` or in an `assert-set`: {code(sorted(SUPPORTED))}."),
            *("", "## .prompt.yml"),
            *table(("Under", "It reads"), [(place, code(names)) for place, names in keys.items()]),
            *("", "## Size limits"),
            *table(("What", "At most"), [(what, f"{most:,}") for what, most in limits.items()]),
        ],
    )


def generated() -> dict:
    return {
        ROOT / "docs" / "config.md": config_reference(),
        ROOT / "docs" / "commands.md": command_reference(),
        ROOT / "docs" / "inputs.md": action_reference(),
        ROOT / "docs" / "verdict.md": verdict_reference(),
        ROOT / "docs" / "call-log.md": log_reference(),
        ROOT / "docs" / "support.md": support_reference(),
        ROOT / "docs" / "figures.md": figures.page(),
        ROOT / "docs" / "evalverdict.schema.json": schema.json_schema(),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
