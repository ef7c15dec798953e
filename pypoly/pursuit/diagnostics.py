"""Warnings about a fit that is computed correctly, but may mislead."""

from collections.abc import Sequence

import numpy as np

from pypoly._core.types import Bools, Floats
from pypoly.errors import warn
from pypoly.pursuit.projection import as_columns
from pypoly.pursuit.stagewise.direction import GaussNewton
from pypoly.pursuit.terms import Fit, Sample
from pypoly.smoothers.scaling import tame_exponent

_SINGULAR = 1e-11  # an eigenvalue of the correlation matrix
_WIDEST_SCALES = 1e6
_MOST_NAMES = 8


def warn_about(sample: Sample, fit: Fit, nterms: int, names: Sequence[str]) -> None:
    """Warn of missing terms, saturation, bad scaling and unidentified directions."""
    (n, p), found = sample.x.shape, len(fit.terms)
    if not found:
        warn("the response is constant, so the model has no terms")
        return
    if found < nterms:
        warn(f"only {found} of nterms={nterms} terms were fitted: more did not improve the fit")
    if found * p >= n or p >= n - 1:
        warn(f"the fit is saturated: its directions have {found * p} entries for {n} rows")
    low, high = sample.x.min(axis=0), sample.x.max(axis=0)
    if (low == high).any():
        warn(f"constant columns have no identified direction: {_listed(names, low == high)}")
    sizes = np.where(low < high, np.maximum(-low, high), 0.0)
    slight = (low < high) & (high / 2 - low / 2 < sizes.max() / _WIDEST_SCALES)
    if p > 1 and slight.any():
        largest = names[int(sizes.argmax())]
        warn(
            f"the search can fail on badly scaled columns: {largest} dwarfs the range "
            f'of {_listed(names, slight)}. Standardise with scale(), or use method="joint"'
        )
    if 1 < p < n:
        collinear = _collinear(sample.x, low < high, max(-low.min(), high.max()))
        if collinear.any():
            warn(f"collinear columns have no identified direction: {_listed(names, collinear)}")


def _collinear(x: Floats, varying: Bools, magnitude: float) -> Bools:
    """Columns in a linear dependence, other than that of one factor's full set of dummies."""
    n = len(x)
    ones, scale = np.ones(n), np.full(n, 2.0 ** min(tame_exponent(magnitude), 1000))
    covariance = GaussNewton(as_columns(x), ones).covariance(scale)
    deviations = np.sqrt(covariance.diagonal())
    usable = varying & (deviations > 0)
    inverse = usable / np.where(usable, deviations, 1.0)
    correlation = covariance * inverse * inverse[:, None]
    np.fill_diagonal(correlation, 1.0)
    values, vectors = np.linalg.eigh(correlation)
    null = vectors[:, values < _SINGULAR]
    involved = (np.abs(null) > 1e-4).any(axis=1)
    if null.shape[1] == 1:
        dummies = x[:, involved]
        if ((dummies == 0) | (dummies == 1)).all() and (dummies.sum(axis=1) == 1).all():
            involved[:] = False  # R's coding of every first factor
    return involved


def _listed(names: Sequence[str], chosen: Bools) -> str:
    picked = [names[j] for j in np.flatnonzero(chosen).tolist()]
    return ", ".join(picked[:_MOST_NAMES]) + (", ..." if len(picked) > _MOST_NAMES else "")
