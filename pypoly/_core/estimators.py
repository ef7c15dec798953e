"""What the scikit-learn estimators share: its conventions for seeds and for rows."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pypoly.errors import ArgumentError


def seed_of(random_state: Any) -> Any:
    """The ``seed`` that a ``random_state`` stands for. None is 0, so that fits repeat."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    return 0 if random_state is None else random_state


def dense(values: Any) -> Any:
    """Validated rows as an array."""
    return values.toarray() if sparse.issparse(values) else values


def named(estimator: Any, values: Any) -> Any:
    """Validated rows, dense and under their names if they had any, for the summary's sake."""
    names, values = getattr(estimator, "feature_names_in_", None), dense(values)
    return values if names is None else pd.DataFrame(values, columns=names, copy=False)


def row_weights(sample_weight: Any, n: int) -> Any:
    """The ``weights`` of `n` rows. A scalar is every row's; NaN is an error, not a row to drop."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=float)
    if np.isnan(weights).any():
        raise ArgumentError("sample_weight contains NaN")
    return np.full(n, weights) if weights.ndim == 0 else weights
