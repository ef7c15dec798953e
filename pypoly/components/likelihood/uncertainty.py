"""The sampling covariance of the coefficients, and what it adds to that of the scores."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import block_diag, solve_triangular

from pypoly._core.types import Floats
from pypoly.components.likelihood.curvature import tangents
from pypoly.components.likelihood.posterior import (
    TAIL_DF,
    Cells,
    Surface,
    earned_trust,
    moments_by_chunk,
)
from pypoly.components.likelihood.priors import SurfacePrior, SurfaceTask

MAX_PARAMETERS = 2000
_LEAST_ROWS, _ROWS_PER_PARAMETER = 8000, 15
_WEAK = 0.01  # a precision that leaves a finite variance along rotations, which are then fixed
_STEP = 1e-4
_CHUNK = 2048


def cautious_prior(task: SurfaceTask, surface: Surface, precisions: Floats) -> SurfacePrior:
    """The fit's prior, widened: a degree that was shrunk away is not thereby known to be absent."""
    unresolved = 4 * surface.noise.mean() / task.cells.weights.sum()
    return SurfacePrior(1 / (1 / precisions + unresolved) + _WEAK)


def covariance_root(
    task: SurfaceTask, surface: Surface, precisions: Floats, means: Floats
) -> Floats:
    """Changes of the coefficients (k × q × m) whose outer products sum to their covariance."""
    (q, m), total = surface.coef.shape, task.cells.weights.sum()
    information = _information(task, surface.certain(), means) * total
    prior = cautious_prior(task, surface, precisions).matrix(task.basis)
    blocks = prior + task.penalised(np.zeros(1)) / surface.noise[:, None, None]
    information += block_diag(*blocks, _WEAK * np.eye(len(information) - m * q))
    information *= 1 + 1e-13 * np.eye(len(information))
    root = solve_triangular(np.linalg.cholesky(information), np.eye(len(information)), lower=True)
    return root[:, : m * q].reshape(-1, m, q).transpose(0, 2, 1)


def _information(task: SurfaceTask, surface: Surface, means: Floats) -> Floats:
    """Fisher's information in one row: the covariance of the gradient in rows drawn like these."""
    basis, (q, m) = surface.basis, surface.coef.shape
    size = q * m + (m if task.unique else 1)
    cells = _drawn(task.cells, surface, means, max(_LEAST_ROWS, _ROWS_PER_PARAMETER * size))
    times_surface = np.zeros((len(basis.monomials), m, q))  # moments to E f φ
    for a, places in enumerate(basis.products):
        times_surface[places, :, a] = surface.coef
    trust, squares, total = (
        earned_trust(surface, cells),
        surface.squares().T,
        np.zeros((size, size)),
    )
    for rows, _, moments, _ in moments_by_chunk(surface, cells, trust):
        y, terms = cells.y[rows], moments[:, basis.terms]
        precision = cells.seen[rows] * trust[rows, None] / surface.noise
        in_coef = y[:, :, None] * terms[:, None] - np.tensordot(moments, times_surface, 1)
        in_coef *= precision[:, :, None]
        residuals = y * (y - 2 * terms @ surface.coef) + moments @ squares
        in_noise = task.pooled((residuals * precision - cells.seen[rows]).T)
        gradients = np.hstack([in_coef.reshape(len(y), -1), in_noise.T / 2])
        total += gradients.T @ gradients
    return total / (len(cells.y) - size)  # so that the inverse is unbiased


def _drawn(cells: Cells, surface: Surface, means: Floats, count: int) -> Cells:
    """Rows from the model, with the gaps of the real ones and scores from their posteriors."""
    rng, shares = np.random.default_rng(0), np.cumsum(cells.weights)
    rows = np.searchsorted(shares, (np.arange(count) + 0.5) * shares[-1] / count)
    seen, x = cells.seen[rows], means[rows]
    roots = tangents(surface, x, seen / surface.noise).roots
    x += (rng.standard_normal((count, 1, x.shape[1])) @ roots)[:, 0]
    noise = rng.standard_normal(seen.shape) * np.sqrt(surface.noise)
    if surface.heavy:
        noise /= np.sqrt(rng.chisquare(TAIL_DF, (count, 1)) / TAIL_DF)
    return Cells((surface.basis.at(x) @ surface.coef + noise) * seen, seen, np.ones(count))


def held_to(convention: Callable[[Floats], Floats], surface: Surface, root: Floats) -> Floats:
    """`root` for an estimate that obeys a `convention`, which turns it by its linear loadings."""
    if len(surface.basis.squares) == 1:
        return root
    places = np.argwhere(np.broadcast_to(surface.basis.degrees[:, None] == 1, surface.coef.shape))
    corrections = np.empty((len(places), *surface.coef.shape))
    for correction, (term, variable) in zip(corrections, places, strict=True):
        step = np.zeros_like(surface.coef)
        step[term, variable] = _STEP
        change = convention(surface.coef + step) - convention(surface.coef - step)
        correction[:] = (change / 2 - step) / _STEP
    return root + np.tensordot(root[:, places[:, 0], places[:, 1]], corrections, 1)


def score_covariances(surface: Surface, cells: Cells, means: Floats, root: Floats) -> Floats:
    """How much each row's posterior mean (n × p × p) varies with the coefficients."""
    flat = root.transpose(0, 2, 1).reshape(len(root), -1)
    covariance, parts = flat.T @ flat, []
    for first in range(0, len(means), _CHUNK):
        rows = slice(first, first + _CHUNK)
        terms, roots, pulls = tangents(surface, means[rows], cells.seen[rows] / surface.noise)
        slopes = (roots.transpose(0, 2, 1) @ pulls)[..., None] * terms[:, None, None]
        slopes = slopes.reshape(*roots.shape[:2], -1)
        parts.append(np.tensordot(slopes, covariance, 1) @ slopes.transpose(0, 2, 1))
    return np.concatenate(parts)
