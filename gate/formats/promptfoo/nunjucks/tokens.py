"""A Nunjucks template, split into text and the words of its tags."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# What JavaScript's \s matches, and so what `{%-` and `-%}` remove.
_BLANKS = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(
    map(chr, range(0x2000, 0x200B))
)
_OPENING = re.compile(r"(\{[{%#])(-?)")
_RAW = re.compile(r"\s*(raw|verbatim)\s*(-?)%\}")
_SET_BLOCK = re.compile(r"\{%-?\s*set\s[^=]*")
_LETTER = r"[^ \n\t\r\xa0()\[\]{}%*+\-~/#,:|.<>=!]"
_WORD = re.compile(
    rf"""[ \n\t\r\xa0]*+(?:
        (?P<closing>-?[%}}]\}})
        | (?P<string>"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+')
        | (?P<pattern>r/.*?(?<!\\)/[gimy]*)
        | (?P<number>[0-9]++(?!{_LETTER})(?:\.[0-9]*)?)
        | (?P<name>(?!["']){_LETTER}+)
        | (?P<mark>[=!]==?|[<>]=|//|\*\*|.)
    )""",
    re.VERBOSE | re.DOTALL,
)


class Token(NamedTuple):
    """One word or sign of a template."""

    kind: str  # text, string, pattern, number, name, mark or end
    value: str


def tokens(source: str) -> Iterator[Token]:
    """Raises ValueError for a tag that is never closed."""
    position, trim_start = 0, False
    while True:
        tag = _OPENING.search(source, position)
        text = source[position : tag.start() if tag else None]
        text = text.lstrip(_BLANKS) if trim_start else text
        yield Token("text", text.rstrip(_BLANKS) if tag and tag[2] else text)
        if not tag:
            yield Token("end", "the end of the template")
            return
        if tag[1] == "{#":
            position = source.find("#}", tag.end(1)) + 2
            if position < 2:
                raise ValueError("a comment has no closing #}")
        elif tag[1] == "{%" and (raw := _RAW.match(source, tag.end())):
            text, position = _raw_text(source, raw)
            yield Token("text", text)
        else:
            yield Token("mark", tag[1])
            position = tag.end()
            while (word := _WORD.match(source, position)) and not word["closing"]:
                kind, position = word.lastgroup or "", word.end()
                yield Token(kind, word[kind])
            if not word:
                raise ValueError(f"a {tag[1]} is never closed")
            yield Token("mark", word["closing"][-2:])
            position = word.end()
        # Nunjucks ignores the `-` that ends the opening tag of a `set` block.
        trim_start = source[position - 3] == "-" and not _SET_BLOCK.fullmatch(source, tag.start(), position)


def _raw_text(source: str, raw: re.Match[str]) -> tuple[str, int]:
    """A raw block's text, and where the block ends. Raw blocks nest."""
    name, depth = raw[1], 1
    if raw[2]:
        raise ValueError(f"'{name} -%}}' is not supported")
    for tag in re.compile(rf"\{{%\s*(end)?{name}\s*%\}}").finditer(source, raw.end()):
        if not (depth := depth + (-1 if tag[1] else 1)):
            return source[raw.end() : tag.start()], tag.end()
    raise ValueError(f"'{name}' has no {{% end{name} %}}")
