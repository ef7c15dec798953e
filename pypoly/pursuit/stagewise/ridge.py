"""One ridge function for a scalar target: smooth, turn the direction, and again."""

from dataclasses import dataclass

import numpy as np

from pypoly._jit import inplace_kernel
from pypoly._types import Floats
from pypoly.errors import DataError
from pypoly.pursuit.projection import project
from pypoly.pursuit.stagewise.direction import GaussNewton, unit
from pypoly.pursuit.stagewise.sorting import Rows, Sorter
from pypoly.smoothers.base import Points, Smoother

# R holds these constants in single precision.
TOLERANCE = float(np.float32(0.005))  # a loop stops when its relative gain is smaller
HUGE = float(np.float32(1e20))

_STEPS = {1: 0, 2: 1, 3: 20}  # Gauss–Newton steps allowed at each effort
_RETRIES = (1 / 2, 1 / 4, 1 / 8)  # at effort 3, each shortens a failed step further


@dataclass(frozen=True, slots=True)
class Ridge:
    direction: Floats
    values: Floats  # by row, with weighted mean 0 and variance 1
    edf: float


def settled(old: float, new: float) -> bool:
    """Whether a loss has reached 0 or stopped falling."""
    return not (new > 0 and old > 0 and (old - new) / old >= TOLERANCE)


class RidgeSearch:
    """Fits ridge functions to the rows of one sample, all in one workspace."""

    def __init__(
        self, columns: Floats, w: Floats, total_weight: float, smoother: Smoother, trace: bool
    ) -> None:
        p, n = columns.shape
        self._columns, self._w, self._total_weight = columns, w, total_weight
        self._smoother, self._trace = smoother, trace
        # Equal weights need no sorting.
        self._equal_weights = bool(w.min() == w.max())
        self._smoothing_w = w if self._equal_weights else np.maximum(w, 1 / HUGE)
        sorted_w = w if self._equal_weights else np.empty(n)
        self._points = Points.around(np.empty(n), np.empty(n), sorted_w)
        scratch = self._points.scratch
        self._sorter = Sorter(n, scratch)
        self._residual, self._slopes = scratch[1, :n], scratch[2, :n]
        self._newton = GaussNewton(columns, w)
        self._no_step = np.full(p, -0.0)  # adding it changes no bit
        self._edf = 0.0

    def fit(self, target: Floats, start: Floats | None, effort: int) -> Ridge:
        """Search from the direction `start`, or afresh."""
        direction = self._first_direction(target, start)
        values = np.empty(len(target))
        step, best = self._no_step, HUGE
        for steps_used in range(_STEPS[effort] + 1):
            trial, score = self._try(direction, step, target)
            for factor in _RETRIES if effort == 3 and steps_used else ():
                if score < best:
                    break
                step = step * factor
                trial, score = self._try(direction, step, target)
            if not score < best:
                break
            direction, previous, best = trial, best, score
            _unsort(self._points.fit, self._sorter.order, values)
            if settled(previous, best) or len(direction) == 1 or steps_used == _STEPS[effort]:
                break
            step = self._next_step(target, values)
        if best == HUGE:
            raise DataError("the smoother overflowed: rescale the data and the weights")
        _standardise(values, self._w, self._total_weight)
        return Ridge(direction, values, self._edf)

    def sort(self, direction: Floats, values: Floats) -> Points:
        """Order `values` by projection. The result lasts until the next call."""
        points, sorter = self._points, self._sorter
        project(self._columns, direction, points.fit)
        sorter.sort(points.fit, points.v)
        _gather(values, sorter.order, points.y)
        if not self._equal_weights:
            _gather(self._smoothing_w, sorter.order, points.w)
        return points

    def _first_direction(self, target: Floats, start: Floats | None) -> Floats:
        if start is None:
            self._slopes.fill(1.0)
            start = self._newton.solve(target, self._slopes)
        direction = np.empty(len(start))
        if not unit(start, self._no_step, direction):
            # No linear trend, as in XOR. Irrational weights keep the cells of a grid apart.
            ranges = np.ptp(self._columns, axis=1)
            oblique = np.sqrt(np.arange(1.0, len(start) + 1)) / np.where(ranges, ranges, np.inf)
            unit(oblique / oblique.max(), self._no_step, direction)
        return direction

    def _try(self, direction: Floats, step: Floats, target: Floats) -> tuple[Floats, float]:
        """The direction after `step`, and the mean squared error of the smooth along it."""
        trial = np.empty(len(direction))
        if not unit(direction, step, trial):
            return trial, np.inf
        points = self.sort(trial, target)
        self._edf = self._smoother.smooth(points)  # R reports the last one, accepted or not
        score = _squared_error(points.y, points.fit, points.w) / self._total_weight
        if self._trace:
            print(f"  smooth: error {score:.7g}" + (f", edf {self._edf:.4g}" if self._edf else ""))
        return trial, score

    def _next_step(self, target: Floats, fit: Floats) -> Floats:
        _unsort(self._smoother.slopes(self._points), self._sorter.order, self._slopes)
        np.subtract(target, fit, self._residual)
        return self._newton.solve(self._residual, self._slopes)


@inplace_kernel
def _gather(values: Floats, order: Rows, out: Floats) -> None:
    for i in range(len(order)):
        out[i] = values[order[i]]


@inplace_kernel
def _unsort(values: Floats, order: Rows, out: Floats) -> None:
    for i in range(len(order)):
        out[order[i]] = values[i]


@inplace_kernel
def _squared_error(y: Floats, fit: Floats, w: Floats) -> float:
    total = 0.0
    for i in range(len(y)):
        error = y[i] - fit[i]
        total += w[i] * (error * error)
    return total


@inplace_kernel
def _standardise(values: Floats, w: Floats, total_weight: float) -> None:
    total = squares = 0.0
    for i in range(len(w)):
        total += w[i] * values[i]
    mean = total / total_weight
    for i in range(len(w)):
        values[i] -= mean
        squares += w[i] * (values[i] * values[i])
    if squares > 0:
        scale = 1 / np.sqrt(squares / total_weight)
        for i in range(len(w)):
            values[i] *= scale
