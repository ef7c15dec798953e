"""The type that R gives a column of fields, and its values."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from pypoly._core.jit import inplace_kernel
from pypoly._core.numerals import BLANK, DOUBLE, INTEGER, TEXT, read_field
from pypoly._core.types import Bools, Floats, Ints
from pypoly.r.columns import text_column, with_gaps

_MISSING = TEXT + 1  # one of `na_strings`
_MANY = 2000  # cells


@dataclass(frozen=True, eq=False)
class Fields:
    """A column's fields, each with what it is when taken alone."""

    cells: np.ndarray  # bytes of one width, or codes of the `labels`
    labels: np.ndarray | None
    kinds: np.ndarray
    values: Floats

    @classmethod
    def of(cls, column: Any, dec: str, na_strings: list[str]) -> "Fields":
        """Read each cell of bytes, strings or categories as a number, if it is one."""
        if column.dtype.str == "|S8" and len(column) > _MANY:  # such short fields mostly repeat
            codes, distinct = pd.factorize(column.view(np.uint64), size_hint=_MANY)
            kinds, values = _read(*_padded(distinct), dec, na_strings)
            return cls(column, None, kinds[codes], values[codes])
        if column.dtype.kind == "S":
            return cls(column, None, *_read(*_padded(column), dec, na_strings))
        if isinstance(column, pd.Categorical):
            codes, labels = column.codes.astype(np.int64), column.categories.to_numpy(object)
        else:
            codes, labels = pd.factorize(column)
        encoded = list(map(str.encode, labels.tolist()))
        kinds, values = _read(*_joined(encoded), dec, na_strings)
        return cls(codes, labels, kinds[codes], values[codes])

    @cached_property
    def blank(self) -> Bools:
        return self.kinds == BLANK

    @cached_property
    def numbers(self) -> Bools:
        return (self.kinds == INTEGER) | (self.kinds == DOUBLE)

    @cached_property
    def words(self) -> Bools:
        return self.kinds == TEXT

    def cell(self, row: int) -> str:
        """A field's text, or its start."""
        cell = self.cells[row]
        return cell.decode(errors="ignore") if self.labels is None else self.labels[cell]

    @cached_property
    def truths(self) -> Bools | None:
        """Where the column is true, if it is logical."""
        if self.numbers.any():
            return None
        true, false = self._is_among("T", "TRUE"), self._is_among("F", "FALSE")
        return true & self.words if (true | false | ~self.words).all() else None

    def is_settled(self) -> bool:
        """False for bytes that are text, or may have been cut short."""
        if self.labels is not None:
            return True
        full = self.cells.view(np.uint8).reshape(-1, self.cells.itemsize)[:, -1]
        return not full.any() and (self.truths is not None or not self.words.any())

    def typed(self, rows: Bools | slice) -> Any:
        """The rows as the first of logical, integer and double that fits; None if they are text."""
        missing = ~(self.numbers | self.words)
        if self.truths is not None:
            return with_gaps(self.truths[rows], missing[rows])
        if self.words.any():
            return None
        if (self.kinds == DOUBLE).any():
            return self.values[rows]
        return with_gaps(np.where(missing, 0, self.values)[rows], missing[rows])

    def text(self, rows: Bools | slice, na_strings: list[str]) -> Any:
        """The rows of a column that has `labels`, as text."""
        assert self.labels is not None
        labels = [np.nan if label in na_strings else label for label in self.labels.tolist()]
        return text_column(labels, self.cells[rows])

    def _is_among(self, *words: str) -> Bools:
        if self.labels is not None:
            return np.isin(self.labels, words)[self.cells]
        starts = self.cells.astype("S8", copy=False).view(np.uint64)  # far quicker to compare
        return np.logical_or.reduce(
            [starts == word for word in np.array(words, "S8").view(np.uint64)]
        )


def _padded(cells: np.ndarray) -> tuple[np.ndarray, Ints]:
    return cells.view(np.uint8), np.arange(0, cells.nbytes + 1, cells.itemsize)


def _joined(cells: list[bytes]) -> tuple[np.ndarray, Ints]:
    bounds = np.fromiter(accumulate(map(len, cells), initial=0), np.int64)
    return np.frombuffer(b"".join(cells), np.uint8), bounds


def _read(text: np.ndarray, bounds: Ints, dec: str, na_strings: list[str]) -> tuple[Any, Floats]:
    kinds, values = np.empty(len(bounds) - 1, np.uint8), np.empty(len(bounds) - 1)
    text.flags.writeable = False  # so that the kernel is compiled for one type
    gaps = _joined([word.encode() for word in na_strings if word.strip()])
    _read_all(text, bounds, ord(dec), *gaps, kinds, values)
    return kinds, values


@inplace_kernel
def _read_all(
    text: Any, bounds: Ints, point: int, gaps: Any, gap_bounds: Ints, kinds: Any, values: Floats
) -> None:
    for i in range(len(kinds)):
        start = stop = bounds[i]
        while stop < bounds[i + 1] and text[stop]:  # cells of one width are padded with zeros
            stop += 1
        kinds[i], values[i] = read_field(text, start, stop, point)
        for k in range(len(gap_bounds) - 1):
            same = stop - start == gap_bounds[k + 1] - gap_bounds[k]
            for j in range(stop - start if same else 0):
                same &= text[start + j] == gaps[gap_bounds[k] + j]
            if same:
                kinds[i], values[i] = _MISSING, np.nan
