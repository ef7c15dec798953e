"""Warnings about a table that R reads in silence, though not as its author meant."""

import itertools
import re
import unicodedata

import numpy as np

from pypoly._core.types import Bools
from pypoly.errors import warn
from pypoly.r.fields import Fields
from pypoly.r.sheet import Sheet

_UNSIGNED = r"(?:\d{1,3}(?:[,. ']\d{3})+|\d+)(?:[.,]\d+)?(?:[eE][-+]?\d+)?"
_OTHER_NOTATION = re.compile(rf"[-+−]?{_UNSIGNED}|\({_UNSIGNED}\)|{_UNSIGNED}-")


def remark_on_text(
    sheet: Sheet, columns: list[Fields], names: dict[int, str], na_strings: list[str]
) -> None:
    """Warn of the first of the named columns that is text only by its notation or a stray line."""
    for i, name in names.items():
        words, numbers = columns[i].words, columns[i].numbers
        cells = map(columns[i].cell, itertools.compress(itertools.count(), words))
        plain = (unicodedata.normalize("NFKC", cell).strip() for cell in cells)
        missing = na_strings if numbers.any() else ()
        if words.any() and all(_OTHER_NOTATION.fullmatch(c) or c in missing for c in plain):
            advice = "pass dec= or na_strings=, or save plain numbers, as in -1234.5"
        elif _is_stray(words, numbers, columns):
            advice = "that line has no number, so remove it if it is a note or a header"
        else:
            continue
        row = int(words.argmax())
        cell = columns[i].cell(row)
        warn(f"{name!r} is text because line {sheet.line(row):,} has {cell!r}; {advice}")
        return


def _is_stray(words: Bools, numbers: Bools, columns: list[Fields]) -> bool:
    few = len(columns) > 1 and 0 < 4 * words.sum() < numbers.sum()
    return few and not any(column.numbers[words].any() for column in columns)


def remark_on_totals(sheet: Sheet, columns: list[Fields], rows: Bools) -> None:
    """Warn if the last of the rows that are kept holds the totals of those above."""
    last = len(rows) - 1 - int(rows[::-1].argmax()) if rows.any() else 0
    if last < 3:
        return
    labelled = any(re.match(r"\s*(grand )?(total|sum)s?\b", c.cell(last), re.I) for c in columns)
    sums = 0
    for column in columns:
        if column.numbers[last] and (total := column.values[last]):
            with np.errstate(all="ignore"):
                gap = abs(np.nansum(column.values[:last]) / total - 1)
            if not gap < 1e-3:
                return
            sums += bool(np.count_nonzero(column.values[:last][column.numbers[:last]]) > 2)
    if sums + labelled > 1:
        warn(f"line {sheet.line(last):,} holds totals; it is kept as a row, as in R")
