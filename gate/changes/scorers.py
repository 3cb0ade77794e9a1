"""Whether a pull request edits an Inspect scorer, which Inspect's results name but don't show."""

import ast
import warnings
from collections.abc import Iterator, Sequence

from gate.files.bounds import memory_limit
from gate.files.tree import Tree


def edits_a_scorer(base: Tree, head: Tree, files: Sequence[str]) -> bool:
    """One that is only added, reformatted, annotated or moved among these files is not edited."""
    python = [file for file in files if file.endswith(".py")]
    before, after = ({code for file in python for code in _grading(tree, file)} for tree in (base, head))
    return not before <= after


def _grading(tree: Tree, file: str) -> Iterator[str]:
    """The file's scorers, and its other definitions that they use at any depth."""
    try:
        with warnings.catch_warnings(action="ignore"), memory_limit():
            statements = ast.parse(tree.text_or_empty(file)).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # its run will say so
        return
    found = [each for each in statements if _is_scorer(each)]
    for statement in found:
        yield _behaviour(statement)
        used = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
        found += [each for each in statements if each not in found and _defined(each) & used]


def _is_scorer(statement: ast.stmt) -> bool:
    calls = (each for each in getattr(statement, "decorator_list", ()) if isinstance(each, ast.Call))
    return any(ast.unparse(call.func).rpartition(".")[2] == "scorer" for call in calls)


def _defined(statement: ast.stmt) -> set[str]:
    match statement:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return {name}
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return {name}
    return set()


def _behaviour(statement: ast.stmt) -> str:
    """Its syntax, from which this strips the functions' annotations and docstrings."""
    for node in ast.walk(statement):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.returns, node.body = None, node.body[ast.get_docstring(node) is not None :]
    return ast.dump(statement)
