"""The model made linear about each row's scores: a cheap stand-in for the Hessian."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from pypoly._core.types import Floats
from pypoly.components.likelihood.posterior import Cells, Expectations, Surface

_MOST_ROWS = 2000
_LARGEST_SYSTEM = 1500
_MOST_NUMBERS = 15_000_000
_DAMPING = 0.3


class Tangents(NamedTuple):
    """With J a row's Jacobian, W its cells' precisions and LL′ = I + JWJ′."""

    terms: Floats  # n × q
    roots: Floats  # n × p × p: L⁻¹
    pulls: Floats  # n × p × m: L⁻¹JW


def tangents(surface: Surface, x: Floats, precision: Floats) -> Tangents:
    """Linearise at the scores `x`, for cells with the given n × m `precision`."""
    jacobian = surface.basis.slopes(x) @ surface.coef
    weighted = jacobian * precision[:, None]
    inner = weighted @ jacobian.transpose(0, 2, 1)
    inner += np.eye(x.shape[1]) * (1 + 1e-14 * np.trace(inner, axis1=1, axis2=2))[:, None, None]
    roots = np.linalg.inv(np.linalg.cholesky(inner))
    return Tangents(surface.basis.at(x), roots, roots @ weighted)


def newton_map(
    surface: Surface, cells: Cells, found: Expectations, prior: Floats
) -> tuple[Callable[[Floats], Floats], Floats]:
    """The map from a gradient in the coefficients (m × q) to a step, and each variable's slack.

    The Hessian is taken as D − G′G: D is what EM would use, and G′G is the information that is
    lost since the scores move with the surface. With little noise that is nearly all of it, and EM
    stands still. The slack is the share of a cell's noise that the scores do not take up.
    """
    (q, m), p = surface.coef.shape, found.means.shape[1]
    wide = q * m > _LARGEST_SYSTEM
    rows, weights = _sample(found.means, max(_LARGEST_SYSTEM // p, 10 * q) if wide else _MOST_ROWS)
    weights = weights * cells.weights[rows]
    precision = cells.seen[rows] * found.trust[rows, None] / surface.noise
    terms, _, pulls = tangents(surface, found.means[rows], precision)

    outer = (terms[:, :, None] * terms[:, None]).reshape(len(terms), -1)
    blocks = ((precision.T * weights) @ outer).reshape(m, q, q)
    blocks *= 1 + 1e-13 * np.eye(q)
    hermite = surface.basis.hermite
    blocks += prior + hermite.T @ hermite * (_DAMPING * weights.sum() / m)
    roots = np.linalg.inv(np.linalg.cholesky(blocks))

    kept = slice(min(_LARGEST_SYSTEM, _MOST_NUMBERS // (q * m)) // p if wide else None)
    whitened = (terms[kept] * np.sqrt(weights[kept, None])) @ roots.reshape(-1, q).T
    lost = (np.repeat(pulls[kept], q, axis=2) * whitened[:, None]).reshape(-1, m * q)
    gram = lost @ lost.T if wide else lost.T @ lost
    factor = cho_factor(np.eye(len(gram)) * (1 + 1e-11) - gram, check_finite=False)

    def step(gradient: Floats) -> Floats:
        z = (roots @ gradient[:, :, None]).ravel()
        if wide:  # Woodbury's identity
            z = z + cho_solve(factor, lost @ z, check_finite=False) @ lost
        else:
            z = cho_solve(factor, z, check_finite=False)
        return (z.reshape(m, 1, q) @ roots)[:, 0]

    taken = weights @ (pulls * pulls).sum(axis=1) / (weights @ precision + 1e-300)
    return step, 1 - taken


def _sample(x: Floats, size: int) -> tuple[np.ndarray, Floats]:
    """The outermost rows, on which high powers depend, and a weighted sample of the rest."""
    n, half = len(x), size // 2
    if n <= size:
        return np.arange(n), np.ones(n)
    order = np.argsort(-np.einsum("ia,ia->i", x, x))
    rest = order[np.linspace(half, n - 1, half).astype(int)]
    return np.concatenate([order[:half], rest]), np.repeat([1.0, (n - half) / half], half)
