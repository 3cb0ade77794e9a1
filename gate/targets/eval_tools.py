"""What the team's eval tool must be told, so that each of its runs asks the model afresh and to the end."""

from collections.abc import Mapping
from pathlib import Path

_TEXT_RESULTS = (".xml", ".json", ".jsonl", ".ndjson", ".csv", ".tsv")


def fresh_run(env: Mapping[str, str], caches: Path) -> dict[str, str]:
    """`caches` is an empty folder, for tools that would keep answers under the home folder."""
    return {name: value for name, value in env.items() if name != "LANGSMITH_TEST_CACHE"} | {
        "PROMPTFOO_CACHE_ENABLED": "false",
        "PROMPTFOO_CACHE_PATH": str(caches / "promptfoo/cache"),
        "PROMPTFOO_CONFIG_DIR": str(caches / "promptfoo"),  # two at once would fight over its database
        "INSPECT_CACHE_DIR": str(caches / "inspect"),
        "DSPY_CACHEDIR": str(caches / "dspy"),
        "PYTEST_ADDOPTS": f"{env.get('PYTEST_ADDOPTS', '')} --maxfail=0 --continue-on-collection-errors",
        "JEST_JUNIT_ADD_FILE_ATTRIBUTE": "true",  # tells apart the same titles in two files
        "JEST_JUNIT_REPORT_TEST_SUITE_ERRORS": "true",  # or a file that doesn't load leaves no trace
        "CI": env.get("CI") or "true",  # no watching, no questions, and no snapshots written
    }


def make_portable(results: Path, root: Path) -> None:
    """Takes the path of the side's copy out of the results, where it would give a test two names."""
    for path in results.rglob("*"):
        if path.suffix.lower() in _TEXT_RESULTS and path.is_file() and not path.is_symlink():
            path.write_bytes(path.read_bytes().replace(bytes(root), b"."))
