"""One ridge function for a scalar target: smooth, turn the direction, and again."""

from dataclasses import dataclass

import numpy as np

from pypoly._core.jit import inplace_kernel
from pypoly._core.types import Floats
from pypoly.errors import DataError
from pypoly.pursuit.stagewise.direction import GaussNewton, unit
from pypoly.pursuit.stagewise.sorting import Rows, Sorter
from pypoly.smoothers.base import Smoother

# R holds these constants in single precision.
TOLERANCE = float(np.float32(0.005))  # a loop stops when its relative gain is smaller
HUGE = float(np.float32(1e20))

_STEPS = {1: 0, 2: 1, 3: 20}  # Gauss–Newton steps allowed at each effort
_RETRIES = (1 / 2, 1 / 4, 1 / 8)  # at effort 3, each shortens a failed step further


@dataclass(slots=True)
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
        self.sorter = Sorter(columns, np.maximum(w, 1 / HUGE) if w.min() < 1 / HUGE else w)
        scratch = self.sorter.points.scratch
        self._residual, self._slopes = scratch[1, :n], scratch[2, :n]
        self._newton = GaussNewton(columns, w)
        self._no_step = np.full(p, -0.0)  # adding it changes no bit
        self._edf = 0.0

    def fit(self, target: Floats, start: Floats | None, effort: int) -> Ridge:
        """Search from the direction `start`, or afresh."""
        direction, values = self._first_direction(target, start), np.empty(len(target))
        step, best, steps = self._no_step, HUGE, _STEPS[effort]
        for used in range(steps + 1):
            trial, score = self._try(direction, step, target, best, values)
            for factor in _RETRIES if effort == 3 and used else ():
                if score < best:
                    break
                step = step * factor
                trial, score = self._try(direction, step, target, best, values)
            if not score < best:
                break
            direction, previous, best = trial, best, score
            if used == steps or len(direction) == 1 or settled(previous, best):
                break
            step = self._next_step()
        if best == HUGE:
            raise DataError("the smoother overflowed: rescale the data and the weights")
        _standardise(values, self._w, self._total_weight)
        return Ridge(direction, values, self._edf)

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

    def _try(
        self, direction: Floats, step: Floats, target: Floats, best: float, values: Floats
    ) -> tuple[Floats, float]:
        """The direction after `step`, and its error. A fit that beats `best` goes to `values`."""
        trial = np.empty(len(direction))
        if not unit(direction, step, trial):
            return trial, np.inf
        points, order = self.sorter.sort(trial, target), self.sorter.order
        self._edf = self._smoother.smooth(points)  # R reports the last one, accepted or not
        score = _score(points.y, points.fit, points.w, order, self._total_weight, best, values)
        if self._trace:
            print(f"  smooth: error {score:.7g}" + (f", edf {self._edf:.4g}" if self._edf else ""))
        return trial, score

    def _next_step(self) -> Floats:
        points, order = self.sorter.points, self.sorter.order
        slopes = self._smoother.slopes(points)
        _to_data_order(points.y, points.fit, slopes, order, self._residual, self._slopes)
        return self._newton.solve(self._residual, self._slopes)


@inplace_kernel
def _score(
    y: Floats, fit: Floats, w: Floats, order: Rows, total_weight: float, best: float, values: Floats
) -> float:
    """The mean squared error. If it is below `best`, the fit goes to `values` in data order."""
    total = 0.0
    for i in range(len(y)):
        error = y[i] - fit[i]
        total += w[i] * (error * error)
    if total / total_weight < best:
        for i in range(len(y)):
            values[order[i]] = fit[i]
    return total / total_weight


@inplace_kernel
def _to_data_order(
    y: Floats, fit: Floats, slopes: Floats, order: Rows, row_residuals: Floats, row_slopes: Floats
) -> None:
    for i in range(len(y)):
        row_residuals[order[i]], row_slopes[order[i]] = y[i] - fit[i], slopes[i]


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
