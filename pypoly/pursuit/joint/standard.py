"""A sample in standard form, which is the same whatever its order, origins, units and signs.

The search is random and takes discrete decisions, so equivariant formulas are not enough: it has
to see the same numbers in the same places.
"""

from dataclasses import dataclass, replace

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.errors import DataError
from pypoly.pursuit.terms import Sample

_GRID = 2.0**22  # values are rounded to a multiple of 1 / _GRID standard deviations
_ROUNDING = 1e-14  # a column that varies by less than this share of its size is constant
_SINGULAR = 1e-12  # an eigenvalue of the correlation matrix
_NEGLIGIBLE = 1e-9  # of the largest weight
_RANGE = 1e290  # of sizes, within which a unit direction and its projections are numbers


@dataclass(frozen=True)
class Standard:
    """Sorted rows of ``z = (x - centre) @ basis`` and ``y = (responses - mean) / deviation``."""

    z: Floats
    y: Floats
    weight: Floats  # the largest is 1
    order: Ints  # each row's place in the sample
    centre: Floats
    basis: Floats
    deviation: Floats  # 0 for a constant response


def standardise(sample: Sample) -> Standard:
    """Put a sample in standard form. It has no constant predictors, and fewer than rows."""
    z, centre, spread = _scale(sample.x)
    y, _, deviation = _scale(sample.y)
    varying = np.flatnonzero(spread)
    _check_range(centre[varying], spread[varying])
    key = _fingerprints(z, y)[varying]
    ranking = np.argsort(-np.abs(key), kind="stable")
    columns, sign = varying[ranking], np.where(key[ranking] < 0, -1.0, 1.0)
    z = z[:, columns] * sign
    basis = np.zeros((len(spread), len(columns)))
    basis[columns, np.arange(len(columns))] = sign / spread[columns]
    weight = _relative(sample.w)
    order = np.lexsort([weight, *z.T, *y.T])
    z = z[order]
    if z.shape[1] >= len(z):  # no direction outside the rows' span can be learnt
        axes = np.linalg.svd(z, full_matrices=False)[2][: len(z) - 1].T
        z, basis = z @ axes, basis @ axes
    basis = basis @ _identified(z)
    return Standard(z, y[order], weight[order], order, centre, basis, deviation)


def in_unit_ranges(sample: Sample) -> Sample:
    """The sample with each predictor running from 0 to 1, or all 0 if it is constant."""
    low, width = sample.x.min(axis=0), np.ptp(sample.x, axis=0)
    return replace(sample, x=(sample.x - low) / np.where(width > 0, width, 1.0))


def _identified(z: Floats) -> Floats:
    """The projector that takes a direction to the shortest one with the same projections.

    Collinear predictors, such as a full set of dummies, then have definite estimates and errors.
    """
    values, vectors = np.linalg.eigh(z.T @ z / len(z))
    null = vectors[:, values < _SINGULAR]
    return np.eye(len(values)) - null @ null.T


def _scale(values: Floats) -> tuple[Floats, Floats, Floats]:
    """Standardised columns, their means and their standard deviations, without overflow."""
    size = np.maximum(np.abs(values).max(axis=0), np.finfo(float).tiny)
    scaled = np.asfortranarray(values / size)  # so that columns are summed pairwise
    mean = scaled.mean(axis=0)
    scaled -= mean
    spread = np.where(np.ptp(scaled, axis=0) > _ROUNDING, scaled.std(axis=0), 0.0)
    scaled /= np.where(spread > 0, spread, np.inf)
    return _snap(scaled), mean * size, spread * size


def _relative(weight: Floats) -> Floats:
    """Weights as shares of the largest."""
    shares = np.exp2(_snap(np.log2(weight) - np.log2(weight.max())).clip(-200))
    if np.count_nonzero(shares > _NEGLIGIBLE) < 4:
        raise DataError(f"fewer than 4 rows have more than {_NEGLIGIBLE:g} of the largest weight")
    return shares


def _snap(values: Floats) -> Floats:
    """Round away the last bits, which a change of units or of order disturbs."""
    return np.rint(values * _GRID) / _GRID


def _fingerprints(z: Floats, y: Floats) -> Floats:
    """A number for each column that changes sign with it, and ignores the order of the rest."""
    generic = np.sin(np.einsum("ij,ij->i", z, z) + y @ np.sqrt(2 + np.arange(y.shape[1])))
    return generic @ z


def _check_range(centre: Floats, spread: Floats) -> None:
    if not len(spread):
        raise DataError("no predictor varies by more than rounding error")
    largest, least = float(max(np.abs(centre).max(), spread.max())), float(spread.min())
    if max(largest, 1.0) > _RANGE * min(least, 1.0):
        raise DataError(
            f"the predictors' sizes run from {least:.0e} to {largest:.0e}: rescale them"
        )
