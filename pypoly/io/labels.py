"""Indexes and their labels, as a kind and a content of plainer values, and back.

The labels themselves always come back. A time zone or a dtype that cannot be named, or that the
loading machine lacks, gives way to UTC or to plain objects.
"""

import contextlib
import datetime
import decimal
import fractions
import re
import uuid
import zoneinfo
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from pypoly.errors import DataError

_INDEXABLE = datetime.datetime, datetime.timedelta, pd.Period, pd.Interval
# Labels that JSON lacks: kind -> (type, reader of its text). A subclass precedes its base.
_TEXTUAL: dict[str, tuple[type, Callable[[str], Any]]] = {
    "datetime": (datetime.datetime, datetime.datetime.fromisoformat),  # beyond pandas' range
    "date": (datetime.date, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.fromisoformat),
    "decimal": (decimal.Decimal, decimal.Decimal),
    "fraction": (fractions.Fraction, fractions.Fraction),
    "complex": (complex, complex),
    "uuid": (uuid.UUID, uuid.UUID),
}


def take_apart(value: Any) -> tuple[str, Any]:
    """The kind and the content of an index, or of a label that JSON lacks."""
    if isinstance(value, pd.Index):
        return _take_index_apart(value)
    if value is pd.NA or value is pd.NaT:
        return "missing", value is pd.NaT
    if isinstance(value, _INDEXABLE) and (index := pd.Index([value])).dtype != object:
        return "label", index
    if isinstance(value, bytes):
        return "bytes", value.hex()
    if isinstance(value, np.generic):
        return "label", np.array([value])
    for kind, (cls, _) in _TEXTUAL.items():
        if isinstance(value, cls):
            return kind, str(value)
    raise DataError(
        f"cannot save a value of type {type(value).__name__}: {value!r}. If it labels a row, "
        "fit to data.reset_index(drop=True)"
    )


def put_together(kind: str, content: Any) -> Any:
    """What `take_apart` was given."""
    return _BUILDERS[kind](*content) if kind in _BUILDERS else _READERS[kind](content)


def _take_index_apart(index: pd.Index) -> tuple[str, Any]:
    if isinstance(index, pd.RangeIndex):
        return "range", [index.start, index.stop, index.step, index.name]
    if isinstance(index, pd.MultiIndex):
        index = index.remove_unused_levels()  # they can name rows that were left out
        return "multi", [list(index.levels), list(index.codes), list(index.names)]
    if isinstance(index, pd.CategoricalIndex):
        return "categories", [index.codes, index.categories, bool(index.ordered), index.name]
    if isinstance(index, pd.IntervalIndex):
        return "intervals", [index.left, index.right, index.closed, index.name]
    if isinstance(index, pd.PeriodIndex):
        return "periods", [index.asi8, index.freqstr, index.name]
    if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex) and index.freq is not None:
        with contextlib.suppress(ValueError):  # a custom calendar has no name to save
            if pd.tseries.frequencies.to_offset(index.freqstr) == index.freq:
                return "spaced", [type(index)(index, freq=None), index.freqstr]
    if isinstance(index, pd.DatetimeIndex) and index.tz is not None:
        return "zoned", [index.tz_convert(None), _zone_name(index.tz)]
    if isinstance(index.dtype, np.dtype) and not index.dtype.hasobject:
        return "index", [index.to_numpy(), str(index.dtype), index.name]
    if isinstance(index.dtype, pd.ArrowDtype):
        return "index", [index.tolist(), _arrow_name(index.dtype.pyarrow_dtype), index.name]
    return "index", [index.tolist(), str(index.dtype), index.name]


def _zone_name(zone: datetime.tzinfo) -> str | list[Any]:
    """The zone's text; for a fixed offset, its seconds and any name of its own."""
    offset, name = zone.utcoffset(None), zone.tzname(None)
    if isinstance(zone, zoneinfo.ZoneInfo):  # to pandas 2, the bare key means pytz's zone
        return f"zoneinfo/{zone.key}"
    if offset is None:
        return str(zone)
    plain = name in (None, datetime.timezone(offset).tzname(None))
    return [offset.total_seconds(), *([] if plain else [name])]


def _zone(name: str | list[Any]) -> datetime.tzinfo:
    if isinstance(name, list):
        return datetime.timezone(datetime.timedelta(seconds=name[0]), *name[1:])
    name = re.sub(r"^tzfile\('(?:.*zoneinfo/)?(\w[\w/+-]*)'\)$", r"dateutil/\1", name)
    with contextlib.suppress(KeyError, ValueError, TypeError, OSError):
        if name.startswith("zoneinfo/"):
            return zoneinfo.ZoneInfo(name.removeprefix("zoneinfo/"))
        return pd.DatetimeTZDtype(tz=name).tz
    return datetime.UTC


def _spaced(index: pd.Index, freq: str) -> pd.Index:
    with contextlib.suppress(ValueError):  # days in a zone that was lost are not even in UTC
        return type(index)(index, freq=freq)
    return index


def _arrow_name(dtype: Any) -> list[Any]:
    """The function of pyarrow that makes this type, and its arguments."""
    pa = import_module("pyarrow")
    if pa.types.is_dictionary(dtype):
        types = [_arrow_name(dtype.index_type), _arrow_name(dtype.value_type)]
        return ["dictionary", *types, bool(dtype.ordered)]
    if pa.types.is_decimal(dtype):
        return [f"decimal{dtype.bit_width}", dtype.precision, dtype.scale]
    if pa.types.is_timestamp(dtype):
        return ["timestamp", dtype.unit, dtype.tz]
    return ["type_for_alias", str(dtype)]


def _arrow_type(maker: str, *arguments: Any) -> Any:
    pa = import_module("pyarrow")
    if not re.fullmatch(r"dictionary|decimal\d+|timestamp|type_for_alias", maker):
        raise ValueError(f"{maker} makes no Arrow type")
    return getattr(pa, maker)(*(_arrow_type(*a) if isinstance(a, list) else a for a in arguments))


def _index(values: Any, dtype: str | list[Any], name: Any) -> pd.Index:
    with contextlib.suppress(
        ImportError, AttributeError, NotImplementedError, TypeError, ValueError
    ):
        own = dtype if isinstance(dtype, str) else pd.ArrowDtype(_arrow_type(*dtype))
        return pd.Index(values, dtype=own, name=name, tupleize_cols=False)
    return pd.Index(values, dtype=object, name=name, tupleize_cols=False)


_BUILDERS: dict[str, Callable[..., Any]] = {
    "range": lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "multi": lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    "categories": lambda codes, categories, ordered, name: pd.Index(
        pd.Categorical.from_codes(codes, categories, ordered), name=name
    ),
    "intervals": pd.IntervalIndex.from_arrays,
    "periods": lambda ordinals, freq, name: pd.PeriodIndex.from_ordinals(
        ordinals, freq=freq, name=name
    ),
    "spaced": _spaced,
    "zoned": lambda utc, zone: utc.tz_localize("UTC").tz_convert(_zone(zone)),
    "index": _index,
}
_READERS: dict[str, Callable[[Any], Any]] = {
    "levels": pd.MultiIndex.from_arrays,  # format 1's "multi"
    "missing": lambda is_time: pd.NaT if is_time else pd.NA,
    "label": lambda values: values[0],
    "bytes": bytes.fromhex,
} | {kind: reader for kind, (_, reader) in _TEXTUAL.items()}
