"""Simple structure: the change of components that makes the linear loadings easy to read."""

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.components.basis import PatternBasis, basis_of
from pypoly.components.linalg import polar

ROTATIONS = ("varimax", "oblimin")
_MOST_STEPS = 2000


def allows_rotation(powers: Ints) -> bool:
    """Whether there are linear loadings to turn, and the terms are the same in any rotation."""
    basis = basis_of(powers)
    return powers.shape[1] > 1 and basis.symmetry.rotates and 1 in basis.degrees


def conventional(basis: PatternBasis, x: Floats, coef: Floats, rotation: str | None) -> Floats:
    """The map T for which ``x @ T`` are the scores to report, given their coefficients."""
    turn = basis.symmetry.orientation(x, coef)
    if rotation is None:
        return turn
    turn = _rotated(basis, coef, rotation, turn)
    loadings = np.linalg.solve(turn, _linear(basis, coef))
    largest = loadings[np.arange(len(turn)), np.abs(loadings).argmax(axis=1)]
    return (turn * np.where(largest < 0, -1, 1))[:, np.argsort(-np.sum(loadings**2, axis=1))]


def matched(
    basis: PatternBasis, coef: Floats, rotation: str | None, near: Floats, like: Floats
) -> Floats:
    """The conventional map for a refit, in the order and signs of the fit's.

    The fit has the coefficients `like` and the map `near`.
    """
    from scipy.optimize import linear_sum_assignment

    turn = near
    if rotation is not None:
        turn = _rotated(basis, coef, rotation, near)
    elif basis.symmetry.turning_groups:
        turn = basis.symmetry.orientation(np.zeros((1, len(near))), coef)
    else:
        return turn
    ours, theirs = (np.linalg.solve(t, _linear(basis, c)) for t, c in ((turn, coef), (near, like)))
    agreement = theirs @ ours.T + 1e-12 * near.T @ turn  # a component may have no linear term
    places, order = linear_sum_assignment(np.abs(agreement), maximize=True)
    return turn[:, order] * np.where(agreement[places, order] < 0, -1, 1)


def _linear(basis: PatternBasis, coef: Floats) -> Floats:
    """The p × m coefficients of the components themselves, on a scale of 1."""
    linear = basis.powers[basis.degrees == 1].T @ coef[basis.degrees == 1]
    return linear / (np.abs(linear).max(initial=0.0) or 1.0)


def _rotated(basis: PatternBasis, coef: Floats, rotation: str, turn: Floats) -> Floats:
    loadings = _linear(basis, coef).T
    return _varimax(loadings, turn) if rotation == "varimax" else _oblimin(loadings, turn)


def _varimax(loadings: Floats, turn: Floats) -> Floats:
    """Kaiser's criterion on rows of length 1, by repeated projection of its gradient."""
    rows = loadings / np.maximum(np.linalg.norm(loadings, axis=1, keepdims=True), 1e-12)
    for _ in range(_MOST_STEPS):
        z, last = rows @ turn, turn
        gradient = rows.T @ (z * (z * z - np.mean(z * z, axis=0)))
        turn = polar(
            gradient + len(rows) / len(turn) / 2 * turn
        ).orthonormal  # damped, or it cycles
        if np.abs(turn - last).max() < 1e-11:
            break
    return turn


def _oblimin(loadings: Floats, turn: Floats) -> Floats:
    """Direct quartimin: the least sum of products of squared loadings, for columns of length 1."""
    from scipy.optimize import minimize

    def objective(flat: Floats) -> tuple[float, Floats]:
        lengths = np.linalg.norm(flat.reshape(turn.shape), axis=0)
        unit = flat.reshape(turn.shape) / lengths
        inverse = np.linalg.inv(unit)
        z = loadings @ inverse.T
        others = np.sum(z * z, axis=1, keepdims=True) - z * z
        gradient = -(z.T @ (z * others) @ inverse).T
        gradient -= unit * np.sum(unit * gradient, axis=0)
        return np.sum(z * z * others) / 4, (gradient / lengths).ravel()

    options = {"gtol": 1e-9, "maxiter": _MOST_STEPS}
    best = minimize(objective, turn.ravel(), jac=True, method="BFGS", options=options).x
    return best.reshape(turn.shape) / np.linalg.norm(best.reshape(turn.shape), axis=0)
