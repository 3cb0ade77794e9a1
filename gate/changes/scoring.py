"""Edits to the team's own grading, in files that the config doesn't list as such."""

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from gate.files.tree import Tree, matching

_GRADING_WORDS = (
    r"scor(e|er|ing)|grad(e|er|ing)|judge?|judging|rubric|metric|assert(ion)?|matcher|evaluator"
    r"|expected|golden|threshold"
)
_GRADES = re.compile(rf"(?<![a-z])({_GRADING_WORDS})s?(?![a-z])")
_TEST_HELPER = re.compile(r"(^|/)_*(test|eval)s?_*/(.*[/_.-])?(helper|util|common|check|lib)s?\b")
_SETTINGS = re.compile(r"prompt|system|config|setting|model|param|tool|schema|package|example|shot")
_DATA = (".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".yaml", ".yml")
_CODE = (".py", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
ASKS_A_MODEL = re.compile(
    r"""(import|from|require\() *["']?(openai|@?anthropic|litellm|ollama|google[./]genai|@ai-sdk"""
    r"|langchain_\w+|deepeval|ragas|autoevals|pydantic_evals|vitest-evals)\b"
)
_TEST = re.compile(r"(^|/)(test_|conftest)|[._](test|spec|eval)\.")
_IMPORT = re.compile(
    r"""^[ \t]*(?:from[ \t]+[\w.]+[ \t]+)?import[ \t]+(?:\([^)]*|[\w., \t]+$)"""
    r"""|(?:from|require\(|import\(?) *["'][^"'\n]+""",
    re.MULTILINE,
)


def unlisted_grading(tree: Tree, listed: Sequence[str], under_test: Sequence[str]) -> set[str]:
    """What the listed files import or name, where that looks like grading or like cases.

    They import the code under test too, so only names tell the two apart. All that a file with the name of
    a grader uses is taken for grading.
    """
    by_name, queue = _by_name({*tree.paths} - {*matching(tree.paths, under_test)}), [*listed]
    seen = dict.fromkeys(queue, False)
    while queue:
        user = queue.pop()
        grades = seen[user] or _named_like_a_grader(user)
        for path in _used_by(user, tree.text_or_empty(user), by_name):
            by_its_name = _named_like_a_grader(path)
            if path not in seen and (grades or by_its_name or holds_cases(path) or _TEST_HELPER.search(path)):
                seen[path] = grades or by_its_name
                queue.append(path)
    return {*seen} - {*listed}


def holds_cases(path: str) -> bool:
    return path.endswith(_DATA) and not _SETTINGS.search(path.lower())


def is_plain_module(path: str) -> bool:
    """Code that is named like neither a test nor a grader."""
    return path.endswith(_CODE) and not (_TEST.search(posixpath.basename(path)) or _named_like_a_grader(path))


def used_by(tree: Tree, files: Sequence[str]) -> set[str]:
    """All that these files seem to import or name, at any depth."""
    by_name, queue, seen = _by_name(tree.paths), [*files], {*files}
    while queue:
        user = queue.pop()
        queue += (new := {*_used_by(user, tree.text_or_empty(user), by_name)} - seen)
        seen |= new
    return seen


def _by_name(paths: Iterable[str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for path in paths:
        found[_name_in_code(path)].append(path)
    return found


def _named_like_a_grader(path: str) -> bool:
    name = re.sub("(?<=[a-z])(?=[A-Z])", "_", "/".join(path.split("/")[-2:])).lower()
    # test_scoring.py is a test, and imports the code under test.
    return bool(_GRADES.search(name)) and not _TEST.search(name)


def _name_in_code(path: str) -> str:
    """A module's name, or another file's."""
    folder, name = posixpath.split(path)
    if not name.endswith(_CODE):
        return name
    stem = name.rpartition(".")[0]
    return posixpath.basename(folder) if stem in ("__init__", "index") else stem


def _used_by(user: str, text: str, by_name: dict[str, list[str]]) -> Iterator[str]:
    if not user.endswith(_CODE):
        return
    for name in set(re.findall(r"[\w.-]+\.\w+", text)):
        yield from (path for path in by_name.get(name, ()) if not path.endswith(_CODE))
    for statement in _IMPORT.findall(re.sub(r"[ \t]+#.*", "", text)):
        words = set(re.findall(r"[\w-]+", statement))
        for word in words:
            for path in by_name.get(word, ()):
                folder = posixpath.dirname(re.sub(r"/(__init__|index)\.\w+$", "", path))
                near = f"{user}/".startswith(f"{folder}/") or folder in ("", "src")
                if path.endswith(_CODE) and (near or posixpath.basename(folder) in words):
                    yield path


def edits_a_scorer(base: Tree, head: Tree, path: str) -> bool:
    """Inspect keeps a task's prompt and its scorers in one file, so this looks at the scorers alone."""
    if not path.endswith(".py") or "@scorer" not in (before := base.text_or_empty(path)):
        return False
    try:
        return not _scorers(before) <= _scorers(head.text_or_empty(path))
    except (SyntaxError, ValueError, RecursionError):
        return False  # that side can't run


def _scorers(text: str) -> set[str]:
    """The functions under @scorer, and whatever they use at the top of their file."""
    defined: dict[str, list[ast.stmt]] = defaultdict(list)
    queue = []
    for statement in ast.parse(text).body:
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            defined[statement.name].append(statement)
            if any(ast.unparse(each).startswith("scorer") for each in statement.decorator_list):
                queue.append(statement.name)
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            for node in ast.walk(statement):
                if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                    defined[node.id].append(statement)
    found = set()
    while queue:
        statements = defined.pop(queue.pop(), [])
        found.add("\n".join(map(ast.dump, statements)))
        queue += [node.id for each in statements for node in ast.walk(each) if isinstance(node, ast.Name)]
    return found - {""}
