"""R's ``read.csv``."""

import codecs
import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pypoly._core import checks
from pypoly._core.types import Bools
from pypoly.data.labels import collation_key, number_label, numbered
from pypoly.errors import ArgumentError, DataError, warn
from pypoly.r.columns import frame_of, make_names
from pypoly.r.fields import Fields
from pypoly.r.remarks import remark_on_text, remark_on_totals
from pypoly.r.sheet import Sheet, read_text


def read_csv(
    path: str | os.PathLike[str],
    *,
    header: bool = True,
    sep: str = ",",
    dec: str = ".",
    skip: int = 0,
    na_strings: str | Sequence[str] = "NA",
    row_names: int | str | Sequence[Any] | None = None,
    check_names: bool = True,
    strings_as_factors: bool = False,
    file_encoding: str = "utf-8",
) -> pd.DataFrame:
    """Read a table as R's ``read.csv`` does, with R's types, names and doubles in every bit.

    Parameters
    ----------
    path : str or path-like
        The file, which may end in ``.gz``, ``.bz2`` or ``.xz``.
    header : bool, default True
        Whether the first line names the columns. Otherwise they are ``V1``, ``V2`` and so on.
    sep : str, default ","
        The character between fields; ``""`` is any white space.
    dec : str, default "."
        The decimal mark.
    skip : int, default 0
        The number of lines above the table.
    na_strings : str or sequence of str, default "NA"
        What stands for a missing value. A blank field does too, except in a column of text.
    row_names : int, str, sequence or False, optional
        The column that labels the rows, by its name or its number from 1; or the labels. By default
        it is the first if the header is one short, which False (R's ``NULL``) prevents.
    check_names : bool, default True
        Make the names valid and distinct: ``Life Exp`` becomes ``Life.Exp``.
    strings_as_factors : bool, default False
        Make text categorical, with levels in R's order.
    file_encoding : str, default "utf-8"
        Such as ``"latin1"``, ``"cp1252"`` or ``"utf-16"``.

    Returns
    -------
    DataFrame
        Integers and logicals with missing values have pandas' nullable types. Rows without names
        are numbered from 0.

    Raises
    ------
    DataError
        If the file is not a table as described. The message names the cause and the line.
    """
    file, skip = checks.path("path", path), checks.integer("skip", skip, 0, 2**31)
    header, check_names = checks.flag("header", header), checks.flag("check_names", check_names)
    strings_as_factors = checks.flag("strings_as_factors", strings_as_factors)
    _check_marks(sep, dec, file_encoding)
    na_strings = _checked_words(na_strings)
    try:
        sheet = Sheet.of(read_text(file, file_encoding), sep, dec, header, skip)
        frame, named_rows = _frame(sheet, dec, na_strings, check_names)
        frame = _with_row_names(frame, 1 if row_names is None and named_rows else row_names)
    except DataError as error:
        raise DataError(f"cannot read {path}: {error}") from None
    return _with_factors(frame) if strings_as_factors else frame


def _check_marks(sep: Any, dec: Any, encoding: Any) -> None:
    if not (isinstance(sep, str) and re.fullmatch(r"[\x01-\t -!#-~]?", sep)):
        raise checks.invalid("sep", 'one ASCII character, or "" for white space', sep)
    if not (isinstance(dec, str) and re.fullmatch(r"[!#-*,./:-@_]", dec)):
        raise checks.invalid("dec", 'one sign, such as "." or ","', dec)
    try:
        codecs.lookup(encoding)
    except (LookupError, TypeError):
        raise checks.invalid("file_encoding", "the name of an encoding", encoding) from None


def _checked_words(na_strings: Any) -> list[str]:
    words = list(na_strings) if pd.api.types.is_list_like(na_strings) else [na_strings]
    if not all(isinstance(word, str) for word in words):
        raise checks.invalid("na_strings", "text, or a list of texts", na_strings)
    return words


def _frame(
    sheet: Sheet, dec: str, na_strings: list[str], check_names: bool
) -> tuple[pd.DataFrame, bool]:
    """The columns, and whether the first has no name in the header and so names the rows."""
    columns = _read_columns(sheet, dec, na_strings)
    names, positions = _name_columns(sheet, columns)
    if named_rows := len(names) < len(positions):
        names = ["row.names", *names]
    names = make_names(names) if check_names else names
    kept = _rows_to_keep(sheet, columns)
    rows = slice(None) if kept.all() else kept
    values = {i: None if named_rows and not i else columns[i].typed(rows) for i in positions}
    texts = {i: name for i, name in zip(positions, names, strict=True) if values[i] is None}
    values |= {i: columns[i].text(rows, na_strings) for i in texts}
    remark_on_text(sheet, columns, texts, na_strings)
    remark_on_totals(sheet, columns, kept)
    return frame_of(names, list(values.values())), named_rows


def _read_columns(sheet: Sheet, dec: str, na_strings: list[str]) -> list[Fields]:
    """Every column's fields. One that only began like short numbers is read again as text."""
    dtypes = {i: sheet.likely_dtype(i) for i in range(sheet.width)}
    columns = [Fields.of(column, dec, na_strings) for column in sheet.split(dtypes)]
    again = [i for i, column in enumerate(columns) if not column.is_settled()]
    for i, column in zip(again, sheet.split(dict.fromkeys(again, object)), strict=True):
        columns[i] = Fields.of(column, dec, na_strings)
    return columns


def _name_columns(sheet: Sheet, columns: list[Fields]) -> tuple[list[str], list[int]]:
    """The names and the positions of the columns; one more position if rows have names."""
    if sheet.names is None:
        return list(numbered(sheet.width, "V")), list(range(sheet.width))
    names, empty = sheet.names, [column.blank.all() for column in columns]
    if not all(empty[len(names) :]):
        if sheet.width > len(names) + 1 or sheet.is_ragged():
            raise sheet.overflow(len(names))
        return names, list(range(sheet.width))
    positions = [i for i, name in enumerate(names) if name or not empty[i] or all(empty)]
    if dropped := sheet.width - len(positions):
        warn(f"left out {dropped} empty column(s) with no name, as stray {sheet.sep!r} make")
    return [names[i] for i in positions], positions


def _rows_to_keep(sheet: Sheet, columns: list[Fields]) -> Bools:
    empty = np.logical_and.reduce([column.blank for column in columns])
    if empty.any() and sheet.has_empty_rows():
        warn("left out the empty rows, in which every field is blank; R keeps them as rows of NA")
    return ~empty


def _with_row_names(frame: pd.DataFrame, chosen: Any) -> pd.DataFrame:
    if chosen is None or chosen is False:
        return frame
    if pd.api.types.is_list_like(chosen):
        index = pd.Index(list(chosen))
        if len(index) != len(frame):
            raise ArgumentError(f"row_names has {len(index):,} labels for {len(frame):,} rows")
    else:
        names = list(frame.columns)
        if isinstance(chosen, str):
            at = names.index(checks.choice("row_names", chosen, names))
        else:
            at = checks.integer("row_names, which counts from 1,", chosen, 1, len(names)) - 1
        index = pd.Index(frame.iloc[:, at].array)
        frame = frame.iloc[:, np.arange(len(names)) != at]
    if index.hasnans or index.has_duplicates:
        label = "missing" if index.hasnans else f"{index[index.duplicated()].tolist()[0]!r} twice"
        raise DataError(f"a row name is {label}; row_names=False numbers the rows")
    if index.dtype.kind in "fb":  # R's row names are integers or text
        index = index.map(number_label if index.dtype.kind == "f" else lambda b: str(b).upper())
    return frame.set_axis(index)


def _with_factors(frame: pd.DataFrame) -> pd.DataFrame:
    for i, (_, column) in enumerate(list(frame.items())):
        if column.dtype.kind == "O":
            levels = sorted(column.dropna().unique(), key=collation_key)
            frame.isetitem(i, pd.Categorical(column, levels))
    return frame
