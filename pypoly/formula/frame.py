"""R's model frame: a formula's variables on the training data, and the rows to fit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from pypoly._core.types import Floats, Ints
from pypoly.data import suspects
from pypoly.data.design import OFFSET
from pypoly.data.labels import numbered
from pypoly.data.response import coded_response
from pypoly.data.rows import (
    Selection,
    finite_matrix,
    masked_rows,
    select,
    total_offset,
    true_rows,
)
from pypoly.data.table import Table
from pypoly.data.vector import Vector
from pypoly.errors import ArgumentError, DataError, FormulaError, warn
from pypoly.formula import matrix, sources, terms
from pypoly.formula.evaluate import Scope
from pypoly.formula.functions.vectors import positions
from pypoly.formula.recipe import (
    argument,
    argument_node,
    own_specials,
)
from pypoly.formula.syntax import Node
from pypoly.formula.terms import ExpandedFormula


class ModelFrame:
    """A formula's variables, computed on all the rows of the data."""

    def __init__(
        self, formula: str, scope: Scope, offset: Any, response: bool, joint: bool
    ) -> None:
        self.scope = scope
        self.offset = None if offset is None else Node("name", OFFSET)
        if isinstance(offset, str):
            self.offset = argument_node("offset", offset, scope.table)
        self.own = own = own_specials(
            [name for name, value in scope.context.items() if callable(value)]
        )
        self.dot = _dot_columns(formula, own, scope.table, self.offset)
        self.model = _checked_model(terms.expand(formula, self.dot, own), response, joint)
        for node in filter(terms.is_bar, self.model.variables):
            if scope.evaluate(node.children[-1]).is_coded:
                raise terms.random_effect(node)
        self.values = [scope.evaluate(node) for node in self.model.variables]
        if not self.model.predictors:
            raise FormulaError(f"the formula {formula[:80]!r} has no predictors")
        self.n = _row_count(self.model.variables, self.values)
        if isinstance(offset, str):
            argument("offset", offset, scope, None)  # so that its lessons are kept
        scope.keep_constants(self.n)
        self.index = scope.index if scope.index is not None and len(scope.index) == self.n else None

    def select(self, given: Mapping[str, Any], subset: Any, na_action: str) -> Selection:
        """The rows to fit. The arguments and the subset may be expressions in the data."""
        model, index = self.model, self.index
        apart = Scope(self.scope.table, self.scope.context)  # what it learns is not replayed
        apart.index = index
        arguments = {k: argument(k, v, apart, index) for k, v in given.items() if v is not None}
        rows = None if subset is None else _subset_rows(subset, apart, self.n)
        needed: Sequence[int] = range(len(self.values))
        if na_action == "keep":
            needed = [0] * model.has_response + list(model.offsets)
        named = [(model.variables[i].title, self.values[i]) for i in needed]
        labels = pd.RangeIndex(self.n) if index is None else index
        kept = select(named, labels, arguments, rows, na_action)
        if kept.n_dropped or na_action == "keep":
            for node, value in zip(model.variables, self.values, strict=True):
                parts = map(self.scope.evaluate, self._raw_nodes(node))
                sources.warn_of_new_gaps(node, value, parts, rows, labels)
        if self.dot:
            self._warn_of_dot()
        return kept

    def _raw_nodes(self, node: Node) -> list[Node]:
        lessons = self.scope.lessons
        return sources.raw_nodes(node, lessons.constants, lessons.inputs)

    def _warn_of_dot(self) -> None:
        model, dot = self.model, set(self.dot)
        columns = [self.values[i] for i in model.used if model.variables[i].title in dot]
        responses = self._raw_nodes(model.variables[0]) if model.has_response else []
        suspects.warn_of_columns(columns, [self.scope.evaluate(node) for node in responses], "'.'")

    def response(
        self, kept: Selection, joint: bool
    ) -> tuple[Floats, tuple[str, ...], tuple[str, ...]]:
        """The response's matrix, names and levels."""
        node = self.model.variables[0]
        value, levels = coded_response(self.values[0], node.title, kept.rows, joint)
        names = (node.title,) if value.width == 1 else _response_names(node, value)
        return finite_matrix([value], names, kept), names, levels

    def predictors(self, rows: Ints | None) -> dict[int, Vector]:
        """The variables of the predictors, as numbers and factors."""
        model = self.model
        for i in model.used:
            if self.values[i].kind == "text":
                self._refuse_disguised(model.variables[i], self.values[i])
        fixed = {i for special in model.specials for term in special.terms for i in term}
        return {
            i: matrix.as_model_variable(self.values[i], model.variables[i], rows, i in fixed)
            for i in model.used
        }

    def _refuse_disguised(self, node: Node, text: Vector) -> None:
        """Text that the formula itself writes, or asks for, is meant as categories."""
        parts = map(self.scope.evaluate, self._raw_nodes(node))
        from_data = any(part.kind == "text" and part.name for part in parts)
        if from_data and not (node.kind == "call" and node.value == "as.character"):
            advice = f"; if they are categories, write factor({node.label})"
            replace(text, name=node.title).refuse_disguised_numbers(advice)

    def raw(self, kept: Selection) -> dict[str, Vector]:
        """Copies of the raw variables that are not columns of x as they stand."""
        model, raw = self.model, {}
        plain = {t[0] for t in model.predictors if len(t) == 1 and _is_plain(self.values[t[0]])}
        in_x = {model.variables[i].text for i in plain}
        nodes = [model.variables[i] for i in (*model.used, *model.offsets)]
        if self.offset is not None and self.offset.title != OFFSET:
            nodes.append(self.offset)
        for node in nodes:
            for part in [node] if node.kind == "name" else self._raw_nodes(node):
                if part.text not in in_x and part.title not in raw:
                    raw[part.title] = self.scope.evaluate(part).copy(kept.rows)
        if self.offset is not None and self.offset.title == OFFSET:
            assert kept.offset is not None
            raw[OFFSET] = Vector("numeric", kept.offset)
        return raw

    def total_offset(self, kept: Selection) -> Floats | None:
        """The sum of the offset terms and the argument."""
        model = self.model
        if not model.offsets:
            return kept.offset
        parts = {model.variables[i].title: self.values[i].take(kept.rows) for i in model.offsets}
        total = total_offset(parts, len(kept.index), kept.index)
        return total if kept.offset is None else total + kept.offset


def _is_plain(vector: Vector) -> bool:
    """Whether a column of x says all there is to say of this variable."""
    return vector.kind == "numeric" and vector.excess is None


def _dot_columns(
    formula: str, own: tuple[str, ...], table: Table | None, offset: Node | None
) -> tuple[str, ...]:
    excluded = terms.dot_exclusions(formula, own)
    if excluded is None:
        return ()
    if table is None:
        raise FormulaError("'.' stands for the columns of the data, but no data were given")
    excluded |= frozenset() if offset is None else offset.names()
    return tuple(name for name in table.names if name not in excluded)


def _checked_model(model: ExpandedFormula, response: bool, joint: bool) -> ExpandedFormula:
    if model.has_response != response:
        raise FormulaError(
            "the formula needs a response before the '~', as in 'y ~ a + b'"
            if response
            else "the formula must have nothing before the '~', as in '~ a + b'"
        )
    if not joint and (model.specials or model.offsets):
        node = model.specials[0].node if model.specials else model.variables[model.offsets[0]]
        why = "" if model.specials else "; R's ppr ignores offsets without a word"
        raise FormulaError(f'{node.label} can be used only in ppr with method="joint"{why}')
    if response and (0,) in model.terms:
        warn(f"the response {model.variables[0].label} is also a term; that term is left out")
    return model


def _row_count(nodes: tuple[Node, ...], values: list[Vector]) -> int:
    n = len(values[0])
    for node, value in zip(nodes, values, strict=True):
        if len(value) != n:
            raise DataError(
                f"the variables differ in length: {nodes[0].title!r} has {n:,} values, and "
                f"{node.title!r} has {len(value):,}"
            )
    return n


def _subset_rows(subset: Any, scope: Scope, n: int) -> Ints:
    """The rows of a Python mask, or of R's expression for a mask or for row numbers."""
    if not isinstance(subset, str):
        return masked_rows(subset, n, scope.index)
    value = argument("subset", subset, scope, None)
    if value.kind == "logical":
        return true_rows(value, n)
    if value.is_coded:
        raise ArgumentError("subset must be a condition or row numbers, not text or categories")
    try:
        return positions(value, n)
    except FormulaError as error:
        raise ArgumentError(f"in subset: {error}") from None


def _response_names(node: Node, value: Vector) -> tuple[str, ...]:
    """R's names, which are blank for expressions, unless they cannot tell the responses apart."""
    if len(set(value.labels)) == value.width:
        return value.labels
    fallback = numbered(value.width, node.title if node.kind == "name" else "y")
    if node.kind == "call" and node.value == "cbind" and len(node.children) == value.width:
        fallback = tuple(child.title for child in node.children)
    labels = value.labels or ("",) * value.width
    return tuple(label or other for label, other in zip(labels, fallback, strict=True))
