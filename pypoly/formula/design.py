"""What a fit keeps of its input, so that new data become the same columns."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pypoly._core import checks
from pypoly._core.types import Floats, Ints
from pypoly.data.table import Table, as_column, as_table
from pypoly.data.vector import Vector, listing, quietly
from pypoly.errors import ArgumentError, DataError
from pypoly.formula import limits, matrix, terms
from pypoly.formula.evaluate import Lessons, ReplayScope
from pypoly.formula.rows import refuse_infinite
from pypoly.io.schema import record

Wrapped: TypeAlias = np.ndarray | pd.Series | pd.DataFrame


@dataclass(frozen=True, eq=False, slots=True)
class Rows:
    """New data as predictors, with NaN where missing. `x` may be the caller's own memory."""

    x: Floats
    index: pd.Index | None  # None if the data had no labels

    @property
    def labelled(self) -> bool:
        return self.index is not None

    def wrap(self, values: np.ndarray, columns: Sequence[Any] | None = None) -> Wrapped:
        """Results for each row: pandas on the data's index if it had one, or else the array."""
        return _wrap(values, self.index, columns)


@record("formula.recipe")
@dataclass(frozen=True, eq=False)
class Recipe:
    """How a formula's text became columns."""

    dot: tuple[str, ...]  # the columns that ``.`` stood for
    layout: matrix.Layout
    lessons: Lessons


@record("formula.design")
@dataclass(frozen=True, eq=False)
class Design:
    """The predictors' and responses' names, and the way from new data to the predictors.

    Functions from ``context`` stay with the design in memory, but are neither saved nor pickled.
    """

    formula: str | None
    x_names: tuple[str, ...]
    y_names: tuple[str, ...]
    recipe: Recipe | None = field(default=None, repr=False)  # None for arrays
    named: bool = True  # whether the names are the user's, and so can be matched
    functions: dict[str, Callable[..., Any]] = field(default_factory=dict, init=False, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Design, tuple(getattr(self, f.name) for f in dataclasses.fields(self) if f.init)

    @quietly
    def replay(self, new: Any, context: Mapping[str, Any] | None = None) -> Rows:
        """The predictors of new data, by the training transforms and levels. No row is dropped."""
        if self.formula is not None and self.recipe is not None:
            context = {**self.functions, **checked_context(context)}
            rows = self._replay_formula(self.formula, self.recipe, new, context)
        elif context is not None:
            raise ArgumentError("context is used only by a model fitted with a formula")
        else:
            rows = self._replay_arrays(new)
        refuse_infinite(rows.x, self.x_names, rows.index)
        return rows

    def _replay_formula(
        self, formula: str, recipe: Recipe, new: Any, context: Mapping[str, Any]
    ) -> Rows:
        table = _as_new_table(new, recipe.lessons.inputs)
        if table is None:
            raise DataError(
                "a model fitted with a formula predicts from a data frame or a mapping of "
                f"columns, not from {type(new).__name__}"
            )
        model = terms.expand(formula, recipe.dot)
        scope = ReplayScope(table, context, recipe.lessons)
        values = {i: scope.evaluate(model.variables[i]) for i in model.used}
        n = _count_rows(table, list(values.values()))
        index = scope.index if scope.index is not None and len(scope.index) == n else None
        limits.check_matrix(n, len(self.x_names))
        blocks = {block.variable: block for term in recipe.layout for block in term}
        for i, value in values.items():
            values[i] = _as_trained(value, blocks[i], model.variables[i].title, n, table, index)
        # Infinity times 0 would pass for a missing value.
        for i in {block.variable for term in recipe.layout if term[1:] for block in term}:
            refuse_infinite(values[i].data, [model.variables[i].title] * values[i].width, index)
        return Rows(matrix.build(recipe.layout, values, None, (n, len(self.x_names))), index)

    def _replay_arrays(self, new: Any) -> Rows:
        p = len(self.x_names)
        if isinstance(new, pd.Series) and p == 1 and self.x_names[0] not in new.index:
            return Rows(as_column(new, self.x_names[0]).numbers()[:, None], new.index)
        table = _as_new_table(new, ())
        if table is None:
            x, index = as_column(new, "the new data").numbers(), None
            x = x if x.ndim == 2 else x[:, None] if p == 1 else x[None, :]
        else:
            if self._matches_by_name(table):
                table = table.select([table.position(name) for name in self.x_names])
            x, index = table.matrix().data, table.index
        if x.shape[1] != p:
            raise DataError(
                f"the new data have {x.shape[1]:,} columns, but the model has {p:,}: "
                + listing(self.x_names)
            )
        return Rows(x, index)

    def _matches_by_name(self, table: Table) -> bool:
        if self.named:
            return table.is_named and tuple(table.names) != self.x_names
        return all(name in table for name in self.x_names)


@record("formula.data")
@dataclass(frozen=True, eq=False)
class ModelData:
    """The numbers that a fit works on: finite, column-major, and its own."""

    x: Floats
    y: Floats | None
    weights: Floats | None
    index: pd.Index
    labelled: bool  # whether the input was a data frame or Series, so that pandas comes out
    design: Design
    n_dropped: int  # rows lost to missing values
    response: str | None
    padding: tuple[pd.Index, Ints] | None = None  # na_action="exclude": all labels, rows kept

    def wrap(self, values: np.ndarray, columns: Sequence[Any] | None = None) -> Wrapped:
        """Results for each row as the user gets them, with NaN for any excluded rows."""
        index = self.index
        if self.padding is not None:
            index, kept = self.padding
            padded = np.full((len(index), *values.shape[1:]), np.nan)
            padded[kept] = values
            values = padded
        return _wrap(values, index if self.labelled else None, columns)


def update_formula(old: Design, change: str) -> str:
    """R's ``update.formula``: `change`, in which ``.`` is that side of the old formula."""
    if old.formula is None or old.recipe is None:
        raise ArgumentError("this model was fitted on arrays, so it has no formula to change")
    return terms.update(old.formula, old.recipe.dot, checked_formula(change))


def checked_formula(formula: Any) -> str:
    """The argument, if it is text."""
    if not isinstance(formula, str):
        raise checks.invalid("formula", "a string such as 'y ~ a + b'", formula)
    return formula


def checked_context(context: Any) -> Mapping[str, Any]:
    """The argument, if it maps names to values."""
    if context is not None and not isinstance(context, Mapping):
        raise checks.invalid("context", "a mapping of names to values or functions", context)
    return {} if context is None else context


def _wrap(values: np.ndarray, index: pd.Index | None, columns: Sequence[Any] | None) -> Wrapped:
    if index is None:
        return values
    if values.ndim == 1:
        return pd.Series(values, index)
    return pd.DataFrame(values, index, list(columns) if isinstance(columns, tuple) else columns)


def _as_new_table(new: Any, inputs: Mapping[str, Any] | tuple[()]) -> Table | None:
    """Like `as_table`, but a Series is one row, or the column that its name says it is."""
    if not isinstance(new, pd.Series):
        return as_table(new)
    if isinstance(new.name, str) and new.name in inputs and new.name not in new.index:
        return as_table(new.to_frame())
    values = new.tolist()
    row = Table(list(map(str, new.index)), values.__getitem__, pd.Index([new.name or 0]))
    return dataclasses.replace(row, is_named=not isinstance(new.index, pd.RangeIndex))


def _count_rows(table: Table, values: list[Vector]) -> int:
    if table.is_frame and table.index is not None:
        return len(table.index)
    return next((len(value) for value in values if len(value) != 1), 1)


def _as_trained(
    value: Vector, block: matrix.Block, name: str, n: int, table: Table, index: pd.Index | None
) -> Vector:
    """A variable of the new data, as the numbers or the factor that its block expects."""
    if len(value) == 1 and n != 1 and not table.is_frame:
        value = value.take(np.zeros(n, int))
    if len(value) != n:
        raise DataError(f"{name!r} has {len(value):,} values, but the new data have {n:,} rows")
    if block.levels:
        return dataclasses.replace(value, name=name).with_known_levels(block.levels)
    if value.is_coded or value.width != block.width:
        raise DataError(f"{name!r} is not the {block.width} numeric columns that it was in the fit")
    return value
