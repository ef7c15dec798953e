"""Cubic B-splines on evenly spaced knots, along an axis that may be stretched where rows crowd."""

import numpy as np

from pypoly._core.jit import inlined, inplace_kernel
from pypoly._core.types import Floats

Four = tuple[float, float, float, float]


def place(points: Floats, breaks: Floats, size: int) -> tuple[Floats, Floats]:
    """The points' positions among the knots of `size` splines, and the positions' derivatives.

    Consecutive `breaks` are equally many knots apart.
    """
    position, rate = np.empty((2, len(points)))
    _place(np.ascontiguousarray(points, float), breaks, size - 3.0, position, rate)
    return position, rate


def rank_breaks(values: Floats, count: int, share: float) -> Floats:
    """Breaks that are even on a blend of the values' ranks, with weight `share`, and sizes."""
    distinct, counts = np.unique(values, return_counts=True)
    ranks = np.cumsum(counts) - counts / 2
    blend = share * _unit(ranks) + (1 - share) * _unit(distinct.astype(float))
    return np.interp(np.linspace(0, 1, count + 1), blend, distinct)


def _unit(values: Floats) -> Floats:
    return (values - values[0]) / (values[-1] - values[0])


@inplace_kernel
def _place(points: Floats, breaks: Floats, knots: float, position: Floats, rate: Floats) -> None:
    """A monotone cubic through the breaks, whose slope at each is a harmonic mean."""
    last = len(breaks) - 2
    step = knots / (last + 1)
    for i in range(len(points)):
        k = 0
        for j in range(1, last + 1):
            k += points[i] >= breaks[j]
        width = breaks[k + 1] - breaks[k]
        slope, along = step / width, points[i] - breaks[k]
        position[i], rate[i] = k * step + along * slope, slope
        if last:
            left = 2 * step / (breaks[k + 1] - breaks[k - 1]) - slope if k else 0.0
            right = 2 * step / (breaks[k + 2] - breaks[k]) - slope if k < last else 0.0
            s = along / width
            if 0 <= s <= 1:
                position[i] += along * (1 - s) * (left * (1 - s) - right * s)
                rate[i] += left * (1 - s) * (1 - 3 * s) + right * s * (3 * s - 2)


@inlined
def _locate(position: float, size: int) -> tuple[int, Four, Four]:
    """The first of the four splines that reach a position; their values and slopes.

    Beyond the knots they go straight on.
    """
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
    return first, values, (d0, d1, d2, d3)


@inplace_kernel
def evaluate(position: Floats, coefficients: Floats, value: Floats, slope: Floats) -> None:
    """A spline's values, and its slopes in the position."""
    for i in range(len(position)):
        first, b, d = _locate(position[i], len(coefficients))
        k = np.uint64(first)  # unsigned, to spare the check for negative indexes
        c0, c1 = coefficients[k], coefficients[k + np.uint64(1)]
        c2, c3 = coefficients[k + np.uint64(2)], coefficients[k + np.uint64(3)]
        value[i] = (c0 * b[0] + c2 * b[2]) + (c1 * b[1] + c3 * b[3])  # saved models' order
        slope[i] = (c0 * d[0] + c2 * d[2]) + (c1 * d[1] + c3 * d[3])


@inplace_kernel
def expand(position: Floats, matrix: Floats, out: Floats) -> None:
    """The values of several splines, one in each column of `matrix` and each row of `out`."""
    size, count = matrix.shape
    for i in range(len(position)):
        first, b, _ = _locate(position[i], size)
        m0, m1, m2, m3 = matrix[first], matrix[first + 1], matrix[first + 2], matrix[first + 3]
        for j in range(count):
            out[j, i] = (m0[j] * b[0] + m2[j] * b[2]) + (m1[j] * b[1] + m3[j] * b[3])
