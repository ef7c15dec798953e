"""Which rows a fit uses: ``subset``, ``weights`` and ``na_action``, in R's order."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pypoly._core import checks
from pypoly._core.types import Floats, Ints
from pypoly.data.table import as_column, row_label
from pypoly.data.vector import Vector
from pypoly.errors import ArgumentError, DataError, FormulaError
from pypoly.formula.functions.vectors import positions


@dataclass(frozen=True, slots=True)
class Selection:
    """The rows that remain."""

    rows: Ints | None  # their positions in the data; None if all remain
    index: pd.Index
    weights: Floats | None
    n_dropped: int
    padding: tuple[pd.Index, Ints] | None  # with the incomplete rows: labels, and where ours are


def select(
    variables: Sequence[tuple[str, Vector]],
    index: pd.Index,
    weights: Vector | None,
    rows: Ints | None,
    na_action: Any,
) -> Selection:
    """Those of `rows` in which the named `variables` and the weights are all present."""
    na_action = checks.choice("na_action", na_action, ("omit", "exclude", "fail"))
    if weights is not None:
        _check_shape(weights, len(index), "weights")
        variables = [*variables, ("weights", Vector("numeric", weights.numbers()))]
    index = index if rows is None else index[rows]
    if not len(index):
        raise DataError("the data have no rows" if rows is None else "subset selects no rows")
    gaps = [(name, _gaps(vector, rows)) for name, vector in variables if not vector.is_clean()]
    gaps = [(name, missing) for name, missing in gaps if missing.any()]
    n_dropped, padding = 0, None
    if gaps:
        kept = _complete_rows(gaps, index, na_action)
        n_dropped = len(index) - len(kept)
        padding = (index, kept) if na_action == "exclude" else None
        rows, index = kept if rows is None else rows[kept], index[kept]
    checked = None if weights is None else _checked_weights(weights.take(rows), index)
    return Selection(rows, index, checked, n_dropped, padding)


def _gaps(vector: Vector, rows: Ints | None) -> np.ndarray:
    missing = np.asarray(vector.missing().reshape(len(vector), -1).any(axis=1))
    return missing if rows is None else missing[rows]


def _complete_rows(gaps: list[tuple[str, np.ndarray]], index: pd.Index, na_action: str) -> Ints:
    if na_action == "fail":
        name, missing = gaps[0]
        row = row_label(index, int(missing.argmax()))
        raise DataError(f"{name!r} is missing in row {row}, and na_action is 'fail'")
    kept = np.flatnonzero(~np.logical_or.reduce([missing for _, missing in gaps]))
    if not len(kept):
        name, missing = max(gaps, key=lambda gap: gap[1].sum())
        raise DataError(
            f"every row has a missing value; {name!r} is missing in {missing.sum():,} of "
            f"{len(index):,}"
        )
    return kept


def _checked_weights(weights: Vector, index: pd.Index) -> Floats:
    values = weights.data.flatten()
    bad = ~((values >= 0) & (values < math.inf))
    if bad.any():
        position = int(bad.argmax())
        raise ArgumentError(
            f"weights must be finite and not negative, but row {row_label(index, position)} "
            f"has {values[position]}"
        )
    if not values.any():
        raise ArgumentError("weights are all zero")
    return values


def _check_shape(vector: Vector, n: int, name: str) -> None:
    if len(vector) != n or vector.width != 1:
        raise ArgumentError(
            f"{name} must have one value for each of the {n:,} rows, not {vector.data.size:,}"
        )


def masked_rows(subset: Any, n: int, index: pd.Index | None) -> Ints:
    """The rows of a Python mask."""
    mask = as_column(subset, "subset", index)
    if mask.kind != "logical":
        raise ArgumentError(
            "subset must be a mask of True and False. Row numbers are ambiguous, since R counts "
            'from 1 and Python from 0: with a formula, R\'s go in a string, as in subset="1:40"'
        )
    return subset_rows(mask, n)


def subset_rows(subset: Vector, n: int) -> Ints:
    """The rows of an R subset: a mask, in which missing counts as false, or row numbers."""
    if subset.kind == "logical":
        _check_shape(subset, n, "subset")
        return np.flatnonzero(subset.data == 1)
    if subset.is_coded:
        raise ArgumentError("subset must be a condition or row numbers, not text or categories")
    try:
        return positions(subset, n)
    except FormulaError as error:
        raise ArgumentError(f"in subset: {error}") from None


def refuse_infinite(
    values: Floats, names: Sequence[str], index: pd.Index | None, allow_missing: bool = True
) -> None:
    """Raise for an infinite value in a column or matrix, naming its column and row."""
    if math.isfinite(np.add.reduce(values, None)):
        return
    values = values.reshape(len(values), -1)
    infinite = np.isinf(values)
    if not (allow_missing or infinite.any()):
        infinite = np.isnan(values)  # in complete rows, only an infinite factor times 0
    if infinite.any():
        row, column = divmod(int(infinite.argmax()), infinite.shape[1])
        label = row if index is None else row_label(index, row)
        raise DataError(f"{names[column]!r} is infinite in row {label}")
