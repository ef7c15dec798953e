"""Dates, times and durations as R's numbers: days or seconds, counted from 1970 if moments."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pypoly.data.vector import MOMENTS, SECONDS, Vector
from pypoly.errors import DataError


def from_times(values: Any, name: str, zoned: bool = False) -> Vector:
    """NumPy's datetimes or timedeltas: in days if all are whole ones and no zone was given."""
    moments = values.dtype.kind == "M"
    if not moments and np.datetime_data(values.dtype)[0] in ("Y", "M", "generic"):
        raise DataError(f"{name!r} holds durations of no fixed length; convert it to days")
    whole = values.astype("M8[s]" if moments else "m8[s]")
    # Seconds and their fraction apart, since a count of nanoseconds is too long for a float.
    seconds = whole.astype(float) + (values - whole) / np.timedelta64(1, "s")
    if zoned or (np.fmod(np.nan_to_num(seconds), SECONDS["days"])).any():
        return Vector("numeric", seconds, (), name, unit="datetime" if moments else "seconds")
    return Vector(
        "numeric", seconds / SECONDS["days"], (), name, unit="date" if moments else "days"
    )


def from_pandas_times(values: pd.DatetimeIndex | pd.TimedeltaIndex, name: str) -> Vector:
    """The same for pandas', which may have a zone."""
    zoned = getattr(values, "tz", None) is not None
    return from_times(np.asarray(values.tz_convert(None) if zoned else values), name, zoned)


def parsed(text: Vector, layout: str = "ISO8601") -> Vector:
    """Text as moments. `layout` is a format of ``strptime``; any zone that it lacks is UTC."""
    used = text.with_levels(text.levels_in_use())
    try:
        labels = pd.Index([label.strip() for label in used.labels], dtype=object)
        moments = pd.to_datetime(labels, format=layout, utc=True, errors="coerce")
    except ValueError as error:
        raise DataError(f"{layout!r} is not a format of dates: {error}") from None
    for label in labels[moments.isna() & (labels != "")][:1]:
        usual = '2020-01-31; give its format, as in as.Date(x, "%d/%m/%Y")'
        form = usual if layout == "ISO8601" else layout
        raise DataError(f"{text.subject} has the value {label!r}, which is not a date like {form}")
    distinct = from_pandas_times(moments.tz_convert(None), text.name)
    return distinct.holding(np.append(distinct.data, np.nan)[used.data])


def in_unit(vector: Vector, unit: str) -> Vector:
    """A column in the `unit` that it had in the fit. Plain numbers are taken to be in it."""
    if vector.unit == unit:
        return vector
    if unit in MOMENTS and vector.kind in ("text", "factor"):
        vector = parsed(vector)
    if not vector.unit:
        return Vector("numeric", vector.numbers(), (), vector.name, unit=unit)
    if not unit or (unit in MOMENTS) != (vector.unit in MOMENTS):
        if vector.missing().all():
            return replace(vector, unit=unit)
        raise DataError(f"{vector.subject} holds {held(vector.unit)}, not {held(unit)}")
    if SECONDS[vector.unit] == SECONDS[unit]:
        return vector
    return replace(vector, data=vector.data * SECONDS[vector.unit] / SECONDS[unit], unit=unit)


def on_one_scale(vectors: Sequence[Vector]) -> Sequence[Vector]:
    """Operands that can be compared: if some count days and others seconds, all in seconds."""
    if len({SECONDS[vector.unit] for vector in vectors if vector.unit}) < 2:
        return vectors
    finer = {"date": "datetime", "days": "seconds"}
    return [in_unit(vector, finer.get(vector.unit, vector.unit)) for vector in vectors]


def unit_of(sign: str, left: Vector, right: Vector) -> str:
    """The unit of arithmetic's result, for operands `on_one_scale`."""
    if sign not in ("+", "-"):  # only a duration can be scaled
        unit = "" if right.unit and (left.unit or sign != "*") else left.unit or right.unit
        return unit if sign in ("*", "/") and unit not in MOMENTS else ""
    if left.unit in MOMENTS and right.unit in MOMENTS:
        return "days" if left.unit == "date" else "seconds"
    return right.unit if right.unit in MOMENTS else left.unit or right.unit


def held(unit: str) -> str:
    """What values of this unit are, for a message."""
    return "dates" if unit in MOMENTS else "durations" if unit else "numbers"
