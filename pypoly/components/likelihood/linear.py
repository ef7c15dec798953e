"""Linear patterns: probabilistic PCA, and factor analysis by maximum likelihood."""

from dataclasses import replace

import numpy as np

from pypoly._core.types import Floats
from pypoly.components.likelihood.ascent import Point, ascend, evaluate
from pypoly.components.likelihood.posterior import LEAST_NOISE, Surface
from pypoly.components.likelihood.priors import SurfaceTask, first_prior
from pypoly.components.linalg import polar

_LEAST_UNIQUENESS = 0.005  # as in R's factanal
_NOISY = 0.01  # with a smaller share of noise in all, uniquenesses may fall lower
_LEAST_SIGNAL = 1e-6  # keeps a component that explains nothing from having no scores at all


def fit_linear(
    task: SurfaceTask, start: Floats | None = None, rounds: int = 100, steps: int = 20
) -> Point:
    """The optimum, sought from the unique variances `start`. Gaps or a ridge need an ascent."""
    cells, basis = task.cells, task.basis
    (q, p), shares = basis.powers.shape, cells.weights / cells.weights.sum()
    mean = cells.weights @ cells.y / task.counts * (q > p)
    rows = (cells.y - mean) * cells.seen * np.sqrt(shares[:, None] / (shares @ cells.seen))
    root = np.asarray(np.linalg.qr(rows, mode="r"))
    noise, converged = np.full(len(mean), _left_over(root, p)), True
    if task.unique:
        share = min(_left_over(root, p) / _NOISY, 1.0)
        task = replace(task, least_noise=max(_LEAST_UNIQUENESS * share**3, LEAST_NOISE))
        noise, converged = _uniquenesses(root, p, task.least_noise, start)
    values, axes = _leading(root, noise, p)
    loadings = np.sqrt(np.maximum(values - 1, _LEAST_SIGNAL))[:, None] * axes * np.sqrt(noise)
    coef = basis.powers @ loadings + np.outer(basis.degrees == 0, mean)
    surface = Surface(basis, coef, noise, np.zeros((len(noise), q, q)))
    point = evaluate(task, surface, first_prior(basis))
    if cells.seen.all() and not task.ridge.any():
        return point._replace(converged=converged)
    return ascend(task, point, rounds, steps, tolerance=1e-9)


def _leading(root: Floats, noise: Floats, p: int) -> tuple[Floats, Floats]:
    """The first eigenvalues and eigenvectors of the covariance `root`′`root`, in units of noise."""
    _, values, axes = polar(root / np.sqrt(noise))
    return values[:p] ** 2, axes[:p]


def _left_over(root: Floats, p: int) -> float:
    """The mean variance in the directions past the first `p`."""
    return max(np.sum(polar(root).values[p:] ** 2) / (root.shape[1] - p), LEAST_NOISE)


def _uniquenesses(root: Floats, p: int, least: float, start: Floats | None) -> tuple[Floats, bool]:
    """Maximise the likelihood with the loadings profiled out, by default from Jöreskog's start."""
    from scipy.optimize import minimize

    variances = np.einsum("ij,ij->j", root, root)

    def objective(logs: Floats) -> tuple[float, Floats]:
        noise = np.exp(logs)
        values, axes = _leading(root, noise, p)
        values = np.maximum(values, 1)
        loss = np.sum(logs + variances / noise) + np.sum(np.log(values) - values)
        return loss, 1 - variances / noise + (values - 1) @ axes**2

    if start is None:
        _, values, axes = polar(root)
        full = len(values) == len(variances) and values[-1] > 1e-6
        start = (1 - p / 2 / len(variances)) * (1 / (values**-2.0 @ axes**2) if full else variances)
    logs = np.log(np.maximum(start, least))
    bounds = [(np.log(least), np.log(max(2 * variance, least))) for variance in variances]
    options = {"ftol": 1e-15, "gtol": 1e-9, "maxiter": 1000}
    result = minimize(objective, logs, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return np.exp(result.x), result.status != 1
