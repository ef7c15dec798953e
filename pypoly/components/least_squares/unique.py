"""Unique factors: minimise SSQ(Y − ΦB′ − UD), with U orthonormal, U′Φ = 0 and D diagonal.

With E the residual of Y on the terms Φ, the best U is the Procrustes map of ED. That leaves a
smooth function of the scores and D. With linear terms this is matrix decomposition factor
analysis (MDFA).
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.components.least_squares.regression import regress, score_gradient
from pypoly.components.linalg import polar, sum_of_squares

_MOST_STEPS = 5000
_FACTOR_STARTS = 4
_EXACT = 1e-17  # as a tolerance: go on to the limit of precision


class UniqueFit(NamedTuple):
    """Scores with X′X = nI, and the diagonal of D."""

    x: Floats
    d: Floats
    loss: float
    converged: bool


def misfit(resid: Floats, d: Floats) -> tuple[Floats, Floats]:
    """E − UD at the best U, and the gradient in `d` of its sum of squares."""
    u = polar(resid * d).orthonormal
    left = resid - u * d
    return left, -2.0 * np.einsum("ij,ij->j", u, left)


def best_uniqueness(resid: Floats) -> Floats:
    """The best diagonal of D for the residuals E. The loss is convex in its squares."""
    size = np.abs(resid).max()
    if size == 0:
        return np.zeros(resid.shape[1])
    root = np.asarray(np.linalg.qr(resid / size, mode="r"))  # the loss depends on E′E alone
    length = math.sqrt(sum_of_squares(root))
    root /= length

    def objective(d: Floats) -> tuple[float, Floats]:
        left, gradient = misfit(root, d)
        return sum_of_squares(left), gradient

    return np.abs(_minimise(objective, np.linalg.norm(root, axis=0))[0]) * (size * length)


def fit_unique(
    y: Floats, powers: Ints, x: Floats, d: Floats, tolerance: float = _EXACT
) -> UniqueFit:
    """Descend from `x` and `d`, until a step gains under `tolerance` of the sum of squares."""
    (n, p), size = x.shape, math.sqrt(sum_of_squares(y))
    y, root_n = y / size, math.sqrt(n)

    def objective(packed: Floats) -> tuple[float, Floats]:
        parts = polar(packed[: n * p].reshape(n, p))
        fit = regress(parts.orthonormal * root_n, y, powers) if parts.full_rank else None
        if fit is None:
            return 2.0, np.zeros_like(packed)  # above any loss, so the line search backs off
        left, in_d = misfit(fit.residuals(y), packed[n * p :])
        in_x = parts.pull_back(score_gradient(fit, left, powers) * root_n)
        return sum_of_squares(left), np.concatenate([in_x.ravel(), in_d])

    start = np.concatenate([polar(x).orthonormal.ravel(), d / size])
    packed, loss, converged = _minimise(objective, start, tolerance)
    x = polar(packed[: n * p].reshape(n, p)).orthonormal * root_n
    return UniqueFit(x, np.abs(packed[n * p :]) * size, loss * size**2, converged)


def factor_analysis(y: Floats, k: int, intercept: bool, rng: np.random.Generator) -> UniqueFit:
    """MDFA with `k` factors of `y`, which is centred if there is an `intercept`.

    It is solved on the m + k rows that matter: a root of Y′Y, and k directions that the data do
    not reach. Those directions are arbitrary, which is the indeterminacy of factor scores.
    """
    n, m = y.shape
    columns = np.column_stack([np.ones((n, int(intercept))), y, rng.standard_normal((n, k))])
    frame = np.linalg.qr(columns)[0][:, int(intercept) :]
    small, linear = frame.T @ y, np.eye(k, dtype=np.int64)
    linear.flags.writeable = False  # like all exponents, or the kernels would compile again
    lengths = np.linalg.norm(small, axis=0)
    principal = polar(small).left[:, :k] + 0.5 * np.eye(m + k)[:, m:]
    starts = [principal, *rng.standard_normal((_FACTOR_STARTS - 1, m + k, k))]
    best = min((fit_unique(small, linear, x, lengths / 2) for x in starts), key=lambda f: f.loss)
    return best._replace(x=frame @ best.x * math.sqrt(n / (m + k)))


def precision_weights(d: Floats, lengths: Floats) -> Floats:
    """1 / d, but for the variables (of the given `lengths`) that have almost no unique part."""
    floored = np.maximum(d, 0.02 * lengths)
    return np.divide(1.0, floored, out=np.zeros_like(d), where=floored > 0)


def identified_factors(m: int) -> int:
    """The most factors with no more parameters than m variables have covariances (Ledermann)."""
    return math.floor((2 * m + 1 - math.sqrt(8 * m + 1)) / 2)


def _minimise(
    objective: Callable[[Floats], tuple[float, Floats]], start: Floats, tolerance: float = _EXACT
) -> tuple[Floats, float, bool]:
    """L-BFGS, for a loss on the scale of 1."""
    from scipy.optimize import minimize

    options = {"ftol": tolerance, "gtol": 1e-11, "maxiter": _MOST_STEPS, "maxfun": 2 * _MOST_STEPS}
    result = minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
    return result.x, result.fun, bool(np.linalg.norm(result.jac) < 1e-3)
