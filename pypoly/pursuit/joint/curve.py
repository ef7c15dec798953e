"""A ridge function of the joint method, as the user sees it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pypoly._core.types import Floats
from pypoly.io.schema import record
from pypoly.pursuit.joint import splines

Pair = tuple[float, float]

_POINTS = 201


@record("spline-curve")
@dataclass(frozen=True, eq=False)
class SplineCurve:
    """A ridge function: a line plus a cubic spline, and straight tails beyond the data.

    Attributes
    ----------
    x : ndarray
        An even grid from the least to the greatest projection of the training rows.
    y : ndarray
        The function there. Over the training rows it has weighted mean 0 and variance 1.
    """

    coefficients: Floats
    breaks: Floats  # see `splines.place`
    slope: float  # of the line, which is 0 at the first break
    seen: Pair  # the range of the training projections
    held: Pair  # where the tails begin
    tails: Pair  # their slopes

    def __post_init__(self) -> None:
        if not (self.coefficients.ndim == 1 and len(self.coefficients) >= 4):
            raise ValueError("a cubic spline needs at least four coefficients")
        if not (len(self.breaks) > 1 and (np.diff(self.breaks) > 0).all()):
            raise ValueError("a curve's range is empty")

    @property
    def x(self) -> Floats:
        return np.linspace(*self.seen, _POINTS)

    @property
    def y(self) -> Floats:
        return self(self.x)

    def __call__(self, projection: Any) -> Floats:
        """Evaluate the function; NaN gives NaN."""
        return self._at(projection, derivative=False)

    def derivative(self, projection: Any) -> Floats:
        """Evaluate the exact slope."""
        return self._at(projection, derivative=True)

    def transformed(self, shift: float, stretch: float, level: float, size: float) -> Self:
        """The curve that is ``(self(t) - level) / size`` at ``shift + stretch * t``."""
        way = 1 if stretch > 0 else -1

        def moved(points: Any) -> Floats:
            return shift + stretch * np.asarray(points)[::way]

        level -= self.slope * (self.breaks[::way][0] - self.breaks[0])
        return replace(
            self,
            coefficients=(self.coefficients[::way] - level) / size,
            breaks=moved(self.breaks),
            slope=self.slope / size / stretch,
            seen=tuple(moved(self.seen).tolist()),
            held=tuple(moved(self.held).tolist()),
            tails=tuple(tail / size / stretch for tail in self.tails[::way]),  # type: ignore[arg-type]
        )

    def _at(self, projection: Any, derivative: bool) -> Floats:
        points = np.asarray(projection, dtype=float).ravel()
        held = np.clip(points, *self.held)
        value, rate = splines.place(held, self.breaks, len(self.coefficients))
        slope = np.empty(len(held))
        splines.evaluate(value, self.coefficients, value, slope)
        outside = np.flatnonzero(held != points)  # NaN too
        beyond = points[outside] - held[outside]
        tail = np.where(beyond < 0, *self.tails) + np.where(np.isnan(beyond), np.nan, 0.0)
        if derivative:
            value = slope * rate + self.slope
            value[outside] = tail
        else:
            value += self.slope * (held - self.breaks[0])
            value[outside] += tail * np.where(tail, beyond, 0.0)
        return value.reshape(np.shape(projection))[()]
