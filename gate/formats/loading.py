"""A config file in any of the formats that the gate reads."""

from gate.core.errors import GateError, Where
from gate.files.documents import parse
from gate.files.text import decode
from gate.files.tree import Tree
from gate.formats.config import Config
from gate.formats.native import config as native


def load_config(tree: Tree, path: str) -> Config | None:
    """None when the revision has no such file."""
    data = tree.find(path)
    if data is None:
        return None
    if path.lower().endswith((".js", ".cjs", ".mjs", ".ts", ".cts", ".mts")):
        raise GateError(
            "A config in JavaScript or TypeScript is not supported. Write it as YAML or JSON, or run "
            "promptfoo on each revision and give the results to `evalverdict compare`.",
            Where(path),
        )
    document = parse(decode(data, path), path)
    if not isinstance(document, dict):
        raise GateError(
            "The config should hold `suites`. `evalverdict init` writes an example.", Where(path, 1)
        )
    if "suites" not in document and document.keys() & {"prompts", "providers", "targets"}:
        from gate.formats.promptfoo import config as promptfoo

        return promptfoo.load(tree, path, document)
    if "suites" not in document and document.keys() & {"messages", "testData", "evaluators"}:
        from gate.formats.github_models import config as github_models

        return github_models.load(tree, path, document)
    return native.load(tree, path, document)
