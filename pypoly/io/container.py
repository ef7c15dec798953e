"""The saved-model file: a zip of one JSON document and its ``.npy`` arrays, with no pickle."""

import contextlib
import datetime
import decimal
import io
import json
import os
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pypoly._core import checks
from pypoly.errors import DataError, LoadError
from pypoly.io import schema
from pypoly.io.schema import FORMAT_VERSION
from pypoly.io.stored import Stored

_DOCUMENT = "model.json"

# Labels that JSON lacks: tag -> (type, reader of its text). A subclass precedes its base.
_TEXTUAL: dict[str, tuple[type, Callable[[str], Any]]] = {
    "date": (datetime.date, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.fromisoformat),
    "decimal": (decimal.Decimal, decimal.Decimal),
    "uuid": (uuid.UUID, uuid.UUID),
}


def write(path: str | os.PathLike[str], model: Any) -> None:
    """Save a record. Whatever fails, the file at `path` is either whole or untouched."""
    target = _path(path).resolve()
    arrays: list[np.ndarray] = []
    document = {"format": "pypoly", "version": FORMAT_VERSION, "model": _encode(model, arrays)}
    draft = target.with_name(f".pypoly-{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                for number, array in enumerate(arrays):
                    with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                        np.save(member, array, allow_pickle=False)
                document["checksum"] = _checksum(document["model"], archive)
                archive.writestr(_DOCUMENT, json.dumps(document))
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def read(path: str | os.PathLike[str]) -> Any:
    """Load a record whose class has been imported."""
    with _path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                document = json.loads(_member(archive, _DOCUMENT))
                if document["format"] != "pypoly":
                    raise ValueError("another program's file")
                version = document["version"]
                if version in range(1, FORMAT_VERSION + 1):
                    if document["checksum"] != _checksum(document["model"], archive):
                        raise ValueError("its parts were changed after it was saved")
                    return schema.restore(_decode(document["model"], archive), version)
                if not version > FORMAT_VERSION:
                    raise ValueError(f"no format {version}")
        except Exception as error:  # damage can surface as any error of zip, JSON or a record
            raise LoadError(f"{path} is damaged or is not a saved pypoly model: {error}") from error
    raise LoadError(
        f"{path} was saved by a newer pypoly (format {version}; this release reads "
        f"{FORMAT_VERSION}). Upgrade pypoly to open it."
    )


def _path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise checks.invalid("path", "a file name", path)
    return Path(path).expanduser()


def _checksum(model: Any, archive: zipfile.ZipFile) -> int:
    """Ties the document to its arrays; zip checks each member only against itself."""
    arrays = sorted((m.filename, m.CRC) for m in archive.infolist() if m.filename != _DOCUMENT)
    return zlib.crc32(json.dumps([model, arrays]).encode())


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    # Members are stored, never compressed, so a small file cannot expand without bound.
    if archive.getinfo(name).compress_type != zipfile.ZIP_STORED:
        raise ValueError(f"{name} is compressed")
    return archive.read(name)


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """JSON for `value`: a scalar or list as itself, anything else as ``{kind: content}``."""
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        arrays.append(value)
        return {"array": len(arrays) - 1}
    kind, content = _take_apart(value)
    return {kind: _encode(content, arrays)}


def _take_apart(value: Any) -> tuple[str, Any]:
    if stored := schema.store(value):
        return "record", [stored.tag, stored.fields]
    if isinstance(value, tuple):
        return "tuple", list(value)
    if isinstance(value, dict):
        return "dict", [list(item) for item in value.items()]
    if isinstance(value, pd.Index):
        return _take_index_apart(value)
    if value is pd.NA or value is pd.NaT:
        return "missing", value is pd.NaT
    if isinstance(value, datetime.datetime | datetime.timedelta | pd.Period | pd.Interval):
        return "label", pd.Index([value])
    for kind, (cls, _) in _TEXTUAL.items():
        if isinstance(value, cls):
            return kind, str(value)
    raise DataError(f"cannot save a value of type {type(value).__name__}: {value!r}")


def _take_index_apart(index: pd.Index) -> tuple[str, Any]:
    if isinstance(index, pd.RangeIndex):
        return "range", [index.start, index.stop, index.step, index.name]
    if isinstance(index, pd.MultiIndex):
        return "levels", [index.get_level_values(level) for level in range(index.nlevels)]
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
        return "zoned", [index.tz_convert(None), str(index.tz)]
    if isinstance(index.dtype, np.dtype) and not index.dtype.hasobject:
        return "index", [index.to_numpy(), str(index.dtype), index.name]
    return "index", [index.tolist(), str(index.dtype), index.name]


_BUILDERS: dict[str, Callable[..., Any]] = {
    "record": Stored,
    "range": lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "categories": lambda codes, categories, ordered, name: pd.Index(
        pd.Categorical.from_codes(codes, categories, ordered), name=name
    ),
    "intervals": pd.IntervalIndex.from_arrays,
    "periods": lambda ordinals, freq, name: pd.PeriodIndex.from_ordinals(
        ordinals, freq=freq, name=name
    ),
    "spaced": lambda index, freq: type(index)(index, freq=freq),
    "zoned": lambda utc, zone: utc.tz_localize("UTC").tz_convert(zone),
    "index": lambda values, dtype, name: pd.Index(
        values, dtype=dtype, name=name, tupleize_cols=False
    ),
}
_READERS: dict[str, Callable[[Any], Any]] = {
    "tuple": tuple,
    "dict": dict,
    "levels": pd.MultiIndex.from_arrays,
    "missing": lambda is_time: pd.NaT if is_time else pd.NA,
    "label": lambda index: index[0],
} | {kind: reader for kind, (_, reader) in _TEXTUAL.items()}


def _decode(node: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(node, list):
        return [_decode(item, archive) for item in node]
    if not isinstance(node, dict):
        return node
    ((kind, content),) = node.items()
    if kind == "array":
        return np.load(io.BytesIO(_member(archive, f"{content}.npy")), allow_pickle=False)
    content = _decode(content, archive)
    return _BUILDERS[kind](*content) if kind in _BUILDERS else _READERS[kind](content)
