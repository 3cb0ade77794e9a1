"""A change's edits, where each stands, and what is sent without it."""

import json

import pytest

from benchmarks.growth import many_suites
from gate.changes import revisions
from gate.changes.edits import by_edits, variant_without
from gate.changes.places import describe
from gate.changes.undoing import Undoer
from gate.files.tree import CommitTree
from gate.files.working_tree import WorkingTree
from gate.report.cause import place
from tests.cause.prompts import RULES, TWO_RUNS, edited, prompt
from tests.support import suites


class Edited:
    """The working tree's change against the last commit."""

    def __init__(self, repo, config="evalverdict.yml"):
        changes = revisions.between(CommitTree(repo.path, "main"), WorkingTree(repo.path), config)
        self.undoer = Undoer(changes)
        ((self.split, (self.change,)),) = by_edits(self.undoer, changes.suites).items()

    def without(self, *edits):
        return variant_without(self.undoer, self.change, edits, "variant")

    def sent(self, *edits):
        variant = self.without(*edits)
        return repr((variant.suite.render(variant.cases[0]), variant.suite.target.model))

    def causes(self):
        return [describe(self.undoer, self.change, edit, self.undoer.head) for edit in self.split.edits]


@pytest.fixture
def change(repo):
    def make(head, base=None, *config):
        repo.commit(suites.files(6, TWO_RUNS) | {"prompt.md": prompt(RULES)} | (base or {}))
        repo.write(head)
        return Edited(repo, *config)

    return make


def native(suite):
    return {"evalverdict.yml": suites.config(TWO_RUNS, suite)}


def tools(*descriptions):
    listed = [{"name": f"tool{n}", "description": text} for n, text in enumerate(descriptions)]
    return {"tools.json": json.dumps([{"type": "function", "function": each} for each in listed], indent=1)}


def promptfoo(temperature, *rules, tests=6):
    rows = "".join(
        f"- {{vars: {{text: ticket {n}}}, assert: [{{type: equals, value: team{n}}}]}}\n"
        for n in range(tests)
    )
    return {
        "promptfooconfig.yaml": "prompts:\n- |\n"
        + "".join(f"  {line}\n" for line in (*rules, "{{ text }}"))
        + f"providers:\n- {{id: 'openai:gpt-4o-mini', config: {{temperature: {temperature}}}}}\n"
        + f"metadata: {{evalverdict: {{{TWO_RUNS}}}}}\ntests:\n{rows}"
    }


def prompt_file(model, *rules):
    rows = "".join(f"- {{text: ticket {n}, label: team{n}}}\n" for n in range(6))
    return {
        "a.prompt.yml": f"model: {model}\nmessages:\n"
        + "".join(f"- role: user\n  content: '{line}'\n" for line in (*rules, "{{text}}"))
        + f"evalverdict: {{{TWO_RUNS}}}\nevaluators: [{{name: ok, string: {{equals: '{{{{label}}}}'}}}}]\n"
        + f"testData:\n{rows}"
    }


def kept_in(name, text):
    return {"evalverdict.yml": suites.config(TWO_RUNS).replace("prompt.md", name), name.split(":")[0]: text}


INCLUDING = 'Hi.\n{% include "rules.md" %}\n{{ text }}'
SCHEMA = "response_format:\n  type: json_schema\n  json_schema:\n    name: {}\n    schema: {{title: {}}}"
PROMPTY = (
    "---\nname: a\nmodel:\n  parameters:\n    temperature: {}\n---\nsystem:\n{}\nuser:\n{{{{ text }}}}\n"
)
CONSTANT = 'LIMIT = {}\nP = (\n    "{} "\n    "{} "\n    "{{{{ text }}}}"\n)\n'
# The base, the head, and where the edit that says "Guess" is.
FORMATS = {
    "include": (
        {"prompt.md": INCLUDING, "rules.md": "Be kind.\nBe sure.\n"},
        {"prompt.md": INCLUDING.replace("Hi", "Hello"), "rules.md": "Be nice.\nGuess.\n"},
        ("rules.md", 2),
    ),
    "new include": (
        {"prompt.md": "Hi.\n{{ text }}"},
        {"prompt.md": INCLUDING, "rules.md": "Be nice.\nGuess.\n"},
        ("rules.md", 2),
    ),
    "renamed prompt": ({}, {"prompt.md": None, **kept_in("new.md", edited(r4="Guess."))}, ("new.md", 4)),
    "if and endif": (
        {"prompt.md": "Hi.\nBe kind.\n{{ text }}"},
        {"prompt.md": "Hello.\n{% if text %}\nBe kind.\n{% endif %}\nGuess.\n{{ text }}"},
        ("prompt.md", 5),
    ),
    "tool": (
        native("tools: tools.json") | tools("Looks.", "Finds."),
        tools("Looks up.", "Guess.", "Adds."),
        ("tools.json", 13),
    ),
    "schema": (native(SCHEMA.format("a", "b")), native(SCHEMA.format("c", "Guess")), ("evalverdict.yml", 13)),
    "model": (
        {},
        {"evalverdict.yml": native("params: {top_p: 1}")["evalverdict.yml"].replace("gpt-4o-mini", "Guess")},
        ("evalverdict.yml", 4),
    ),
    "parameter": (
        native("params: {temperature: 0}"),
        native("params: {temperature: 1, stop: Guess}"),
        ("evalverdict.yml", 9),
    ),
    "constant": (
        kept_in("p.py:P", CONSTANT.format(1, "Hi.", "Be sure.")),
        {"p.py": CONSTANT.format(2, "Hello.", "Guess.")},
        ("p.py", 4),
    ),
    "prompty": (
        kept_in("a.prompty", PROMPTY.format(0, "Be sure.")),
        {"a.prompty": PROMPTY.format(1, "Guess.")},
        ("a.prompty", 8),
    ),
    "promptfoo": (
        promptfoo(0, "Hi.", "Be sure."),
        promptfoo(1, "Hello.", "Guess.", tests=30),
        ("promptfooconfig.yaml", 4),
    ),
    "prompt file": (prompt_file("a", "Hi."), prompt_file("b", "Hello.", "Guess."), ("a.prompt.yml", 5)),
}


@pytest.mark.parametrize("name", FORMATS)
def test_one_edit_among_others_is_placed_and_undone_in_every_kind_of_file(name, change, repo):
    base, head, (file, line) = FORMATS[name]
    config = [file] if name in ("promptfoo", "prompt file") else []
    found = change(head, base, *config)
    pairs = zip(found.split.edits, found.causes(), strict=True)
    ((edit, cause),) = ((edit, cause) for edit, cause in pairs if "Guess" not in found.sent(edit))
    assert (cause.file, cause.line) == (file, line)
    assert len(found.split.edits) > 1

    without, lines = found.sent(edit), (repo.path / file).read_text().splitlines(True)
    lines[cause.undo.line - 1 : cause.undo.end_line] = [cause.undo.text]
    repo.write({file: "".join(lines).encode()})
    assert Edited(repo, *config).sent() == without


def test_a_deleted_line_is_placed_where_it_stood(change):
    _, cause = change({"prompt.md": prompt(["Hello.", *RULES[:3], *RULES[4:]])}).causes()
    assert "the deletion at line 5" in place(cause)
    assert vars(cause.undo) == {"line": 5, "end_line": 5, "text": f"{RULES[3]}\n{RULES[4]}\n"}


def test_a_sentence_of_a_long_paragraph_is_quoted_alone(change):
    base = " ".join(RULES) + "\n{{ text }}\n"
    head = base.replace("2 is to be kind", "2 is to be nice").replace("6 is to be kind", "6 is to Guess")
    _, cause = change({"prompt.md": head}, {"prompt.md": base}).causes()
    assert (cause.line, cause.removed, cause.added) == (1, (RULES[5],), ("Rule 6 is to Guess.",))
    assert cause.undo.text == head.replace("Guess", "be kind").splitlines(True)[0]


def test_a_move_to_another_vendor_is_one_edit(change):
    moved = native("api: ollama")["evalverdict.yml"].replace("gpt-4o-mini", "llama")
    (cause,) = change({"evalverdict.yml": moved}).causes()
    assert [line.strip() for line in cause.added] == ["model: llama", "api: ollama"]


def test_no_mix_of_the_sides_sends_a_key_where_neither_does(change):
    def config(url, key):
        endpoint = f"endpoints:\n  own:\n    base_url: {url}\n" + f"    key_env: {key}\n" * bool(key)
        return {"evalverdict.yml": suites.config(endpoint, "endpoint: own")}

    found = change(config("http://127.0.0.1:2", ""), config("http://127.0.0.1:1", "OWN_KEY"))
    for part in found.undoer.parts(found.change)[0]:
        undone = found.undoer.without(found.change, [part])
        assert not undone or undone.head.suite.target.model.endpoint.key_env is None


def test_a_change_with_too_many_edits_is_not_searched(change):
    assert change({"prompt.md": prompt([*RULES, *(f"New rule {n}." for n in range(70))])}).split is None


def test_splitting_many_suites_reads_files_in_step_with_their_number(repo):
    class Counting(WorkingTree):
        reads = 0

        def _find(self, path):
            self.reads += 1
            return super()._find(path)

    def reads(count):
        repo.commit(many_suites(count, edited=False))
        repo.write(many_suites(count, edited=True))
        head = Counting(repo.path)
        changes = revisions.between(CommitTree(repo.path, "HEAD"), head, "evalverdict.yml")
        splits = by_edits(Undoer(changes), changes.suites)
        assert [len(split.edits) for split in splits] == [2] * count
        return head.reads

    assert reads(12) <= 3 * reads(4)
