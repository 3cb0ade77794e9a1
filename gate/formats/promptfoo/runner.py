"""The suite that runs a config on promptfoo itself, for one that the built-in reader refuses."""

import posixpath
import re
import shlex
from contextlib import suppress
from typing import Any

from gate.core.errors import GateError
from gate.core.target import RESULTS
from gate.files.documents import parse
from gate.files.tree import Tree, join, matching
from gate.formats.installs import has_node_package, nearest, node_install, python_install

VERSION = "0.126.0"  # whose output the gate is tested on
_OWN_FOLDER = ".promptfoo"


def runner_for(tree: Tree, path: str) -> dict[str, Any]:
    """The suite's keys, for a config at the repository's root."""
    text, program = tree.text_or_empty(path), "npx promptfoo"
    setup = node_install(tree, path) + (python_install(tree, path) if re.search(r"\.py\b", text) else [])
    if not has_node_package(tree, path, "promptfoo"):
        setup.append(f"npm install --ignore-scripts --prefix {_OWN_FOLDER} promptfoo@{VERSION}")
        program = f"{_OWN_FOLDER}/node_modules/.bin/promptfoo"
    elif folder := nearest(tree, path, ("package.json",)):
        program = f"npx --prefix {shlex.quote(folder)} promptfoo"
    runner = f"{program} eval -c {shlex.quote(path)} --no-cache --no-share -o {RESULTS}/promptfoo.json"
    tests = _test_files(tree, path, text)
    return {"setup": " && ".join(setup), "runner": runner} | ({"tests": tests} if tests else {})


def _test_files(tree: Tree, path: str, text: str) -> list[str]:
    found = []
    with suppress(GateError):
        document = parse(text, path) if path.endswith((".yaml", ".yml", ".json")) else None
        listed = document.get("tests") if isinstance(document, dict) else None
        for entry in listed if isinstance(listed, list) else [listed]:
            if isinstance(entry, str) and "://" not in (name := entry.removeprefix("file://")):
                pattern = join(posixpath.dirname(path), re.split("[:#]", name)[0])
                found += [pattern] if matching(tree.paths, [pattern]) else []
    return found
