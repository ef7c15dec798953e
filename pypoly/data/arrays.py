"""Predictors and responses that are given as they stand, in arrays or tables."""

import collections
import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pypoly._core.types import Floats, Ints
from pypoly.data import gaps, suspects, times
from pypoly.data.convert import to_input
from pypoly.data.design import OFFSET, Context, Design, ModelData, NewRows
from pypoly.data.labels import numbered
from pypoly.data.response import coded_response
from pypoly.data.rows import (
    SizeCheck,
    checked_na_action,
    finite_matrix,
    masked_rows,
    select,
    total_offset,
)
from pypoly.data.table import (
    Table,
    as_column,
    as_new_table,
    as_table,
    first_index,
    has_index,
    side_by_side,
)
from pypoly.data.vector import Vector, listing, numeric, quietly
from pypoly.errors import ArgumentError, DataError
from pypoly.io.schema import record


@record("data.columns")
@dataclass(frozen=True, eq=False)
class ArrayRecipe:
    """How to find the columns of an array fit in new data."""

    names: tuple[str, ...]
    named: bool  # whether the names are the user's, and so must be matched
    numbered: bool = False  # whether the columns had pandas' default labels 0, 1, 2, ...
    units: dict[int, str] = field(default_factory=dict)  # of the columns of dates and durations
    fills: Floats | None = None  # what stands in for a missing value of each column
    flagged: tuple[int, ...] = ()  # the columns that have an is.na() column
    has_offset: bool = False

    def replay(self, new: Any, context: Context, offset: Any) -> NewRows:
        if context is not None:
            raise ArgumentError("context is used only by a model fitted with a formula")
        if isinstance(new, pd.Series) and len(self.names) == 1 and self.names[0] not in new.index:
            new = new.to_frame(self.names[0])
        table = as_new_table(new, ())
        blocks, index = self._blocks(new, table), None if table is None else table.index
        if (width := sum(block.width for block in blocks)) != len(self.names):
            raise DataError(
                f"the new data have {width:,} columns, but the model has {len(self.names):,}: "
                + listing(self.names)
            )
        x = self._matrix(blocks)
        return NewRows(x, index, self._offset(offset, table, len(x), index))

    def _blocks(self, new: Any, table: Table | None) -> list[Vector]:
        if table is None:
            block, p = as_column(new, "the new data"), len(self.names)
            if block.data.ndim == 1:
                block.numbers()
                block = block.holding(block.data[:, None] if p == 1 else block.data[None, :])
            if block.unit:
                return [block.holding(column) for column in block.data.T]
            return [block]
        return [table.column(position) for position in self._positions(table)]

    def _positions(self, table: Table) -> list[int] | range:
        """The columns by their labels wherever those can be matched, and otherwise in order."""
        labels = tuple(map(str, range(len(self.names)))) if self.numbered else self.names
        if tuple(table.names) != labels:
            if all(key in table for key in self._keys):
                return [table.position(key) for key in self._keys]
            if self.named and table.is_named:
                return [table.position(name) for name in self.names]
            if self.numbered and any(label in table for label in labels):
                return [table.position(label) for label in labels]
        return range(len(table.names))

    def _matrix(self, blocks: list[Vector]) -> Floats:
        if len(blocks) == len(self.names):
            blocks = [times.in_unit(b, self.units.get(j, "")) for j, b in enumerate(blocks)]
        lengths = {len(block) for block in blocks} - {1}
        if len(lengths) > 1:
            raise DataError(f"the columns {listing(self.names)} are not all of one length")
        if len(blocks) == 1 and blocks[0].data.ndim == 2 and self.fills is None:
            return blocks[0].numbers()
        x = side_by_side(blocks, None, len(self.flagged))
        if self.fills is not None:
            self.fill(x, self.fills)
        return x

    def fill(self, x: Floats, fills: Floats) -> None:
        """Set the flags in the last columns of `x`, and fill the gaps in the others."""
        for flag, j in enumerate(self.flagged, len(fills)):
            x[:, flag] = np.isnan(x[:, j])
        for j, value in enumerate(fills):
            x[np.isnan(x[:, j]), j] = value

    def _offset(
        self, offset: Any, table: Table | None, n: int, index: pd.Index | None
    ) -> Floats | None:
        if offset is False or (offset is None and not self.has_offset):
            return None
        if not self.has_offset:
            raise ArgumentError("the model was fitted with no offset")
        if offset is not None:
            _refuse_strings(offset=offset)
            return total_offset({"offset": as_column(offset, "offset", index)}, n, index)
        if table is None or OFFSET not in table:
            raise ArgumentError("the model was fitted with an offset; pass the new rows' offset=")
        return total_offset({"offset": table.column(table.position(OFFSET))}, n, index)

    def column(self, new: Any, text: str, context: Context) -> Floats:
        raise ArgumentError(f"{text!r} can name a column only with a formula; pass the values")

    def sources(self) -> dict[str, tuple[int, ...]]:
        flags = {j: (flag,) for flag, j in enumerate(self.flagged, len(self.names))}
        return {name: (j, *flags.get(j, ())) for j, name in enumerate(self._keys)}

    def inputs(self, x: Floats, raw: Mapping[str, Vector]) -> dict[str, Any]:
        columns = {}
        for name, (j, *flag) in self.sources().items():
            columns[name] = numeric(np.where(x[:, flag[0]], np.nan, x[:, j]) if flag else x[:, j])
        return {name: to_input(vector) for name, vector in (columns | dict(raw)).items()}

    def variables(self, inputs: dict[str, Any], context: Context) -> dict[str, Vector]:
        pairs = enumerate(inputs.items())
        return {name: Vector("numeric", v, unit=self.units.get(j, "")) for j, (name, v) in pairs}

    @functools.cached_property
    def _keys(self) -> tuple[str, ...]:
        """The names, with its position after any that is repeated."""
        counts = collections.Counter(self.names)
        return tuple(f"{n} ({j})" if counts[n] > 1 else n for j, n in enumerate(self.names, 1))


def array_design(x_names: tuple[str, ...], y_names: tuple[str, ...], named: bool) -> Design:
    """The design of a fit to a plain matrix. New columns are matched by name if `named`."""
    return Design(None, x_names, y_names, ArrayRecipe(x_names, named))


@quietly
def from_arrays(
    x: Any,
    y: Any = None,
    *,
    weights: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    offset: Any = None,
    groups: Any = None,
    joint: bool = False,
    check_size: SizeCheck | None = None,
    x_name: str = "x",
) -> ModelData:
    """Numeric predictors and responses as they stand. `x_name` is what messages call `x`."""
    _refuse_strings(weights=weights, subset=subset, offset=offset, groups=groups)
    na_action = checked_na_action(na_action, joint or y is None)
    table = as_table(x)
    labels = first_index(x, y) if table is None or table.index is None else table.index
    x_blocks, names, named = _blocks(x, table, x_name, labels)
    y_blocks, y_names, _ = ([], (), False) if y is None else _blocks(y, as_table(y), "y", labels)
    _refuse_unfit(x_blocks, y_blocks, x_name)
    n = len(x_blocks[0])
    given = {"weights": weights, "offset": offset, "groups": groups}
    kept = select(
        [
            (block.name, block)
            for block in (y_blocks if na_action == "keep" else x_blocks + y_blocks)
        ],
        pd.RangeIndex(n) if labels is None else labels,
        {name: as_column(v, name, labels) for name, v in given.items() if v is not None},
        None if subset is None else masked_rows(subset, n, labels),
        na_action,
    )
    levels: tuple[str, ...] = ()
    if len(y_blocks) == 1:
        y_blocks[0], levels = coded_response(y_blocks[0], y_names[0], kept.rows, joint)
    if table is not None and named:
        suspects.warn_of_columns(x_blocks, y_blocks, x_name)
    fill = joint and na_action == "keep"
    flagged = _incomplete(x_blocks, kept.rows) if fill else ()
    x_names = names + tuple(gaps.flag_name(names[j]) for j in flagged)
    if check_size is not None:
        check_size(len(kept.index), len(x_names), len(levels or y_names))

    matrix = finite_matrix(x_blocks, x_names, kept, len(flagged))
    fills = _medians(matrix, names) if na_action == "keep" else None
    recipe = ArrayRecipe(
        names,
        named,
        table is not None and not named,
        _units(x_blocks),
        fills if fill else None,
        flagged,
        offset is not None,
    )
    if recipe.fills is not None:
        recipe.fill(matrix, recipe.fills)
    return ModelData(
        matrix,
        None if y is None else finite_matrix(y_blocks, y_names, kept),
        kept.weights,
        kept.index,
        labels is not None,
        Design(None, x_names, y_names, recipe, levels),
        kept.n_dropped,
        None if y is None else y_names[0] if len(y_names) == 1 else "y",
        kept.padding,
        kept.offset,
        kept.groups,
        {} if kept.offset is None else {OFFSET: numeric(kept.offset)},
    )


def _refuse_strings(**arguments: Any) -> None:
    for name, value in arguments.items():
        if isinstance(value, str):
            raise ArgumentError(f"{name} can be a string only with a formula; pass the values")


def _blocks(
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
    return blocks, ("y",) if names == ("y1",) and not named else names, named


def _refuse_unfit(x_blocks: list[Vector], y_blocks: list[Vector], x_name: str) -> None:
    for block in x_blocks:
        try:
            block.numbers()
        except DataError as error:
            advice = "" if block.kind == "other" else "; a formula can code categories"
            raise DataError(f"{error}{advice}") from None
    n = len(x_blocks[0])
    for block in x_blocks + y_blocks:
        if len(block) != n:
            raise DataError(f"{block.name!r} has {len(block):,} rows, but {x_name} has {n:,}")


def _incomplete(blocks: list[Vector], rows: Ints | None) -> tuple[int, ...]:
    missing = (block.missing()[slice(None) if rows is None else rows] for block in blocks)
    return tuple(np.flatnonzero(np.hstack([part.any(axis=0) for part in missing])).tolist())


def _medians(x: Floats, names: tuple[str, ...]) -> Floats:
    return np.hstack([gaps.typical(numeric(x[:, j]), name) for j, name in enumerate(names)])


def _units(blocks: list[Vector]) -> dict[int, str]:
    if not any(block.unit for block in blocks):
        return {}
    units = (block.unit for block in blocks for _ in range(block.width))
    return {j: unit for j, unit in enumerate(units) if unit}
