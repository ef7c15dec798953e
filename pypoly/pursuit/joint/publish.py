"""From the working model to terms in the form and the units of R's results."""

from typing import NamedTuple

import numpy as np

from pypoly._core.moments import weighted_mean
from pypoly._core.types import Floats
from pypoly.pursuit.joint.curve import SplineCurve
from pypoly.pursuit.joint.inference.posterior import lift
from pypoly.pursuit.joint.solver.newton import Model
from pypoly.pursuit.joint.standard import Standard
from pypoly.pursuit.joint.terms.smooth import SHAPES, Smooth
from pypoly.pursuit.joint.terms.straight import Straight
from pypoly.pursuit.joint.tune import T
from pypoly.pursuit.terms import Term


class Published(NamedTuple):
    """A term whose coefficients are on the scale of the link, and where it came from."""

    term: Term
    piece: int
    kind: str
    origin: int
    level: Floats  # the mean that was taken out of it
    frame: tuple[float, float, float]  # see `Posterior.frames`
    size: float  # its standard deviation in the working link


def publish(data: Standard, model: Model) -> tuple[Floats, list[Published]]:
    """The intercept, and the terms: the formula's in its order, and then the largest first."""
    numbers = [k for k, piece in enumerate(model.pieces) if piece.kind != "level"]
    terms = list(data.problem.map(lambda k: _publish(data, model, k), numbers))
    terms.sort(key=lambda one: (one.origin < 0, one.origin, -one.size * (one.origin < 0)))
    level = model.pieces[0].theta @ data.colouring + sum(one.level for one in terms)
    return data.shift + level, terms


def _publish(data: Standard, model: Model, number: int) -> Published:
    """A term with a unit direction in the predictors' units, and a curve of mean 0, variance 1."""
    piece, place = model.pieces[number], model.layout.places[number]
    assert isinstance(piece, Smooth | Straight)
    direction, weight = piece.direction, data.problem.weight
    points = np.zeros(len(weight))
    for entry, column in zip(direction, piece.columns, strict=True):
        points += entry * data.problem.z[column]
    if np.ptp(points) < 1e-100:  # slopes of 0 have no direction
        direction, points = (
            np.eye(len(direction))[0],
            data.problem.z[piece.columns[0]].astype(float),
        )
    curve, values = _curve(piece, points, weight, model)
    scale = float(
        np.ptp(values) > 1e-100 and direction is not None and np.any(piece.theta[: piece.linear])
    )
    if not scale:  # a flat curve has no size: use a line, times 0
        curve, values = _line(curve.seen), points
    level = weighted_mean(values, weight)
    size = np.sqrt(weighted_mean((values - level) ** 2, weight))
    coefficients = scale * piece.loading @ data.colouring
    size *= np.copysign(1.0, max(piece.loading, key=abs)) * np.copysign(
        1.0, data.colouring[0, 0]
    ) ** (len(coefficients) == 1)
    direction = lift(data.basis, data.problem.correlation, piece.columns) @ direction
    stretch = 1 / np.hypot.reduce(direction, initial=0.0)
    if piece.kind == "curve":  # it points along its predictor
        stretch *= np.sign(direction.sum())
    elif not getattr(piece, "shape", None) and (values - level) @ (points * weight) * size < 0:
        stretch = -stretch  # so that the curve tends to rise
    direction = direction * stretch
    shift = float(data.centre @ direction)
    term = Term(
        direction + 0.0,
        size * coefficients,
        curve.transformed(shift, stretch, level, size),
        float(model.determined[place][: piece.linear].sum()) if piece.kind != "linear" else 1.0,
    )
    frame, size = (shift, stretch, size), abs(size) * scale
    return Published(term, number, piece.kind, piece.origin, level * coefficients, frame, size)


def _line(seen: tuple[float, float]) -> SplineCurve:
    return SplineCurve(np.full(4, seen[0]), np.array(seen), 1.0, seen, seen, (1.0, 1.0))


def _curve(
    piece: Smooth | Straight, points: Floats, weight: Floats, model: Model
) -> tuple[SplineCurve, Floats]:
    """A term's curve with its tails, and its values at the points.

    A tail has the lesser of the curve's last slope and its overall trend, or none if they disagree.
    So a line goes on, and a bend that a few rows at the edge support does not.
    """
    seen = low, high = float(points.min()), float(points.max())
    if isinstance(piece, Straight):
        return _line(seen), points
    breaks, (slope, coefficients) = (
        piece.basis.breaks,
        piece.basis.split(piece.theta[: piece.linear]),
    )
    held = low - T.margin * (high - low), high + T.margin * (high - low)
    curve = SplineCurve(coefficients + slope * breaks[0], breaks, slope, seen, held, (0.0, 0.0))
    values, tails = curve(points), curve.derivative(np.array(held))
    if not (piece.shape and SHAPES[piece.shape][0] == 2):  # a bent shape needs its last slopes
        some = slice(None, None, len(points) // 20_000 + 1)
        (spread, cross), (_, total) = np.cov(
            points[some], values[some], aweights=weight[some], ddof=0
        )
        trend = cross / (spread + 1e-300)
        tails = (
            np.clip(tails, min(trend, 0), max(trend, 0))
            * (trend * cross / (total + 1e-300)) ** T.tailpow
            * T.tails
        )
    return SplineCurve(curve.coefficients, breaks, slope, seen, held, tuple(tails.tolist())), values
