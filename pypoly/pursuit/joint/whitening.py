"""Several Gaussian responses, mixed so that their noise is independent."""

import numpy as np

from pypoly._core.types import Floats


def emphasis(importance: Floats) -> Floats:
    """The matrix that weights the responses. It has an inverse, so one of weight 0 is predicted."""
    return np.diag(np.sqrt(np.maximum(importance / importance.max(), 1e-6)))


def whitening(residual: Floats, weight: Floats, importance: Floats) -> tuple[Floats, float]:
    """A matrix that gives the responses independent noise of variances `importance`, roughly.

    Also return how many independent responses the result is worth: fewer than there are, if some
    are unimportant or repeat others.
    """
    n, q = residual.shape
    covariance = residual.T @ (residual * weight[:, None]) / weight.sum()
    covariance += 1e-12 * np.eye(q)
    deviation = np.sqrt(covariance.diagonal() + 1e-4)  # an exact response must not drown the rest
    shrunk = (n * covariance / np.outer(deviation, deviation) + q * np.eye(q)) / (n + q)
    values, vectors = np.linalg.eigh(shrunk)
    root = (vectors / np.sqrt(values)) @ vectors.T
    matrix = root / deviation[:, None] @ emphasis(importance)
    left = matrix.T @ covariance @ matrix
    return matrix, float(np.trace(left) ** 2 / np.sum(left**2))
