"""Missing predictors under ``na_action="keep"``: a typical value, beside a column that flags it."""

import numpy as np

from pypoly._core.types import Floats
from pypoly.data.suspects import empty_column
from pypoly.data.vector import Vector


def typical(vector: Vector, name: str) -> Floats:
    """The median of each column, or the code of a factor's commonest level."""
    if vector.missing().all(axis=0).any():
        raise empty_column(name, len(vector))
    if vector.is_coded:
        return np.array([np.bincount(vector.data[vector.data >= 0]).argmax()], float)
    return np.array(np.nanmedian(vector.data, axis=0), ndmin=1)


def filled(vector: Vector, values: Floats) -> Vector:
    """`vector` with its `typical` values where it is missing."""
    if vector.is_clean():
        return vector
    data = np.where(vector.missing(), values.astype(vector.data.dtype), vector.data)
    return vector.holding(data)


def flag_name(name: str) -> str:
    """The label of the column that says where a variable is missing."""
    return f"is.na({name})"
