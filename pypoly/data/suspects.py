"""Columns that are probably not what their owner thinks: twin levels, copies, empty ones."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from pypoly.data.vector import Vector, listing
from pypoly.errors import DataError, warn

_GENOTYPE = re.compile(r"(?:([a-z])\1)+", re.IGNORECASE)  # AA and Aa differ on purpose
_HEADLESS = re.compile(r"Unnamed: \d+|_duplicated_\d+|")  # from pandas, and from polars


def warn_of_twins(levels: Sequence[str], name: str) -> None:
    """Warn of two levels that differ only in case, in what is invisible, or in a full stop."""
    first: dict[str, str] = {}
    for level in levels:
        key = " ".join(unicodedata.normalize("NFKC", level).split())
        key = "".join(filter(str.isprintable, key)).rstrip(".")
        key = key if _GENOTYPE.fullmatch(key) else key.casefold()
        if first.setdefault(key, level) != level:
            twins = listing([first[key], level])
            warn(f"{name!r} has levels that are spelled almost alike, and stay apart: {twins}")
            return


def _is_headless(name: str) -> bool:
    """Whether this is what a reader of files calls a column that has no header."""
    return name[:1] in "U_" and bool(_HEADLESS.fullmatch(name))


def empty_column(name: str, n: int) -> DataError:
    """The error for a variable that has no value in any of the `n` rows."""
    if _is_headless(name):
        return DataError(
            f"{name!r} is an empty column with no header, as a separator at the end of each line "
            'makes; drop it, for example with .dropna(axis=1, how="all")'
        )
    return DataError(
        f"{name!r} is missing in {n:,} of {n:,} rows; drop it from the data or, if the file's "
        "rows end in a separator that its header lacks, read it with index_col=False"
    )


def warn_of_columns(columns: Sequence[Vector], responses: Sequence[Vector], owner: str) -> None:
    """Warn of row labels, or a copy of a response, among columns that were taken wholesale."""
    for column in columns:
        if _is_headless(column.name) and not column.missing().all():
            warn(
                f"{owner} includes {column.name!r}, a column with no header; if it holds row "
                "labels, read the file with index_col=0"
            )
        for response in responses:
            if _is_copy(column, response):
                warn(f"{owner} includes {column.name!r}, a copy of the response {response.name!r}")


def _is_copy(column: Vector, other: Vector) -> bool:
    a, b = column.data, other.data
    if a.shape != b.shape or a.ndim != 1 or (a[-1] != b[-1] and a[-1] == a[-1]):
        return False
    same_labels = column.labels == other.labels
    return same_labels and all(np.array_equal(a[:k], b[:k], equal_nan=True) for k in (50, None))
