"""One ridge function for a scalar target: smooth, turn the direction, and again."""

from typing import NamedTuple

import numpy as np

from pypoly._core.callback import call_back
from pypoly._core.jit import subkernel
from pypoly._core.types import Bools, Floats
from pypoly.errors import DataError
from pypoly.pursuit.stagewise.direction import Space, regress, regression_space, unit
from pypoly.pursuit.stagewise.sorting import remember, sort_along
from pypoly.smoothers.base import Points, Rows
from pypoly.smoothers.slopes import pooled_slopes
from pypoly.smoothers.sums import dot, total

# R holds these constants in single precision.
TOLERANCE = float(np.float32(0.005))  # a loop stops when its relative gain is smaller
HUGE = float(np.float32(1e20))

_MOST_STEPS = 20  # of Gauss–Newton, at effort 3; efforts 1 and 2 allow 0 and 1
_RETRIES = 3  # at effort 3, a failed step is shortened by 1/2, then that by 1/4, and that by 1/8

# The addresses of a bound smoother and of its stand-in for a constant projection, and whether the
# smoother gives slopes.
Smoothing = tuple[int, int, bool]
Target = tuple[float, Floats]  # a factor times a value for each row


class NoTrend(Exception):
    """A fresh start has no direction, since the target has no linear trend."""


class Ridge(NamedTuple):
    direction: Floats
    values: Floats  # by row, with weighted mean 0 and variance 1
    known: Rows  # the order of the projections, from `remember`


class Workspace(NamedTuple):
    """The rows of one sample, and the memory in which all its ridge functions are fitted."""

    columns: Floats
    w: Floats
    ww: Floats
    total_weight: float
    smoothing_w: Floats  # the smoother's weights by row; none if they are equal
    combined: Floats  # by row, the combination of several responses that a term should fit
    points: Points  # the projections, targets and weights, as last sorted
    order: Rows  # their row numbers
    tied: Bools  # whether they tied: rows that tied once mostly tie again
    turns: Floats  # the direction on trial, and the step to it
    space: Space

    @classmethod
    def of(cls, columns: Floats, w: Floats, ww: Floats) -> "Workspace":
        (p, n), least = columns.shape, w.min()
        floored, equal = np.maximum(w, 1 / HUGE) if least < 1 / HUGE else w, least == w.max()
        points = Points.around(np.empty(n), np.empty(n), floored if equal else floored.copy())
        weights = w, ww, total(w.copy()), floored[: 0 if equal else n]
        sorting = points, np.empty(n, np.uint32), np.zeros(1, bool)
        combined = np.empty(n if len(ww) > 1 else 0)
        return cls(columns, *weights, combined, *sorting, np.empty((2, p)), regression_space(p))


@subkernel
def settled(old: float, new: float) -> bool:
    """Whether a loss has reached 0 or stopped falling."""
    return not (new > 0 and old > 0 and (old - new) / old >= TOLERANCE)


@subkernel
def fit_ridge(
    work: Workspace, target: Target, ridge: Ridge, fresh: bool, effort: int, smoother: Smoothing
) -> float:
    """Fit the target from the direction of `ridge`, or afresh, and overwrite `ridge`.

    Returns the edf of the last trial, accepted or not, as R does.
    """
    points, direction, trial, step = work.points, ridge.direction, work.turns[0], work.turns[1]
    if fresh:
        _turn(work, target, True, direction)
    for j in range(len(step)):
        step[j] = -0.0  # adding it changes no bit
    if not unit(direction, step, direction):
        raise NoTrend
    allowed = 0 if len(step) == 1 else _MOST_STEPS if effort == 3 else effort - 1
    best, edf, used, failures, varies = HUGE, 0.0, 0, 0, False
    while True:
        score = np.inf
        if unit(direction, step, trial):
            varies = _line_up(work, target, trial, ridge.known[: 0 if used else len(work.w)])
            edf = call_back(smoother[0] if varies else smoother[1])
            score = _squared_error(points) / work.total_weight
        if score < best:
            _accept(points, work.order, trial, ridge)
            previous, best = best, score
            if used == allowed or settled(previous, best):
                break
            if not (varies and smoother[2]):
                pooled_slopes(points)
            _turn(work, target, False, step)
            used, failures = used + 1, 0
        elif effort == 3 and used and failures < _RETRIES:
            failures += 1
            for j in range(len(step)):
                step[j] /= 1 << failures
        else:
            break
    if best == HUGE:
        raise DataError("the smoother overflowed: rescale the data and the weights")
    _standardise(ridge.values, work.w, work.total_weight)
    return edf


@subkernel
def restore_order(work: Workspace, direction: Floats, known: Rows) -> None:
    """Make `known` the order along a direction, as it may be already."""
    sort_along(work.columns, direction, known, work.points, work.order, work.tied[0])
    remember(work.points.v, work.order, known)


@subkernel
def _turn(work: Workspace, target: Target, fresh: bool, step: Floats) -> None:
    """The Gauss–Newton step from the points' fit and slopes; if `fresh`, from a flat start."""
    points, order = work.points, work.order
    residual, slopes = points.scratch[1], points.scratch[2]
    for i in range(len(order)):
        if fresh:
            residual[i], slopes[i] = 0.0 + target[0] * target[1][i], 1.0
        else:
            residual[order[i]], slopes[order[i]] = points.y[i] - points.fit[i], points.scratch[0, i]
    regress(work.columns, work.w, slopes, residual, work.space, step)


@subkernel
def _line_up(work: Workspace, target: Target, direction: Floats, known: Rows) -> bool:
    """Fill the points in their order along a direction. Returns whether the projection varies."""
    points, order = work.points, work.order
    work.tied[0] = sort_along(work.columns, direction, known, points, order, work.tied[0])
    for i in range(len(order)):
        points.y[i] = 0.0 + target[0] * target[1][order[i]]
    for i in range(len(work.smoothing_w)):
        points.w[i] = work.smoothing_w[order[i]]
    return points.v[0] < points.v[len(order) - 1]


@subkernel
def _accept(points: Points, order: Rows, direction: Floats, ridge: Ridge) -> None:
    for j in range(len(direction)):
        ridge.direction[j] = direction[j]
    for i in range(len(order)):
        ridge.values[order[i]] = points.fit[i]
    remember(points.v, order, ridge.known)


@subkernel
def _squared_error(points: Points) -> float:
    squares = 0.0
    for i in range(len(points.y)):
        error = points.y[i] - points.fit[i]
        squares += points.w[i] * (error * error)
    return squares


@subkernel
def _standardise(values: Floats, w: Floats, total_weight: float) -> None:
    mean, squares = dot(w, values) / total_weight, 0.0
    for i in range(len(w)):
        value = values[i] = values[i] - mean
        squares += w[i] * (value * value)
    if squares > 0:
        scale = 1 / np.sqrt(squares / total_weight)
        for i in range(len(w)):
            values[i] *= scale
