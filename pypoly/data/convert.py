"""From any array-like (list, NumPy, pandas, Arrow, polars) to a `Vector`, and back."""

import datetime
import decimal
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from pypoly.data import times
from pypoly.data.labels import number_label
from pypoly.data.vector import MOMENTS, SECONDS, Kind, Vector, coded
from pypoly.errors import DataError

_NUMBERS = (Real, decimal.Decimal, np.bool_)
_FOREIGN = ("polars", "pyarrow", "narwhals")
_FLOAT = np.dtype(float)
_EXACT = 2.0**53  # floats hold every integer up to here


def to_vector(value: Any, name: str) -> Vector:
    """`value` in the shape it has. Floats are not copied, and no value is guessed from text."""
    if isinstance(value, (pd.Series, pd.Index)):
        value = column_values(value)
    if type(value) is np.ndarray:
        return _from_numpy(value, name)
    if isinstance(value, pd.Categorical):
        kind: Kind = "ordered" if value.ordered else "factor"
        return coded(kind, value.codes, [_spell(v) for v in value.categories.tolist()], name)
    if isinstance(value, pd.api.extensions.ExtensionArray):
        return _from_extension(value, name)
    if isinstance(value, np.ma.MaskedArray):
        vector = _from_numpy(np.asarray(value), name)
        data = np.where(np.ma.getmaskarray(value), -1 if vector.is_coded else np.nan, vector.data)
        return vector.holding(data)
    if is_foreign(value):
        return _from_foreign(value, name)
    return _from_numpy(_to_numpy(value, name), name)


def column_values(column: pd.Series | pd.Index) -> Any:
    """The array behind a pandas column: NumPy's own if it is one, and with its time zone if any."""
    return column.values if isinstance(column.dtype, np.dtype) else column.array


def is_foreign(value: Any) -> bool:
    """Whether `value` belongs to a data frame library that narwhals translates."""
    return any(cls.__module__.partition(".")[0] in _FOREIGN for cls in type(value).__mro__)


def to_python(vector: Vector) -> Any:
    """One column as pandas would hold it."""
    if vector.is_factor:
        return pd.Categorical.from_codes(vector.data, vector.labels, vector.kind == "ordered")
    if vector.is_coded:
        return np.array([*vector.as_text().labels, None], dtype=object)[vector.data]
    values = vector.data.ravel()
    if vector.unit:
        microseconds = np.rint(values * (SECONDS[vector.unit] * 1e6))
        return microseconds.astype("M8[us]" if vector.unit in MOMENTS else "m8[us]")
    if vector.kind == "logical":
        return values == 1 if vector.is_clean() else pd.array(values, dtype="boolean")
    return values


def to_input(vector: Vector, categorical: bool = False) -> Any:
    """A raw variable as read-only numbers, or as a Categorical of the values that occur."""
    if vector.width == 1 and (categorical or vector.kind != "numeric"):
        kind: Kind = "ordered" if vector.kind == "ordered" else "factor"
        if vector.kind == "other":  # only its gaps can matter
            return np.where(vector.missing(), np.nan, 0)
        return to_python(vector.with_levels(vector.levels_in_use(), kind))
    view = vector.data.view()
    view.flags.writeable = False
    return view


def _to_numpy(value: Any, name: str) -> np.ndarray:
    try:
        array = np.asarray(value)
    except (ValueError, TypeError) as error:
        raise DataError(
            f"{name!r} is not a rectangular array: are its rows of one length?"
        ) from error
    # NumPy turns the numbers and NaN of a mixed list into text.
    return np.array(value, dtype=object) if array.dtype.kind == "U" else array


def _from_numpy(array: np.ndarray, name: str) -> Vector:
    if array.dtype is _FLOAT:
        return Vector("numeric", array, (), name)
    if array.dtype.kind in "fiub":
        return _from_numbers(array, name)
    if array.dtype.kind in "OUST":
        return _from_objects(array.astype(object, copy=False).ravel(), array.shape, name)
    if array.dtype.kind in "mM":
        return times.from_times(array, name)
    if array.dtype.kind == "c":
        return _other(np.isnan(array), "complex values", name)
    return _other(np.zeros(array.shape, bool), "records", name)


def _from_numbers(array: np.ndarray, name: str, missing: np.ndarray | None = None) -> Vector:
    values, integer, excess = array.astype(float), array.dtype.kind in "iu", None
    if integer and array.ndim == 1 and len(values) and abs(values[abs(values).argmax()]) >= _EXACT:
        low = array % 2048  # the rest has at most 53 bits, so every step here is exact
        excess = ((array - low).astype(float) - values) + low
    if missing is not None:
        values[missing] = np.nan
    kind: Kind = "logical" if array.dtype.kind == "b" else "numeric"
    return Vector(kind, values, (), name, None, integer, "", excess)


def _from_extension(array: Any, name: str) -> Vector:
    dtype = array.dtype
    if isinstance(dtype, pd.ArrowDtype):
        return _from_foreign(array.__arrow_array__(), name)
    if dtype.kind in "fiub" and hasattr(dtype, "numpy_dtype"):  # nullable
        present = array.to_numpy(dtype=dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return _from_numbers(present, name, array.isna())
    if isinstance(dtype, pd.StringDtype):
        return _from_objects(array, array.shape, name)
    if isinstance(dtype, pd.PeriodDtype):
        array = array.to_timestamp()
    if isinstance(array, pd.arrays.DatetimeArray):
        return times.from_pandas_times(pd.DatetimeIndex(array), name)
    return _from_numpy(np.asarray(array), name)


def _from_objects(values: Any, shape: tuple[int, ...], name: str) -> Vector:
    """Python objects, judged by their distinct values."""
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:  # unhashable: lists, dicts, sparse matrices
        held = type(next(v for v in values if not pd.api.types.is_scalar(v))).__name__
        return _other(pd.isna(values).reshape(shape), f"objects of type {held}", name)
    codes, distinct = codes.reshape(shape), distinct.tolist()
    types = set(map(type, distinct))
    if any(issubclass(cls, str) for cls in types):
        return coded("text", codes, [_spell(value) for value in distinct], name)
    for family, read in _READERS:
        if all(issubclass(cls, family) for cls in types):
            try:
                vector = read([*distinct, None], name)  # the code -1 picks the last
            except (OverflowError, pd.errors.OutOfBoundsDatetime) as error:
                raise DataError(f"{name!r} holds a value that is too large: {error}") from error
            return (
                vector.take(codes) if codes.ndim else vector.holding(np.array(vector.data[codes]))
            )
    odd = sorted(cls.__name__ for cls in types if not issubclass(cls, _NUMBERS))
    return _other(codes < 0, f"objects of type {odd[0] if odd else 'timedelta64'}", name)


def _read_numbers(values: list[Any], name: str) -> Vector:
    present = values[:-1]
    numbers, excess = np.array([*present, np.nan], dtype=float), None
    if present and all(isinstance(value, bool | np.bool_) for value in present):
        return Vector("logical", numbers, (), name)
    integer = all(isinstance(value, Integral) for value in present)
    if integer and (abs(numbers) >= _EXACT).any():
        excess = np.array([*(int(value) - int(float(value)) for value in present), 0], float)
    return Vector("numeric", numbers, (), name, None, integer, "", excess)


def _read_moments(values: list[Any], name: str) -> Vector:
    zoned = any(getattr(value, "tzinfo", None) is not None for value in values)
    moments = pd.to_datetime(pd.Index(values, dtype=object), utc=True)
    return times.from_pandas_times(moments if zoned else moments.tz_convert(None), name)


def _read_durations(values: list[Any], name: str) -> Vector:
    return times.from_pandas_times(pd.to_timedelta(pd.Index(values, dtype=object)), name)


def _read_clock_times(values: list[Any], name: str) -> Vector:
    seconds = [3600 * t.hour + 60 * t.minute + t.second + t.microsecond / 1e6 for t in values[:-1]]
    return Vector("numeric", np.array([*seconds, np.nan]), (), name, unit="seconds")


_READERS: tuple[tuple[Any, Callable[[list[Any], str], Vector]], ...] = (
    ((), _read_numbers),  # nothing but missing values
    ((datetime.timedelta, np.timedelta64), _read_durations),
    (_NUMBERS, _read_numbers),
    ((datetime.date, np.datetime64), _read_moments),
    (datetime.time, _read_clock_times),
)


def _from_foreign(value: Any, name: str) -> Vector:
    import narwhals as nw

    value = nw.to_native(value, pass_through=True)
    if pa := nw.dependencies.get_pyarrow():
        value = pa.chunked_array([value]) if isinstance(value, pa.Array) else value
        if isinstance(value, pa.ChunkedArray) and pa.types.is_dictionary(value.type):
            if value.type.ordered:
                return to_vector(value.to_pandas(), name)
            value = value.cast(value.type.value_type)
    series = nw.from_native(value, series_only=True, pass_through=True)
    if not isinstance(series, nw.Series):
        return _from_numpy(_to_numpy(value, name), name)
    dtype = series.dtype
    if dtype in (nw.Int128, nw.UInt128, nw.Time):
        return _from_numpy(np.array(series.to_list(), dtype=object), name)
    if dtype.is_integer() or dtype == nw.Boolean:
        present = series.fill_null(0 if dtype.is_integer() else False).to_numpy()
        return _from_numbers(present, name, series.is_null().to_numpy())
    if dtype.is_numeric():
        return _from_numpy(series.cast(nw.Float64).to_numpy(), name)
    if isinstance(dtype, nw.Datetime):
        zoned = dtype.time_zone is not None
        moments = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None) if zoned else series
        return times.from_times(moments.to_numpy(), name, zoned)
    if dtype not in (nw.String, nw.Categorical, nw.Enum):
        return _from_numpy(series.to_numpy(), name)
    text = series.cast(nw.String)
    kind: Kind = "factor" if isinstance(dtype, nw.Enum) else "text"
    if isinstance(dtype, nw.Enum):
        labels = list(dtype.categories)
    else:
        labels = text.drop_nulls().unique(maintain_order=True).to_list()
    if not labels:
        return Vector("numeric", np.full(len(series), np.nan), (), name)
    codes = text.replace_strict(labels, list(range(len(labels))), default=-1, return_dtype=nw.Int32)
    return Vector(kind, codes.to_numpy(), tuple(labels), name)


def _other(missing: Any, held: str, name: str) -> Vector:
    return Vector("other", np.where(missing, -1, 0), (held,), name)


def _spell(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, datetime.datetime) and value.tzinfo is None:
        return str(value).removesuffix(" 00:00:00")
    return number_label(value) if isinstance(value, float) else str(value)
