"""Named columns from pandas, polars or a mapping, behind one interface."""

import difflib
import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from pypoly._core.types import Floats
from pypoly.data import times
from pypoly.data.convert import column_values, is_foreign, to_vector
from pypoly.data.labels import name_label
from pypoly.data.vector import Vector, listing
from pypoly.errors import DataError


@dataclass(slots=True)
class Table:
    """Columns that are read only when asked for."""

    names: list[str]
    fetch: Callable[[int], Any]  # the column at a position, as its library holds it
    index: pd.Index | None = None  # None for a mapping of plain arrays
    is_frame: bool = True  # a mapping may also hold scalars, matrices and whole tables
    is_named: bool = True  # not so for pandas' default labels 0, 1, 2, ...
    positions: dict[str, int] = field(init=False)

    def __post_init__(self) -> None:
        self.positions = dict(zip(self.names, range(len(self.names)), strict=True))

    def __contains__(self, name: object) -> bool:
        return name in self.positions

    def position(self, name: str) -> int:
        """Where the one column of this name is."""
        if name not in self.positions:
            raise DataError(f"the data have no column {name!r}{suggestion(name, self.names)}")
        if len(self.positions) < len(self.names) and self.names.count(name) > 1:
            raise DataError(f"the data have more than one column named {name!r}")
        return self.positions[name]

    def column(self, position: int) -> Vector:
        """The column at a position, in the table's row order."""
        value = self.fetch(position)
        if isinstance(value, Vector):
            return value
        return as_column(value, self.names[position], self.index)

    def aligned(self, index: pd.Index, name: str) -> "Table":
        """The table's rows in the order of `index`."""
        rows = None if self.index is None else alignment(self.index, index, name)
        if rows is None:
            return self
        return replace(self, fetch=lambda position: self.column(position).take(rows), index=index)

    def select(self, positions: Sequence[int]) -> "Table":
        """Some of the columns."""
        names = [self.names[position] for position in positions]
        return replace(self, names=names, fetch=lambda position: self.fetch(positions[position]))

    def matrix(self) -> Vector:
        """All the columns, which must be numbers, side by side."""
        columns = [self.column(position) for position in range(len(self.names))]
        if any(column.width != 1 for column in columns) or len(set(map(len, columns))) > 1:
            raise DataError(f"the columns {listing(self.names)} are not all of one length")
        for column in columns:
            plain_numbers(column)
        return Vector("numeric", side_by_side(columns), tuple(self.names) if self.is_named else ())


def as_table(data: Any) -> Table | None:
    """`data` as a table, or None if it does not have named columns."""
    if isinstance(data, pd.DataFrame):
        return _pandas_table(data)
    if isinstance(data, np.ndarray):
        return as_table({key: data[key] for key in data.dtype.names}) if data.dtype.names else None
    if isinstance(data, Mapping):
        values = list(data.values())
        return Table(list(map(str, data)), values.__getitem__, first_index(*values), is_frame=False)
    return _foreign_table(data) if is_foreign(data) else None


def as_new_table(new: Any, inputs: Container[str]) -> Table | None:
    """Like `as_table`, but a Series is one row, or the one of `inputs` that its name says it is."""
    if not isinstance(new, pd.Series):
        return as_table(new)
    if isinstance(new.name, str) and new.name in inputs and new.name not in new.index:
        return as_table(new.to_frame())
    labels, values = new.index.tolist(), new.tolist()
    is_named = labels != list(range(len(labels)))
    return Table(
        list(map(str, labels)), values.__getitem__, pd.Index([new.name or 0]), True, is_named
    )


def as_column(value: Any, name: str, index: pd.Index | None = None) -> Vector:
    """A column or matrix of any library, put in the order of `index` if it has labels."""
    if type(value) is np.ndarray and value.ndim == 1 and not value.dtype.names:
        return to_vector(value, name)
    table = as_table(value)
    vector = to_vector(value, name) if table is None else replace(table.matrix(), name=name)
    if vector.data.ndim == 0:
        return vector.holding(vector.data.reshape(1))
    if vector.data.ndim > 2:
        raise DataError(f"{name!r} has {vector.data.ndim} dimensions; at most 2 can be used")
    if vector.is_coded and vector.data.ndim == 2:
        vector.numbers()
    if index is not None and has_index(value):
        return vector.take(alignment(value.index, index, name))
    return vector


def as_numbers(value: Any, name: str, index: pd.Index | None = None) -> Floats:
    """Any numeric array-like as float64 of the same shape, with NaN where it is missing.

    A Series or DataFrame is put in the order of `index`. The result may be the caller's own
    memory. Text, categories, dates, complex values and ragged lists raise a `DataError` that
    mentions `name`.
    """
    if type(value) is np.ndarray and value.dtype == np.float64:
        return value
    if value is None:
        raise DataError(f"{name!r} is None, not numbers")
    table = as_table(value)
    if table is None:
        values = plain_numbers(to_vector(value, name))
    else:
        try:
            values = table.matrix().data
        except DataError as error:
            raise DataError(f"in {name}: {error}") from None
    rows = alignment(value.index, index, name) if index is not None and has_index(value) else None
    return values if rows is None else values[rows]


def plain_numbers(vector: Vector) -> Floats:
    """The values, which must be numbers and not dates or durations."""
    if vector.unit:
        raise DataError(f"{vector.subject} holds {times.held(vector.unit)}, not numbers")
    return vector.numbers()


def first_index(*values: Any) -> pd.Index | None:
    """The row labels of the first value that has any: those by which the others are aligned."""
    return next((value.index for value in values if has_index(value)), None)


def has_index(value: Any) -> bool:
    """Whether `value` has row labels."""
    return isinstance(value, (pd.Series, pd.DataFrame))


def alignment(labels: pd.Index, index: pd.Index, name: str) -> np.ndarray | None:
    """Where each row of `index` is among `labels`; None if they are the same already."""
    if labels is index or labels.equals(index):
        return None
    advice = "pass its .to_numpy() to match rows by position"
    if not labels.is_unique:
        raise DataError(f"{name!r} cannot be aligned, since its index has duplicates; {advice}")
    comparable = labels.nlevels == index.nlevels
    rows = labels.get_indexer(index) if comparable else np.full(len(index), -1)
    if (rows < 0).any():
        absent = row_label(index, int(np.argmax(rows < 0)))
        raise DataError(f"{name!r} is aligned by its index, which has no row {absent}; {advice}")
    return rows


def row_label(index: pd.Index, position: int) -> str:
    """A row's label, for a message."""
    return repr(index[position : position + 1].tolist()[0])


def side_by_side(
    blocks: Sequence[Vector], rows: np.ndarray | None = None, spare: int = 0
) -> Floats:
    """A new column-major matrix of some rows of numeric blocks, and then `spare` columns of 0."""
    n = len(rows) if rows is not None else next((len(b) for b in blocks if len(b) != 1), 1)
    matrix = np.zeros((n if blocks else 0, sum(b.width for b in blocks) + spare), order="F")
    start = 0
    for block in blocks:
        copy_rows(block.numbers(), rows, matrix[:, start : start + block.width])
        start += block.width
    return matrix


def copy_rows(values: Floats, rows: np.ndarray | None, out: Floats) -> None:
    """Copy rows of a column or matrix into a column-major one, with no large temporary."""
    if values.ndim == 1:
        out[:, 0] = values if rows is None else values[rows]
    elif rows is not None:
        for source, target in zip(values.T, out.T, strict=True):
            target[:] = source[rows]
    elif values.flags.f_contiguous or len(values) == 1:
        out[:] = values
    else:  # transposing is several times faster in pieces that fit the cache
        step = max(2**15 // max(values.shape[1], 1), 64)
        for start in range(0, len(values), step):
            out[start : start + step] = values[start : start + step]


def suggestion(name: str, known: Iterable[str], list_all: bool = True) -> str:
    """What to say after reporting that `name` is not among `known`."""
    squeezed: dict[str, str] = {}
    for candidate in known:
        squeezed.setdefault(_squeeze(candidate), candidate)
        if name in re.split(r"\W*[;,\t|]\W*", candidate) and candidate != name:
            return f"; the header {candidate[:80]!r} was not split: check sep= in reading the file"
    close = difflib.get_close_matches(_squeeze(name)[:100], squeezed, n=1, cutoff=0.7)
    if close:
        return f"; did you mean {name_label(squeezed[close[0]])}?"
    names = list(squeezed.values())
    if 2 * sum(candidate.startswith("Unnamed: ") for candidate in names[1:]) >= len(names) > 0:
        return f"; the columns are {listing(names)}: does the file have lines above its header?"
    return f"; there are {listing(names)}" if names and list_all else ""


def _squeeze(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def _pandas_table(frame: pd.DataFrame) -> Table:
    labels = frame.columns.tolist()
    by_label = frame.columns.nlevels == 1 and frame.columns.is_unique  # twice as fast as iloc

    def fetch(position: int) -> Any:
        return column_values(frame[labels[position]] if by_label else frame.iloc[:, position])

    is_named = labels != list(range(len(labels)))
    return Table(list(map(str, labels)), fetch, frame.index, is_named=is_named)


def _foreign_table(data: Any) -> Table | None:
    import narwhals as nw

    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise DataError("a lazy frame has no rows yet; call its .collect() first")
    if not isinstance(frame, nw.DataFrame):
        return None
    names = frame.columns
    return Table(names, lambda at: frame.get_column(names[at]), pd.RangeIndex(len(frame)))
