"""From what the user passed, a formula or arrays, to the numbers of a fit."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from pypoly._core import checks
from pypoly._core.types import Floats
from pypoly.data.labels import numbered
from pypoly.data.table import Table, as_column, as_table, has_index, side_by_side
from pypoly.data.vector import Vector, quietly
from pypoly.errors import ArgumentError, DataError, FormulaError, warn
from pypoly.formula import matrix, terms
from pypoly.formula.design import Design, ModelData, Recipe, checked_context, checked_formula
from pypoly.formula.evaluate import Scope
from pypoly.formula.rows import Selection, masked_rows, refuse_infinite, select, subset_rows
from pypoly.formula.syntax import Node, parse

_UNNAMED = re.compile(r"Unnamed: \d+")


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
) -> ModelData:
    """The model frame and matrix that R's ``ppr`` builds. `response` demands a left side or none.

    Every variable is computed on all the rows, and only then are `subset` and `na_action` applied.
    """
    table, context = _checked_table(data), checked_context(context)
    if contrasts is not None and not isinstance(contrasts, Mapping):
        raise checks.invalid("contrasts", "a mapping of factors' names to contrasts", contrasts)
    dot = _dot_columns(checked_formula(formula), table)
    model = _checked_model(terms.expand(formula, dot), response)

    scope = Scope(table, context)
    values = [scope.evaluate(node) for node in model.variables]
    if not model.predictors:
        raise FormulaError(f"the formula {formula[:80]!r} has no predictors")
    n = _row_count(model.variables, values)
    scope.keep_constants(n)
    index = scope.index if scope.index is not None and len(scope.index) == n else None
    named = [(node.title, value) for node, value in zip(model.variables, values, strict=True)]
    kept = _select_by_formula(named, index, Scope(table, context), weights, subset, na_action)

    y, y_names = _response(model.variables[0], values[0], kept) if response else (None, ())
    used = {
        i: matrix.as_model_variable(values[i], model.variables[i], kept.rows) for i in model.used
    }
    layout, x_names = matrix.plan(model, used, contrasts or {}, len(kept.index))
    x = matrix.build(layout, used, kept.rows, (len(kept.index), len(x_names)))
    refuse_infinite(x, x_names, kept.index, allow_missing=False)

    design = Design(formula, x_names, y_names, Recipe(dot, layout, scope.lessons))
    design.functions.update({name: context[name] for name in scope.lessons.functions})
    title = model.variables[0].title if response else None
    return _model_data(x, y, kept, index is not None, design, title)


@quietly
def from_arrays(
    x: Any,
    y: Any = None,
    *,
    weights: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    x_name: str = "x",
) -> ModelData:
    """Numeric predictors and responses as they stand. `x_name` is what messages call `x`."""
    for name, value in (("weights", weights), ("subset", subset)):
        if isinstance(value, str):
            raise ArgumentError(f"{name} can be a string only with a formula; pass the values")
    x_table = as_table(x)
    labels = None if x_table is None else x_table.index
    if labels is None:
        labels = next((part.index for part in (x, y) if has_index(part)), None)
    x_blocks, x_names, named = _numeric_blocks(x, x_table, x_name, labels)
    y_blocks, y_names, _ = (
        ([], (), False) if y is None else _numeric_blocks(y, as_table(y), "y", labels)
    )
    n = len(x_blocks[0])
    for block in x_blocks + y_blocks:
        if len(block) != n:
            raise DataError(f"{block.name!r} has {len(block):,} rows, but {x_name} has {n:,}")
    kept = select(
        [(block.name, block) for block in x_blocks + y_blocks],
        pd.RangeIndex(n) if labels is None else labels,
        None if weights is None else as_column(weights, "weights", labels),
        None if subset is None else masked_rows(subset, n, labels),
        na_action,
    )
    predictors = _finite_matrix(x_blocks, x_names, kept)
    responses = None if y is None else _finite_matrix(y_blocks, y_names, kept)
    design = Design(
        None, x_names if named else numbered(len(x_names), x_name), y_names, None, named
    )
    title = None if y is None else y_names[0] if len(y_names) == 1 else "y"
    return _model_data(predictors, responses, kept, labels is not None, design, title)


def _model_data(
    x: Floats, y: Floats | None, kept: Selection, labelled: bool, design: Design, title: str | None
) -> ModelData:
    return ModelData(
        x, y, kept.weights, kept.index, labelled, design, kept.n_dropped, title, kept.padding
    )


def _checked_table(data: Any) -> Table | None:
    table = as_table(data)
    if table is None and data is not None:
        raise DataError(
            f"data must be a data frame or a mapping of columns, not {type(data).__name__}"
        )
    return table


def _dot_columns(formula: str, table: Table | None) -> tuple[str, ...]:
    excluded = terms.dot_exclusions(formula)
    if excluded is None:
        return ()
    if table is None:
        raise FormulaError("'.' stands for the columns of the data, but no data were given")
    dot = tuple(name for name in table.names if name not in excluded)
    for name in dot:
        if name.startswith("Unnamed") and _UNNAMED.fullmatch(name) and name not in formula:
            warn(
                f"'.' includes {name!r}, a column with no header; if it holds row labels, read "
                "the file with index_col=0"
            )
            break
    return dot


def _checked_model(model: terms.Terms, response: bool) -> terms.Terms:
    if model.has_response != response:
        raise FormulaError(
            "the formula needs a response before the '~', as in 'y ~ a + b'"
            if response
            else "the formula must have nothing before the '~', as in '~ a + b'"
        )
    if len(model.predictors) < len(model.terms):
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


def _select_by_formula(
    variables: list[tuple[str, Vector]],
    index: pd.Index | None,
    scope: Scope,
    weights: Any,
    subset: Any,
    na_action: str,
) -> Selection:
    """`select`, where the weights and the subset may be expressions in the data."""
    n = len(variables[0][1])
    scope.index = index
    if isinstance(weights, str):
        weights = _argument_value("weights", weights, scope)
    elif weights is not None:
        weights = as_column(weights, "weights", index)
    if isinstance(subset, str):
        subset = subset_rows(_argument_value("subset", subset, scope), n)
    elif subset is not None:
        subset = masked_rows(subset, n, index)
    return select(
        variables, pd.RangeIndex(n) if index is None else index, weights, subset, na_action
    )


def _argument_value(argument: str, text: str, scope: Scope) -> Vector:
    try:
        is_column = scope.table is not None and text in scope.table
        return scope.evaluate(Node("name", text) if is_column else parse(text))
    except FormulaError as error:
        raise FormulaError(f"in {argument}: {error}") from None


def _response(node: Node, value: Vector, kept: Selection) -> tuple[Floats, tuple[str, ...]]:
    if value.kind == "logical" or value.is_factor:
        raise DataError(
            f"the response {node.title!r} is {'logical' if value.kind == 'logical' else 'a factor'}"
            f", not numbers; as.numeric({node.label}) would make it so"
        )
    value.numbers()
    names = (node.title,) if value.width == 1 else _response_names(node, value)
    return _finite_matrix([value], names, kept), names


def _response_names(node: Node, value: Vector) -> tuple[str, ...]:
    """R's names, which are blank for expressions, unless they cannot tell the responses apart."""
    if len(set(value.labels)) == value.width:
        return value.labels
    fallback = numbered(value.width, node.title if node.kind == "name" else "y")
    if node.kind == "call" and node.value == "cbind" and len(node.children) == value.width:
        fallback = tuple(child.title for child in node.children)
    labels = value.labels or ("",) * value.width
    return tuple(label or other for label, other in zip(labels, fallback, strict=True))


def _finite_matrix(blocks: list[Vector], names: tuple[str, ...], kept: Selection) -> Floats:
    values = side_by_side(blocks, kept.rows)
    refuse_infinite(values, names, kept.index)
    return values


def _numeric_blocks(
    value: Any, table: Table | None, stem: str, index: pd.Index | None
) -> tuple[list[Vector], tuple[str, ...], bool]:
    """An argument's columns in the order of `index`, their names, and whether they have any."""
    if table is None:
        name = getattr(value, "name", None)
        named = isinstance(name, str) and bool(name)
        blocks = [as_column(value, str(name) if named else stem, index)]
        names = (str(name),) if named else numbered(blocks[0].width, stem)
    else:
        if has_index(value) and index is not None:
            table = table.aligned(index, stem)
        blocks = [table.column(position) for position in range(len(table.names))]
        named = table.is_named
        names = tuple(table.names) if named else numbered(len(blocks), stem)
    if not names or sum(block.width for block in blocks) != len(names):
        raise DataError(f"{stem} must have at least one column, and each column one value a row")
    for block in blocks:
        try:
            block.numbers()
        except DataError as error:
            advice = "" if block.kind == "other" else "; a formula can code categories"
            raise DataError(f"{error}{advice}") from None
    return blocks, ("y",) if names == ("y1",) and not named else names, named
