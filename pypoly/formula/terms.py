"""The algebra of model terms: ``+ - * : / ^ %in% .`` expanded in R's order."""

import dataclasses
import functools
from collections.abc import Iterable
from dataclasses import dataclass

from pypoly.errors import FormulaError
from pypoly.formula import limits, specials
from pypoly.formula.syntax import Node, parse

Term = tuple[int, ...]  # the sorted positions of the variables whose product it is
_Term = frozenset[int]
_TermSet = dict[_Term, None]  # a set that keeps its order
_OPERATORS = {"+", "-", "*", "/", ":", "^", "%in%"}


@dataclass(frozen=True, slots=True)
class Special:
    """A call of ``linear``, ``s`` or ``ridge``, and the terms inside it."""

    node: Node
    terms: tuple[Term, ...]
    shape: str | None


@dataclass(frozen=True, eq=False)
class ExpandedFormula:
    """A formula as its variables and their products.

    `variables` has every expression that the formula mentions, the response first, even those
    that ``-`` removes: their missing values still cost rows. Terms of lower order come first.
    """

    variables: tuple[Node, ...]
    terms: tuple[Term, ...]  # the bare ones
    has_response: bool
    specials: tuple[Special, ...]
    offsets: tuple[int, ...]  # the variables that are calls of ``offset``
    predictors: tuple[Term, ...]  # those that get columns, each once: all but the response alone

    @functools.cached_property
    def used(self) -> tuple[int, ...]:
        """The variables that the predictors are made of."""
        return tuple(sorted({variable for term in self.predictors for variable in term}))


@functools.lru_cache(maxsize=256)
def expand(
    formula: str, dot: tuple[str, ...] = (), own: tuple[str, ...] = (), order: tuple[str, ...] = ()
) -> ExpandedFormula:
    """The terms of a formula in which ``.`` stands for the columns `dot`.

    `own` names the user's functions, which are never specials. Variables are numbered as they
    come, after the response and any in `order`.
    """
    left, right = sides(formula)
    expansion = _Expansion(left, dot, own, order)
    terms = _in_order(expansion.terms(right))
    bare, fixed, offsets = [], [], []
    predictors: list[Term] = []
    for term in terms:
        if term[0] >= 0:
            bare.append(term)
            predictors += [] if left and term == (0,) else [term]
        elif (node := expansion.specials[~term[0]]).value in specials.TERMS:
            fixed.append(expansion.inside[node.text])
            predictors += fixed[-1].terms
        else:
            offsets.append(expansion.positions[node.text])
    _refuse_repeats(fixed)
    return ExpandedFormula(
        tuple(expansion.variables),
        tuple(bare),
        left is not None,
        tuple(fixed),
        tuple(offsets),
        tuple(dict.fromkeys(predictors)),
    )


def _refuse_repeats(fixed: list[Special]) -> None:
    """The same curve or slope twice could be shared between the two in any way."""
    first: dict[tuple[str, object], Node] = {}
    for special in fixed:
        kind = special.node.value
        for part in {"linear": special.terms, "s": [special.terms]}.get(kind, ()):
            if (other := first.setdefault((kind, part), special.node)) is not special.node:
                raise FormulaError(f"{other.label} and {special.node.label} fit the same variable")


def sides(formula: str) -> tuple[Node | None, Node]:
    """The response, if there is one, and the right-hand side."""
    tree = parse(formula)
    if tree.kind == "unary" and tree.value == "~":
        return None, tree.children[0]
    if tree.kind == "binary" and tree.value == ("~",):
        return tree.children[0], tree.children[1]
    raise FormulaError(f"a formula needs a '~', as in 'y ~ a + b'; got {formula[:80]!r}")


@functools.lru_cache(maxsize=256)
def dot_exclusions(formula: str, own: tuple[str, ...]) -> frozenset[str] | None:
    """What ``.`` leaves out: the names in the response and in specials. None if there is no dot."""
    left, right = sides(formula)
    if "." not in right.names():
        return None
    excluded = (left.names() if left else frozenset()) | _placed(right, own)
    if any(specials.is_special(node, own) and "." in node.names() for node in right.walk()):
        excluded |= {node.value for node in _removed_names(right)}  # as in linear(.) - id
    return excluded


def _placed(node: Node, own: tuple[str, ...]) -> frozenset[str]:
    """The names that specials have given a place in the model, unless beside a dot of their own."""
    inside = (part.names() for part in node.walk() if specials.is_special(part, own))
    return frozenset().union(*(names for names in inside if "." not in names))


def _removed_names(right: Node) -> list[Node]:
    """The variables that stand alone after a ``-``."""
    pairs = zip(right.value, right.children[1:], strict=True) if right.kind == "binary" else ()
    return [node for sign, node in pairs if sign == "-" and node.kind == "name"]


def update(formula: str, dot: tuple[str, ...], own: tuple[str, ...], change: str) -> str:
    """`change`, with each ``.`` replaced by that side of `formula`, and simplified."""
    (old_left, old_right), (left, right) = sides(formula), sides(change)
    if dot:
        placed = _placed(right, own)
        columns = [Node("name", name) for name in dot if name not in placed] or [parse("NULL")]
        total = Node("binary", ("+",) * (len(columns) - 1), tuple(columns))
        old_right = _substitute(old_right, total if columns[1:] else columns[0])
    if old_left is not None:
        left = _substitute(left, old_left) if left else old_left
    elif left is not None and _is_dot(left):
        left = None
    expansion = _Expansion(left, (), own)
    terms = _in_order(expansion.terms(_substitute(right, old_right)))
    _refuse_idle_removal(right, old_right, own)
    nodes = [*expansion.variables, *reversed(expansion.specials)]
    factors = [_bracketed(node, parse("a:b").precedence) for node in nodes]
    text = " + ".join(":".join(factors[i].text for i in term) for term in terms) or "1"
    text += "" if expansion.intercept else " - 1"
    return f"{left.text} ~ {text}" if left else f"~{text}"


def _refuse_idle_removal(change: Node, old: Node, own: tuple[str, ...]) -> None:
    """``. - a`` does not reach into ``s(a)``, and must not seem to."""
    expansion = _Expansion(None, (), own)
    terms = expansion.terms(old)
    for name in _removed_names(change):
        if expansion.variable(name) in terms:
            continue
        for node in expansion.specials:
            if name.value in node.names() and node.text not in change.text:
                raise FormulaError(
                    f"{name.label} is inside {node.label}; remove that whole term, as in "
                    f"'. ~ . - {node.label}'"
                )


def _is_dot(node: Node) -> bool:
    return node.kind == "name" and node.value == "."


def is_bar(node: Node) -> bool:
    """Whether a variable is ``a | b``: a logical "or" to R, but a random effect to lme4."""
    return node.kind == "binary" and node.value[0] in ("|", "||")


def random_effect(node: Node) -> FormulaError:
    """The error for one."""
    return FormulaError(
        f"({node.label}): random effects are not supported; add {node.children[-1].label} as a "
        'factor, or pass it as groups= with method="joint". A logical "or" goes inside I()'
    )


def _is_random_effect(node: Node) -> bool:
    """``(1 | g)``, ``(1 + x | g)`` and the like: no one means a constant by a logical "or"."""
    first = node.children[0]
    is_sum = first.kind == "binary" and first.value[0] in "+-"
    return first.kind == "number" or is_sum or node.value[0] == "||"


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


def _in_order(terms: _TermSet) -> list[Term]:
    return sorted((tuple(sorted(term)) for term in terms), key=len)


class _Expansion:
    """One walk over a right-hand side, which numbers the variables as it meets them.

    Specials are numbered apart, from -1 down.
    """

    def __init__(
        self,
        left: Node | None,
        dot: tuple[str, ...],
        own: tuple[str, ...],
        order: tuple[str, ...] = (),
    ) -> None:
        self.dot, self.own = dot, own
        self.variables: list[Node] = []
        self.positions: dict[str, int] = {}
        self.specials: list[Node] = []
        self.inside: dict[str, Special] = {}
        self.has_response = left is not None
        self.intercept = True
        self.crossings = 0
        if left is not None:
            specials.refuse_within([left], own, "in the response")
            self.variable(left)
        for text in order:
            self.variable(parse(text))

    def variable(self, node: Node) -> _Term:
        if node.text not in self.positions:
            self.positions[node.text] = len(self.variables)
            self.variables.append(node)
        return frozenset([self.positions[node.text]])

    def _special(self, node: Node) -> _Term:
        texts = [special.text for special in self.specials]
        if node.text in texts:
            return frozenset([~texts.index(node.text)])
        arguments, shape = specials.arguments(node)
        if node.value in specials.TERMS:
            self.inside[node.text] = Special(node, self._terms_inside(node, arguments), shape)
        else:
            self.variable(node)
        self.specials.append(node)
        return frozenset([~len(texts)])

    def _terms_inside(self, node: Node, arguments: list[Node]) -> tuple[Term, ...]:
        intercept, terms = self.intercept, _TermSet()
        try:
            for argument in arguments:
                _extend(terms, self.terms(argument))
        except FormulaError as error:
            raise FormulaError(f"in {node.label[:200]}: {error}") from None
        self.intercept = intercept
        if not terms:
            raise FormulaError(f"{node.label} has no predictors")
        if self.has_response and any(0 in term for term in terms):
            raise FormulaError(f"{node.label} has the response among its predictors")
        return tuple(_in_order(terms))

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
        if node.children:
            specials.refuse_within(node.children, self.own, f"inside {node.label[:200]}")
        if specials.is_special(node, self.own):
            return {self._special(node): None}
        if is_bar(node) and _is_random_effect(node):
            raise random_effect(node)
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
        for term in terms if self.specials else ():
            if len(term) > 1 and min(term) < 0:
                raise FormulaError(
                    f"{self.specials[~min(term)].label} cannot be part of an interaction; "
                    "ridge(a, b) lets variables act together, and linear(a * b) multiplies them"
                )
        return terms

    def _spend(self, crossings: int) -> None:
        self.crossings += crossings
        limits.check(self.crossings, limits.MAX_CROSSINGS, "steps to expand its terms")


def _extend(terms: _TermSet, more: Iterable[_Term]) -> _TermSet:
    terms.update(dict.fromkeys(more))
    limits.check(len(terms), limits.MAX_COLUMNS, "terms")
    return terms
