"""R's expression syntax: text to a tree, and the tree back to text as R would print it."""

import functools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pypoly._core.numerals import read_number
from pypoly.data.labels import name_label, number_label, string_label
from pypoly.errors import FormulaError
from pypoly.formula import limits

# Binding strength, loosest first. Any %operator% binds like "%%".
_BINARY = {"~": 1, "|": 2, "||": 2, "&": 3, "&&": 3}
_BINARY |= dict.fromkeys(["<", ">", "<=", ">=", "==", "!="], 5)
_BINARY |= {"+": 6, "-": 6, "*": 7, "/": 7, "%%": 8, ":": 9, "^": 11}
_UNARY = {"~": 1, "!": 4, "+": 10, "-": 10}
_ATOM = 12
_CHAINING = {_BINARY[operator] for operator in "|&+*:"}
_UNSPACED = {"/", "^", ":", "%%", "%/%"}
_KEYWORDS = {"TRUE", "FALSE", "NULL", "NA", "NaN", "Inf"}
_KEYWORDS |= {"NA_real_", "NA_integer_", "NA_character_"}

_TOKEN = re.compile(
    r"""(?P<space>\s+|\#[^\n]*)
    |(?P<number>(?:0[xX][0-9a-fA-F]{1,13}|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,4})?)L?)
    |(?P<name>(?:[^\W\d]|\.)[\w.]*)
    |(?P<quoted>`(?:[^`\\]|\\.)+`)
    |(?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    |(?P<sign>%[^%\s]*%|\*\*|::|[<>=!]=|&&|\|\||<-|[-+*/^:~<>=!&|$,()\[\]])
    |(?P<stray>.)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"} | {c: c for c in "\\\"'` "}


@dataclass(frozen=True, eq=False)
class Node:
    """One expression.

    =========================  ==========================  ==================================
    kind                       value                       children
    =========================  ==========================  ==================================
    number, string, keyword    the constant
    name                       the name
    empty                                                  (the gap in ``x[, 1]``)
    group, unary               the operator, if any        the operand
    binary                     operators, left to right    operands, one more than operators
    call                       the function's name         arguments, named by `keywords`
    index                      ``"["``, ``"[["``, ``"$"``  the object, then the subscripts
    =========================  ==========================  ==================================

    A run such as ``a + b - c`` is one node, so a long formula is not a deep tree.
    """

    kind: str
    value: Any = None
    children: tuple["Node", ...] = ()
    keywords: tuple[str | None, ...] = ()
    depth: int = field(init=False)

    def __post_init__(self) -> None:
        depth = 1 + max((child.depth for child in self.children), default=-1)
        limits.check(depth, limits.MAX_DEPTH, "levels of nesting")
        object.__setattr__(self, "depth", depth)

    @functools.cached_property
    def label(self) -> str:
        """The text that R prints, with numbers cut to 15 digits."""
        return _deparse(self, number_label)

    @functools.cached_property
    def text(self) -> str:
        """Text that parses back to this very expression."""
        return _deparse(self, _exact_number)

    @property
    def title(self) -> str:
        """The label as a variable's name: a lone name has no backticks."""
        return self.value if self.kind == "name" else self.label

    @property
    def precedence(self) -> int:
        """How tightly the outermost operator binds."""
        if self.kind == "binary":
            return _strength(self.value[0])
        return _UNARY[self.value] if self.kind == "unary" else _ATOM

    def names(self) -> frozenset[str]:
        """The names of the variables inside this."""
        return frozenset(node.value for node in self.walk() if node.kind == "name")

    def walk(self) -> Iterator["Node"]:
        """This node and everything inside it."""
        yield self
        for child in self.children:
            yield from child.walk()


@functools.lru_cache(maxsize=256)
def parse(text: str) -> Node:
    """The tree of one expression or formula."""
    limits.check(len(text), limits.MAX_LENGTH, "characters")
    parser = _Parser(text)
    tree = parser.expression()
    parser.expect("end")
    return tree


class _Token(NamedTuple):
    kind: str  # a sign is its own kind
    text: str
    start: int


class _Parser:
    """Precedence climbing over R's operators."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.tokens = [*_tokens(source), _Token("end", "", len(source))]
        self.position = 0
        self.depth = 0

    def expression(self, floor: int = 0) -> Node:
        """The longest expression whose operators all bind tighter than `floor`."""
        limits.check(self.depth, limits.MAX_DEPTH, "levels of nesting")
        self.depth += 1
        node = self._operand()
        while (strength := _strength(self._next.kind)) > floor:
            node = self._run(node, strength)
        self.depth -= 1
        return node

    def expect(self, *kinds: str) -> _Token:
        if self._next.kind not in kinds:
            raise self._unexpected()
        return self._take()

    @property
    def _next(self) -> _Token:
        return self.tokens[self.position]

    def _take(self) -> _Token:
        self.position += 1
        return self.tokens[self.position - 1]

    def _accept(self, kind: str) -> bool:
        found = self._next.kind == kind
        self.position += found
        return found

    def _run(self, first: Node, strength: int) -> Node:
        operators, operands = [], [first]
        while True:
            operators.append(self._take().kind)
            operands.append(self.expression(strength - (operators[-1] == "^")))
            if _strength(self._next.kind) != strength or strength == _BINARY["%%"]:
                return Node("binary", tuple(operators), tuple(operands))
            if strength not in _CHAINING:
                raise self._unexpected()

    def _operand(self) -> Node:
        if self._next.kind in _UNARY:
            operator = self._take().kind
            return Node("unary", operator, (self.expression(_UNARY[operator]),))
        node = self._atom()
        while self._next.kind in ("$", "["):
            node = self._subscripted(node)
        return node

    def _atom(self) -> Node:
        token = self.expect("number", "string", "name", "quoted", "(", "[")
        if token.kind == "number":
            return Node("number", read_number(token.text.removesuffix("L")))
        if token.kind == "string":
            return Node("string", _spelled(token))
        if token.kind == "[":  # a Python list
            return Node("call", "c", *self._arguments("]"))
        if token.kind == "(":
            inner = self.expression()
            self.expect(")")
            return Node("group", None, (inner,))
        if token.text in _KEYWORDS:
            return Node("keyword", token.text)
        return self._name_or_call(_spelled(token))

    def _name_or_call(self, name: str) -> Node:
        if self._accept("::"):
            name += "::" + self.expect("name").text
        if not self._accept("("):
            return Node("name", name)
        arguments, keywords = self._arguments(")")
        if name == "Q" and [argument.kind for argument in arguments] == ["string"]:
            return Node("name", arguments[0].value)
        return Node("call", name, arguments, keywords)

    def _subscripted(self, node: Node) -> Node:
        if self._take().kind == "$":
            member = Node("name", _spelled(self.expect("name", "quoted", "string")))
            return Node("index", "$", (node, member), (None,))
        double = self._accept("[")
        subscripts, keywords = self._arguments("]")
        if double:
            self.expect("]")
        return Node("index", "[[" if double else "[", (node, *subscripts), keywords)

    def _arguments(self, closer: str) -> tuple[tuple[Node, ...], tuple[str | None, ...]]:
        arguments: list[Node] = []
        keywords: list[str | None] = []
        more = not self._accept(closer)
        while more:
            keywords.append(self._keyword())
            empty = self._next.kind in (",", closer)
            arguments.append(Node("empty") if empty else self.expression())
            more = self.expect(",", closer).kind == ","
        return tuple(arguments), tuple(keywords)

    def _keyword(self) -> str | None:
        token = self._next
        if token.kind in ("name", "quoted", "string") and self.tokens[self.position + 1][0] == "=":
            self.position += 2
            return _spelled(token)
        return None

    def _unexpected(self) -> FormulaError:
        token = self._next
        before = self.source[max(token.start - 40, 0) : token.start].strip()
        problem = "it ends too soon" if token.kind == "end" else f"unexpected {token.text[:40]!r}"
        place = f" after {before!r}" if before else ""
        if token.kind == "stray" and token.text in "\"'`":
            place += "; the quote is never closed"
        elif token.kind in ("name", "number", "stray"):
            place += "; a name with spaces or signs in it goes in backticks, as in `Life Exp`"
        return FormulaError(f"cannot read the formula: {problem}{place}")


def _tokens(source: str) -> Iterator[_Token]:
    for match in _TOKEN.finditer(source):
        kind, text = str(match.lastgroup), match.group()
        if kind == "sign":
            kind = "^" if text == "**" else text
        if kind != "space":
            yield _Token(kind, text, match.start())
        if kind == "stray":
            return


def _strength(operator: str) -> int:
    return _BINARY.get("%%" if operator.startswith("%") else operator, 0)


def _spelled(token: _Token) -> str:
    """What a name or string stands for, without its quotes and escapes."""

    def unescape(match: re.Match[str]) -> str:
        if len(match[1]) > 1:
            return chr(int(match[1][1:], 16))
        if match[1] not in _ESCAPED:
            raise FormulaError(f"cannot read the formula: unknown escape {match[0]}")
        return _ESCAPED[match[1]]

    return token.text if token.kind == "name" else _ESCAPE.sub(unescape, token.text[1:-1])


def _exact_number(value: float) -> str:
    label = number_label(value)
    return label if label == "Inf" or read_number(label) == value else f"{value:.17g}"


def _deparse(node: Node, number: Callable[[float], str]) -> str:
    parts = [_deparse(child, number) for child in node.children]
    match node.kind:
        case "number":
            return number(node.value)
        case "string":
            return string_label(node.value)
        case "name":
            return name_label(node.value)
        case "group":
            return f"({parts[0]})"
        case "unary":
            return node.value + parts[0]
        case "binary":
            signs = (sign if sign in _UNSPACED else f" {sign} " for sign in node.value)
            return parts[0] + "".join(map(str.__add__, signs, parts[1:]))
        case "call":
            function = "::".join(map(name_label, node.value.split("::")))
            return f"{function}({_listed(node.keywords, parts)})"
        case "index":
            closer = "]" * node.value.count("[")
            return parts[0] + node.value + _listed(node.keywords, parts[1:]) + closer
    return node.value or ""


def _listed(keywords: tuple[str | None, ...], parts: list[str]) -> str:
    pairs = zip(keywords, parts, strict=True)
    return ", ".join(f"{name_label(key)} = {part}" if key else part for key, part in pairs)
