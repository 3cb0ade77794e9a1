"""The workflow that `init` writes: which action it uses, and what the job needs beforehand."""

import json
import posixpath
import re
from collections.abc import Mapping, Sequence
from importlib.metadata import distribution

from gate.core.settings import INPUT_VARIABLES
from gate.files.tree import Tree
from gate.formats.installs import manifests, nearest

UNKNOWN_ACTION = "OWNER/evalverdict@main"
_SETUP_PYTHON = "actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0"
_SETUP_NODE = "actions/setup-node@53b83947a5a98c8d113130e565377fae1a50d02f # v6.3.0"
_USUAL_PYTHON, _USUAL_NODE = 12, 22  # Python's is the minor version
_PYTHON = r"\b(python3?|pip3?|uv|poetry|pytest|inspect|uvicorn|\w+\.py)\b"
_NODE = r"\b(node|npm|npx|pnpm|yarn|bun)\b"
_INSTALLERS = {
    r"^(?!.*pip install uv).*\buv\b": "pipx install uv",
    r"\bpoetry\b": "pipx install poetry",
    r"\b(pnpm|yarn)\b": "corepack enable",
    r"\bbun\b": "npm install --global bun",
}


def tool_steps(tree: Tree, commands: str, files: Sequence[str]) -> list[str]:
    """The steps that install what these commands call, in the versions that the files' project asks for."""
    lines = []
    python = [path for path in files if path.endswith(".py")] or [*files, "at the root"]
    script = next((path for path in files if not path.endswith(".py")), "at the root")
    if re.search(_PYTHON, commands):
        lines += [f"- uses: {_SETUP_PYTHON}", "  with:", f"    {_python_version(tree, python)}"]
    if re.search(_NODE, commands):
        lines += [f"- uses: {_SETUP_NODE}", "  with:", f"    {_node_version(tree, script, commands)}"]
    return lines + [f"- run: {run}" for sign, run in _INSTALLERS.items() if re.search(sign, commands, re.S)]


def _python_version(tree: Tree, files: Sequence[str]) -> str:
    """Of a range, the version closest to the usual one, since the newest often lacks wheels."""
    if (pin := _nearest_file(tree, files[0], ".python-version")) and tree.text_or_empty(pin)[:1].isdigit():
        return f"python-version-file: {yaml_text(pin)}"
    text = "\n".join(map(tree.text_or_empty, manifests(tree, files)))
    ranges = " ".join(
        re.findall(r"""^ *(?:requires-python|python_requires|python) *= *["']([^"']*)""", text, re.M)
    )
    minor = _USUAL_PYTHON
    for sign, bound, patch in re.findall(r"([<>=~^]*) *\b3\.(\d+)(\.[\d*]+)?", ranges):
        if sign.startswith("<"):
            minor = min(minor, int(bound) - (sign == "<" and patch in ("", ".0")))
        elif sign in (">", ">=", "^") or (sign == "~=" and not patch):
            minor = max(minor, int(bound))
        elif sign != "=":  # which is what is left of "!="
            minor = int(bound)
    return f'python-version: "3.{minor}"'


def _node_version(tree: Tree, path: str, commands: str) -> str:
    for name, sign in ((".nvmrc", r"\S"), (".node-version", r"\S"), ("package.json", r'"node"\s*:\s*"\W*\d')):
        pin = _nearest_file(tree, path, name)
        if pin and re.search(sign, text := tree.text_or_empty(pin)):
            is_too_old = "promptfoo@" in commands and re.search(r'(^v?|"node"\W+)(1\d|2[01])\b', text)
            if not is_too_old:
                return f"node-version-file: {yaml_text(pin)}"
    return f'node-version: "{_USUAL_NODE}"'


def _nearest_file(tree: Tree, path: str, name: str) -> str | None:
    folder = nearest(tree, path, (name,))
    return None if folder is None or "${{" in folder else posixpath.join(folder, name)


def workflow(
    template: str, config: str | None, action: str, names: Mapping[str, str], steps: Sequence[str] | None
) -> str:
    """The template with its steps filled in. `steps` are for the team's code, in the composite action."""
    secrets = {name: f"${{{{ {context}.{name} }}}}" for name, context in names.items()}
    inputs = {"config": yaml_text(config)} if config else {}
    inputs |= {name: secrets.pop(own) for name, own in INPUT_VARIABLES.items() if own in secrets}
    inputs |= {"on-push": "record"} if "on-push: record" in template else {}
    lines = [*(steps or ()), f"- uses: {action if steps is None else action.replace('@', '/composite@')}"]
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
