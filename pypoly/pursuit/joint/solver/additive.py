"""Putting in, and taking out, the search's straight terms and curves of single predictors.

With one response, a predictor's slope belongs to its curve if it has one, and otherwise to the
straight term. So a curve shows the whole of a predictor's additive effect.
"""

from dataclasses import replace

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.pursuit.joint.solver.evidence import Judged, best
from pypoly.pursuit.joint.solver.model import Model
from pypoly.pursuit.joint.solver.revise import refit
from pypoly.pursuit.joint.terms import making
from pypoly.pursuit.joint.terms.base import Piece
from pypoly.pursuit.joint.terms.smooth import Smooth
from pypoly.pursuit.joint.terms.straight import Straight

_STRAIGHT, _ALIGNED = 1.5, 0.97  # a ridge's edf, and the largest entry of its direction
_PROMISING = 7.0  # chance gives about 3
_CURVE_PARAMETERS = 600  # at most, in all the curves that are tried


def with_lines(model: Model, columns: Ints, loadings: Floats) -> Model:
    """The model refitted with a slope for each column, along each loading."""
    if len(loadings) == 1:
        columns = _uncurved(model, columns)
    lines = [making.straight(columns, loading, model.information) for loading in loadings]
    others = [piece for piece in model.pieces if piece not in model.searched("linear")]
    return refit(model, others + lines) if len(columns) else model


def with_curves(model: Model, columns: Ints, loading: Floats, screen: bool) -> Model:
    """The model refitted with a curve for each column that has more than two values.

    With `screen`, only those are tried that the residuals speak for.
    """
    z, several = model.problem.z, len(loading) > 1
    curves = [
        making.curve(z, j, loading, model.information)
        for j in _uncurved(model, columns).tolist()
        if ((z[j] > z[j].min()) & (z[j] < z[j].max())).any()
    ]
    room = max(_CURVE_PARAMETERS // (making.FIRST_COSINES + 2 * len(loading)), 1)
    if several or screen or len(curves) > room:
        curves = _aimed(model, curves, _PROMISING * screen)[:room]
    if not curves:
        return model
    if several:
        return refit(model, [*model.pieces, *curves], held=1)
    (line,) = model.searched("linear")
    assert isinstance(line, Straight)
    place, pieces = {j: k for k, j in enumerate(line.columns.tolist())}, []
    for curve in curves:
        k = place.pop(int(curve.columns[0]))
        theta, weight = curve.theta.copy(), curve.weights.copy()
        theta[0], weight[0] = line.theta[k], line.weights[k]
        pieces.append(curve.with_state(theta, weight))
    rest = list(place.values())
    others = [piece for piece in model.pieces if piece is not line]
    rest_line = _line(line.columns[rest], line.theta[rest], line.weights[rest])
    return refit(model, [*others, *rest_line, *pieces])


def without(model: Model, weak: list[Piece]) -> Model:
    """The model refitted without some terms. A curve leaves its slope behind."""
    kept = [piece for piece in model.pieces if piece not in weak]
    if sloped := [piece for piece in weak if isinstance(piece, Smooth) and piece.basis.sloped]:
        lines = [piece for piece in model.searched("linear") if isinstance(piece, Straight)]
        parts = [(line.columns, line.theta, line.weights) for line in lines]
        parts += [(curve.columns, curve.theta[:1], curve.weights[:1]) for curve in sloped]
        kept = [piece for piece in kept if piece not in lines]
        kept += _line(*map(np.concatenate, zip(*parts, strict=True)))
    return refit(model, kept)


def plainest(judged: Judged) -> Model:
    """The model with each ridge that is really a curve, or a straight term, made one."""
    single = judged.model.problem.y.shape[1] == 1
    for number in reversed(range(single * len(judged.model.searched("ridge")))):
        model = judged.model
        ridge = model.searched("ridge")[number]
        assert isinstance(ridge, Smooth)
        k, others = (
            int(np.abs(ridge.direction).argmax()),
            [p for p in model.pieces if p is not ridge],
        )
        own = model.determined[model.layout.places[model.pieces.index(ridge)]][: ridge.linear]
        if own.sum() < _STRAIGHT and not model.searched("linear"):
            plain = with_lines(refit(model, others, steps=0), ridge.columns, np.ones((1, 1)))
        elif abs(ridge.direction[k]) > _ALIGNED and len(_uncurved(model, ridge.columns[[k]])):
            plain = refit(model, [*others, making.along_axis(ridge, k)])
        else:
            continue
        judged = best([judged, Judged(plain)])
    return judged.model


def _uncurved(model: Model, columns: Ints) -> Ints:
    curves = [piece for piece in model.searched("curve") if isinstance(piece, Smooth)]
    return np.setdiff1d(columns, [curve.columns[0] for curve in curves])


def _aimed(model: Model, curves: list[Smooth], least: float) -> list[Smooth]:
    """The curves with the loadings that the residuals favour, the most promising first.

    Those are left out whose score statistic, weighted towards slow cosines, is under `least`.
    """
    promise, aimed = [], []
    for curve in curves:
        features = curve.basis.features(curve.project(model.problem.z))[curve.basis.sloped :]
        pull = features @ model.state.score / np.sqrt(np.arange(1, len(features) + 1))[:, None]
        _, sizes, loadings = np.linalg.svd(pull, full_matrices=False)
        theta = np.r_[curve.theta[: curve.linear], loadings[0]][: len(curve.theta)]
        promise.append(sizes[0] ** 2 / (model.dispersion * model.state.information))
        aimed.append(replace(curve, theta=theta))
    return [
        aimed[k] for k in np.argsort(np.negative(promise), kind="stable") if promise[k] >= least
    ]


def _line(columns: Ints, theta: Floats, weight: Floats) -> list[Piece]:
    line = making.straight(columns, np.ones(1), 1.0).with_state(theta, weight)
    return [line] if len(columns) else []
