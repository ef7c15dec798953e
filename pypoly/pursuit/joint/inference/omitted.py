"""What a search left out may still be there, and then it is part of the mean's error."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.pursuit.joint.inference.regressors import least_ridge
from pypoly.pursuit.joint.layout import Layout
from pypoly.pursuit.joint.solver.newton import Model
from pypoly.pursuit.joint.splines import rank_breaks
from pypoly.pursuit.joint.terms.base import SEARCHED, Piece
from pypoly.pursuit.joint.terms.basis import Basis, modes
from pypoly.pursuit.joint.terms.smooth import Smooth
from pypoly.pursuit.joint.terms.straight import Straight

_SPLINES = 5


class Omitted(NamedTuple):
    """A term of size 0, and what the residuals suggest of its true coefficients."""

    piece: Piece
    follow: Floats  # how the model's own parameters would fall as they rise
    squares: Floats  # the expected products of the coefficients
    penalty: Floats  # their prior precision, times the dispersion


def omitted(model: Model, inverse: Floats, columns: Ints) -> list[Omitted]:
    """The terms that a search of `columns` would have added next, if the residuals hint at them.

    They are slopes for the columns that it dropped, and bends along the columns' trend. A ridge
    already has both.
    """
    ridges = [piece for piece in model.pieces if piece.kind == "ridge" and piece.origin == SEARCHED]
    if ridges or not len(columns) or model.problem.y.shape[1] > 1 or model.exact:
        return []
    found = (_weigh(piece, model, inverse) for piece in _candidates(model, columns))
    return [one for one in found if one]


def _candidates(model: Model, columns: Ints) -> list[Piece]:
    used = [
        j for piece in model.pieces if isinstance(piece, Smooth | Straight) for j in piece.columns
    ]
    dropped, pieces = np.setdiff1d(columns, used), list[Piece]()
    if len(dropped):
        pieces.append(Straight(np.zeros(len(dropped)), None, SEARCHED, dropped, np.ones(1)))
    z, correlation = model.problem.z[columns], model.problem.correlation[np.ix_(columns, columns)]
    link = model.state.link[:, 0] - (0 if model.problem.offset is None else model.problem.offset)
    ridge = max(least_ridge(*z.shape[::-1]), 1e-3) * np.eye(len(columns))
    axis = np.linalg.solve(correlation + ridge, z @ (link - link.mean()) / len(link))
    if (size := axis @ correlation @ axis) > 1e-12:
        points = (axis := axis / np.sqrt(size)) @ z
        basis = Basis.centred(points, rank_breaks(points, 8, 0.5), modes(_SPLINES, 2)[0], False)
        basis = replace(basis, held=tuple(basis.breaks[[0, -1]].tolist()))
        pieces.append(Smooth(np.zeros(len(basis)), None, SEARCHED, columns, basis, axis))
    return pieces


def _weigh(piece: Piece, model: Model, inverse: Floats) -> Omitted | None:
    """The prior's variance is James and Stein's: what the score's χ² has beyond chance."""
    layout, z = Layout([piece]), model.problem.z

    def work(rows: slice, features: Floats, root: Floats) -> Floats:
        own = layout.features(z[:, rows].astype(float), piece.theta)
        both = np.vstack([features, own]) * root**2
        return own @ np.vstack([both, model.state.score[rows, 0]]).T

    cross, own, score = np.split(sum(model.over_blocks(work)), [len(inverse), -1], axis=1)
    follow = inverse @ cross.T
    values, vectors = np.linalg.eigh(own - cross @ follow)
    kept = values > 0.01 * own.diagonal().mean()  # the model has the rest
    root = vectors[:, kept] / np.sqrt(values[kept])
    whitened = root.T @ score
    statistic, chance = np.sum(whitened**2) / model.dispersion, max(kept.sum() - 2, kept.sum() / 2)
    if statistic <= chance:
        return None
    share = 1 - chance / statistic
    estimate = share * root @ whitened
    squares = share * model.dispersion * root @ root.T + estimate @ estimate.T
    return Omitted(piece, follow, squares, own * (1 - share) / share)
