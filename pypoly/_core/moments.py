"""Summaries of rows: means and spreads that stay numbers at any size, and a fixed sample."""

import numpy as np

from pypoly._core.types import Floats, Ints


def weighted_mean(values: Floats, weights: Floats) -> Floats:
    """The weighted mean along the first axis; exactly the value of a constant column."""
    shares = weights / weights.max()
    return values[0] + np.average(values - values[0], axis=0, weights=shares)


def standardised(x: Floats) -> tuple[Floats, Floats]:
    """The columns with mean 0 and variance 1, and their standard deviations; 0 if constant."""
    size = np.maximum(np.abs(x).max(axis=0), np.finfo(float).tiny)
    z = x / size
    z -= z[0].copy()
    z -= z.mean(axis=0)
    spread = np.sqrt(np.einsum("ij,ij->j", z, z) / len(z))
    z /= np.where(spread > 0, spread, 1.0)
    return z, spread * size


def some_rows(n: int, most: int) -> Ints:
    """The positions of all `n` rows, or of a fixed sample of `most`."""
    if n <= most:
        return np.arange(n)
    return np.sort(np.random.default_rng(0).choice(n, most, replace=False))
