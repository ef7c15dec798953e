"""From any array-like (list, NumPy, pandas, Arrow, polars) to a `Vector`."""

import datetime
import decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pypoly.data.labels import number_label
from pypoly.data.vector import Kind, Vector, coded
from pypoly.errors import DataError

_NUMBERS = (Real, decimal.Decimal, np.bool_)
_TIMES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)
_FLOAT = np.dtype(float)


def to_vector(value: Any, name: str) -> Vector:
    """`value` in the shape it has. Floats are not copied, and no value is guessed from text."""
    if isinstance(value, pd.Series | pd.Index):
        value = value.values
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
        return Vector(vector.kind, data, vector.labels, name)
    if is_foreign(value):
        return _from_foreign(value, name)
    return _from_numpy(_to_numpy(value, name), name)


def is_foreign(value: Any) -> bool:
    """Whether `value` belongs to a data frame library that narwhals translates."""
    return type(value).__module__.partition(".")[0] in ("polars", "pyarrow", "narwhals")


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
        return _from_numbers(array.astype(float, copy=False), array.dtype.kind, name)
    if array.dtype.kind in "OUST":
        return _from_objects(array.astype(object, copy=False).ravel(), array.shape, name)
    held = {"c": "complex values", "V": "records"}.get(array.dtype.kind, "dates or times")
    missing = np.zeros(array.shape, bool) if held == "records" else np.isnan(array)
    return _other(missing, held, name)


def _from_numbers(values: np.ndarray, letter: str, name: str) -> Vector:
    """Floats that were of the NumPy kind `letter`."""
    return Vector("logical" if letter == "b" else "numeric", values, (), name, None, letter in "iu")


def _from_extension(array: Any, name: str) -> Vector:
    if array.dtype.kind in "fiub" and not isinstance(array.dtype, pd.SparseDtype):
        return _from_numbers(array.to_numpy(dtype=float, na_value=np.nan), array.dtype.kind, name)
    if isinstance(array.dtype, pd.StringDtype) or array.dtype.kind == "U":
        return _from_objects(array, array.shape, name)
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
    for cls in types:
        if issubclass(cls, _TIMES):
            return _other(codes < 0, "dates or times", name)
        if not issubclass(cls, _NUMBERS):
            return _other(codes < 0, f"objects of type {cls.__name__}", name)
    try:
        numbers = np.array([*distinct, np.nan], dtype=float)
    except OverflowError as error:
        raise DataError(f"{name!r} holds a number too large for a float") from error
    kind: Kind = "logical" if types and types <= {bool, np.bool_} else "numeric"
    return Vector(kind, np.asarray(numbers[codes]), (), name)


def _from_foreign(value: Any, name: str) -> Vector:
    import narwhals as nw

    series = nw.from_native(value, series_only=True, pass_through=True)
    if not isinstance(series, nw.Series):
        return _from_numpy(_to_numpy(value, name), name)
    dtype = series.dtype
    if dtype.is_numeric() or dtype == nw.Boolean:
        letter = "i" if dtype.is_integer() else "f" if dtype.is_numeric() else "b"
        return _from_numbers(series.cast(nw.Float64).to_numpy(), letter, name)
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
    return number_label(value) if isinstance(value, float) else str(value)
