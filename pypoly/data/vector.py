"""The values that formulas compute with: R's vectors, factors and matrices."""

import decimal
import functools
import itertools
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, ParamSpec, TypeVar

import numpy as np
import pandas as pd

from pypoly._core.types import Bools, Floats
from pypoly.data.disguises import disguise
from pypoly.data.labels import PLAIN_NUMBER, collation_key, moment_labels, number_label
from pypoly.errors import DataError
from pypoly.io.schema import record

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Kind = Literal["numeric", "logical", "text", "factor", "ordered", "other"]

# The units of R's Date, POSIXct and difftime, and the seconds in one of each.
SECONDS = {"date": 86400.0, "datetime": 1.0, "days": 86400.0, "seconds": 1.0}
MOMENTS = ("date", "datetime")

_SPELLED_BY_R = re.compile(r"-?(?:[1-9][0-9]*|[1-9](?:\.[0-9]+)?e\+[0-9]{2})")


@record("formula.vector")
@dataclass(eq=False, slots=True)  # not frozen only because that is five times slower to make
class Vector:
    """A column or a matrix. As in R, a scalar is a column of length 1.

    =======================  =====================================  =======================
    kind                     data                                   labels
    =======================  =====================================  =======================
    numeric, logical         floats, NaN where missing              a matrix's column names
    text, factor, ordered    positions in labels, -1 where missing  the distinct values
    other (lists, say)       0, or -1 where missing                 what the values are
    =======================  =====================================  =======================

    A vector is never changed, and `data` may be the caller's memory.
    """

    kind: Kind
    data: np.ndarray
    labels: tuple[str, ...] = ()
    name: str = ""  # of the column that this is, for messages; computed values have none
    contrast: "Vector | None" = None  # a factor's own coding: a matrix with a row per level
    integer: bool = False  # R spells the integer 100000 in full, but the double as 1e+05
    unit: str = ""  # of numbers that are dates or durations: a key of `SECONDS`
    excess: Floats | None = None  # what rounding to floats took from integers above 2^53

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
        if rows is None:
            return self
        excess = None if self.excess is None else self.excess[rows]
        return self.holding(self.data[rows], excess)

    def copy(self, rows: np.ndarray | None = None) -> "Vector":
        """Like `take`, but never the caller's memory."""
        return self.holding(self.data.copy(), self.excess) if rows is None else self.take(rows)

    def holding(self, data: np.ndarray, excess: Floats | None = None) -> "Vector":
        """A vector of this type with other values."""
        described = self.labels, self.name, self.contrast, self.integer, self.unit
        return Vector(self.kind, data, *described, excess)

    def missing(self) -> Bools:
        """Which elements are missing."""
        return self.data < 0 if self.is_coded else np.isnan(self.data)

    def missing_rows(self) -> Bools:
        """Which rows have a missing element."""
        return self.missing() if self.data.ndim == 1 else np.asarray(self.missing().any(axis=1))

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
            raise DataError(f"{self.subject} holds text{example}, not numbers")
        held = self.labels[0] if self.kind == "other" else "categories"
        raise DataError(f"{self.subject} holds {held}, not numbers")

    def refuse_disguised_numbers(self, advice: str = "") -> None:
        """Raise if this is text in which most of the values are numbers, times or dates."""
        if found := disguise(self.labels, self.data.size):
            raise DataError(f"{self.subject} {found}{advice}")

    def as_text(self) -> "Vector":
        """R's ``as.character``. Labels keep the order of the values that they spell."""
        if self.kind == "other":
            raise DataError(
                f"{self.subject} holds {self.labels[0]}; convert it to numbers or text first"
            )
        if self.width != 1:
            raise DataError(f"{self.subject} is a matrix, where one column is needed")
        if self.is_coded:
            return Vector("text", self.data, self.labels, self.name)
        if self.kind == "logical":
            codes = np.nan_to_num(self.data.ravel(), nan=-1).astype(np.int8)
            return Vector("text", codes, ("FALSE", "TRUE"), self.name)
        if self.excess is not None:
            codes, pairs = pd.factorize(self.data.ravel() + 1j * self.excess.ravel(), sort=True)
            return coded("text", codes, [str(int(z.real) + int(z.imag)) for z in pairs], self.name)
        codes, values = pd.factorize(self.data.ravel(), sort=True)
        if self.unit in MOMENTS:
            return coded("text", codes, moment_labels(values * SECONDS[self.unit]), self.name)
        spell = "{:.0f}".format if self.integer else number_label
        return coded("text", codes, list(map(spell, values.tolist())), self.name)

    def present(self) -> Bools:
        """Which of the labels occur."""
        present = np.zeros(len(self.labels) + 1, bool)
        present[self.data] = True
        return present[:-1]

    def levels_in_use(self) -> tuple[str, ...]:
        """The levels that R's ``factor`` would find, in its order."""
        text = self.as_text()
        levels = list(itertools.compress(text.labels, text.present().tolist()))
        return tuple(sorted(levels, key=collation_key) if self.kind == "text" else levels)

    def with_levels(self, levels: tuple[str, ...], kind: Kind = "factor") -> "Vector":
        """A factor with these levels, in which any other value is missing."""
        text = self.as_text()
        if text.labels == levels:
            return Vector(kind, text.data, levels, self.name)
        positions = {level: position for position, level in enumerate(levels)}
        targets = [positions.get(label, -1) for label in text.labels]
        if -1 in targets:  # 500000 and 5e+05 are one number
            numeral = PLAIN_NUMBER if self.kind == "numeric" else _SPELLED_BY_R
            values = {_value(level, numeral): position for level, position in positions.items()}
            for at in (at for at, target in enumerate(targets) if target < 0):
                targets[at] = values.get(_value(text.labels[at], numeral), -1)
        return Vector(kind, _recode(text.data, targets), levels, self.name)

    def with_known_levels(self, levels: tuple[str, ...], kind: Kind = "factor") -> "Vector":
        """A factor with these levels, in which any other value is an error."""
        factor = self.with_levels(levels, kind)
        if factor.data is not self.data and not factor.is_clean():
            self.refuse_unseen(factor.missing() & ~self.missing_rows(), levels)
        return factor

    def refuse_unseen(self, unseen: Bools, levels: Sequence[str]) -> None:
        """Raise if any row is marked as having none of the `levels`."""
        if unseen.any():
            text = self.take(np.flatnonzero(unseen)[:1]).as_text()
            raise DataError(
                f"{self.subject} has the level {text.labels[text.data[0]]!r}, which the model "
                f"has not seen; its levels are {listing(levels)}"
            )

    @property
    def subject(self) -> str:
        """What a message calls this."""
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


def listing(names: Sequence[object], most: int = 8) -> str:
    """The first few of some names, for a message."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(repr(name)[:80] for name in names[:most]) + more


def _value(label: str, numeral: re.Pattern[str]) -> str | decimal.Decimal:
    return decimal.Decimal(label) if numeral.fullmatch(label.strip()) else label


def _recode(codes: np.ndarray, targets: list[int]) -> np.ndarray:
    # The code -1 picks the last entry, so missing stays missing.
    return np.array([*targets, -1], np.min_scalar_type(-max(targets, default=0) - 2))[codes]
