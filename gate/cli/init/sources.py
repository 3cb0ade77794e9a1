"""What a repository's Python and JavaScript seem to import and read, and which of it asks a model."""

import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import PurePosixPath

from gate.files.tree import Tree, matching

SCRIPTS = "{js,jsx,mjs,cjs,ts,tsx,mts,cts}"
_CODE = re.compile(r"\.(py|[mc]?[jt]s|[jt]sx)$")
_INSTALLED = re.compile(r"(^|/)(node_modules|site-packages)/")
_ASKS_A_MODEL = re.compile(
    r"""\b(import|from|require\() *["']?(@?(openai|anthropic|langchain|mistralai|openrouter)\w*|@ai-sdk"""
    r"""|ai["']|@?google[./](genai|generative)\w*|google import genai|google\.adk|vertexai|litellm|ollama"""
    r"|groq|cohere|dspy|langgraph|llama_?index|pydantic_ai|crewai|@mastra|agents import|claude_agent_sdk"
    r"|deepeval|ragas|autoevals|openevals|vitest-evals)(?!\w)"
    r"|/chat/completions|/v1/(messages|responses)|:generateContent|/api/generate|:11434|bedrock-runtime"
    r"|_API_KEY\b"
)
_PYTHON_IMPORT = re.compile(r"^[ \t]*(?:from +([\w.]+) +)?import +(\([^)]*|.*)", re.MULTILINE)
_SCRIPT_IMPORT = re.compile(r"""\b(?:from|require\(|import\(?) *["']([^"'\n]+)""")
# A quoted path, up to any part of it that varies. promptfoo's need no quotes.
_PATH = re.compile(r"""(?:file://|["'`](?:\$?\{\w+\}/)?)([\w./-]+)(?=["'`*{$]|(?<=\w)[:#,\]]|$)""", re.M)
_DEFINITION = re.compile(r"(?:(?:export|default|async|def|class|const|let|var|function)\s+)*(\w*)")
_KEYWORDS = {"import", "from", "as", "type", "const", "require"}


def is_code(path: str) -> bool:
    return bool(_CODE.search(path))


def folders_above(path: str) -> list[str]:
    """Outermost first, without the root."""
    return [str(folder) for folder in reversed(PurePosixPath(path).parents[:-1])]


class Sources:
    """The repository's own files. All that it says of them is a guess from their text."""

    def __init__(self, tree: Tree) -> None:
        self.tree, self.text, self.uses = tree, cache(tree.text_or_empty), cache(self._uses)
        self.paths = [path for path in tree.paths if path.isprintable() and not _INSTALLED.search(path)]
        self.folders = {folder for path in self.paths for folder in folders_above(path)}
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        self._modules: dict[str, list[str]] = defaultdict(list)
        for path in (*self.paths, *self.folders):
            module = re.sub(r"(/__init__|(/src)?/index)?\.\w+$", "", path)
            for start in range(path.count("/") + 1):
                self._by_ending[path.split("/", start)[-1]].append(path)
                if is_code(path) and start <= module.count("/"):
                    self._modules[module.split("/", start)[-1]].append(path)

    def matching(self, *patterns: str) -> list[str]:
        return matching(self.paths, patterns)

    def joined(self, paths: Iterable[str]) -> str:
        return "\n".join(map(self.text, paths))

    def reached(self, files: Iterable[str]) -> list[str]:
        """These files and all the code that they use, at any depth."""
        seen = [*dict.fromkeys(files)]
        known = {*seen}
        for user in seen:
            seen += (new := sorted({*filter(is_code, self.uses(user))} - known))
            known.update(new)
        return seen

    def reaches_a_model(self, path: str) -> bool:
        return any(map(_asks_a_model, map(self.text, self.reached([path]))))

    def calls_a_model(self, path: str) -> bool:
        """Stricter than `reaches_a_model`: the file must use a name whose definition leads to one."""
        asking, uses = set(), defaultdict[str, set[str]](set)
        for statement in re.split(r"\n(?=[^\s)\]}])", self.joined(self.reached([path]))):
            name, words = _DEFINITION.findall(statement)[0], {*re.findall(r"\w+", statement)}
            if name in ("import", "from"):
                asking |= words - _KEYWORDS if _asks_a_model(statement) else set()
            elif name:
                uses[name] |= words
                asking |= {name} if _asks_a_model(statement) else set()
        while new := {name for name, words in uses.items() if words & asking} - asking:
            asking |= new
        return not asking.isdisjoint(re.findall(r"\w+", self.text(path)))

    def _uses(self, user: str) -> set[str]:
        """The modules that a file imports, and the files and folders that it names."""
        found = {
            path for name in self._imports(user) for path in _closest(user, self._importable(user, name))
        }
        for name in _PATH.findall(_SCRIPT_IMPORT.sub(_unless_code, self.text(user))):
            name = re.sub(r"^(\.*/)+|/$", "", name)
            places = self._by_ending.get(name) or self._by_ending.get(posixpath.dirname(name), [])
            found.update(_closest(user, places))
        if user.endswith(".py"):
            above = (posixpath.join(folder, "conftest.py") for folder in ("", *folders_above(user)))
            found.update(path for path in above if "test" in user and path in self._by_ending.get(path, ()))
        return found - {user}

    def _importable(self, user: str, name: str) -> list[str]:
        """The modules whose paths end so, less those inside another Python package."""
        roots = {path: path[: path.rindex(name)] for path in self._modules.get(name, ())}
        return [
            path
            for path, root in roots.items()
            if path.endswith(".py") == user.endswith(".py")
            and (user.startswith(root) or f"{root}__init__.py" not in self._by_ending)
        ]

    def _imports(self, user: str) -> Iterator[str]:
        """Each as the end of a module's path."""
        if not user.endswith(".py"):
            for name in _SCRIPT_IMPORT.findall(self.text(user)):
                if name.startswith("."):
                    name = posixpath.normpath(posixpath.join(posixpath.dirname(user), name))
                yield re.sub(r"^(@[\w-]*/|[~#]/?)|(/src)?(/index)?(\.[mc]?[jt]sx?)?$", "", name)
            return
        for package, names in _PYTHON_IMPORT.findall(re.sub(r"#.*", "", self.text(user))):
            for name in re.findall(r"[\w.*]+", re.sub(r"\bas +\w+", "", names)):
                parts = [*filter(None, f"{package}.{name}".split("."))]
                if parts and (package.startswith(".") or parts[0] not in sys.stdlib_module_names):
                    yield from ("/".join(parts[:end]) for end in range(1, len(parts) + 1))


@cache
def _asks_a_model(text: str) -> bool:
    return bool(_ASKS_A_MODEL.search(text))


def _unless_code(imported: re.Match[str]) -> str:
    """An import of data names a file. Any other would be taken for a folder's name."""
    return imported[0] if imported[1].endswith((".json", ".yaml", ".txt", ".md")) else ""


def _closest(user: str, paths: list[str]) -> list[str]:
    """Of several namesakes, the one that shares most of the user's path, and then the least deep."""
    ranked = sorted(paths, key=lambda path: (-len(posixpath.commonpath([user, path])), path.count("/"), path))
    return ranked[:1]
