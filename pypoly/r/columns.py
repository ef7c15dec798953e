"""R's vectors as pandas columns, and R's column names."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pypoly._core.types import Bools, Ints
from pypoly.data.labels import name_label


def frame_of(names: list[str], columns: list[Any], index: pd.Index | None = None) -> pd.DataFrame:
    """A frame that takes the columns over. Names may repeat."""
    if len(set(names)) == len(names):
        return pd.DataFrame(dict(zip(names, columns, strict=True)), index, copy=False)
    return pd.DataFrame(dict(enumerate(columns)), index, copy=False).set_axis(names, axis=1)


def with_gaps(values: np.ndarray, missing: Bools) -> Any:
    """Integers or logicals: NumPy's if none is missing, and otherwise pandas' nullable ones."""
    if values.dtype == bool:
        return pd.arrays.BooleanArray(values, missing) if missing.any() else values
    values = values.astype(np.int64)
    return pd.arrays.IntegerArray(values, missing) if missing.any() else values


def text_column(labels: list[Any], codes: Ints) -> Any:
    """The labels that the codes pick, in this pandas' type for text. None or NaN is missing."""
    return pd.Series(labels, dtype=str).array.take(codes)


def make_names(names: Sequence[str]) -> list[str]:
    """``make.names(unique = TRUE)``. A name that was valid has the first claim to its spelling."""
    valid = [_valid_name(name) for name in names]
    taken, counts = set(valid), dict.fromkeys(valid, 0)
    for i in sorted(range(len(names)), key=lambda i: valid[i] != names[i]):
        stem = valid[i]
        if counts[stem]:
            while f"{stem}.{counts[stem]}" in taken:
                counts[stem] += 1
            valid[i] = f"{stem}.{counts[stem]}"
            taken.add(valid[i])
        counts[stem] += 1
    return valid


def _valid_name(name: str) -> str:
    if not (name and _is_letter(name[0])) and not (name[:1] == "." and not name[1:2].isdecimal()):
        name = "X" + name
    name = "".join(c if _is_letter(c) or c in "0123456789_" else "." for c in name)
    return name + "." if name.isascii() and name_label(name) != name else name


def _is_letter(character: str) -> bool:
    """As the C library has it, which counts other scripts' digits and vowel signs."""
    if character.isascii() or character.isalpha():
        return character.isalpha()
    category = unicodedata.category(character)
    return category in ("Nd", "Nl", "Mc", "Mn") and not unicodedata.combining(character)
