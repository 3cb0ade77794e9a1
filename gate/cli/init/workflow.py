"""The workflow that `init` writes: which action it uses, and what the job needs beforehand."""

import json
import re
from collections.abc import Sequence
from importlib.metadata import distribution

from gate.core.target import CodeTarget

UNKNOWN_ACTION = "OWNER/evalverdict@main"
INPUTS = {"api-key": "OPENAI_API_KEY", "base-url": "OPENAI_BASE_URL"}  # other variables go under `env`
# Each step is added when the suites' commands have one of these words.
_STEPS = {
    r"python3?|pip3?|uv|poetry|pytest|inspect|uvicorn|\w+\.py": (
        "- uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0",
        "  with:",
        '    python-version: "3.12"',
    ),
    r"node|npm|npx|pnpm|yarn|bun": (
        "- uses: actions/setup-node@53b83947a5a98c8d113130e565377fae1a50d02f # v6.3.0",
        "  with:",
        '    node-version: "22"',
    ),
    r"uv": ("- run: pipx install uv",),
    r"poetry": ("- run: pipx install poetry",),
    r"pnpm|yarn": ("- run: corepack enable",),
    r"bun": ("- run: npm install --global bun",),
}


def workflow(
    template: str, config: str | None, action: str, names: list[str], code: Sequence[CodeTarget]
) -> str:
    """The template with its steps filled in. `names` are the secrets; `code` needs the composite action."""
    secrets = {name: f"${{{{ secrets.{name} }}}}" for name in names}
    inputs = {"config": yaml_text(config)} if config else {}
    inputs |= {name: secrets.pop(variable) for name, variable in INPUTS.items() if variable in secrets}
    inputs |= {"on-push": "record"} if "on-push: record" in template else {}
    commands = " ".join(" ".join([each.setup or "", each.function or "", *each.command]) for each in code)
    lines = [
        line for words, step in _STEPS.items() if re.search(rf"\b({words})\b", commands) for line in step
    ]
    lines.append(f"- uses: {action.replace('@', '/composite@') if code else action}")
    lines.append("  id: evalverdict")
    for section, values in (("with", inputs), ("env", secrets)):
        lines += [f"  {section}:"] * bool(values) + [f"    {name}: {value}" for name, value in values.items()]
    step = rf"( +)- uses: {UNKNOWN_ACTION}\n +id:.*\n +with:\n +api-key:.*\n(?: +on-push:.*\n)?"
    return re.sub(step, lambda old: "".join(f"{old[1]}{line}\n" for line in lines), template)


def yaml_text(text: str) -> str:
    return text if re.fullmatch(r"[A-Za-z][\w./:-]*\w", text) else json.dumps(text)


def installed_from() -> str | None:
    """The action at the very commit that pip installed, if that came from GitHub."""
    origin = json.loads(distribution("evalverdict").read_text("direct_url.json") or "{}")
    repository = re.search(r"github\.com[/:]([\w.-]+/[\w.-]+?)(\.git)?/?$", origin.get("url", ""))
    return (
        f"{repository[1]}@{origin['vcs_info']['commit_id']}" if repository and "vcs_info" in origin else None
    )
