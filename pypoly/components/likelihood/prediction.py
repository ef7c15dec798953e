"""What a fitted surface says about rows: their scores, and the cells that they lack."""

import numpy as np

from pypoly._core.types import Floats
from pypoly.components.likelihood.posterior import Cells, Surface, moments_of

_MOST_PASSES = 12
_LEEWAY = 3.0  # standard deviations


def score_moments(surface: Surface, cells: Cells) -> tuple[Floats, Floats]:
    """The posterior means (n × p) and covariances (n × p × p) of the rows' scores."""
    n, squares = len(cells.y), surface.basis.squares
    means, second = np.empty((n, len(squares))), np.empty((n, *squares.shape))
    for rows, moments in moments_of(surface, cells):
        means[rows], second[rows] = moments[:, 1 : len(squares) + 1], moments[:, squares]
    return means, second - means[:, :, None] * means[:, None]


def expected_cells(surface: Surface, cells: Cells, training: Cells) -> Floats:
    """The posterior mean of the surface, for each row and variable.

    Polynomials run wild past the data. So a curved surface's value outside the range of the
    `training` cells is drawn back to it, as far as its own uncertainty allows.
    """
    means, squares = np.empty(cells.y.shape), surface.squares().T
    low, high = (
        pick(training.y, axis=0, where=training.seen > 0, initial=start)
        for pick, start in ((np.min, np.inf), (np.max, -np.inf))
    )
    for rows, moments in moments_of(surface, cells):
        mean = moments[:, surface.basis.terms] @ surface.coef
        if not surface.basis.linear:
            leeway = _LEEWAY * np.sqrt(np.maximum(moments @ squares - mean**2, 0) + surface.noise)
            mean += np.clip(np.clip(mean, low, high) - mean, -leeway, leeway)
        means[rows] = mean
    return means


def held_out_errors(surface: Surface, cells: Cells, training: Cells) -> Floats:
    """The squared error of each observed cell, when it is predicted from the rest of its row.

    With many variables, several cells of a row are hidden at once.
    """
    errors, m = np.empty(cells.y.shape), cells.y.shape[1]
    for first in range(min(m, _MOST_PASSES)):
        hidden = np.arange(m) % _MOST_PASSES == first
        rest = Cells(cells.y * ~hidden, cells.seen * ~hidden, cells.weights)
        errors[:, hidden] = (expected_cells(surface, rest, training) - cells.y)[:, hidden] ** 2
    return errors * cells.seen
