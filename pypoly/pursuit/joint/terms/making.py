"""New terms, each with the basis and the prior that suit its part in the model.

`information` is that of an average row. It makes a first penalty right in any family and unit.
"""

from dataclasses import replace

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.pursuit.joint.splines import rank_breaks
from pypoly.pursuit.joint.terms.base import SEARCHED, Pool, Prior
from pypoly.pursuit.joint.terms.basis import Basis, modes
from pypoly.pursuit.joint.terms.smooth import SHAPES, Smooth
from pypoly.pursuit.joint.terms.straight import Straight

FIRST_SIZE = 15  # B-splines in a new ridge
FIRST_COSINES = 12
RANK_SHARE = 0.8  # of a scale that blends ranks and values


def slopes(count: int, information: float) -> Prior:
    return Prior.of(np.eye(count), max(10, 3 * count) * information, Pool.SLOPES)


def straight(columns: Ints, loading: Floats, information: float) -> Straight:
    """The search's straight term, whose slopes are shrunk."""
    count = len(columns)
    return Straight(np.zeros(count), slopes(count, information), SEARCHED, columns, loading)


def curve(
    z: Floats, column: int, loading: Floats, information: float, count: int = FIRST_COSINES
) -> Smooth:
    """The search's curve of one predictor: up to `count` cosines, mostly of its rank.

    A gentle penalty and a steep one let the cosines' sizes fall at a rate that the data choose.
    For one response it has the predictor's slope too.
    """
    points, single = z[column], len(loading) == 1
    count = min(count, len(np.unique(points)) - 1 - single)
    breaks = rank_breaks(points, max(2 * count, 16), RANK_SHARE)
    basis = Basis.centred(points, breaks, modes(3 * count // 2 + 4, 1)[0][:, :count], single)
    k, pools = np.arange(1.0, count + 1), np.array([Pool.CURVES, Pool.NONE])
    bends = Prior(np.vstack([k, k**4 / 9]), np.full(2, 15 * information), pools)
    prior = Prior.joined(slopes(int(single), information), bends)
    return _smooth(np.array([column]), basis, prior, np.ones(1), loading, information)


def spline(
    z: Floats,
    column: int,
    sign: float,
    loading: Floats,
    information: float,
    shape: str | None,
    size: int = 13,
    even: bool = True,
) -> Smooth:
    """The formula's ``s()``: a P-spline whose straight part is not penalised."""
    points = sign * z[column].astype(float)
    breaks = np.array([points.min(), points.max()]) if even else rank_breaks(points, 16, RANK_SHARE)
    matrix, roughness = modes(size, 2)
    basis = Basis.centred(points, breaks, matrix, sloped=not (even or shape))
    bends = Prior.of(roughness[1:2], information, Pool.NONE)
    prior = Prior.joined(Prior.flat(int(basis.sloped)), bends)
    piece = _smooth(np.array([column]), basis, prior, np.array([sign]), loading, information)
    return replace(piece, shape=shape)


def ridge(
    z: Floats,
    columns: Ints,
    direction: Floats,
    loading: Floats,
    information: float,
    dispersion: float,
    shape: str | None = None,
) -> Smooth:
    """A flat ridge, which points along `direction` until it is fitted."""
    basis, roughness = _ridge_basis(direction @ z[columns], FIRST_SIZE, shape)
    prior = Prior.joined(
        Prior.of(roughness, information * np.array([0.1, 1.0, 3.0]), Pool.NONE),
        Prior.of(np.eye(len(columns)), dispersion * len(columns), Pool.DIRECTION),
    )
    piece = _smooth(columns, basis, prior, None, loading, dispersion, direction)
    return replace(piece, shape=shape)


def straightened(ridge: Smooth, rows: int) -> Smooth:
    """A new ridge, with a penalty on its bends that is too strong for the rows, and is held."""
    assert ridge.prior is not None
    weight, pool = ridge.prior.weight.copy(), ridge.prior.pool.copy()
    weight[1], pool[1] = 1e4 * rows * weight[1], Pool.HELD
    return replace(ridge, prior=Prior(ridge.prior.roughness, weight, pool))


def along_axis(ridge: Smooth, k: int) -> Smooth:
    """A ridge of one response, as a curve of its `k`th predictor alone."""
    assert ridge.prior is not None
    own, axis = slice(ridge.linear), np.sign(ridge.direction[[k]])
    prior, columns = ridge.prior.part(own), ridge.columns[[k]]
    return replace(ridge, theta=ridge.theta[own], prior=prior, columns=columns, axis=axis)


def reach(n: int) -> float:
    """A little beyond the farthest of `n` standard normal points."""
    return float(np.sqrt(2 * np.log(n))) + 1.25


def long_tailed(points: Floats) -> bool:
    """Whether standardised points reach well beyond where normal ones would."""
    return bool(np.abs(points).max() > reach(len(points)))


def _ridge_basis(points: Floats, size: int, shape: str | None) -> tuple[Basis, Floats]:
    """Knots are even unless the projections have a long tail, which would starve the rest."""
    matrix, roughness = modes(size, 3)
    # With no penalty on second differences, a curve would leave the data as a parabola.
    roughness = roughness + np.outer([0, 0, 3 / (size - 3) ** 2], roughness[1])
    low, high = min(points.min(), -1e-3), max(points.max(), 1e-3)
    if not long_tailed(points) or (shape and SHAPES[shape][0] == 2):
        return Basis.centred(points, np.array([low, high]), matrix, False), roughness
    basis = Basis.centred(points, rank_breaks(points, 8, 0.5), matrix, not shape)
    return basis, np.hstack([roughness[:, : basis.sloped], roughness])


def _smooth(
    columns: Ints,
    basis: Basis,
    prior: Prior,
    axis: Floats | None,
    loading: Floats,
    scale: float,
    *direction: Floats,
) -> Smooth:
    parts = [np.zeros(len(basis)), *direction]
    if (q := len(loading)) > 1:
        prior = Prior.joined(prior, Prior.of(np.ones((1, q)), q * scale, Pool.NONE))
        parts.append(loading)
    return Smooth(np.concatenate(parts), prior, SEARCHED, columns, basis, axis)


def reknotted(piece: Smooth, z: Floats, finer: bool = False) -> Smooth:
    """A ridge with knots that suit its present direction; `finer` halves their intervals."""
    assert piece.prior is not None
    size, prior = len(piece.basis.matrix), piece.prior
    basis, roughness = _ridge_basis(piece.project(z), 2 * size - 3 if finer else size, piece.shape)
    weight = prior.weight[:3] * ([2, 8, 32] if finer else 1)  # the same penalties on the function
    rest = prior.part(slice(piece.linear, None))
    prior = Prior.joined(Prior(roughness, weight, prior.pool[:3]), rest)
    theta = np.r_[np.zeros(len(basis)), piece.theta[piece.linear :]]
    return carried(piece, replace(piece, theta=theta, prior=prior, basis=basis), z)


def carried(old: Smooth, new: Smooth, z: Floats) -> Smooth:
    """`new`, a term of the same projection, started from the curve of `old`."""
    if old.shape:  # a flat curve has every shape, and a copy need not
        return replace(new, origin=old.origin)
    points = old.project(z[:, :: z.shape[1] // 1000 + 1])
    values = old.theta[: old.linear] @ old.basis.features(points)
    features = new.basis.features(points)
    assert new.prior is not None
    precision = (new.prior.weight @ new.prior.roughness)[: new.linear]
    precision = 1e-3 * precision / (precision.mean() or 1.0) + 1e-7
    coefficients = np.linalg.solve(features @ features.T + np.diag(precision), features @ values)
    return replace(new, theta=np.r_[coefficients, old.theta[old.linear :]], origin=old.origin)
