"""Where a new term might point: directions in which the residuals show structure."""

import numpy as np

from pypoly._core.types import Floats
from pypoly.pursuit.joint.state import FIRST_SIZE, LARGEST_SIZE, Rows, Terms

_RANDOM = 40
_SLICES = 8
_RIDGE = 0.01  # keeps whitening from blowing up directions in which the predictors barely vary


def _whitener(correlation: Floats) -> Floats:
    """A symmetric matrix that makes the predictors nearly uncorrelated."""
    values, vectors = np.linalg.eigh(correlation)
    values = np.maximum(values, 0)
    return (vectors * np.sqrt(values) / (values + _RIDGE)) @ vectors.T


def candidates(rows: Rows, rng: np.random.Generator) -> list[Terms]:
    """Unfitted terms to try against ``rows.y``, each on its own."""
    n, p = rows.z.shape
    whiten = _whitener(rows.correlation)
    white = rows.z @ whiten
    _, axes = np.linalg.eigh(rows.y.T @ (rows.y * rows.weight[:, None]))
    loadings = axes.T[::-1][:3]
    found = [_informed(white, rows.y @ loading, rows.weight) @ whiten for loading in loadings]
    blind = np.vstack([np.eye(p), rng.standard_normal((_RANDOM, p)) @ whiten])
    direction = np.vstack([*found, blind])
    loading = np.vstack(
        [np.repeat(loadings, len(found[0]), axis=0), np.resize(loadings, (len(blind), len(axes)))]
    )
    spread = np.sqrt(np.abs(np.sum(direction @ rows.correlation * direction, axis=1)))
    usable = spread > 1e-6 * np.linalg.norm(direction, axis=1)
    count, noise = int(usable.sum()), rows.weight @ np.mean(rows.y**2, axis=1) / n
    field = Terms(
        direction=direction[usable] / spread[usable, None],
        loading=loading[usable],
        size=np.full(count, FIRST_SIZE),
        spline=np.zeros((count, LARGEST_SIZE)),
        span=np.zeros((count, 2)),
        smoothing=np.tile([0.1, 1.0, 3.0], (count, 1)),
        shrinkage=np.full((count, p), noise * p + 1e-12),
        edf=np.zeros(count),
    )
    return [Terms._make(parts) for parts in zip(*(array[:, None] for array in field), strict=True)]


def _informed(white: Floats, residual: Floats, weight: Floats) -> Floats:
    """Least squares, the principal Hessian directions, and sliced inverse regression."""
    weighted = weight * residual
    slope = weighted @ white / len(white)
    curved = weight * (residual - white @ slope)
    values, vectors = np.linalg.eigh(white.T @ (white * curved[:, None]))
    hessian = vectors.T[np.argsort(-np.abs(values))[:4]]
    slices = np.array_split(np.argsort(residual, kind="stable"), min(_SLICES, len(residual)))
    means = np.array([weight[rows] @ white[rows] for rows in slices])
    inverse = np.linalg.eigh(means.T @ means)[1].T[::-1][:2]
    return np.vstack([slope, hessian, inverse])
