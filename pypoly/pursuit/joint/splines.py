"""Ridge functions from uniform cubic B-splines, continued as straight lines beyond the knots."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pypoly._core.jit import inlined, kernel
from pypoly._core.types import Floats, Ints
from pypoly.io.schema import record

Four = tuple[float, float, float, float]

_MARGIN = 0.1  # of the training range: how far beyond it a curve is continued
_POINTS = 201


@record("spline-curve")
@dataclass(frozen=True, eq=False)
class SplineCurve:
    """A ridge function: a cubic spline, continued a tenth of its range each way and then flat.

    Attributes
    ----------
    x : ndarray
        An even grid from the least to the greatest projection of the training rows.
    y : ndarray
        The function there. Over the training rows it has weighted mean 0 and variance 1.
    """

    coefficients: Floats
    span: tuple[float, float]  # the first and last knot
    seen: tuple[float, float]  # the range of the training projections

    def __post_init__(self) -> None:
        (low, high), (least, most) = self.span, self.seen
        if not (self.coefficients.ndim == 1 and len(self.coefficients) >= 4):
            raise ValueError("a cubic spline needs at least four coefficients")
        if not (low < high and least <= most):
            raise ValueError("a curve's range is empty")

    @property
    def x(self) -> Floats:
        return np.linspace(*self.seen, _POINTS)

    @property
    def y(self) -> Floats:
        return self(self.x)

    def __call__(self, projection: Any) -> Floats:
        """Evaluate the function; NaN gives NaN."""
        which, values, _ = self._tabulate(projection)
        return self._combine(which, values, np.shape(projection))

    def derivative(self, projection: Any) -> Floats:
        """Evaluate the exact slope, which is 0 where the function is held flat."""
        which, _, slopes = self._tabulate(projection)
        return self._combine(which, slopes, np.shape(projection))

    def basis(self, projection: Floats) -> Floats:
        """The matrix that takes the coefficients to the function's values."""
        which, values, _ = self._tabulate(projection)
        return self._spread(which, values)

    def slope_basis(self, projection: Floats) -> Floats:
        """The matrix that takes the coefficients to the function's slopes."""
        which, _, slopes = self._tabulate(projection)
        return self._spread(which, slopes)

    def _spread(self, which: Ints, table: Floats) -> Floats:
        matrix = np.zeros((len(which), len(self.coefficients)))
        np.put_along_axis(matrix, which, table, axis=1)
        return matrix

    def _tabulate(self, projection: Any) -> tuple[Ints, Floats, Floats]:
        points, (least, most) = np.asarray(projection, dtype=float).ravel(), self.seen
        held = np.clip(points, least - _MARGIN * (most - least), most + _MARGIN * (most - least))
        which, values, slopes = _tabulate(held, *self.span, len(self.coefficients))
        slopes *= np.where(np.isnan(points), np.nan, held == points)[:, None]
        return which, values, slopes

    def _combine(self, which: Ints, table: Floats, shape: tuple[int, ...]) -> Floats:
        return np.einsum("ij,ij->i", self.coefficients[which], table).reshape(shape)[()]


@inlined
def locate(projection: float, low: float, high: float, size: int) -> tuple[int, Four, Four]:
    """The first of the four splines, out of `size`, that reach a point; their values and slopes."""
    rate = (size - 3) / (high - low)
    position = (projection - low) * rate
    first = int(min(position, size - 4.0)) if position > 0 else 0
    u = min(max(position - first, 0.0), 1.0)
    v, beyond = 1 - u, position - first - u
    d0, d1, d2, d3 = -0.5 * v * v, u * (1.5 * u - 2), v * (2 - 1.5 * v), 0.5 * u * u
    values = (
        v * v * v * (1 / 6) + beyond * d0,
        2 / 3 + u * u * (0.5 * u - 1) + beyond * d1,
        2 / 3 + v * v * (0.5 * v - 1) + beyond * d2,
        u * u * u * (1 / 6) + beyond * d3,
    )
    return first, values, (rate * d0, rate * d1, rate * d2, rate * d3)


@kernel
def _tabulate(
    projection: Floats, low: float, high: float, size: int
) -> tuple[Ints, Floats, Floats]:
    """For each point, which four splines reach it, their values and their slopes."""
    which = np.empty((len(projection), 4), np.int64)
    values, slopes = np.empty(which.shape), np.empty(which.shape)
    for i in range(len(projection)):
        first, value, slope = locate(projection[i], low, high, size)
        for a in range(4):
            which[i, a], values[i, a], slopes[i, a] = first + a, value[a], slope[a]
    return which, values, slopes
