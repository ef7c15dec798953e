"""A ridge function known by its points."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pypoly._core.jit import inplace_kernel
from pypoly._core.types import Floats
from pypoly.io.schema import record
from pypoly.smoothers.base import Points
from pypoly.smoothers.slopes import pooled_slopes

_BATCH = 256
_pooled_slopes = inplace_kernel(pooled_slopes)


@record("point-curve")
@dataclass(frozen=True, eq=False)
class PointCurve:
    """A ridge function: straight between its points and flat beyond them.

    Attributes
    ----------
    x : ndarray
        The projections of the training rows, in increasing order.
    y : ndarray
        The function there, with weighted mean 0 and variance 1.
    """

    x: Floats
    y: Floats

    def __post_init__(self) -> None:
        if not (self.x.ndim == 1 and len(self.x) > 1 and self.x.shape == self.y.shape):
            raise ValueError("a curve needs as many ordinates as abscissas")

    def __call__(self, projection: Any) -> Floats:
        """Evaluate the function; NaN gives NaN."""
        values = np.array(projection, dtype=float, order="C")
        _interpolate(self.x, self.y, values.reshape(-1), np.empty(_BATCH, np.uint64))
        return values[()]

    def derivative(self, projection: Any) -> Floats:
        """Evaluate the slope, which is 0 beyond the points.

        Adjacent points can be too close to give a meaningful quotient, so neighbours are first
        pooled, as they are in the fit's own Gauss–Newton steps.
        """
        return np.interp(projection, self.x, self._slopes, left=0.0, right=0.0)

    def thinned(self, most: int) -> "PointCurve":
        """Nearly this curve, on at most `most` points: half even in rank, half in value."""
        if len(self.x) <= most:
            return self
        by_rank = self.x[np.linspace(0, len(self.x) - 1, most // 2).astype(int)]
        x = np.union1d(by_rank, np.linspace(self.x[0], self.x[-1], most // 2))
        return PointCurve(x, self(x))

    @cached_property
    def _slopes(self) -> Floats:
        points = Points.around(self.x, self.y, np.ones(len(self.x)))._replace(fit=self.y)
        _pooled_slopes(points)
        return points.scratch[0, : len(self.x)].copy()


@inplace_kernel
def _interpolate(x: Floats, y: Floats, values: Floats, places: Any) -> None:
    """Replace each projection by the curve there, with R's formula."""
    last = len(x) - 1
    for start in range(0, len(values), _BATCH):
        batch = values[start : start + _BATCH]
        for i in range(len(batch)):
            places[i] = 0
        # A batch bisects in step and without branches, so that its cache misses overlap.
        remaining = last
        while remaining > 1:
            half = np.uint64(remaining // 2)
            for i in range(len(batch)):
                places[i] += half * np.uint64(x[places[i] + half] <= batch[i])
            remaining -= remaining // 2
        for i in range(len(batch)):
            at, v = places[i], batch[i]
            after = at + np.uint64(1)
            if v >= x[last]:
                batch[i] = y[last]
            elif v <= x[at]:
                batch[i] = y[at]
            else:
                batch[i] = y[at] + (y[after] - y[at]) * (v - x[at]) / (x[after] - x[at])
