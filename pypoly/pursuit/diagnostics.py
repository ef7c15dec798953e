"""Warnings about a fit that is computed correctly, but may mislead."""

from collections.abc import Sequence

import numpy as np

from pypoly._core.types import Bools, Floats
from pypoly.errors import warn
from pypoly.pursuit.dependence import INVOLVED, correlation, null_space
from pypoly.pursuit.terms import Fit, Sample

_MOST_NAMES = 8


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
    if p > 1:  # a lone column is known to vary
        warn_about_columns(sample.x, names)


def warn_about_columns(x: Floats, names: Sequence[str]) -> None:
    """Warn of constant and collinear columns, whatever their units."""
    correlations, spreads = correlation(x)
    if not spreads.all():
        warn(f"constant columns have no identified direction: {_listed(names, spreads == 0)}")
    np.fill_diagonal(correlations, 1.0)  # so that they are not also called collinear
    if x.shape[1] < len(x) and (null := null_space(correlations)).size:
        linked = np.abs(null @ null.T) > INVOLVED**2  # columns that share a dependence
        groups = {row.tobytes(): row for row in linked[linked.diagonal()]}.values()
        if faults := [group for group in groups if not _by_design(x, names, group)]:
            listed = _listed(names, np.logical_or.reduce(faults))
            warn(f"collinear columns have no identified direction: {listed}")


def _by_design(x: Floats, names: Sequence[str], group: Bools) -> bool:
    """Whether dependent columns are all a first factor's dummies, or all mark missing values."""
    if all(names[j].startswith("is.na(") for j in np.flatnonzero(group).tolist()):
        return True
    columns = x[:, group]
    return bool(((columns == 0) | (columns == 1)).all() and (columns.sum(axis=1) == 1).all())


def _listed(names: Sequence[str], chosen: Bools) -> str:
    picked = [names[j] for j in np.flatnonzero(chosen).tolist()]
    return ", ".join(picked[:_MOST_NAMES]) + (", ..." if len(picked) > _MOST_NAMES else "")
