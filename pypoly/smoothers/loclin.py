"""Local linear regression with a Gaussian kernel, and its analytic derivative, in linear time.

Every weighted moment that the local line needs is a derivative of one of two Gauss transforms,
Σ w·exp(-(t - s)²/2) and Σ w·y·exp(-(t - s)²/2). Points are grouped in boxes one bandwidth wide,
and each box passes to its neighbours a Taylor series that is good to rounding error: the fast
Gauss transform of Greengard and Strain (1991).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.polynomial.hermite_e import hermevander

from pypoly._core.jit import inlined, kernel, subkernel
from pypoly._core.types import Floats, Ints
from pypoly.smoothers.base import Points, Smoother
from pypoly.smoothers.sums import spread

_TERMS = 24
_REACH = 9  # in boxes; beyond it the kernel is under 1e-17
_FLAT = 1e-6  # with less local variance than this, in squared bandwidths, there is no slope
_MOST_BOXES = 2.0**40  # so that a place within a box keeps its digits
_SPANS = tuple(2.0 ** (-k / 2) for k in range(14))


def _translations() -> Floats:
    """``[d, j, k]``: how moment j of a box feeds Taylor coefficient k, ``d - _REACH`` boxes on."""
    distance, order = np.arange(-_REACH, _REACH + 1.0), np.arange(_TERMS)
    hermite = hermevander(distance, 2 * _TERMS) * np.exp(-distance * distance / 2)[:, None]
    factorial = np.array([float(math.factorial(k)) for k in order])
    table = hermite[:, order[:, None] + order] * (-1.0) ** order / np.outer(factorial, factorial)
    return np.ascontiguousarray(table)


_TRANSLATIONS = _translations()


@dataclass(frozen=True)
class LocalLinear(Smoother):
    """The kernel's standard deviation is `span` interquartile ranges; 0 chooses it by AICc."""

    span: float = 0.0

    gives_slopes: ClassVar[bool] = True

    def bind(self, points: Points) -> Callable[[], float]:
        return lambda: self._fit(points, self.span or self._best_span(points))

    def _fit(self, points: Points, span: float) -> float:
        v, y, w = points.v, points.y, points.w
        return _smooth(v, y, w, span, _TRANSLATIONS, points.fit, points.scratch[0])

    def _best_span(self, points: Points) -> float:
        """Narrow the kernel until the criterion of Hurvich, Simonoff and Tsai rises twice."""
        n, scores = len(points.v), []
        for span in _SPANS:
            edf = self._fit(points, span)
            error = max(float(np.sum(points.w * (points.y - points.fit) ** 2)), 1e-300)
            scores.append(
                math.log(error) + 2 * (edf + 1) / (n - edf - 2) if edf < n - 2 else np.inf
            )
            if len(scores) > 4 and min(scores[-2:]) > min(scores):
                break
        return _SPANS[int(np.argmin(scores))]


@kernel
def _smooth(
    v: Floats, y: Floats, w: Floats, span: float, translations: Floats, fit: Floats, slopes: Floats
) -> float:
    """Fill `fit` and `slopes`, and return the trace of the smoother."""
    bandwidth = max(span * spread(v), (v[-1] - v[0]) / _MOST_BOXES)
    places = (v - v[0]) / bandwidth
    starts = _box_starts(places)
    boxes, edf, nearest = len(starts) - 1, 0.0, 0
    moments = np.zeros((boxes, 2, _TERMS))
    for box in range(boxes):
        for i in range(starts[box], starts[box + 1]):
            _add_moments(places[i] % 1 - 0.5, w[i], y[i], moments[box])
    for box in range(boxes):
        series, cell = np.zeros((2, _TERMS)), int(places[starts[box]])
        while cell - int(places[starts[nearest]]) > _REACH:
            nearest += 1
        for source in range(nearest, min(box + _REACH + 1, boxes)):
            distance = cell - int(places[starts[source]])
            if distance >= -_REACH:
                _translate(moments[source], translations[distance + _REACH], series)
        for i in range(starts[box], starts[box + 1]):
            fit[i], slope, leverage = _local_line(series, places[i] % 1 - 0.5)
            slopes[i] = slope / bandwidth
            edf += w[i] * leverage
    return edf


@subkernel
def _box_starts(places: Floats) -> Ints:
    """The first point of each box that has any, and then the number of points."""
    starts, boxes = np.zeros(len(places) + 1, np.int64), 1
    for i in range(1, len(places)):
        if int(places[i]) > int(places[i - 1]):
            starts[boxes] = i
            boxes += 1
    starts[boxes] = len(places)
    return starts[: boxes + 1]


@inlined
def _add_moments(offset: float, w: float, y: float, moments: Floats) -> None:
    for j in range(_TERMS):
        moments[0, j] += w
        moments[1, j] += w * y
        w *= offset


@subkernel
def _translate(moments: Floats, translation: Floats, series: Floats) -> None:
    for j in range(_TERMS):
        for k in range(_TERMS):
            series[0, k] += moments[0, j] * translation[j, k]
            series[1, k] += moments[1, j] * translation[j, k]


@inlined
def _local_line(series: Floats, offset: float) -> tuple[float, float, float]:
    """The fit at a point, its derivative, and the point's leverage for unit weight."""
    total, s1, s2, s3 = _kernel_moments(series, 0, offset)
    t0, t1, t2, _ = _kernel_moments(series, 1, offset)
    s1, s2, s3, t0, t1, t2 = s1 / total, s2 / total, s3 / total, t0 / total, t1 / total, t2 / total
    variance, covariance = s2 - s1 * s1, t1 - s1 * t0
    if not variance > _FLAT:
        return t0, covariance, 1 / total
    tilt = covariance / variance
    level = t0 - tilt * s1
    # As the point moves, the line tilts it, and shifting weights refit the line: the kernel's
    # derivative is d·K, so the residuals' second moment is what moves the intercept.
    refit = -s1 * (t2 - level * s2 - tilt * s3) / variance
    return level, tilt + refit, s2 / variance / total


@inlined
def _kernel_moments(series: Floats, row: int, offset: float) -> tuple[float, float, float, float]:
    """Σ weight·K(d)·dᵏ for k = 0..3, where d is a point's distance to the right."""
    value = first = half_second = sixth_third = 0.0
    for k in range(_TERMS - 1, -1, -1):  # Horner's rule, with three derivatives
        sixth_third = sixth_third * offset + half_second
        half_second = half_second * offset + first
        first = first * offset + value
        value = value * offset + series[row, k]
    return value, first, 2 * half_second + value, 6 * sixth_third + 3 * first
