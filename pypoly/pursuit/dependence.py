"""Linear dependences among the predictors, whatever their units."""

import numpy as np

from pypoly._core.types import Floats
from pypoly.pursuit.projection import as_columns

INVOLVED = 1e-4  # a smaller entry of a null vector is rounding
_SINGULAR = 1e-11  # an eigenvalue of the correlation matrix
_CHUNK = 2048  # rows centred at a time, so that the data are not copied
_TINY = np.finfo(float).tiny


def correlation(x: Floats) -> tuple[Floats, Floats]:
    """The columns' correlations and standard deviations. Those of a constant column are all 0."""
    columns, n = as_columns(x), len(x)
    chunks = [columns[:, start : start + _CHUNK] for start in range(0, n, _CHUNK)]
    size = np.maximum(np.maximum(-columns.min(axis=1), columns.max(axis=1)), _TINY)[:, None]
    mean = sum((chunk / size).sum(axis=1, keepdims=True) for chunk in chunks) / n
    products = np.zeros((len(columns), len(columns)))
    for chunk in chunks:
        centred = chunk / size - mean  # a constant column is exactly 1, -1 or 0, like its mean
        products += centred @ centred.T
    norms = np.sqrt(products.diagonal())
    divisors = np.maximum(norms, _TINY)
    return products / divisors / divisors[:, None], norms / np.sqrt(n) * size[:, 0]


def null_space(correlations: Floats) -> Floats:
    """The combinations of standardised columns that are constant, in columns."""
    values, vectors = np.linalg.eigh(correlations)
    return vectors[:, values < _SINGULAR]
