"""A character vector in a saved file, decoded all at once: a step for each string is slow."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pypoly._core.jit import inlined, inplace_kernel
from pypoly._core.types import Ints

_NA, _NATIVE, _LATIN1, _UTF8 = 1, 0, 4, 8  # marks; but for NA, they are R's flags
_HEADER = 8  # bytes before each string: its flags and its length
_FEW = 500  # so few strings are unpacked in plain Python, which does not wait for the compiler
_SLOTS = 1 << 14  # of a table of the strings seen lately, by their hash


@dataclass(frozen=True)
class Strings:
    """Labels, which seldom repeat, and the one that each string is."""

    joined: bytes  # each label is followed by a zero, which R's strings cannot hold
    marks: bytes  # one for each label
    codes: Ints

    @classmethod
    def of(cls, nodes: list[Any]) -> "Strings":
        """From the parser's own objects."""
        marks = (_NA if node.value is None else node.info.gp & (_LATIN1 | _UTF8) for node in nodes)
        joined = b"".join((node.value or b"") + b"\0" for node in nodes)
        return cls(joined, bytes(marks), np.arange(len(nodes)))

    @classmethod
    def unpacked(cls, content: bytes, start: int, count: int) -> tuple["Strings", int]:
        """The `count` strings from `start` in a binary file, and where they end."""
        if not 0 <= count <= (len(content) - start) // _HEADER:
            raise EOFError("the file ends before its strings")
        joined, marks = np.empty(len(content) - start, np.uint8), np.empty(count, np.uint8)
        codes, seen = np.empty(count, np.int64), np.zeros((2, min(count + 1, _SLOTS)), np.int64)
        unpack = _unpack_many if count > _FEW else _unpack
        arrays = joined.data, marks.data, codes.data, seen[0].data, seen[1].data
        end, size, labels = unpack(content, start, *arrays)
        return cls(joined[:size].tobytes(), marks[:labels].tobytes(), codes), end

    def labels(self, native: str) -> list[Any]:
        """The labels as text, with None for NA. Unmarked ones are in the `native` encoding."""
        codecs = {_NATIVE: native, _LATIN1: "cp1252", _UTF8: "utf-8"}
        used = {codec for mark, codec in codecs.items() if mark in self.marks} or {native}
        texts = {codec: self._split(codec) for codec in used}
        labels = texts[used.pop()]
        for mark in [_NA, *(mark for mark, codec in codecs.items() if codec in used)]:
            if mark in self.marks:
                for i in np.flatnonzero(np.frombuffer(self.marks, np.uint8) == mark).tolist():
                    labels[i] = None if mark == _NA else texts[codecs[mark]][i]
        return labels

    def _split(self, codec: str) -> list[Any]:
        labels = self.joined.decode(codec, "backslashreplace").split("\0")
        if labels.pop() or len(labels) != len(self.marks):
            raise ValueError("a string holds a zero byte")
        return labels


def _unpack(
    content: bytes, at: int, joined: Any, marks: Any, codes: Any, places: Any, known: Any
) -> tuple[int, int, int]:
    """Returns where the strings end, the size of their labels, and how many those are.

    `places` has where the last string with each hash lies in `content`, and `known` its code.
    """
    size = labels = 0
    for i in range(len(codes)):
        start, stop = at + _HEADER, _end(content, at)
        slot = 0
        for k in range(start, stop):
            slot = (131 * slot + content[k]) & 0xFFFFFFFF
        slot %= len(places)
        same = places[slot] > 0
        for k in range(stop - at if same else 0):
            same &= content[places[slot] + k] == content[at + k]
        if not same:
            missing = content[at + 4] > 127
            marks[labels] = _NA if missing else content[at + 2] >> 4 & (_LATIN1 | _UTF8)
            for k in range(stop - start):
                joined[size + k] = content[start + k]
            joined[size + stop - start] = 0
            places[slot], known[slot] = at, labels
            size, labels = size + stop - start + 1, labels + 1
        codes[i], at = known[slot], stop
    return at, size, labels


_unpack_many = inplace_kernel(_unpack)


@inlined
def _end(content: bytes, at: int) -> int:
    """Where the string that starts here ends. NA has a negative length."""
    length = 0
    if at + _HEADER <= len(content) and content[at + 4] < 128:
        for k in range(4, _HEADER):
            length = 256 * length + content[at + k]
    if at + _HEADER + length > len(content):
        raise EOFError("the file ends inside a string")
    return at + _HEADER + length
