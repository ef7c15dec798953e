"""The model, and what it says about rows: y = f(x) + e, with x ~ N(0, I) integrated out."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln

from pypoly._core.types import Floats
from pypoly.components.basis import PatternBasis
from pypoly.components.likelihood.quadrature import integrate
from pypoly.errors import DataError

TAIL_DF = 10.0  # of the Student t noise that a curved fit takes if the rows call for it
LEAST_NOISE = 1e-9  # a smaller variance would drown a row's log density in rounding error
_TRUST_UPDATES = 3
_CHUNK_ROWS, _CHUNK_SIZE = 256, 2**20


class Cells(NamedTuple):
    """Rows of data, with a mean square of about 1 in a cell."""

    y: Floats  # n × m, with 0 where a cell is missing
    seen: Floats  # n × m: 1 where it is observed
    weights: Floats  # n: how many times each row counts

    @classmethod
    def of(cls, y: Floats, weights: Floats | None = None) -> "Cells":
        """From values with NaN where they are missing."""
        seen = np.ascontiguousarray(~np.isnan(y))
        filled = np.ascontiguousarray(np.where(seen, y, 0.0))
        if max(filled.max(initial=0.0), -filled.min(initial=0.0)) > 1e12:
            raise DataError("some rows are too far from the training data to be scored")
        return cls(filled, seen.astype(float), np.ones(len(y)) if weights is None else weights)

    def take(self, rows: Any) -> "Cells":
        return Cells(self.y[rows], self.seen[rows], self.weights[rows])


def copies(y: Floats, weights: Floats) -> Floats:
    """The total weight of each distinct row, among a few thousand of them."""
    step = 1 + len(y) // 5000
    keys = (y[::step] * np.sin(1 + np.arange(y.shape[1]))).sum(axis=1)
    return np.asarray(np.bincount(np.unique(keys, return_inverse=True)[1], weights[::step]), float)


@dataclass(frozen=True, eq=False)
class Surface:
    """The parameters of the model."""

    basis: PatternBasis
    coef: Floats  # q × m
    noise: Floats  # m: the variances, or with heavy tails the squared scales
    doubt: Floats  # m × q × q: the variance of the curved part of each column of `coef`
    heavy: bool = False

    def squares(self) -> Floats:
        """Each variable's expected squared surface, as m × S coefficients of the monomials.

        The doubt keeps a row from going to where the data have not pinned the surface down.
        """
        return self.basis.collect(self.coef.T[:, :, None] * self.coef.T[:, None] + self.doubt)

    def floored(self) -> "Surface":
        return replace(self, noise=np.maximum(self.noise, 1.001 * LEAST_NOISE))

    def certain(self) -> "Surface":
        return replace(self, doubt=np.zeros_like(self.doubt))


class Expectations(NamedTuple):
    """What the rows' posteriors come to. Sums are over rows, by their weight and their trust."""

    loglik: Floats  # n; with heavy tails, the variational lower bound
    trust: Floats  # n: the factor on the row's precision, which is 1 with normal noise
    distance: Floats  # n: the expected squared residual, in units of the noise
    means: Floats  # n × p
    gram: Floats  # m × q × q: the sums of E φφ′ where each variable is observed
    cross: Floats  # q × m: those of y E φ
    square: Floats  # m: those of y²
    latent: Floats  # S: the mean of the moments, by weight alone


def moments_by_chunk(
    surface: Surface, cells: Cells, trust: Floats
) -> Iterator[tuple[slice, Floats, Floats, Floats]]:
    """For a few rows at a time: their slice, log masses, moments, and expected distances."""
    basis, precision = surface.basis, 1 / surface.noise
    squares, linear = surface.squares() * precision[:, None], -2 * (surface.coef * precision).T
    step = max(1, min(_CHUNK_ROWS * (1 + 15 * basis.linear), _CHUNK_SIZE // squares.shape[1]))
    for first in range(0, len(cells.y), step):
        rows = slice(first, first + step)
        y, seen = cells.y[rows], cells.seen[rows]
        distance = seen @ squares
        distance[:, basis.terms] += y @ linear
        distance[:, 0] += (y * y) @ precision
        bars = -seen.sum(axis=1) - 12  # about 5 standard deviations out
        log_mass, moments = integrate(basis, distance * (-trust[rows, None] / 2), bars)
        yield rows, log_mass, moments, np.maximum(np.einsum("is,is->i", distance, moments), 0)


def expect(surface: Surface, cells: Cells, trust: Floats | None = None) -> Expectations:
    """Integrate every row, at the given `trust` or else at the one that it earns."""
    trust = earned_trust(surface, cells) if trust is None else trust
    basis, (n, m), p = surface.basis, cells.y.shape, surface.basis.powers.shape[1]
    loglik, distance, means = np.empty(n), np.empty(n), np.empty((n, p))
    totals, latent = np.zeros((m, len(basis.monomials))), np.zeros(len(basis.monomials))
    cross, square = np.zeros_like(surface.coef), np.zeros(m)
    for rows, log_mass, moments, distances in moments_by_chunk(surface, cells, trust):
        loglik[rows], distance[rows], means[rows] = log_mass, distances, moments[:, 1 : p + 1]
        y, weights = cells.y[rows], cells.weights[rows] * trust[rows]
        latent += cells.weights[rows] @ moments
        moments *= weights[:, None]
        totals += cells.seen[rows].T @ moments
        cross += moments[:, basis.terms].T @ y
        square += weights @ (y * y)
    loglik -= cells.seen @ np.log(2 * math.pi * surface.noise) / 2
    if surface.heavy:
        loglik += tail_term(cells.seen.sum(axis=1), trust)
    gram = totals[:, basis.products]
    return Expectations(loglik, trust, distance, means, gram, cross, square, latent / latent[0])


def earned_trust(surface: Surface, cells: Cells) -> Floats:
    """Student t noise is normal noise with a random precision for each row: its posterior mean."""
    trust, counts = np.ones(len(cells.y)), cells.seen.sum(axis=1)
    for _ in range(_TRUST_UPDATES * surface.heavy):
        for rows, _, _, distance in moments_by_chunk(surface, cells, trust):
            trust[rows] = trust_at(counts[rows], distance)
    return trust


def trust_at(counts: Floats, distance: Floats) -> Floats:
    return (TAIL_DF + counts) / (TAIL_DF + distance)


def tail_term(counts: Floats, trust: Floats) -> Floats:
    """What a row's random precision adds to the bound on its log-likelihood."""
    shape, prior = (TAIL_DF + counts) / 2, TAIL_DF / 2
    constant = prior * math.log(prior) - math.lgamma(prior)
    return gammaln(shape) + shape * (1 - np.log(shape / trust)) - prior * trust + constant


def moments_of(surface: Surface, cells: Cells) -> Iterator[tuple[slice, Floats]]:
    """The rows' posterior moments, a few rows at a time."""
    for rows, _, moments, _ in moments_by_chunk(surface, cells, earned_trust(surface, cells)):
        yield rows, moments
