"""Running lines: a least-squares line through a window that slides over sorted points.

The window's means are updated, not recomputed, so each step waits for two divisions and the
processor has time to spare. Three smooths therefore run at once, in lanes, for the price of one.
"""

import numpy as np

from pypoly._jit import inlined, inplace_kernel, subkernel
from pypoly._lanes import Lanes, three, where
from pypoly._types import Floats
from pypoly.smoothers.sums import spread

_FLAT = float(np.float32(1e-3))  # a window narrower than this part of the spread has no slope

Triple = tuple[Floats, Floats, Floats]
Point = tuple[Lanes, Lanes, Lanes]  # v, y and weight; weight 0 means "no point in this lane"
Window = tuple[Lanes, Lanes, Lanes, Lanes, Lanes]  # weight, two means, Σ dv², Σ dv·dy


def half_width(span: float, n: int) -> int:
    """How many points a window reaches to either side."""
    return max(2, int(0.5 * span * n + 0.5))


@inplace_kernel
def running_lines(
    v: Floats,
    w: Floats,
    series: Triple,
    halves: tuple[int, int, int],
    periodic: bool,
    fits: Triple,
    errors: Triple,
) -> None:
    """Smooth three series, each with its own half-width; the narrowest comes first.

    Unless `errors` are empty, they receive the absolute leave-one-out errors.
    """
    n = len(v)
    flat = _FLAT * spread(v)
    floor = flat * flat
    error = zero = three(0.0, 0.0, 0.0)
    window = (zero, zero, zero, zero, zero)
    tied = False
    for j in range(-2 * halves[2] - 1, n):  # below 0, the first windows are filling
        if j >= 0 and (periodic or halves[0] < j < n - halves[0]):
            window = _leave(window, _points(v, w, series, halves, periodic, j, False))
        if j < 0 or periodic or halves[0] < j < n - halves[0]:
            window = _enter(window, _points(v, w, series, halves, periodic, j, True))
        if j < 0:
            continue
        total, mean_v, mean_y, variance, covariance = window
        offset, sloped = v[j] - mean_v, variance > floor
        fit = where(sloped, covariance / variance, 0.0) * offset + mean_y
        if len(errors[0]):
            leverage = where(total > 0.0, 1.0 / total, 0.0)
            leverage += where(sloped, offset * offset / variance, 0.0)
            slack = 1.0 - w[j] * leverage
            residual = three(series[0][j], series[1][j], series[2][j]) - fit
            error = where(slack > 0.0, abs(residual) / slack, error)
            _put(errors, j, error)
        _put(fits, j, fit)
        tied |= j > 0 and v[j] == v[j - 1]
    if tied:
        _average_ties(v, w, fits)


@inlined
def _enter(window: Window, point: Point) -> Window:
    total, mean_v, mean_y, variance, covariance = window
    v, y, w = point
    grown = total + w
    moves = (w > 0.0) & (grown > 0.0)
    mean_v = where(moves, (total * mean_v + w * v) / grown, mean_v)
    mean_y = where(moves, (total * mean_y + w * y) / grown, mean_y)
    pull = where(total > 0.0, grown * w * (v - mean_v) / total, 0.0)
    return grown, mean_v, mean_y, variance + pull * (v - mean_v), covariance + pull * (y - mean_y)


@inlined
def _leave(window: Window, point: Point) -> Window:
    total, mean_v, mean_y, variance, covariance = window
    v, y, w = point
    shrunk = total - w
    moves = (w > 0.0) & (shrunk > 0.0)
    pull = where(moves, total * w * (v - mean_v) / shrunk, 0.0)
    variance, covariance = variance - pull * (v - mean_v), covariance - pull * (y - mean_y)
    mean_v = where(moves, (total * mean_v - w * v) / shrunk, mean_v)
    mean_y = where(moves, (total * mean_y - w * y) / shrunk, mean_y)
    return shrunk, mean_v, mean_y, variance, covariance


@inlined
def _points(
    v: Floats,
    w: Floats,
    series: Triple,
    halves: tuple[int, int, int],
    periodic: bool,
    j: int,
    entering: bool,
) -> Point:
    """The points that enter, or leave, the three windows at step `j`."""
    v0, y0, w0 = _point(v, w, series[0], halves[0], periodic, j, entering)
    v1, y1, w1 = _point(v, w, series[1], halves[1], periodic, j, entering)
    v2, y2, w2 = _point(v, w, series[2], halves[2], periodic, j, entering)
    return three(v0, v1, v2), three(y0, y1, y2), three(w0, w1, w2)


@inlined
def _point(
    v: Floats, w: Floats, y: Floats, half: int, periodic: bool, j: int, entering: bool
) -> tuple[float, float, float]:
    n = len(v)
    i = j + half if entering else j - half - 1
    shift = 0.0
    if periodic:  # borrow from the far end, one period away
        present = i >= -half - 1
        if i < 0:
            i, shift = i + n, 1.0
        elif i >= n:
            i, shift = i - n, -1.0
    elif j < 0:
        i += half + 1
        present = 0 <= i < n
    else:  # near either end the window stays
        present = half < j < n - half
    if not present:
        return 0.0, 0.0, 0.0
    at = np.uint64(i)  # unsigned, so that numba does not test for a negative index
    return v[at] - shift, y[at], w[at]


@inlined
def _put(rows: Triple, j: int, values: Lanes) -> None:
    rows[0][j], rows[1][j], rows[2][j] = values[0], values[1], values[2]


@subkernel
def _average_ties(v: Floats, w: Floats, fits: Triple) -> None:
    start, n = 0, len(v)
    while start < n:
        stop, weight, total = start, 0.0, three(0.0, 0.0, 0.0)
        while stop < n and v[stop] == v[start]:
            total += w[stop] * three(fits[0][stop], fits[1][stop], fits[2][stop])
            weight += w[stop]
            stop += 1
        if stop - start > 1:
            for j in range(start, stop):
                _put(fits, j, total / weight)
        start = stop
