"""Brent's minimiser, golden section with parabolic steps, to R's tolerance.

The caller evaluates the function, so a kernel can drive the search with no callback.
"""

from typing import NamedTuple

import numpy as np

from pypoly._core.jit import subkernel

_GOLDEN = 0.381966011250105151795413165634
_RELATIVE, _ABSOLUTE = float(np.float32(0.000244)), 0.01 / 3


class Search(NamedTuple):
    """Brent's notation: the bracket, the best three points with their values, two steps."""

    a: float
    b: float
    x: float
    w: float
    v: float
    fx: float
    fw: float
    fv: float
    d: float
    e: float


@subkernel
def first_trial(low: float, high: float) -> float:
    return low + _GOLDEN * (high - low)


@subkernel
def begin(low: float, high: float, x: float, fx: float) -> Search:
    return Search(low, high, x, x, x, fx, fx, fx, 0.0, 0.0)


@subkernel
def propose(search: Search) -> tuple[Search, float]:
    """The next point to try; NaN once the bracket is narrow enough."""
    a, b, x, w, v, fx, fw, fv, d, e = search
    middle, tolerance = (a + b) / 2, _RELATIVE * abs(x) + _ABSOLUTE
    if abs(x - middle) <= 2 * tolerance - 0.5 * (b - a):
        return search, np.nan
    r, q = (x - w) * (fx - fv), (x - v) * (fx - fw)
    p, q = (x - v) * q - (x - w) * r, 2 * (q - r)
    p, q = -p if q > 0 else p, abs(q)
    if abs(e) > tolerance and abs(p) < abs(0.5 * q * e) and q * (a - x) < p < q * (b - x):
        d, e = p / q, d
        if x + d - a < 2 * tolerance or b - (x + d) < 2 * tolerance:
            d = np.copysign(tolerance, middle - x)
    else:
        e = (a if x >= middle else b) - x
        d = _GOLDEN * e
    trial = x + (d if abs(d) >= tolerance else np.copysign(tolerance, d))
    return Search(a, b, x, w, v, fx, fw, fv, d, e), trial


@subkernel
def update(search: Search, u: float, fu: float) -> Search:
    """Narrow the bracket, given the value `fu` of the trial `u`."""
    a, b, x, w, v, fx, fw, fv, d, e = search
    if fu <= fx:
        a, b = (x, b) if u >= x else (a, x)
        return Search(a, b, u, x, w, fu, fx, fw, d, e)
    a, b = (u, b) if u < x else (a, u)
    if fu <= fw or w == x:
        return Search(a, b, x, u, w, fx, fu, fw, d, e)
    if fu <= fv or v in (x, w):
        v, fv = u, fu
    return Search(a, b, x, w, v, fx, fw, fv, d, e)
