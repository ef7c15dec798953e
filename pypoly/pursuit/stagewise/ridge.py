"""One ridge function for a scalar target: smooth, turn the direction, and again."""

from typing import NamedTuple

import numpy as np

from pypoly._core.callback import call_back
from pypoly._core.jit import subkernel
from pypoly._core.types import Bools, Floats
from pypoly.errors import DataError
from pypoly.pursuit.stagewise.direction import regress, regression_space, unit
from pypoly.pursuit.stagewise.sorting import remember, sort_along
from pypoly.smoothers.base import Points, Rows
from pypoly.smoothers.slopes import pooled_slopes
from pypoly.smoothers.sums import dot, total

# R holds these constants in single precision.
TOLERANCE = float(np.float32(0.005))  # a loop stops when its relative gain is smaller
HUGE = float(np.float32(1e20))

_MOST_STEPS = 20  # of Gauss–Newton, at effort 3; efforts 1 and 2 allow 0 and 1
_RETRIES = 3  # at effort 3, a failed step is shortened by 1/2, then that by 1/4, and that by 1/8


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
    total_weight: float
    smoothing_w: Floats  # the smoother's weights by row; none if they are equal
    points: Points  # the projections, targets and weights, as last sorted
    order: Rows  # their row numbers
    tied: Bools  # whether they tied: rows that tied once mostly tie again
    trial: Floats
    step: Floats
    blocks: Floats
    moments: Floats

    @classmethod
    def of(cls, columns: Floats, w: Floats) -> "Workspace":
        (p, n), least = columns.shape, w.min()
        floored = np.maximum(w, 1 / HUGE) if least < 1 / HUGE else w
        equal = least == w.max()
        points = Points.around(np.empty(n), np.empty(n), floored if equal else floored.copy())
        sorting = points, np.empty(n, np.uint32), np.zeros(1, bool)
        turning = np.empty(p), np.empty(p), *regression_space(p)
        return cls(columns, w, total(w.copy()), floored[: 0 if equal else n], *sorting, *turning)


@subkernel
def settled(old: float, new: float) -> bool:
    """Whether a loss has reached 0 or stopped falling."""
    return not (new > 0 and old > 0 and (old - new) / old >= TOLERANCE)


@subkernel
def fit_ridge(
    work: Workspace,
    target: Floats,
    ridge: Ridge,
    fresh: bool,
    effort: int,
    smoother: tuple[int, bool],
) -> float:
    """Search from the direction of `ridge`, or afresh, and overwrite it with the best.

    `smoother` is the address of a bound smoother, and whether it gives slopes. Returns the edf of
    the last trial, accepted or not, as R does.
    """
    columns, w, total_weight, _, points, order, tied, trial, step, blocks, moments = work
    direction, values, known = ridge
    residual, slopes = points.scratch[1], points.scratch[2]
    if fresh:
        for i in range(len(w)):
            slopes[i] = 1.0
        regress(columns, w, slopes, target, blocks, moments, direction)
    for j in range(len(step)):
        step[j] = -0.0  # adding it changes no bit
    if not unit(direction, step, direction):
        raise NoTrend
    best, edf, used, failures, varies = HUGE, 0.0, 0, 0, False
    while True:
        score = np.inf
        if unit(direction, step, trial):
            tied[0] = sort_along(
                columns, trial, known[: 0 if used else len(w)], points, order, tied[0]
            )
            varies = _gather(points, order, target, work.smoothing_w)
            edf = call_back(smoother[0]) if varies else _smooth_constant(points)
            score = _squared_error(points) / total_weight
        if score < best:
            for j in range(len(trial)):
                direction[j] = trial[j]
            for i in range(len(w)):
                values[order[i]] = points.fit[i]
            remember(points.v, order, known)
            previous, best = best, score
            if (
                used == (_MOST_STEPS if effort == 3 else effort - 1)
                or len(step) == 1
                or settled(previous, best)
            ):
                break
            if not (varies and smoother[1]):
                pooled_slopes(points.v, points.fit, points.w, points.scratch)
            for i in range(len(w)):
                residual[order[i]], slopes[order[i]] = (
                    points.y[i] - points.fit[i],
                    points.scratch[0, i],
                )
            regress(columns, w, slopes, residual, blocks, moments, step)
            used, failures = used + 1, 0
        elif effort == 3 and used and failures < _RETRIES:
            failures += 1
            for j in range(len(step)):
                step[j] *= 1 / (1 << failures)
        else:
            break
    if best == HUGE:
        raise DataError("the smoother overflowed: rescale the data and the weights")
    _standardise(values, w, total_weight)
    return edf


@subkernel
def _gather(points: Points, order: Rows, target: Floats, w: Floats) -> bool:
    for i in range(len(target)):
        points.y[i] = target[order[i]]
    for i in range(len(w)):
        points.w[i] = w[order[i]]
    return points.v[0] < points.v[len(target) - 1]


@subkernel
def _smooth_constant(points: Points) -> float:
    weighted = weight = 0.0
    for i in range(len(points.w)):
        weighted, weight = weighted + points.w[i] * points.y[i], weight + points.w[i]
    for i in range(len(points.w)):
        points.fit[i] = weighted / weight
    return 0.0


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
