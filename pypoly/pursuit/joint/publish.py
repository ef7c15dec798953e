"""From the working model to terms in the form and the units of R's results."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pypoly._core.moments import weighted_mean
from pypoly._core.types import Floats
from pypoly.pursuit.joint.curve import SplineCurve
from pypoly.pursuit.joint.inference.posterior import lift
from pypoly.pursuit.joint.solver.model import Model
from pypoly.pursuit.joint.standard import Standard
from pypoly.pursuit.joint.terms.smooth import SHAPES, Smooth
from pypoly.pursuit.joint.terms.straight import Straight
from pypoly.pursuit.terms import Term

_MARGIN = 0.1  # of the training range: how far beyond it a curve goes on before its tail begins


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
    z, weight = data.problem.z, data.problem.weight
    direction = piece.direction
    points = np.zeros(len(weight))
    for entry, column in zip(direction, piece.columns, strict=True):
        points += entry * z[column]
    if np.ptp(points) < 1e-9 * np.abs(direction).max() + 1e-100:  # no slopes, or they cancel
        direction, points = np.eye(len(direction))[0], z[piece.columns[0]].astype(float)
        piece = replace(piece, theta=piece.theta * (np.arange(len(piece.theta)) >= piece.linear))
    curve, values = _curve(piece, points, weight)
    coefficients = piece.loading @ data.colouring
    if min(np.ptp(values), np.abs(piece.theta[: piece.linear]).max()) < 1e-100:
        # A flat term has no size: use a line, times 0.
        curve, values, coefficients = _line(curve.seen), points, 0 * coefficients
    level = float(weighted_mean(values, weight))
    size = float(np.sqrt(weighted_mean((values - level) ** 2, weight)))
    leading = coefficients[0] if len(coefficients) == 1 else max(piece.loading, key=abs)
    size = float(np.copysign(size, leading))
    direction = lift(data.basis, data.problem.correlation, piece.columns) @ direction
    stretch = float(1 / np.hypot.reduce(direction, initial=0.0))
    if piece.kind == "curve":  # it points along its predictor
        stretch *= np.sign(direction.sum())
    elif not getattr(piece, "shape", None) and (values - level) @ (points * weight) * size < 0:
        stretch = -stretch  # so that the curve tends to rise
    direction = direction * stretch + 0.0
    frame = float(data.centre @ direction), stretch, size
    edf = 1.0 if piece.kind == "linear" else float(model.determined[place][: piece.linear].sum())
    term = Term(direction, size * coefficients, curve.transformed(*frame[:2], level, size), edf)
    importance = abs(size) * coefficients.any()
    return Published(
        term, number, piece.kind, piece.origin, level * coefficients, frame, importance
    )


def _line(seen: tuple[float, float]) -> SplineCurve:
    return SplineCurve(np.full(4, seen[0]), np.array(seen), 1.0, seen, seen, (1.0, 1.0))


def _curve(piece: Smooth | Straight, points: Floats, weight: Floats) -> tuple[SplineCurve, Floats]:
    """A term's curve with its tails, and its values at the points.

    A tail has the lesser of the curve's last slope and its overall trend, or none if they disagree,
    times the share of the curve that the trend explains. So a line goes on, and a bend that a few
    rows at the edge support does not.
    """
    seen = low, high = float(points.min()), float(points.max())
    if isinstance(piece, Straight):
        return _line(seen), points
    breaks = piece.basis.breaks
    slope, coefficients = piece.basis.split(piece.theta[: piece.linear])
    held = low - _MARGIN * (high - low), high + _MARGIN * (high - low)
    curve = SplineCurve(coefficients + slope * breaks[0], breaks, slope, seen, held, (0.0, 0.0))
    values, tails = curve(points), curve.derivative(np.array(held))
    if not (piece.shape and SHAPES[piece.shape][0] == 2):  # a bent shape needs its last slopes
        some = slice(None, None, len(points) // 20_000 + 1)
        moments = np.cov(points[some], values[some], aweights=weight[some], ddof=0)
        trend, back = moments[0, 1] / (moments.diagonal() + 1e-300)
        tails = np.clip(tails, min(trend, 0), max(trend, 0)) * trend * back
    return replace(curve, tails=(float(tails[0]), float(tails[1]))), values
