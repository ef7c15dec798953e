"""Where a new ridge might point: many directions compete, each alone, to fit the residuals."""

import itertools

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.pursuit.joint import splines
from pypoly.pursuit.joint.solver.model import Model
from pypoly.pursuit.joint.terms.basis import modes
from pypoly.pursuit.joint.terms.making import FIRST_SIZE, reach

_RANDOM = 40
_SLICES = 8
_RIDGE = 0.01  # keeps whitening from blowing up directions in which the predictors barely vary
_HEATS = ((0, 10), (3, 3), (8, 1))  # steps that the candidates take, and how many then survive
_ROWS = 5000  # that judge the heats
_CELLS = 1 << 18  # of features held at a time
_MODES = 10  # in a candidate's curve
_WILDEST = 2.5  # a residual counts as at most so many root mean squares


def scout(model: Model, columns: Ints, rng: np.random.Generator | None) -> tuple[Floats, Floats]:
    """The direction among `columns`, of variance 1, and the loading of the most promising ridge.

    With no `rng` nothing is searched: the direction is that of least squares.
    """
    problem = model.problem
    z = problem.z[columns].astype(float, copy=False)
    correlation = problem.correlation[np.ix_(columns, columns)]
    residual, weight = _working_residuals(model)
    loadings = np.linalg.eigh(residual.T @ (residual * weight[:, None]))[1].T[::-1]
    loadings = loadings[: min(3, int(np.ceil(problem.responses - 0.01)))]
    loadings *= np.where(loadings @ np.sqrt(2 + np.arange(loadings.shape[1])) < 0, -1, 1)[:, None]
    targets = loadings @ residual.T
    so_far = loadings @ (model.state.link - model.state.link[0]).T
    directions, which = _candidates(z, correlation, weight, targets, so_far, rng)
    if rng is None:
        return directions[0], loadings[which[0]]
    some = slice(None, None, len(weight) // _ROWS + 1)
    heat = _Heat(np.ascontiguousarray(z[:, some]), weight[some], targets[:, some], correlation)
    batch = max(_CELLS // (len(heat.root) * 16), 1)
    for steps, survivors in _HEATS:
        cuts = range(batch, len(which), batch)
        batches = np.split(directions, cuts), np.split(which, cuts), itertools.repeat(steps)
        turned, losses = zip(*problem.map(heat.run, *batches), strict=True)
        best = np.argsort(np.concatenate(losses), kind="stable")[:survivors]
        directions, which = np.vstack(turned)[best], which[best]
    return directions[0], loadings[which[0]]


def _candidates(
    z: Floats,
    correlation: Floats,
    weight: Floats,
    targets: Floats,
    so_far: Floats,
    rng: np.random.Generator | None,
) -> tuple[Floats, Ints]:
    """Directions of variance 1, that of least squares first, and which target each is to fit.

    That of the fit `so_far` is among them, since a ridge along it learns the link.
    """
    whiten = _whitener(correlation)
    white = whiten @ z
    found = [_informed(white, target, weight) @ whiten for target in targets]
    trend = (so_far - np.average(so_far, 1, weight)[:, None]) * weight @ white.T @ whiten
    random = rng.standard_normal((_RANDOM, len(z))) if rng else np.zeros((0, len(z)))
    blind = np.vstack([trend, np.eye(len(z)), random @ whiten])
    directions = np.vstack([*found, blind])
    which = np.r_[np.repeat(range(len(found)), len(found[0])), np.arange(len(blind)) % len(found)]
    spread = _spread(directions, correlation)
    usable = spread > 1e-6 * np.linalg.norm(directions, axis=1)
    return directions[usable] / spread[usable, None], which[usable]


def _working_residuals(model: Model) -> tuple[Floats, Floats]:
    """Residuals on the scale of the link, with outliers drawn in, and their weights of mean 1."""
    weight = model.root**2 if model.root.ndim == 1 else np.mean(model.root**2, axis=(0, 2))
    weight += 0.01 * weight.mean()
    pearson = model.state.score / np.sqrt(weight)[:, None]
    bound = _WILDEST * np.sqrt(np.mean(pearson**2)) + 1e-100
    weight /= weight.mean()
    return pearson.clip(-bound, bound) * (_WILDEST / bound) / np.sqrt(weight)[:, None], weight


def _spread(directions: Floats, correlation: Floats) -> Floats:
    return np.sqrt(np.abs(np.sum(directions @ correlation * directions, axis=1)))


def _whitener(correlation: Floats) -> Floats:
    """A symmetric matrix that makes the predictors nearly uncorrelated."""
    values, vectors = np.linalg.eigh(correlation)
    values = np.maximum(values, 0)
    return (vectors * np.sqrt(values) / (values + _RIDGE)) @ vectors.T


def _informed(white: Floats, residual: Floats, weight: Floats) -> Floats:
    """Least squares, the principal Hessian directions, and sliced inverse regression."""
    slope = white @ (weight * residual) / len(weight)
    values, vectors = np.linalg.eigh((white * (weight * (residual - slope @ white))) @ white.T)
    hessian = vectors.T[np.argsort(-np.abs(values))[:4]]
    slices = np.array_split(np.argsort(residual, kind="stable"), min(_SLICES, len(residual)))
    means = np.array([white[:, rows] @ weight[rows] for rows in slices])
    inverse = np.linalg.eigh(means.T @ means)[1].T[::-1][:2]
    return np.vstack([slope, hessian, inverse])


class _Heat:
    """Gauss–Newton for many single ridges at once, under one fixed penalty."""

    def __init__(self, z: Floats, weight: Floats, targets: Floats, correlation: Floats) -> None:
        self.z, self.root, self.correlation = z, np.sqrt(weight), correlation
        self.targets, self.reach = targets * self.root, reach(len(weight))
        matrix, roughness = modes(FIRST_SIZE, 3)
        self.matrix = np.column_stack([np.ones(len(matrix)), matrix[:, :_MODES]])
        self.penalty = np.diag(np.r_[1e-9, [0.1, 1.0, 3.0] @ roughness[:, :_MODES]])

    def run(self, directions: Floats, which: Ints, steps: int) -> tuple[Floats, Floats]:
        """The directions after some steps, and their penalised sums of squares."""
        loss, step = self._try(directions, which, steps > 0)
        for left in reversed(range(steps)):
            trial = directions + step
            trial /= _spread(trial, self.correlation)[:, None]
            new_loss, new_step = self._try(trial, which, left > 0)
            better = (new_loss < loss)[:, None]
            directions = np.where(better, trial, directions)
            step, before, loss = np.where(better, new_step, step / 4), loss, np.fmin(loss, new_loss)
            if better.all() and (before - loss).max() < 0.1:
                break
        return directions, loss

    def _try(self, directions: Floats, which: Ints, turn: bool) -> tuple[Floats, Floats]:
        (count, p), (size, k), n = directions.shape, self.matrix.shape, len(self.root)
        position = directions @ self.z
        low = position.min(axis=1, keepdims=True).clip(-self.reach, -1e-3)
        high = position.max(axis=1, keepdims=True).clip(1e-3, self.reach)
        position = (position.clip(low, high) - low) * (rate := (size - 3) / (high - low))
        rows = np.empty((count, k + p * turn, n))
        for c in range(count):
            splines.expand(position[c], self.matrix, rows[c, :k])
        basis, target = rows[:, :k], self.targets[which][:, :, None]
        basis *= self.root
        moments = basis @ target
        spline = np.linalg.solve(basis @ basis.transpose(0, 2, 1) + self.penalty, moments)
        loss = -np.sum(spline * moments, axis=(1, 2))
        loss += p * np.sum(directions**2, axis=1)
        if not turn:
            return loss, 0 * directions
        value, slope = np.empty((2, count, n))
        for c in range(count):
            splines.evaluate(position[c], self.matrix @ spline[c, :, 0], value[c], slope[c])
        np.multiply((slope * rate * self.root)[:, None], self.z, out=rows[:, k:])
        hessian = rows @ rows.transpose(0, 2, 1)
        normal = directions @ self.correlation
        stiffness = 1e3 * np.trace(hessian, axis1=1, axis2=2)[:, None, None]
        hessian[:, :k, :k] += self.penalty
        hessian[:, k:, k:] += p * np.eye(p) + stiffness * normal[:, None] * normal[:, :, None]
        gradient = rows @ (target - (value * self.root)[:, :, None])
        gradient[:, :k] = 0.0  # the curves have just been solved for
        gradient[:, k:, 0] -= p * directions
        return loss, np.linalg.solve(hessian, gradient)[:, k:, 0]
