"""Warnings about a fit that is computed correctly, but may mislead."""

from collections.abc import Sequence

import numpy as np

from pypoly._core.types import Bools, Floats
from pypoly.errors import warn
from pypoly.pursuit.projection import as_columns
from pypoly.pursuit.terms import Fit, Sample

_SINGULAR = 1e-11  # an eigenvalue of the correlation matrix
_MOST_NAMES = 8
_CHUNK = 2048  # rows centred at a time, so that the data are not copied


def warn_about(sample: Sample, fit: Fit, nterms: int, names: Sequence[str]) -> None:
    """Warn of missing terms, saturation and unidentified directions in a stagewise fit."""
    (n, p), found = sample.x.shape, len(fit.terms)
    if not found:
        warn("the response is constant, so the model has no terms")
        return
    if found < nterms:
        warn(f"only {found} of nterms={nterms} terms were fitted: more did not improve the fit")
    if found * p >= n or p >= n - 1:
        warn(f"the fit is saturated: its directions have {found * p} entries for {n} rows")
    warn_about_columns(sample.x, names)


def warn_about_columns(x: Floats, names: Sequence[str]) -> None:
    """Warn of constant and collinear columns, whatever their units."""
    columns = as_columns(x)
    (p, n), low, high = columns.shape, columns.min(axis=1), columns.max(axis=1)
    if (constant := low == high).any():
        warn(f"constant columns have no identified direction: {_listed(names, constant)}")
    if 1 < p < n and (collinear := _collinear(columns, low, high)).any():
        warn(f"collinear columns have no identified direction: {_listed(names, collinear)}")


def _collinear(columns: Floats, low: Floats, high: Floats) -> Bools:
    """Columns in a linear dependence, other than that of one factor's full set of dummies."""
    values, vectors = np.linalg.eigh(_correlation(columns, low, high))
    null = vectors[:, values < _SINGULAR]
    involved = (np.abs(null) > 1e-4).any(axis=1)
    if null.shape[1] == 1:
        dummies = columns[involved]
        if ((dummies == 0) | (dummies == 1)).all() and (dummies.sum(axis=0) == 1).all():
            involved[:] = False  # R's coding of every first factor
    return involved


def _correlation(columns: Floats, low: Floats, high: Floats) -> Floats:
    """The correlation matrix, with a constant column taken as independent of the others."""
    n, size = columns.shape[1], np.where(low < high, np.maximum(-low, high), np.inf)[:, None]
    starts = range(0, n, _CHUNK)
    mean = sum((columns[:, i : i + _CHUNK] / size).sum(axis=1, keepdims=True) for i in starts) / n
    products = np.diag((low == high).astype(float))
    for i in starts:
        centred = columns[:, i : i + _CHUNK] / size - mean
        products += centred @ centred.T
    deviations = np.sqrt(products.diagonal())
    return products / deviations / deviations[:, None]


def _listed(names: Sequence[str], chosen: Bools) -> str:
    picked = [names[j] for j in np.flatnonzero(chosen).tolist()]
    return ", ".join(picked[:_MOST_NAMES]) + (", ..." if len(picked) > _MOST_NAMES else "")
