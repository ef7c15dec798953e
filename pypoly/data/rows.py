"""Which rows a fit uses: ``subset``, ``weights`` and ``na_action``, in R's order."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pypoly._core import checks
from pypoly._core.types import Bools, Floats, Ints
from pypoly.data.suspects import empty_column
from pypoly.data.table import as_column, plain_numbers, row_label, side_by_side
from pypoly.data.vector import Vector
from pypoly.errors import ArgumentError, DataError

SizeCheck = Callable[[int, int, int], None]  # raises if rows, columns and responses are too many


@dataclass(slots=True)
class Selection:
    """The rows that remain, and the arguments that have a value for each."""

    rows: Ints | None  # their positions in the data; None if all remain
    index: pd.Index
    n_dropped: int = 0
    padding: tuple[pd.Index, Ints] | None = None  # all rows' labels, and where ours are among them
    weights: Floats | None = None
    offset: Floats | None = None
    groups: Ints | None = None


def checked_na_action(na_action: Any, may_keep: bool) -> str:
    """The argument, if the method can honour it."""
    checks.choice("na_action", na_action, ("omit", "exclude", "fail", "keep"))
    if na_action == "keep" and not may_keep:
        raise ArgumentError('na_action="keep" needs method="joint"')
    return na_action


def select(
    variables: Sequence[tuple[str, Vector]],
    index: pd.Index,
    arguments: Mapping[str, Vector],
    rows: Ints | None,
    na_action: str,
) -> Selection:
    """Those of `rows` in which the named `variables` and the `arguments` are all present.

    The arguments are any of "weights", "offset" and "groups".
    """
    for name, vector in arguments.items():
        _check_shape(vector, len(index), name)
    kept = Selection(rows, index if rows is None else index[rows])
    if not len(kept.index):
        raise DataError("the data have no rows" if rows is None else "subset selects no rows")
    named = (*variables, *arguments.items())
    if gaps := [(name, v.missing_rows()) for name, v in named if not v.is_clean()]:
        _drop(kept, [(name, gap if rows is None else gap[rows]) for name, gap in gaps], na_action)
    if "weights" in arguments:
        kept.weights = _checked_weights(arguments["weights"].take(kept.rows), kept.index)
    if "offset" in arguments:
        offsets = {"offset": arguments["offset"].take(kept.rows)}
        kept.offset = total_offset(offsets, len(kept.index), kept.index)
    if "groups" in arguments:
        kept.groups = _group_codes(arguments["groups"].take(kept.rows))
    return kept


def _drop(kept: Selection, gaps: list[tuple[str, Bools]], na_action: str) -> None:
    gaps = [(name, missing) for name, missing in gaps if missing.any()]
    if gaps:
        complete = _complete_rows(gaps, kept.index, na_action)
        kept.n_dropped = len(kept.index) - len(complete)
        kept.padding = (kept.index, complete) if na_action == "exclude" else None
        kept.rows = complete if kept.rows is None else kept.rows[complete]
        kept.index = kept.index[complete]


def _complete_rows(gaps: list[tuple[str, Bools]], index: pd.Index, na_action: str) -> Ints:
    for name, missing in gaps:
        if missing.all():
            raise empty_column(name, len(index))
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


def _group_codes(groups: Vector) -> Ints:
    """Numbers from 0 that do not depend on the order of the rows."""
    if groups.is_coded or groups.excess is not None:
        groups = groups.as_text()
        keys = np.argsort(np.argsort(np.array(groups.labels, dtype=object)))[groups.data]
    else:
        keys = groups.data.ravel()
    return pd.factorize(keys, sort=True)[0].astype(np.int64)


def total_offset(parts: Mapping[str, Vector], n: int, index: pd.Index | None) -> Floats:
    """The sum of the named offsets, each of which has one value for all rows or for each."""
    if n == 1 and index is None:  # scalars stand for as many rows as there are offsets
        n = max(map(len, parts.values()))
    total = np.zeros(n)
    for name, part in parts.items():
        if part.data.size != 1:
            _check_shape(part, n, name)
        values = part.numbers().reshape(-1)
        refuse_infinite(values, [name], index)
        total += values
    return total


def _checked_weights(weights: Vector, index: pd.Index) -> Floats:
    values = plain_numbers(weights).flatten()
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
    return true_rows(mask, n)


def true_rows(mask: Vector, n: int) -> Ints:
    """The rows of a subset's mask, in which missing counts as false."""
    _check_shape(mask, n, "subset")
    return np.flatnonzero(mask.data == 1)


def finite_matrix(
    blocks: Sequence[Vector], names: Sequence[str], kept: Selection, spare: int = 0
) -> Floats:
    """The kept rows of numeric blocks `side_by_side`, if none is infinite."""
    values = side_by_side(blocks, kept.rows, spare)
    refuse_infinite(values, names, kept.index)
    return values


def refuse_infinite(values: Floats, names: Sequence[str], index: pd.Index | None) -> None:
    """Raise for an infinite value in a column or matrix, naming its column and row."""
    if math.isfinite(np.add.reduce(values, None)):
        return
    infinite = np.isinf(values.reshape(len(values), -1))
    if infinite.any():
        row, column = divmod(int(infinite.argmax()), infinite.shape[1])
        label = row if index is None else row_label(index, row)
        raise DataError(f"{names[column]!r} is infinite in row {label}")
