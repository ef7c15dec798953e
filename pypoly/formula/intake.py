"""From a formula and its data to the numbers of a fit."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pypoly._core import checks
from pypoly._core.types import Floats, Ints
from pypoly.data import gaps
from pypoly.data.design import Design, FixedTerm, ModelData, checked_context
from pypoly.data.rows import (
    SizeCheck,
    checked_na_action,
    refuse_infinite,
)
from pypoly.data.table import Table, as_table
from pypoly.data.vector import Vector, quietly
from pypoly.errors import DataError, FormulaError, PypolyError
from pypoly.formula import matrix
from pypoly.formula.evaluate import Scope
from pypoly.formula.frame import ModelFrame
from pypoly.formula.recipe import (
    FormulaRecipe,
    checked_formula,
)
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
    frame = ModelFrame(checked_formula(formula), scope, offset, response, joint)
    kept = frame.select({"weights": weights, "offset": offset, "groups": groups}, subset, na_action)
    model, n = frame.model, len(kept.index)

    y, y_names, levels = frame.response(kept, joint) if response else (None, (), ())
    used = frame.predictors(kept.rows)
    layout, x_names = matrix.plan(model, used, contrasts or {})
    fills: dict[int, Floats] | None = None
    flagged: tuple[int, ...] = ()
    if na_action == "keep":
        found = _gaps(model, used, kept.rows)  # also refuses a variable that has no values
        fills, flagged = found if joint else (None, ())
        x_names += tuple(gaps.flag_name(model.variables[i].label) for i in flagged)
    if check_size is not None:
        _check_size(check_size, (n, len(x_names), len(levels or y_names)), model, used)

    raw = frame.raw(kept)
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


def _checked_table(data: Any) -> Table | None:
    table = as_table(data)
    if table is None and data is not None:
        raise DataError(
            f"data must be a data frame or a mapping of columns, not {type(data).__name__}"
        )
    return table


def _gaps(
    model: ExpandedFormula, used: Mapping[int, Vector], rows: Ints | None
) -> tuple[dict[int, Floats], tuple[int, ...]]:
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
