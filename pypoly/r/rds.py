"""Data frames that R saved."""

import contextlib
import math
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from pypoly._core import checks
from pypoly._core.types import Floats
from pypoly.data.labels import NA_LEVEL, numbered
from pypoly.errors import DataError
from pypoly.r.columns import frame_of, text_column, with_gaps
from pypoly.r.objects import MAGIC, RValue, describe, reading, saved_objects

_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}


def read_rds(path: str | os.PathLike[str], name: str | None = None) -> pd.DataFrame:
    """Read a data frame that R wrote with ``saveRDS`` or ``save``. Nothing in the file is run.

    Parameters
    ----------
    path : str or path-like
        An ``.rds``, ``.RData`` or ``.rda`` file.
    name : str, optional
        The variable, in an ``.RData`` file that holds several data frames.

    Returns
    -------
    DataFrame
        Factors are categorical; dates, times and durations have pandas' types; integers and
        logicals with missing values have its nullable ones. A matrix column ``m`` becomes ``m.1``,
        ``m.2`` and so on. Row names are the index, and rows without any are numbered from 0.

    Raises
    ------
    DataError
        If the file is damaged, or holds something else.
    """
    content = checks.path("path", path).read_bytes()
    with reading(path, DataError):
        if not content.startswith(MAGIC):
            raise DataError("it is not from R's saveRDS or save; read_csv reads text")
        objects = saved_objects(content)
        frames = [key for key, value in objects.items() if "data.frame" in value.classes]
        if name is None and len(frames) > 1:
            raise DataError(f"it holds several data frames: pass name=, one of {frames}")
        if not frames or name not in (None, *frames):
            wanted = "a data frame" if name is None else f"a data frame named {name!r}"
            hint = "; pypoly.load opens a fit" * any("ppr" in v.classes for v in objects.values())
            raise DataError(f"it holds {describe(objects)}, not {wanted}{hint}")
        return _frame(objects[name or frames[0]])


def _frame(frame: RValue) -> pd.DataFrame:
    index = _row_names(frame.attributes["row.names"])
    columns = [pair for name, column in frame.items() for pair in _columns(name or "", column)]
    values = [column for _, column in columns]
    return frame_of([name for name, _ in columns], values, index)


def _row_names(names: RValue) -> pd.Index:
    if names.kind == "character":
        return pd.Index(names.strings())
    numbers, missing = names.array()
    if len(numbers) == 2 and missing[0]:  # short for 1 to n
        return pd.RangeIndex(abs(int(numbers[1])))
    return pd.Index(numbers.astype(np.int64)) if len(numbers) else pd.RangeIndex(0)


def _columns(name: str, column: RValue) -> Iterator[tuple[str, Any]]:
    """A column; or those of a matrix or a data frame that stands in its place."""
    if "data.frame" in column.classes:
        for inner, part in column.items():
            yield from _columns(f"{name}.{inner}", part)
        return
    values = _vector(name, column)
    width = math.prod(column.shape[1:])
    if width == 1:
        yield name, values
        return
    rows = column.shape[0]
    for j, label in enumerate(column.dimnames(1) or numbered(width)):
        yield f"{name}.{label}", values[j * rows : (j + 1) * rows]


def _vector(name: str, column: RValue) -> Any:
    classes = column.classes
    if "factor" in classes:
        return _factor(column)
    if column.kind == "character":
        return text_column(*column.coded())
    if column.kind == "list" and classes[-1] in ("list", "AsIs"):
        cells = (None if v.kind == "NULL" else _vector(name, v) for _, v in column.items())
        return np.fromiter(cells, object)
    if column.kind not in ("logical", "integer", "numeric", "complex"):
        raise DataError(f"the column {name!r} is of class {classes[0]!r}; convert it in R")
    if "Date" in classes:
        return _ticks(name, np.floor(column.numbers()) * _SECONDS["days"], 1).view("M8[s]")
    if "POSIXct" in classes:
        return _in_zone(_ticks(name, column.numbers(), 10**6).view("M8[us]"), column)
    if "difftime" in classes:
        seconds = column.numbers() * _SECONDS[column.labels("units")[0]]
        return _ticks(name, seconds, 10**6).view("m8[us]")
    if column.kind in ("numeric", "complex") and "integer64" not in classes:
        return column.numbers()
    values, missing = column.array()
    if "integer64" in classes:
        return with_gaps(values.view(np.int64), values.view(np.int64) == -(2**63))
    return with_gaps(values, missing)


def _factor(column: RValue) -> pd.Categorical:
    """pandas has no missing level, so one from ``addNA`` is spelled as R prints it."""
    levels, (codes, missing) = column.labels("levels"), column.array()
    levels = [NA_LEVEL if level is None else level for level in levels]
    ordered = "ordered" in column.classes
    return pd.Categorical.from_codes(np.where(missing, 0, codes) - 1, levels, ordered)


def _ticks(name: str, seconds: Floats, per_second: int) -> np.ndarray:
    """Whole ticks, with NumPy's NaT for what is missing or infinite."""
    known = np.isfinite(seconds)
    fraction, whole = np.modf(np.where(known, seconds, 0))
    if (np.abs(whole) > 2**62 / 10**6).any():
        raise DataError(f"the column {name!r} has times beyond the range of pandas")
    ticks = whole.astype(np.int64) * per_second + np.rint(fraction * per_second).astype(np.int64)
    return np.where(known, ticks, -(2**63))


def _in_zone(instants: np.ndarray, column: RValue) -> Any:
    """In the column's time zone; in UTC if it has none, or one that is unknown here."""
    times = pd.DatetimeIndex(instants, tz="UTC").array
    with contextlib.suppress(IndexError, KeyError, ValueError):
        return times.tz_convert(column.labels("tzone")[0] or "UTC")
    return times
