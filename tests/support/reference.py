"""Writes the generated docs: python -m tests.support.reference"""

import json
from pathlib import Path

from typer.main import get_command

from benchmarks import figures
from gate.__main__ import program
from gate.formats import settings
from gate.formats.native import schema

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
    return "\n".join(lines) + "\n"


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


def generated() -> dict:
    return {
        ROOT / "docs" / "config.md": config_reference(),
        ROOT / "docs" / "commands.md": command_reference(),
        ROOT / "docs" / "figures.md": figures.page(),
        ROOT / "docs" / "evalverdict.schema.json": schema.json_schema(),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
