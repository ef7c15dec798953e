"""A sliding window's weighted means and sums of products, by R's updating formulas.

One vector holds three series and, in its last lane, the abscissa `v`. Each update waits for the
one before it, so the other lanes cost no time. `w` is None for unit weights and `period` for
an ordinary abscissa; the code that is then needless is compiled out.
"""

import numpy as np

from pypoly._core.jit import inlined, subkernel
from pypoly._core.lanes import HAS_FMA, Lanes, four, multiply_add, repeat
from pypoly._core.types import Floats

V = 3  # the abscissa's lane

Triple = tuple[Floats, Floats, Floats]
Window = tuple[float, Lanes, Lanes]  # total weight; means; Σ w·(v - its mean)·(lane - its mean)


@subkernel
def first_window(
    v: Floats, w: Floats | None, series: Triple, half: int, period: float | None
) -> Window:
    """The window before position 0."""
    start = 0 if period is None else -half - 1
    point, weight = _point(v, w, series, period, start)
    window = weight, weight * point / weight, repeat(0.0)
    for i in range(start + 1, start + min(2 * half + 1, len(v))):
        point, weight = _point(v, w, series, period, i)
        window = _enter(window, point, weight, w)
    return window


@inlined
def slide(
    window: Window,
    v: Floats,
    w: Floats | None,
    series: Triple,
    half: int,
    period: float | None,
    j: int,
) -> Window:
    """The window at position `j`, given the one before. Near either end it stays."""
    window = _steady(window, w, min(2 * half + 1, len(v)))
    if period is not None or half < j < len(v) - half:
        point, weight = _point(v, w, series, period, j - half - 1)
        window = _leave(window, point, weight, w)
        point, weight = _point(v, w, series, period, j + half)
        window = _enter(window, point, weight, w)
    return _steady(window, w, min(2 * half + 1, len(v)))


@inlined
def _steady(window: Window, w: Floats | None, size: int) -> Window:
    """Show the compiler that unit weights keep one total, so its reciprocals leave the loop."""
    return (float(size), window[1], window[2]) if w is None else window


@inlined
def weight_at(w: Floats | None, i: int | np.uint64) -> float:
    return 1.0 if w is None else w[np.uint64(i)]


@inlined
def _point(
    v: Floats, w: Floats | None, series: Triple, period: float | None, i: int
) -> tuple[Lanes, float]:
    """A point and its weight. One past either end is borrowed from the other, a period away."""
    laps = 0 if period is None else (i >= len(v)) - (i < 0)
    at = np.uint64(i - laps * len(v))  # unsigned, so that numba does not test for a negative index
    place = v[at] if period is None else v[at] + laps * period
    return four(series[0][at], series[1][at], series[2][at], place), weight_at(w, at)


@inlined
def _enter(window: Window, point: Lanes, weight: float, w: Floats | None) -> Window:
    total, means, sums = window
    grown = total + weight
    if w is None or grown > 0:  # rounding can empty a window of very unequal weights
        means = _divide(total * means + weight * point, grown, w)
    if w is None or total > 0:
        offsets = point - means
        sums += _divide(grown * weight * repeat(offsets[V]), total, w) * offsets
    return grown, means, sums


@inlined
def _leave(window: Window, point: Lanes, weight: float, w: Floats | None) -> Window:
    total, means, sums = window
    shrunk = total - weight
    if w is None or shrunk > 0:
        offsets = point - means
        sums = sums - _divide(total * weight * repeat(offsets[V]), shrunk, w) * offsets
        means = _divide(total * means - weight * point, shrunk, w)
    return shrunk, means, sums


@inlined
def _divide(values: Lanes, total: float, w: Floats | None) -> Lanes:
    """``values / total``, correctly rounded; in half the time if the total is a count.

    A quotient by a whole number T lies at least 1/(2T) of an ulp from any rounding boundary. The
    product with a double-length reciprocal is within 2⁻⁵⁰ of an ulp of it, so both round alike.
    """
    if w is not None or not HAS_FMA:
        return values / total
    reciprocal = repeat(1 / total)
    remainder = multiply_add(reciprocal, -total, 1.0) * reciprocal
    return multiply_add(values, reciprocal, values * remainder)
