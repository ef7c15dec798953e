"""The algebra of model terms: ``+ - * : / ^ %in% .`` expanded in R's order."""

import dataclasses
import functools
from collections.abc import Iterable
from dataclasses import dataclass

from pypoly.errors import FormulaError
from pypoly.formula import limits
from pypoly.formula.syntax import Node, parse

_Term = frozenset[int]
_TermSet = dict[_Term, None]  # a set that keeps its order
_OPERATORS = {"+", "-", "*", "/", ":", "^", "%in%"}


@dataclass(frozen=True)
class Terms:
    """An expanded formula.

    `variables` has every expression that the formula mentions, the response first, even those
    that ``-`` removes: their missing values still cost rows. A term is a sorted tuple of
    positions in `variables`, and terms of lower order come first.
    """

    variables: tuple[Node, ...]
    terms: tuple[tuple[int, ...], ...]
    has_response: bool
    intercept: bool

    @functools.cached_property
    def predictors(self) -> tuple[tuple[int, ...], ...]:
        """The terms that get columns: all but the response on its own."""
        return tuple(term for term in self.terms if not (self.has_response and term == (0,)))

    @functools.cached_property
    def used(self) -> tuple[int, ...]:
        """The variables that the predictors are made of."""
        return tuple(sorted({variable for term in self.predictors for variable in term}))


@functools.lru_cache(maxsize=256)
def expand(formula: str, dot: tuple[str, ...] = ()) -> Terms:
    """The terms of a formula in which ``.`` stands for the columns `dot`."""
    return _expand(*sides(formula), dot)


def sides(formula: str) -> tuple[Node | None, Node]:
    """The response, if there is one, and the right-hand side."""
    tree = parse(formula)
    if tree.kind == "unary" and tree.value == "~":
        return None, tree.children[0]
    if tree.kind == "binary" and tree.value == ("~",):
        return tree.children[0], tree.children[1]
    raise FormulaError(f"a formula needs a '~', as in 'y ~ a + b'; got {formula[:80]!r}")


@functools.lru_cache(maxsize=256)
def dot_exclusions(formula: str) -> frozenset[str] | None:
    """The names that ``.`` leaves out, being in the response; None if there is no ``.``."""
    left, right = sides(formula)
    if not any(map(_is_dot, right.walk())):
        return None
    return frozenset(node.value for node in (left.walk() if left else ()) if node.kind == "name")


def update(formula: str, dot: tuple[str, ...], change: str) -> str:
    """`change`, with each ``.`` replaced by that side of `formula`, and simplified."""
    (old_left, old_right), (left, right) = sides(formula), sides(change)
    if dot:
        columns = tuple(Node("name", name) for name in dot)
        total = Node("binary", ("+",) * (len(dot) - 1), columns) if dot[1:] else columns[0]
        old_right = _substitute(old_right, total)
    if old_left is not None:
        left = _substitute(left, old_left) if left else old_left
    elif left is not None and _is_dot(left):
        left = None
    model = _expand(left, _substitute(right, old_right), ())
    factors = [_bracketed(variable, parse("a:b").precedence) for variable in model.variables]
    text = " + ".join(":".join(factors[i].text for i in term) for term in model.terms) or "1"
    text += "" if model.intercept else " - 1"
    return f"{left.text} ~ {text}" if left else f"~{text}"


def _is_dot(node: Node) -> bool:
    return node.kind == "name" and node.value == "."


def _bracketed(node: Node, floor: int) -> Node:
    return node if node.precedence > floor else Node("group", None, (node,))


def _substitute(node: Node, replacement: Node, floor: int = 0) -> Node:
    if _is_dot(node):
        return _bracketed(replacement, floor)
    children = []
    for position, child in enumerate(node.children):
        leads = position == 0 and node.value != ("^",) and node.kind != "unary"
        binds = node.kind in ("binary", "unary") or (node.kind == "index" and leads)
        children.append(_substitute(child, replacement, node.precedence - leads if binds else 0))
    return dataclasses.replace(node, children=tuple(children))


def _expand(left: Node | None, right: Node, dot: tuple[str, ...]) -> Terms:
    expansion = _Expansion(dot)
    if left is not None:
        expansion.variable(left)
    terms = sorted((tuple(sorted(term)) for term in expansion.terms(right)), key=len)
    return Terms(tuple(expansion.variables), tuple(terms), left is not None, expansion.intercept)


class _Expansion:
    """One walk over a right-hand side, which numbers the variables as it meets them."""

    def __init__(self, dot: tuple[str, ...]) -> None:
        self.dot = dot
        self.variables: list[Node] = []
        self.positions: dict[str, int] = {}
        self.intercept = True
        self.crossings = 0

    def variable(self, node: Node) -> _Term:
        if node.text not in self.positions:
            self.positions[node.text] = len(self.variables)
            self.variables.append(node)
        return frozenset([self.positions[node.text]])

    def terms(self, node: Node, adding: bool = True) -> _TermSet:
        if node.kind == "group" or (node.kind == "unary" and node.value == "+"):
            return self.terms(node.children[0], adding)
        if node.kind == "unary" and node.value == "-":
            self.terms(node.children[0], not adding)
            return {}
        if node.kind == "binary" and node.value == ("^",):
            return self._power(self.terms(node.children[0], adding), node.children[1])
        if node.kind == "binary" and node.value[0] in _OPERATORS:
            terms = self.terms(node.children[0], adding)
            for operator, operand in zip(node.value, node.children[1:], strict=True):
                right = self.terms(operand, adding != (operator == "-"))
                terms = self._combine(operator, terms, right)
            return terms
        return self._leaf(node, adding)

    def _leaf(self, node: Node, adding: bool) -> _TermSet:
        if _is_dot(node):
            self._spend(len(self.dot))
            return _extend({}, (self.variable(Node("name", name)) for name in self.dot))
        if node.kind == "call" and node.value.rpartition("::")[2] == "offset":
            raise FormulaError(
                f"{node.label} cannot be used: R's ppr ignores offsets without a word. "
                "Subtract it from the response, as in 'I(y - z) ~ x'"
            )
        if node.kind not in ("number", "string", "keyword"):
            return {self.variable(node): None}
        if node.text in ("0", "1", "FALSE", "TRUE"):
            self.intercept = adding == (node.text in ("1", "TRUE"))
        elif node.text != "NULL":
            raise FormulaError(
                f"{node.label} is not a model term; arithmetic goes inside I(), as in I(x/2), "
                "and a column with an unusual name goes in backticks"
            )
        return {}

    def _combine(self, operator: str, left: _TermSet, right: _TermSet) -> _TermSet:
        if operator == "+":
            return _extend(left, right)
        if operator == "-":
            for term in right:
                left.pop(term, None)
            return left
        if operator == "%in%":
            return self._cross(left, [frozenset().union(*right)])
        if operator == ":" or not left:  # in R, 1*a and 1/a are as empty as 1:a
            return self._cross(left, right)
        if operator == "/":
            self._spend(len(left))
            return _extend(left, self._cross([frozenset().union(*left)], right))
        products = self._cross(left, right)
        return _extend(_extend(left, right), products)

    def _power(self, base: _TermSet, exponent: Node) -> _TermSet:
        if exponent.kind != "number" or exponent.value < 2:
            raise FormulaError(
                f"terms can be crossed only to a power of 2 or more, not {exponent.label}; "
                f"arithmetic goes inside I(), as in I(x^{exponent.label})"
            )
        limits.check(exponent.value, limits.MAX_DEGREE, "for a power of terms")
        terms = base
        for _ in range(int(exponent.value) - 1):
            terms = self._cross(base, terms)
        return terms

    def _cross(self, left: Iterable[_Term], right: Iterable[_Term]) -> _TermSet:
        terms: _TermSet = {}
        for term in left:
            products = [term | other for other in right]
            self._spend(len(products) * (1 + len(term) // 10))
            _extend(terms, products)
        return terms

    def _spend(self, crossings: int) -> None:
        self.crossings += crossings
        limits.check(self.crossings, limits.MAX_CROSSINGS, "steps to expand its terms")


def _extend(terms: _TermSet, more: Iterable[_Term]) -> _TermSet:
    terms.update(dict.fromkeys(more))
    limits.check(len(terms), limits.MAX_COLUMNS, "terms")
    return terms
