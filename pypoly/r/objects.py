"""R's objects in a saved file, read only as far as they are looked at."""

import codecs
import contextlib
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from pypoly._core.types import Bools, Floats, Ints
from pypoly.data.labels import number_label
from pypoly.errors import PypolyError
from pypoly.r.strings import Strings

# The start of a file from saveRDS or save: compressed, a workspace, or one object.
MAGIC = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"RDX", b"RDA", b"X\n", b"A\n", b"A\r")
_KINDS = {
    "NILVALUE": "NULL",
    "NIL": "NULL",
    "LGL": "logical",
    "INT": "integer",
    "REAL": "numeric",
    "CPLX": "complex",
    "STR": "character",
    "VEC": "list",
    "LIST": "pairlist",
    "LANG": "call",
    "SYM": "name",
    "MISSINGARG": "missing",
    "CLO": "function",
    "ENV": "environment",
}


class RValue:
    """One object: its `kind`, its attributes, and its content in the form that is asked for."""

    def __init__(self, node: Any, encoding: str) -> None:
        node = node.referenced_object or node
        self._node, self._encoding = node, encoding
        self.kind: str = _KINDS.get(node.info.type.name, node.info.type.name.lower())
        self._value, self._attributes = node.value, node.attributes
        if self.kind == "altrep":
            self._expand(*node.value)

    @cached_property
    def attributes(self) -> dict[str | None, "RValue"]:
        return dict(self._child(self._attributes).items()) if self._attributes else {}

    def labels(self, attribute: str = "names") -> list[Any]:
        """An attribute that is text; empty if there is none."""
        return self.attributes[attribute].strings() if attribute in self.attributes else []

    @property
    def classes(self) -> list[str]:
        return self.labels("class") or ["matrix" if "dim" in self.attributes else self.kind]

    @property
    def shape(self) -> list[int]:
        """The sizes of a matrix or an array; none for a vector."""
        return self.attributes["dim"].array()[0].tolist() if "dim" in self.attributes else []

    def dimnames(self, axis: int) -> list[Any]:
        """The labels of a matrix's rows or columns; empty if there are none."""
        named = len(self.shape) == 2 and "dimnames" in self.attributes
        return self.attributes["dimnames"].items()[axis][1].strings() if named else []

    @property
    def name(self) -> str:
        """What a name spells."""
        return Strings.of([self._value]).labels(self._encoding)[0]

    def items(self) -> list[tuple[str | None, "RValue"]]:
        """The elements of a list, a pairlist or a call, each with its name if it has one."""
        if self.kind == "list":
            names = self.labels() or [None] * len(self._value)
            return list(zip(names, map(self._child, self._value), strict=True))
        items, cell = [], self
        while cell.kind != "NULL":
            (first, rest), tag = cell._value, cell._node.tag and self._child(cell._node.tag)
            items.append((tag.name if tag and tag.kind == "name" else None, self._child(first)))
            cell = self._child(rest)
        return items

    def strings(self) -> list[Any]:
        """A character vector, with None for NA; NULL is an empty one."""
        if self.kind == "NULL":
            return []
        labels, codes = self.coded()
        return [labels[code] for code in codes.tolist()]

    def coded(self) -> tuple[list[Any], Ints]:
        """A character vector as labels, which may repeat, and the one that each string is."""
        if isinstance(self._value, RValue):
            pairs = zip(self._value.numbers().tolist(), self._value.array()[1], strict=True)
            labels = [None if missing else number_label(number) for number, missing in pairs]
            return labels, np.arange(len(labels))
        return self._value.labels(self._encoding), self._value.codes

    def array(self) -> tuple[np.ndarray, Bools]:
        """A vector of numbers or logicals as it is stored, and where it is NA."""
        values = np.ma.getdata(self._value)
        if self.kind == "numeric":
            return values, np.isnan(values) & (values.view(np.int64) & 0xFFFFFFFF == 1954)
        return values, np.ma.getmaskarray(self._value)

    def numbers(self) -> Floats:
        """A vector as flat doubles, with plain NaN for NA."""
        if self.kind == "numeric" and not np.isnan(self._value).any():
            return self._value
        values, missing = self.array()
        return np.where(missing, np.nan, values)

    def _child(self, node: Any) -> "RValue":
        return RValue(node, self._encoding)

    def _expand(self, about: Any, stored: Any, attributes: Any) -> None:
        """R stores sequences, numbers made text, and sorted vectors in forms of their own."""
        form, state = self._child(about).items()[0][1].name, self._child(stored)
        self._attributes = attributes
        if form in ("compact_intseq", "compact_realseq"):
            length, start, step = state.numbers()
            self.kind = "integer" if form == "compact_intseq" else "numeric"
            values = start + step * np.arange(int(length))
            self._value = values.astype(np.int32) if self.kind == "integer" else values
        elif form == "deferred_string":
            self.kind, self._value = "character", self._child(state._value[0])
        elif form.startswith("wrap_"):
            wrapped = self._child(state._value[0])
            self.kind, self._value = wrapped.kind, wrapped._value
        else:
            self.kind = form


def saved_objects(content: bytes) -> dict[Any, RValue]:
    """The variables of a workspace by name, or the one object of an RDS file under None."""
    from pypoly.r.serialized import parse

    root, encoding, workspace = parse(content)
    encoding = codecs.lookup(encoding or "ascii").name
    value = RValue(root, "utf-8" if encoding == "ascii" else encoding)
    return dict(value.items()) if workspace else {None: value}


def describe(objects: dict[Any, RValue]) -> str:
    """What a file holds, for a message."""
    if None in objects:
        return f"an object of class {objects[None].classes[0]!r}"
    return ", ".join(f"{name} ({v.classes[0]})" for name, v in objects.items())[:500] or "nothing"


@contextlib.contextmanager
def reading(name: Any, error: type[PypolyError]) -> Iterator[None]:
    """Report whatever goes wrong with a file of R's as this `error`."""
    try:
        yield
    except (MemoryError, ImportError):
        raise
    except PypolyError as cause:
        raise error(f"cannot read {name}: {cause}") from None
    except Exception as cause:  # damage can surface as any error of the parser
        raise error(f"{name} is damaged, or is not from R's saveRDS or save: {cause!r}") from cause
