"""The values that formulas compute with: R's vectors, factors and matrices."""

import functools
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, ParamSpec, TypeVar

import numpy as np
import pandas as pd

from pypoly._core.types import Bools, Floats
from pypoly.data.labels import collation_key, number_label
from pypoly.errors import DataError
from pypoly.io.schema import record

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Kind = Literal["numeric", "logical", "text", "factor", "ordered", "other"]

# A number as people type it: 1,5   1 234.50   (12)   $5   12 %   −3   <0.1
_NUMBER_LIKE = re.compile(r"[\s'(<>~$£¥€+−-]*[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?[\s%$£¥€)*-]*")
_PLAIN_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,4})?")
_PLACEHOLDER = re.compile(r"\W*|#.*|\s*(?:n\.?/?[ad]\.?|nan|null|none|missing)\s*", re.IGNORECASE)


@record("formula.vector")
@dataclass(frozen=True, eq=False, slots=True)
class Vector:
    """A column or a matrix. As in R, a scalar is a column of length 1.

    =======================  =====================================  =======================
    kind                     data                                   labels
    =======================  =====================================  =======================
    numeric, logical         floats, NaN where missing              a matrix's column names
    text, factor, ordered    positions in labels, -1 where missing  the distinct values
    other (dates, say)       0, or -1 where missing                 what the values are
    =======================  =====================================  =======================

    `data` may be the caller's memory, and is never written to.
    """

    kind: Kind
    data: np.ndarray
    labels: tuple[str, ...] = ()
    name: str = ""  # of the column that this is, for messages; computed values have none
    contrast: "Vector | None" = None  # a factor's own coding: a matrix with a row per level
    integer: bool = False  # R spells the integer 100000 in full, but the double as 1e+05

    def __len__(self) -> int:
        return len(self.data)

    @property
    def is_coded(self) -> bool:
        """Whether `data` holds positions in `labels`."""
        return self.kind not in ("numeric", "logical")

    @property
    def is_factor(self) -> bool:
        """Whether the labels are levels, whose order counts."""
        return self.kind in ("factor", "ordered")

    @property
    def width(self) -> int:
        """The number of columns."""
        return self.data.shape[1] if self.data.ndim == 2 else 1

    def take(self, rows: np.ndarray | None) -> "Vector":
        """Some of the rows, or all of them for None."""
        return self if rows is None else replace(self, data=self.data[rows])

    def missing(self) -> Bools:
        """Which elements are missing."""
        return self.data < 0 if self.is_coded else np.isnan(self.data)

    def is_clean(self) -> bool:
        """True only if nothing is missing or infinite: one quick pass, with rare false alarms."""
        if self.is_coded:
            return bool(self.data.min(initial=0) == 0)
        return math.isfinite(np.add.reduce(self.data, None))

    def numbers(self) -> Floats:
        """The values as floats, or an error that says why they are not numbers."""
        if not self.is_coded:
            return self.data
        if self.kind == "text":
            self.refuse_disguised_numbers()
            example = f" such as {self.labels[0]!r}" if self.labels else ""
            raise DataError(f"{self._subject} holds text{example}, not numbers")
        held = self.labels[0] if self.kind == "other" else "categories"
        raise DataError(f"{self._subject} holds {held}, not numbers")

    def refuse_disguised_numbers(self, advice: str = "") -> None:
        """Raise if this is text in which most of the values are numbers."""
        labels = self.labels[:2000]
        numbers = [label for label in labels if _NUMBER_LIKE.fullmatch(label[:60])]
        words = sum(not _PLACEHOLDER.fullmatch(label) for label in labels) - len(numbers)
        if len(numbers) <= words:
            return
        odd = (label for label in self.labels if not is_plain_number(label))
        raise DataError(
            f"{self._subject} looks like numbers but is stored as text, with values such as "
            f"{next(odd, labels[0])!r}. Convert it, for example with the decimal=, thousands= "
            f"or na_values= of pandas.read_csv{advice}"
        )

    def as_text(self) -> "Vector":
        """R's ``as.character``. Labels keep the order of the values that they spell."""
        if self.kind == "other":
            raise DataError(
                f"{self._subject} holds {self.labels[0]}; convert it to numbers or text first"
            )
        if self.width != 1:
            raise DataError(f"{self._subject} is a matrix, where one column is needed")
        if self.is_coded:
            return Vector("text", self.data, self.labels, self.name)
        if self.kind == "logical":
            codes = np.nan_to_num(self.data.ravel(), nan=-1).astype(np.int8)
            return Vector("text", codes, ("FALSE", "TRUE"), self.name)
        codes, values = pd.factorize(self.data.ravel(), sort=True)
        spell = "{:.0f}".format if self.integer else number_label
        return coded("text", codes, list(map(spell, values.tolist())), self.name)

    def levels_in_use(self) -> tuple[str, ...]:
        """The levels that R's ``factor`` would find, in its order."""
        text = self.as_text()
        present = np.zeros(len(text.labels) + 1, bool)
        present[text.data] = True
        levels = [text.labels[code] for code in np.flatnonzero(present[:-1]).tolist()]
        return tuple(sorted(levels, key=collation_key) if self.kind == "text" else levels)

    def with_levels(self, levels: tuple[str, ...], kind: Kind = "factor") -> "Vector":
        """A factor with these levels, in which any other value is missing."""
        text = self.as_text()
        if text.labels == levels:
            return Vector(kind, text.data, levels, self.name)
        key = _numeral_key if self.kind == "numeric" else str
        positions = {key(level): position for position, level in enumerate(levels)}
        codes = _recode(text.data, [positions.get(key(label), -1) for label in text.labels])
        return Vector(kind, codes, levels, self.name)

    def with_known_levels(self, levels: tuple[str, ...], kind: Kind = "factor") -> "Vector":
        """A factor with these levels, in which any other value is an error."""
        text = self.as_text()
        factor = text.with_levels(levels, kind)
        if factor.data is not text.data and not factor.is_clean():
            unseen = text.data[factor.missing() & ~text.missing()]
            if len(unseen):
                raise DataError(
                    f"{self._subject} has the level {text.labels[unseen[0]]!r}, which the model "
                    f"has not seen; its levels are {listing(levels)}"
                )
        return factor

    @property
    def _subject(self) -> str:
        return repr(self.name) if self.name else "the value"


def quietly(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Silence NumPy about NaN and infinity, which the function deals with itself.

    As a decorator, ``np.errstate`` would make pypoly's warnings point at NumPy, not at the user.
    """

    @functools.wraps(function)
    def quiet(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with np.errstate(all="ignore"):
            return function(*args, **kwargs)

    return quiet


def numeric(values: Floats | float | Sequence[float], labels: Sequence[str] = ()) -> Vector:
    """A numeric vector or matrix."""
    return Vector("numeric", np.array(values, float, copy=None, ndmin=1), tuple(labels))


def logical(truth: np.ndarray, missing: Bools | None = None) -> Vector:
    """A logical vector."""
    return Vector(
        "logical", truth.astype(float) if missing is None else np.where(missing, np.nan, truth)
    )


def coded(kind: Kind, codes: np.ndarray, labels: Sequence[str], name: str = "") -> Vector:
    """Text or a factor, in which labels that are spelled alike become one."""
    distinct = {label: position for position, label in enumerate(dict.fromkeys(labels))}
    if len(distinct) < len(labels):
        codes = _recode(codes, [distinct[label] for label in labels])
    return Vector(kind, codes, tuple(distinct), name)


def is_plain_number(text: str) -> bool:
    """Whether text is a numeral with nothing but space around it."""
    return len(text) < 400 and bool(_PLAIN_NUMBER.fullmatch(text.strip()))


def listing(names: Sequence[object], most: int = 8) -> str:
    """The first few of some names, for a message."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(repr(name)[:80] for name in names[:most]) + more


def _numeral_key(label: str) -> str | float:
    return float(label) if is_plain_number(label) else label


def _recode(codes: np.ndarray, targets: list[int]) -> np.ndarray:
    # The code -1 picks the last entry, so missing stays missing.
    return np.array([*targets, -1], np.min_scalar_type(-max(targets, default=0) - 2))[codes]
