"""A Nunjucks template as JavaScript, which calls the helpers in runtime.js.

Nunjucks hands its operators to JavaScript as they stand, without brackets. So does this, which gives them
the same meanings and the same precedence: `not a == b` is `!a == b`.
"""

import json
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import count

from gate.formats.promptfoo.nunjucks.tokens import Token, tokens

_OPERATORS = {name: name for name in ("==", "===", "!=", "!==", "<", ">", "<=", ">=", "+", "-", "*", "/")}
_OPERATORS["~"] = '+ "" +'
_CONSTANTS = {"true": "true", "false": "false", "none": "null", "null": "null"}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


class Compiler:
    """`code` is an expression for the rendered text. Raises ValueError for what it can't translate.

    `supported` lists the names of each kind: filter, test and method.
    """

    def __init__(self, source: str, supported: dict[str, Collection[str]]) -> None:
        self._tokens, self._supported = tokens(source), supported
        self._next = next(self._tokens)
        self._numbers = count()
        self._locals: dict[str, str] = {}  # the JavaScript names of loop items and macro arguments
        self._assigned: set[str] = set()  # names that are sure to be set here, and so are no vars
        self._macros, self._called = {"range"}, set[str]()
        self._read: set[str] = set()
        self.code = _captured(self._block()[0])
        if unknown := self._called - self._macros:
            raise ValueError(f"the function '{min(unknown)}' is not supported")
        self.reads = frozenset(self._read)

    def _take(self) -> Token:
        token, self._next = self._next, next(self._tokens, self._next)
        return token

    def _skip(self, *values: str) -> str | None:
        found = self._next.kind in ("name", "mark") and self._next.value in values
        return self._take().value if found else None

    def _expect(self, value: str) -> None:
        if not self._skip(value):
            raise ValueError(f"expected '{value}', got '{self._next.value[:40]}'")

    def _name(self) -> str:
        if self._next.kind != "name":
            raise ValueError(f"expected a name, got '{self._next.value[:40]}'")
        return self._take().value

    def _names(self) -> list[str]:
        names = [self._name()]
        while self._skip(","):
            names.append(self._name())
        return names

    def _known(self, kind: str, name: str) -> str:
        if name not in self._supported[kind]:
            raise ValueError(
                f"the {kind} '{name}' is not supported. These are: {', '.join(self._supported[kind])}"
            )
        return f"{kind}s.{name}"

    def _items(self, closing: str, item: Callable[[], str]) -> str:
        items: list[str] = []
        while not self._skip(closing):
            if items:
                self._expect(",")
            items.append(item())
        return ", ".join(items)

    @contextmanager
    def _scope(self) -> Iterator[None]:
        outer = dict(self._locals), set(self._assigned)
        yield
        self._locals, self._assigned = outer

    def _local(self, name: str) -> str:
        self._locals[name] = f"v{next(self._numbers)}"
        return self._locals[name]

    # Tags

    def _block(self, *endings: str) -> tuple[str, str]:
        """The statements up to one of the tags in `endings`, and that tag."""
        tags = {
            "if": self._if,
            "for": self._for,
            "set": self._set,
            "macro": self._macro,
            "filter": self._filter_tag,
        }
        code: list[str] = []
        with self._scope():
            while (token := self._take()).kind != "end":
                if token.kind == "text":
                    code.append(f"out.push({json.dumps(token.value)});")
                elif token.value == "{{":
                    code.append(f"out.push(printed({self._expression()}));")
                    self._expect("}}")
                elif (tag := self._name()) in endings:
                    return "".join(code), tag
                elif tag in tags:
                    code.append(tags[tag]())
                elif tag in ("include", "import", "from", "extends"):
                    raise ValueError(f"'{tag}' is not supported. Load the file as a file:// var")
                else:
                    raise ValueError(f"the tag '{tag}' is out of place, or not supported")
        if endings:
            raise ValueError(f"{{% {endings[-1]} %}} is missing")
        return "".join(code), ""

    def _body(self, ending: str) -> str:
        """From the end of an opening tag to the end of its closing one."""
        self._expect("%}")
        code, _ = self._block(ending)
        self._expect("%}")
        return code

    def _if(self) -> str:
        test = self._expression()
        self._expect("%}")
        then, ending = self._block("elif", "elseif", "else", "endif")
        otherwise = self._if() if ending in ("elif", "elseif") else self._else(ending, "endif")
        return f"if ({test}) {{{then}}} else {{{otherwise}}}"

    def _else(self, met: str, ending: str) -> str:
        if met == "else":
            return self._body(ending)
        self._expect("%}")
        return ""

    def _for(self) -> str:
        names = self._names()
        self._expect("in")
        items, number = self._expression(), next(self._numbers)
        self._expect("%}")
        with self._scope():
            targets = ", ".join(map(self._local, [*names, "loop"]))
            body, ending = self._block("else", "endfor")
        with self._scope():
            self._locals |= dict.fromkeys(names, "")
            otherwise = self._else(ending, "endfor")
        # As in Nunjucks, a loop over nothing at all keeps the size from the last time that it ran.
        return f"""{{
            const turns = loopOver({items}, {len(names)}), outer = frame;
            frame = {{names: new Map(), outer}};
            var size{number} = turns ? turns.length : size{number};
            for (let [{targets}] of turns ?? []) {{{body}}}
            if (!size{number}) {{{otherwise}}}
            frame = outer;
        }}"""

    def _set(self) -> str:
        names = self._names()
        if self._skip("="):
            code = self._expression()
            self._expect("%}")
        else:
            code = _captured(self._body("endset"))
        for name in names:
            local = self._locals.get(name)
            code = f"{local} = {code}" if local else f"assign(vars, frame, {json.dumps(name)}, {code})"
        self._assigned.update(names)
        return f"{code};"

    def _macro(self) -> str:
        name, places = self._name(), count()

        def parameter() -> str:
            written = self._name()
            default = self._expression() if self._skip("=") else "undefined"
            value = f"argument(given, named, {next(places)}, {json.dumps(written)}, () => ({default}))"
            return f"{self._local(written)} = {value}"

        self._macros.add(name)
        self._assigned.add(name)
        with self._scope():
            self._locals = {}
            self._expect("(")
            parameters = self._items(")", parameter)
            body = _captured(self._body("endmacro"))
        return f"""vars.set({json.dumps(name)}, (given, named) => {{
            let frame = {{names: new Map()}}{", " if parameters else ""}{parameters};
            return new Safe({body});
        }});"""

    def _filter_tag(self) -> str:
        function, arguments = self._filter()
        return f"out.push(printed({function}({_captured(self._body('endfilter'))}, {arguments})));"

    # Expressions, from the loosest binding to the tightest

    def _expression(self) -> str:
        code = self._logic()
        if not self._skip("if"):
            return code
        test = self._logic()
        otherwise = self._logic() if self._skip("else") else '""'
        return f"({test} ? {code} : {otherwise})"

    def _chain(self, operand: Callable[[], str], operators: dict[str, str]) -> str:
        parts = [operand()]
        while operator := self._skip(*operators):
            parts += [operators[operator], operand()]
        return " ".join(parts)

    def _calls(self, operand: Callable[[], str], operator: str, form: str) -> str:
        code = operand()
        while self._skip(operator):
            code = form.format(code, operand())
        return code

    def _logic(self) -> str:
        return self._chain(self._membership, {"and": "&&", "or": "||"})

    def _membership(self) -> str:
        if self._skip("not"):
            return f"!{self._membership()}"
        code = self._test()
        while word := self._skip("in", "not"):
            if word == "not":
                self._expect("in")
            code = f"{'!' if word == 'not' else ''}isIn({code}, {self._test()})"
        return code

    def _test(self) -> str:
        code = self._chain(self._floor_division, _OPERATORS)
        if not self._skip("is"):
            return code
        negation = "!" if self._skip("not") else ""
        return f"{negation}{self._known('test', self._name())}({code}, {self._arguments()}) === true"

    def _floor_division(self) -> str:
        return self._calls(lambda: self._chain(self._power, {"%": "%"}), "//", "Math.floor({} / {})")

    def _power(self) -> str:
        return self._calls(self._filtered, "**", "Math.pow({}, {})")

    def _filtered(self) -> str:
        code = self._signed()
        while self._skip("|"):
            function, arguments = self._filter()
            code = f"{function}({code}, {arguments})"
        return code

    def _filter(self) -> tuple[str, str]:
        return self._known("filter", self._name()), self._arguments()

    def _arguments(self) -> str:
        def argument() -> str:
            name, code = self._next.value, self._expression()
            if self._skip("="):
                raise ValueError(f"the named argument '{name}' is not supported. Give it by position")
            return code

        return self._items(")", argument) if self._skip("(") else ""

    def _signed(self) -> str:
        if sign := self._skip("-", "+"):
            return f"{sign} {self._signed()}"
        code = self._primary()
        while mark := self._skip(".", "["):
            if mark == "[":
                code = f"member({code}, {self._expression()})"
                self._expect("]")
                continue
            name = self._name()
            if self._next == ("mark", "("):
                code = f"{self._known('method', name)}({code}, {self._arguments()})"
            else:
                code = f"member({code}, {json.dumps(name)})"
        return code

    def _primary(self) -> str:
        kind, value = self._take()
        if kind == "string":
            return json.dumps(_unquoted(value))
        if kind == "number":
            return f"Number('{value}')"
        if kind == "pattern":
            pattern, _, flags = value[2:].rpartition("/")
            return f"new RegExp({json.dumps(pattern)}, '{flags}')"
        if kind == "name":
            return self._call(value) if self._skip("(") else _CONSTANTS.get(value) or self._variable(value)
        if value == "(":
            return f"({self._items(')', self._expression)})"
        if value == "[":
            return f"[{self._items(']', self._expression)}]"
        if value == "{":
            return f"({{{self._items('}', self._pair)}}})"
        raise ValueError(f"unexpected '{value}'")

    def _pair(self) -> str:
        key = _unquoted(self._take().value) if self._next.kind == "string" else self._name()
        self._expect(":")
        return f"[{json.dumps(key)}]: {self._expression()}"

    def _variable(self, name: str) -> str:
        if self._locals.get(name) == "":
            raise ValueError(f"'{name}' has no value in the `else` of its own loop")
        if name in self._locals:
            return self._locals[name]
        if name not in self._assigned:
            self._read.add(name)
        return f"lookUp(vars, frame, {json.dumps(name)})"

    def _call(self, name: str) -> str:
        """A macro, or `range`."""
        given: list[str] = []
        named: list[str] = []

        def argument() -> str:
            word, read = self._next.value, set(self._read)
            code = self._expression()
            if self._skip("="):
                self._read = read  # it was an argument's name, not a var's
                named.append(f"[{json.dumps(word)}, {self._expression()}]")
            else:
                given.append(code)
            return code

        self._items(")", argument)
        self._called.add(name)
        return f"call(vars, {json.dumps(name)}, [{', '.join(given)}], new Map([{', '.join(named)}]))"


def _captured(statements: str) -> str:
    return f'(out => {{{statements} return out.join("");}})([])'


def _unquoted(string: str) -> str:
    return re.sub(r"(?s)\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), string[1:-1])
