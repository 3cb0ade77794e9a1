"""Splitting the difference between two texts."""

import json
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.changes.splices import split, undo

PARAGRAPH = (
    "You are a support agent for a small shop. Answer in English. Keep it short and polite. "
    "Cite the policy whenever it applies."
)
TOOL = "- type: function\n  function:\n    name: {}\n    parameters:\n      type: object\n"


def differences(old, new, name="prompt.md"):
    return [
        (each.old.strip(", \n"), new[each.start : each.end].strip(", \n")) for each in split(old, new, name)
    ]


def test_neighbouring_lines_are_told_apart_and_paired_by_their_words():
    old, new = (
        "Hi.\nBe brief.\nMention refunds.\n",
        "Hi.\nBe kind.\n\nBe very brief.\nNever mention refunds.\n",
    )
    assert differences(old, new) == [
        ("", "Be kind."),
        ("Be brief.", "Be very brief."),
        ("Mention refunds.", "Never mention refunds."),
    ]


@pytest.mark.parametrize(
    ("layout", "name"),
    [
        ("{}\n".format, "prompt.md"),
        ('- {{role: system, content: "{}"}}\n'.format, "prompt.yml"),
        ('PROMPT = "{}"\n'.format, "prompts.py"),
        (lambda text: textwrap.fill(text, 50) + "\n", "prompt.md"),
    ],
)
def test_a_long_paragraph_is_split_into_sentences(layout, name):
    edited = PARAGRAPH.replace("shop.", "shop. Never apologise to anyone.").replace("Cite", "Quote")
    found = differences(layout(PARAGRAPH), layout(edited), name)
    assert [tuple(" ".join(text.split()) for text in pair) for pair in found] == [
        ("", "Never apologise to anyone."),
        ("Cite the policy whenever it applies.", "Quote the policy whenever it applies."),
    ]


@pytest.mark.parametrize("gap", [" ", "\\n"])
def test_a_new_sentence_does_not_shift_the_edited_ones_after_it(gap):
    rules = [f"Rule {number} of the shop is to be kind." for number in range(4)]
    edited = [rule.replace("kind", "nice") for rule in rules]
    found = differences(gap.join(rules), gap.join(["Hello there.", *edited]))
    assert found[1:] == [*zip(rules, edited, strict=True)]


def test_a_new_or_deleted_paragraph_is_split_too():
    short, long = "Hi.\n", f"Hi.\n{PARAGRAPH}\n"
    assert differences(short, long)[1] == ("", "Answer in English.")
    assert undo(short, split(long, short, "p.md")[1:2], "p.md") == "Hi.\nAnswer in English.\n"


def test_each_parameter_on_one_line_is_undone_by_itself():
    old, new = "params: {temperature: 0}\n", "params: {top_p: 1, temperature: 1, max_tokens: 3}\n"
    assert [undo(new, [each], "c.yml") for each in split(old, new, "c.yml")] == [
        "params: {temperature: 1, max_tokens: 3}\n",
        "params: {top_p: 1, temperature: 0, max_tokens: 3}\n",
        "params: {top_p: 1, temperature: 1}\n",
    ]


def test_a_new_tool_is_one_edit_but_the_lines_of_a_text_block_are_not():
    old, new = ("".join(map(TOOL.format, names)) for names in ("ac", "abc"))
    assert differences(old, new, "tools.yml") == [("", TOOL.format("b").strip())]
    old = "system: |\n  Hi.\n"
    assert len(split(old, f"{old}  Rules:\n    - Be kind.\n    - Be brief.\n", "c.yml")) == 3


def test_json_stays_valid_whichever_item_is_undone():
    old, new = ([{"name": name, "strict": True} for name in names] for names in ("ac", "abcde"))
    old, new = json.dumps(old, indent=2), json.dumps(new, indent=2)
    undone = (json.loads(undo(new, [each], "t.json")) for each in split(old, new, "t.json"))
    assert ["".join(tool["name"] for tool in tools) for tools in undone] == ["acde", "abce", "abcd"]


PIECES = [
    "Be kind.",
    "a: 1",
    ", ",
    " ",
    "\n",
    "\n\n",
    "  ",
    "- ",
    "{",
    "}",
    "b: |",
    '"',
    "\\n",
    "。",
    PARAGRAPH,
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=20).map("".join)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(TEXTS, TEXTS, st.sampled_from(["p.md", "p.yml"]))
def test_undoing_everything_gives_the_old_words_and_nothing_gives_the_new_text(old, new, name):
    splices = split(old, new, name)
    assert "".join(undo(new, splices, name).split()) == "".join(old.split())
    assert undo(new, [], name) == new
