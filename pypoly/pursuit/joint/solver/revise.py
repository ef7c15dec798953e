"""Changes to a fitted model: one more ridge, or finer curves."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pypoly._core.types import Ints
from pypoly.pursuit.joint.solver.evidence import Judged
from pypoly.pursuit.joint.solver.model import Model
from pypoly.pursuit.joint.solver.newton import refine
from pypoly.pursuit.joint.solver.scout import scout
from pypoly.pursuit.joint.terms import making
from pypoly.pursuit.joint.terms.base import SEARCHED, Piece
from pypoly.pursuit.joint.terms.smooth import Smooth

_CLEAR_GAIN = 2.0  # in the criterion, for a change of basis to be kept
_CRAMPED = 0.65  # the share of its freedom that a curve uses before it is given more
_MOST_SPLINES = 39  # in a curve that may be given more
_MOST_COSINES = 34


def refit(model: Model, pieces: Sequence[Piece], **options: Any) -> Model:
    """Other terms, fitted to the model's rows."""
    return refine(model.problem, pieces, model.family, **options)


def with_ridge(
    model: Model,
    columns: Ints,
    rng: np.random.Generator | None,
    shape: str | None = None,
    origin: int = SEARCHED,
) -> Model:
    """The model refitted with the most promising ridge in some columns.

    With no `rng`, the ridge is held to a straight line.
    """
    z, (direction, loading) = model.problem.z, scout(model, columns, rng)
    if shape in ("increasing", "decreasing"):
        rises = direction @ z[columns] @ model.state.score[:, 0] > 0
        direction = direction if rises == (shape == "increasing") else -direction
    ridge = making.ridge(z, columns, direction, loading, model.information, model.dispersion, shape)
    ridge = making.straightened(ridge, len(model.problem)) if rng is None else ridge
    # Penalties are held at first: re-estimated at a poor direction, they would flatten the curve.
    model = refit(model, [*model.pieces, replace(ridge, origin=origin)], held=4, steps=4)
    return refit(model, _reknotted(model))


def _reknotted(model: Model) -> list[Piece]:
    z = model.problem.z
    return [
        making.reknotted(piece, z) if isinstance(piece, Smooth) and piece.axis is None else piece
        for piece in model.pieces
    ]


def enriched(judged: Judged) -> Judged:
    """Give more splines to curves that use most of their freedom, while that pays."""
    while not judged.model.exact:
        model = judged.model
        pieces = [_finer(model, piece, place) for piece, place in model.layout]
        if all(new is old for new, old in zip(pieces, model.pieces, strict=True)):
            break
        finer = Judged(refit(model, pieces))
        if finer.gain(judged) < _CLEAR_GAIN:
            break
        judged = finer
    return judged


def _finer(model: Model, piece: Piece, place: slice) -> Piece:
    if not isinstance(piece, Smooth):
        return piece
    z, size = model.problem.z, len(piece.basis.matrix)
    if model.determined[place][: piece.linear].sum() < _CRAMPED * (piece.linear + 1):
        return piece
    if piece.kind == "ridge":
        return making.reknotted(piece, z, finer=True) if size < _MOST_SPLINES else piece
    column, count, scale = int(piece.columns[0]), piece.basis.matrix.shape[1], model.information
    if piece.origin != SEARCHED:
        sign, even = piece.direction[0], piece.basis.even
        finer = making.spline(
            z, column, sign, piece.loading, scale, piece.shape, 2 * size - 3, even
        )
        return making.carried(piece, finer, z) if size < _MOST_SPLINES else piece
    finer = making.curve(z, column, piece.loading, scale, min(2 * count + 2, _MOST_COSINES))
    if finer.linear <= piece.linear:
        return piece
    return making.carried(piece, finer.with_state(finer.theta, piece.weights), z)
