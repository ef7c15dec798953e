"""The loadings at given scores: least squares of the data on the terms."""

from typing import NamedTuple

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.components.least_squares import kernels
from pypoly.components.linalg import orthonormalise, sum_of_squares


class Regression(NamedTuple):
    """Scores of mean square 1, which keeps high powers well scaled, and what follows from them."""

    x: Floats  # n × p
    basis: Floats  # n × q: the terms times `whitener`, orthonormal but for a ridge
    whitener: Floats  # q × q, upper triangular
    along: Floats  # q × m: the coefficients of the basis
    coef: Floats  # q × m: those of the terms, the intercepts first
    loss: float  # with the ridge penalty

    @property
    def leverage(self) -> Floats:
        return np.einsum("ij,ij->i", self.basis, self.basis)

    def residuals(self, y: Floats) -> Floats:
        """What is left of the data. It is not stored, since a search holds many fits."""
        return _residuals(y, self.basis, self.along)


def regress(x: Floats, y: Floats, powers: Ints, penalty: Floats | None = None) -> Regression | None:
    """Fit `y` at the scores `x`, or return None if their terms are linearly dependent.

    `penalty` adds ``n * penalty[r]`` times the squared coefficients of term r to the loss.
    """
    n, x = len(x), np.ascontiguousarray(x)
    terms = kernels.evaluate_terms(x, powers)
    if penalty is not None:
        terms = np.vstack([terms, np.diag(np.sqrt(n * penalty))])
    factors = orthonormalise(terms)
    if factors is None:
        return None
    basis, whitener = factors[0][:n], factors[1]
    along = basis.T.dot(y)
    coef, loss = whitener.dot(along), sum_of_squares(_residuals(y, basis, along))
    if penalty is not None:
        loss += n * float(penalty @ (coef * coef).sum(axis=1))
    return Regression(x, basis, whitener, along, coef, loss)


def _residuals(y: Floats, basis: Floats, along: Floats) -> Floats:
    fitted = basis.dot(along)
    return np.subtract(y, fitted, out=fitted)


def surface(x: Floats, coef: Floats, powers: Ints) -> Floats:
    """The fitted values at any scores."""
    return kernels.evaluate_terms(np.ascontiguousarray(x), powers).dot(coef)


def span(coef: Floats, y: Floats) -> tuple[Floats, Floats]:
    """`coef` and `y` in at most q coordinates: the rest of `y` is out of the surface's reach."""
    if coef.shape[1] > len(coef):
        axes = np.linalg.qr(coef.T)[0]
        coef, y = coef @ axes, y @ axes
    return np.ascontiguousarray(coef), np.ascontiguousarray(y)


def score_gradient(fit: Regression, resid: Floats, powers: Ints) -> Floats:
    """The gradient in the scores of ‖resid‖², where `resid` is a constant minus the fit."""
    coef, target = span(fit.coef, resid + surface(fit.x, fit.coef, powers))
    return -2.0 * kernels.differentiate(fit.x, target, coef, powers)[0]


def unit_coef(coef: Floats, powers: Ints, n: int) -> Floats:
    """The coefficients for scores with X′X = I, from those for X′X = nI."""
    return coef * (float(n) ** (powers.sum(axis=1) / 2))[:, None]
