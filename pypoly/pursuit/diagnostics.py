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
    warn_about_columns(sample.x, names)


def warn_about_columns(x: Floats, names: Sequence[str]) -> None:
    """Warn of constant and collinear columns, whatever their units."""
    correlations, spreads = correlation(x)
    if not spreads.all():
        warn(f"constant columns have no identified direction: {_listed(names, spreads == 0)}")
    np.fill_diagonal(correlations, 1.0)  # so that they are not also called collinear
    null = null_space(correlations) if x.shape[1] < len(x) else np.empty(0)
    if null.size:
        involved = np.abs(null).max(axis=1) > INVOLVED
        if null.shape[1] > 1 or not _one_factor(x[:, involved]):
            warn(f"collinear columns have no identified direction: {_listed(names, involved)}")


def _one_factor(x: Floats) -> bool:
    """Whether these are all the dummies of a factor, which is how R codes the first."""
    return bool(((x == 0) | (x == 1)).all() and (x.sum(axis=1) == 1).all())


def _listed(names: Sequence[str], chosen: Bools) -> str:
    picked = [names[j] for j in np.flatnonzero(chosen).tolist()]
    return ", ".join(picked[:_MOST_NAMES]) + (", ..." if len(picked) > _MOST_NAMES else "")
