"""From a formula and its data to the numbers of a fit."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pypoly._core import checks
from pypoly._core.types import Floats, Ints
from pypoly.data import gaps, suspects
from pypoly.data.design import OFFSET, Design, FixedTerm, ModelData, checked_context
from pypoly.data.labels import numbered
from pypoly.data.response import coded_response
from pypoly.data.rows import (
    Selection,
    SizeCheck,
    checked_na_action,
    finite_matrix,
    masked_rows,
    refuse_infinite,
    select,
    total_offset,
    true_rows,
)
from pypoly.data.table import Table, as_table
from pypoly.data.vector import Vector, quietly
from pypoly.errors import ArgumentError, DataError, FormulaError, PypolyError, warn
from pypoly.formula import matrix, sources, terms
from pypoly.formula.evaluate import Scope
from pypoly.formula.functions.vectors import positions
from pypoly.formula.recipe import (
    FormulaRecipe,
    argument,
    argument_node,
    checked_formula,
    own_specials,
)
from pypoly.formula.syntax import Node
from pypoly.formula.terms import ExpandedFormula


@quietly
def from_formula(
    formula: str,
    data: Any = None,
    *,
    response: bool = True,
    weights: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    contrasts: Mapping[str, Any] | None = None,
    context: Mapping[str, Any] | None = None,
    offset: Any = None,
    groups: Any = None,
    joint: bool = False,
    check_size: SizeCheck | None = None,
) -> ModelData:
    """The model frame and matrix that R's ``ppr`` builds. `response` demands a left side or none.

    Every variable is computed on all the rows, and only then are `subset` and `na_action` applied.
    Specials and a categorical response need `joint`.
    """
    na_action = checked_na_action(na_action, joint or not response)
    if contrasts is not None and not isinstance(contrasts, Mapping):
        raise checks.invalid("contrasts", "a mapping of factors' names to contrasts", contrasts)
    scope = Scope(_checked_table(data), checked_context(context) or {})
    frame = _ModelFrame(checked_formula(formula), scope, offset, response, joint)
    kept = frame.select({"weights": weights, "offset": offset, "groups": groups}, subset, na_action)
    model, n = frame.model, len(kept.index)

    y, y_names, levels = frame.response(kept, joint) if response else (None, (), ())
    used = frame.predictors(kept.rows)
    layout, x_names = matrix.plan(model, used, contrasts or {}, n)
    fills: dict[int, Floats] | None = None
    flagged: tuple[int, ...] = ()
    if na_action == "keep":
        found = _gaps(model, used, kept.rows)  # also refuses a variable that has no values
        fills, flagged = found if joint else (None, ())
        x_names += tuple(gaps.flag_name(model.variables[i].label) for i in flagged)
    if check_size is not None:
        _check_size(check_size, (n, len(x_names), len(levels or y_names)), model, used)

    raw = frame.raw(kept, flagged)
    absent = _absent_levels(used, kept.rows)
    offset_text = None if frame.offset is None else frame.offset.text
    recipe = FormulaRecipe(
        formula, frame.dot, layout, scope.lessons, tuple(raw), absent, fills, flagged, offset_text
    )
    for name in (*scope.lessons.functions, *frame.own):
        recipe.functions[name] = scope.context[name]
    x = recipe.build(used, kept.rows, n, kept.index)
    refuse_infinite(x, x_names, kept.index)
    return ModelData(
        x,
        y,
        kept.weights,
        kept.index,
        frame.index is not None,
        Design(formula, x_names, y_names, recipe, levels, *_fixed_terms(recipe, used)),
        kept.n_dropped,
        model.variables[0].title if response else None,
        kept.padding,
        frame.total_offset(kept),
        kept.groups,
        raw,
    )


class _ModelFrame:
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
        needed: Any = range(len(self.values))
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
    ) -> tuple[Any, tuple[str, ...], tuple[str, ...]]:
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

    def raw(self, kept: Selection, flagged: tuple[int, ...]) -> dict[str, Vector]:
        """Copies of the raw variables that are not columns of x as they stand."""
        model, raw = self.model, {}
        whole = {t[0] for t in model.predictors if len(t) == 1}.difference(flagged)
        in_x = {model.variables[i].text for i in whole if self.values[i].kind == "numeric"}
        nodes = [model.variables[i] for i in (*model.used, *model.offsets)]
        if self.offset is not None and self.offset.title != OFFSET:
            nodes.append(self.offset)
        for node in nodes:
            for part in self._raw_nodes(node):
                if part.text not in in_x and part.title not in raw:
                    raw[part.title] = self.scope.evaluate(part).copy(kept.rows)
        if self.offset is not None and self.offset.title == OFFSET:
            assert kept.offset is not None
            raw[OFFSET] = Vector("numeric", kept.offset)
        return raw

    def total_offset(self, kept: Selection) -> Any:
        """The sum of the offset terms and the argument."""
        model = self.model
        if not model.offsets:
            return kept.offset
        parts = {model.variables[i].title: self.values[i].take(kept.rows) for i in model.offsets}
        total = total_offset(parts, len(kept.index), kept.index)
        return total if kept.offset is None else total + kept.offset


def _checked_table(data: Any) -> Table | None:
    table = as_table(data)
    if table is None and data is not None:
        raise DataError(
            f"data must be a data frame or a mapping of columns, not {type(data).__name__}"
        )
    return table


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


def _gaps(
    model: ExpandedFormula, used: Mapping[int, Vector], rows: Ints | None
) -> tuple[dict[int, Any], tuple[int, ...]]:
    """What fills each variable's gaps, and which variables have any."""
    fills, flagged = {}, []
    for i, vector in used.items():
        vector = vector.take(rows)
        fills[i] = gaps.typical(vector, model.variables[i].title)
        flagged += [i] if vector.missing().any() else []
    return fills, tuple(flagged)


def _check_size(
    check: SizeCheck, size: tuple[int, int, int], model: ExpandedFormula, used: Mapping[int, Vector]
) -> None:
    try:
        check(*size)
    except PypolyError as error:
        levels, i = max((len(v.labels) * v.is_factor, i) for i, v in used.items())
        if 4 * levels < size[1]:
            raise
        cause = f"{model.variables[i].title!r} has {levels:,} levels: is it an identifier?"
        raise type(error)(f"{error}; {cause}") from None


def _absent_levels(used: Mapping[int, Vector], rows: Ints | None) -> dict[int, tuple[int, ...]]:
    absent = {i: ~v.take(rows).present() for i, v in used.items() if v.is_factor}
    return {i: tuple(np.flatnonzero(lack).tolist()) for i, lack in absent.items() if lack.any()}


def _fixed_terms(
    recipe: FormulaRecipe, used: Mapping[int, Vector]
) -> tuple[tuple[FixedTerm, ...], tuple[int, ...]]:
    """The terms that the specials fix, and the columns that no bare term has."""
    model = recipe.model
    if not model.specials:
        return (), ()
    spans = dict(zip(model.predictors, matrix.spans(recipe.layout), strict=True))
    fixed = []
    for special in model.specials:
        kind, label = special.node.value, special.node.label
        vector = used[special.terms[0][0]]
        if kind == "s" and (vector.is_coded or vector.width > 1):
            what = "has levels" if vector.is_coded else f"has {vector.width} columns"
            raise FormulaError(
                f"{label} needs one numeric column, but its variable {what}; put it in "
                "linear() or ridge()"
            )
        columns = tuple(column for term in special.terms for column in spans[term])
        fixed.append(FixedTerm(kind, columns, special.shape, label))
    bare = {i for term in model.terms for i in term}
    if flags := {column: i for column, i in recipe.flags().items() if i not in bare}:
        names = ", ".join(gaps.flag_name(model.variables[i].label) for i in flags.values())
        fixed.append(FixedTerm("linear", tuple(flags), None, f"linear({names})"))
    reserved = [c for term, span in spans.items() if term not in model.terms for c in span]
    return tuple(fixed), (*reserved, *flags)
