"""What a fit keeps of its input, so that new data become the same columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd

from pypoly._core import checks
from pypoly._core.types import Floats, Ints
from pypoly.data.convert import to_python
from pypoly.data.labels import numbered
from pypoly.data.rows import refuse_infinite
from pypoly.data.vector import Vector, quietly
from pypoly.errors import UnavailableError
from pypoly.io.schema import record

Wrapped: TypeAlias = np.ndarray | pd.Series | pd.DataFrame
Context: TypeAlias = Mapping[str, Any] | None

OFFSET = "(offset)"  # R's name for the column of an offset that was passed as an argument


@dataclass(frozen=True, eq=False, slots=True)
class NewRows:
    """New data as predictors, with NaN where missing. `x` may be the caller's own memory."""

    x: Floats
    index: pd.Index | None  # None if the data had no labels
    offset: Floats | None = None

    @property
    def labelled(self) -> bool:
        return self.index is not None

    def wrap(self, values: np.ndarray, columns: Sequence[Any] | None = None) -> Wrapped:
        """Results for each row: pandas on the data's index if it had one, or else the array."""
        return _wrap(values, self.index, columns)


@record("data.fixed-term")
@dataclass(frozen=True, slots=True)
class FixedTerm:
    """A term of the joint method that the user chose."""

    kind: str  # "linear", "s" or "ridge"
    columns: tuple[int, ...]
    shape: str | None
    label: str


class Recipe(Protocol):
    """A way from data to the columns of x: by a formula, or as they stand."""

    @property
    def named(self) -> bool:
        """See `Design.named`."""

    def replay(self, new: Any, context: Context, offset: Any) -> NewRows:
        """See `Design.replay`."""

    def column(self, new: Any, text: str, context: Context) -> Floats:
        """See `Design.column`."""

    def sources(self) -> dict[str, tuple[int, ...]]:
        """See `Design.sources`."""

    def inputs(self, x: Floats, raw: Mapping[str, Vector]) -> dict[str, Any]:
        """See `ModelData.inputs`."""

    def variables(self, inputs: dict[str, Any], context: Context) -> dict[str, Vector]:
        """The model frame's predictors and offsets."""


@record("formula.design")
@dataclass(frozen=True, eq=False)
class Design:
    """The predictors' and responses' names, and the way from new data to the predictors."""

    formula: str | None
    x_names: tuple[str, ...]
    y_names: tuple[str, ...]
    recipe: Recipe = field(repr=False)
    y_levels: tuple[str, ...] = ()  # of a categorical response, whose y holds their positions
    fixed: tuple[FixedTerm, ...] = ()
    reserved: tuple[int, ...] = ()  # the columns that only fixed terms may use

    @property
    def named(self) -> bool:
        """Whether the predictors' names are the user's."""
        return self.recipe.named

    @property
    def free(self) -> tuple[int, ...]:
        """The columns that are left to the search."""
        return tuple(sorted(set(range(len(self.x_names))).difference(self.reserved)))

    @property
    def sources(self) -> dict[str, tuple[int, ...]]:
        """For each raw variable of the predictors, the columns that depend on it."""
        return self.recipe.sources()

    @quietly
    def replay(self, new: Any, context: Context = None, offset: Any = None) -> NewRows:
        """The predictors of new data, by the training transforms and levels. No row is dropped.

        `offset` stands in for the fit's argument of that name; False leaves out every offset.
        """
        rows = self.recipe.replay(new, checked_context(context), offset)
        refuse_infinite(rows.x, self.x_names, rows.index)
        if rows.offset is not None and len(rows.offset) != len(rows.x):
            return NewRows(np.repeat(rows.x, len(rows.offset), axis=0), None, rows.offset)
        return rows

    @quietly
    def column(self, new: Any, text: str, context: Context = None) -> Floats:
        """The numbers that a column's name or an expression, such as the weights', has in `new`."""
        return self.recipe.column(new, text, checked_context(context))


@record("formula.data")
@dataclass(frozen=True, eq=False)
class ModelData:
    """The numbers that a fit works on: column-major, and its own.

    They are finite, except that x keeps its NaN under ``na_action="keep"`` with no response.
    """

    x: Floats
    y: Floats | None
    weights: Floats | None
    index: pd.Index
    labelled: bool  # whether the input was a data frame or Series, so that pandas comes out
    design: Design
    n_dropped: int  # rows lost to missing values
    response: str | None
    padding: tuple[pd.Index, Ints] | None = None  # na_action="exclude": all labels, rows kept
    offset: Floats | None = None
    groups: Ints | None = None
    raw: dict[str, Vector] = field(default_factory=dict)  # the inputs that x does not hold

    @property
    def inputs(self) -> dict[str, Any]:
        """The raw variables of the predictors and offsets, as `Design.replay` takes them.

        Each is a read-only array of floats, or a Categorical of the values that occur.
        """
        if self.x.shape[1] < len(self.design.x_names):
            raise UnavailableError("this model was saved without its predictors")
        return self.design.recipe.inputs(self.x, self.raw)

    @quietly
    def frame(self, context: Context = None) -> pd.DataFrame:
        """R's model frame: the response and each variable of the formula, at the fitted rows."""
        variables = self.design.recipe.variables(self.inputs, checked_context(context))
        if self.weights is not None:
            variables["(weights)"] = Vector("numeric", self.weights)
        columns = self._responses()
        for name, vector in variables.items():
            if vector.width == 1:
                columns.append((name, to_python(vector)))
            else:
                parts = vector.labels if all(vector.labels or [""]) else numbered(vector.width)
                columns += zip((f"{name}.{part}" for part in parts), vector.data.T, strict=True)
        frame = pd.DataFrame({at: values for at, (_, values) in enumerate(columns)})
        return frame.set_axis([name for name, _ in columns], axis=1).set_axis(self.index)

    def _responses(self) -> list[tuple[str, Any]]:
        if self.y is None:
            return []
        names, levels = self.design.y_names, self.design.y_levels
        if levels:
            return [(names[0], pd.Categorical.from_codes(self.y[:, 0].astype(int), levels))]
        return list(zip(names, self.y.T, strict=True))

    def wrap(self, values: np.ndarray, columns: Sequence[Any] | None = None) -> Wrapped:
        """Results for each row as the user gets them, with NaN for any excluded rows."""
        index = self.index
        if self.padding is not None:
            index, kept = self.padding
            padded = np.full((len(index), *values.shape[1:]), np.nan)
            padded[kept] = values
            values = padded
        return _wrap(values, index if self.labelled else None, columns)


def checked_context(context: Any) -> Context:
    """The argument, if it maps names to values."""
    if context is not None and not isinstance(context, Mapping):
        raise checks.invalid("context", "a mapping of names to values or functions", context)
    return context


def _wrap(values: np.ndarray, index: pd.Index | None, columns: Sequence[Any] | None) -> Wrapped:
    if index is None:
        return values
    if values.ndim == 1:
        return pd.Series(values, index)
    return pd.DataFrame(values, index, list(columns) if isinstance(columns, tuple) else columns)
