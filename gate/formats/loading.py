"""A config file in any of the formats that the gate reads."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from copy import copy
from functools import lru_cache

import yaml

from gate.checks.grading import validate_checks
from gate.core.errors import GateError, Where
from gate.core.suite import Suite
from gate.files.documents import parse
from gate.files.text import decode
from gate.files.tree import Tree
from gate.formats.config import Config
from gate.formats.native import config as native

_parsed = lru_cache(64)(parse)  # one text is read again for each of its suites


class NeedsPromptfoo(GateError):
    """A promptfoo config that only promptfoo itself can run. The message shows how."""

    def __init__(self, problem: str, where: Where | None, tree: Tree, path: str) -> None:
        from gate.formats.promptfoo.runner import runner_for

        self.suite = runner_for(tree, path)
        how = "To run it on promptfoo itself, put this in evalverdict.yml, as `evalverdict init` does:"
        config = {"suites": {"promptfoo": self.suite}}
        text = yaml.safe_dump(config, sort_keys=False, width=10_000, allow_unicode=True).rstrip()
        super().__init__(f"{problem}\n\n{how}\n\n{text}", where)


def load_config(tree: Tree, path: str, only: str | None = None) -> Config | None:
    """None when the revision has no such file. An evalverdict.yml is read for `only` that suite, if given."""
    data = tree.find(path)
    if data is None:
        return None
    if path.lower().endswith((".js", ".cjs", ".mjs", ".ts", ".cts", ".mts")):
        raise NeedsPromptfoo(
            "A config in JavaScript or TypeScript is not supported.", Where(path), tree, path
        )
    text = decode(data, path)
    document = (_parsed if only else parse)(text, path)
    if not isinstance(document, dict):
        raise GateError(
            "The config should hold `suites`. `evalverdict init` writes an example.", Where(path, 1)
        )
    if "suites" not in document and document.keys() & {"prompts", "providers", "targets"}:
        from gate.formats.promptfoo import config as promptfoo

        with _or_on_promptfoo(tree, path):
            return promptfoo.load(tree, path, document)
    if "suites" not in document and document.keys() & {"messages", "testData", "evaluators"}:
        from gate.formats.github_models import config as github_models

        return github_models.load(tree, path, document)
    if only and isinstance(suites := document.get("suites"), dict):
        document = copy(document)
        document["suites"] = {only: suites[only]} if only in suites else {}
    return native.load(tree, path, document)


def validate_suites(config: Config, suites: Iterable[Suite]) -> None:
    """Refuses checks that can't work. It is slower than loading, and so is done apart."""
    with _or_on_promptfoo(config.tree, config.path) if config.is_promptfoo else nullcontext():
        validate_checks(case for suite in suites for case in suite.cases)


@contextmanager
def _or_on_promptfoo(tree: Tree, path: str) -> Iterator[None]:
    try:
        yield
    except GateError as error:
        if "not supported" not in error.problem:
            raise
        raise NeedsPromptfoo(error.problem, error.where, tree, path) from None
