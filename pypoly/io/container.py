"""The saved-model file: a zip of one JSON document and its ``.npy`` arrays, with no pickle."""

import contextlib
import errno
import io
import json
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import numpy as np

from pypoly._core import checks
from pypoly.errors import DataError, LoadError
from pypoly.io import files, labels, schema
from pypoly.io.schema import FORMAT_VERSION
from pypoly.io.stored import Stored

_DOCUMENT = "model.json"
_COLLECTIONS: dict[str, Callable[[Any], Any]] = {
    "record": lambda content: Stored(*content),
    "tuple": tuple,
    "frozenset": frozenset,
    "dict": dict,
}


def write(path: str | os.PathLike[str], model: Any) -> None:
    """Save a record. Whatever fails, the file at `path` is either whole or untouched."""
    target = checks.path("path", path)
    arrays: list[np.ndarray] = []
    document = {"format": "pypoly", "version": FORMAT_VERSION, "model": _encode(model, arrays)}
    try:
        _decode(document["model"], arrays.__getitem__)
    except (ArithmeticError, TypeError, ValueError) as error:
        raise DataError(f"cannot save labels that could not be loaded again: {error}") from error
    try:
        with files.replacing(target) as file, zipfile.ZipFile(file, "w") as archive:
            for number, array in enumerate(arrays):
                with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
            document["checksum"] = _checksum(document["model"], archive)
            archive.writestr(_DOCUMENT, json.dumps(document))
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error


def read(path: str | os.PathLike[str]) -> Any:
    """Load a record whose classes have been imported."""
    with checks.path("path", path).open("rb") as file:
        return build(read_stored(file), file.name)


def read_stored(file: BinaryIO) -> Any:
    """What an open file holds, in today's format, before any class is needed."""
    source = file if file.seekable() else io.BytesIO(file.read())
    size = source.seek(0, os.SEEK_END)
    with _as_damage(file.name), zipfile.ZipFile(source) as archive:
        # Members are stored, never compressed, so a small file cannot expand without bound.
        for member in archive.infolist():
            if member.compress_type != zipfile.ZIP_STORED or member.compress_size > size:
                raise ValueError(f"{member.filename} is compressed or cut short")
        document = json.loads(archive.read(_DOCUMENT))
        if document["format"] != "pypoly":
            raise ValueError("another program's file")
        version = document["version"]
        if version in range(1, FORMAT_VERSION + 1):
            if document["checksum"] != _checksum(document["model"], archive):
                raise ValueError("its parts were changed after it was saved")
            return schema.migrate(_decode(document["model"], _array_reader(archive)), version)
        if not version > FORMAT_VERSION:
            raise ValueError(f"no format {version}")
    raise LoadError(
        f"{file.name} was saved by a newer pypoly (format {version}; this release reads "
        f"{FORMAT_VERSION}). Upgrade pypoly to open it."
    )


def build(stored: Any, name: str) -> Any:
    """The objects that `read_stored` found in the file of this name."""
    with _as_damage(name):
        return schema.build(stored)


@contextlib.contextmanager
def _as_damage(name: str) -> Iterator[None]:
    """Damage can surface as any error of zip, JSON or a record, but not as the machine's own."""
    try:
        yield
    except (MemoryError, ImportError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):  # a wild seek
            raise
        raise LoadError(f"{name} is damaged or is not a saved pypoly model: {error}") from error


def _checksum(model: Any, archive: zipfile.ZipFile) -> int:
    """Ties the document to its arrays; zip checks each member only against itself."""
    arrays = sorted((m.filename, m.CRC) for m in archive.infolist() if m.filename != _DOCUMENT)
    return zlib.crc32(json.dumps([model, arrays]).encode())


def _array_reader(archive: zipfile.ZipFile) -> Callable[[int], np.ndarray]:
    return lambda number: np.load(io.BytesIO(archive.read(f"{number}.npy")), allow_pickle=False)


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """JSON for `value`: a scalar or list as itself, anything else as ``{kind: content}``."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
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
    if isinstance(value, tuple | frozenset):
        return "tuple" if isinstance(value, tuple) else "frozenset", list(value)
    if isinstance(value, dict):
        return "dict", [list(item) for item in value.items()]
    return labels.take_apart(value)


def _decode(node: Any, array: Callable[[int], np.ndarray]) -> Any:
    if isinstance(node, list):
        return [_decode(item, array) for item in node]
    if not isinstance(node, dict):
        return node
    ((kind, content),) = node.items()
    if kind == "array":
        return array(content)
    content = _decode(content, array)
    return (
        _COLLECTIONS[kind](content) if kind in _COLLECTIONS else labels.put_together(kind, content)
    )
