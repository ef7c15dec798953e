"""R's spline smoothers: a penalised cubic regression spline with at most 15 coefficients.

The points of one knot interval share their splines, so every loop runs over one interval, with
its few numbers in registers.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from pypoly._core.jit import inlined, kernel, subkernel
from pypoly._core.lanes import WIDTH, Lanes, chosen, load, where
from pypoly._core.types import Floats, Ints
from pypoly.smoothers import banded, brent
from pypoly.smoothers.base import Points, Smoother
from pypoly.smoothers.bsplines import Four, basis, curvatures, evaluate, four, local_knots

MOST_COEFFICIENTS = 15
_FEWEST_COEFFICIENTS = 6  # the scale of the penalty is taken from the inner ones
_SIZE = MOST_COEFFICIENTS + 3  # the band may run past the last coefficient
_MOST_SPAR = 1.5
_THIRD = 0.333  # as R rounds it
_ALMOST_ONE = 1 - 1e-11
_U, _ROOT, _WEIGHT, _Y, _BASIS = range(
    5
)  # scratch rows, which lanes may overrun; the basis takes four


class _PenalisedSpline(Smoother):
    fewest_points: ClassVar[int] = _FEWEST_COEFFICIENTS
    df: float = 0.0  # 0 leaves the choice to GCV
    gcvpen: float = 1.0

    def bind(self, points: Points) -> Callable[[], float]:
        return partial(self._smooth, points)

    def _smooth(self, points: Points) -> float:
        edf = self._fit(points, points.v)
        if edf != edf:  # ties have piled up R's knots
            distinct, groups = np.unique(points.v, return_inverse=True)
            if len(distinct) >= _FEWEST_COEFFICIENTS:
                edf = self._fit(points, distinct)
            if edf != edf:
                edf = self._fit_groups(points, groups)
        return edf

    def _fit(self, points: Points, sites: Floats) -> float:
        v, y, w, fit, scratch = points.v, points.y, points.w, points.fit, points.scratch
        # The base is an argument, lest LLVM turn pow(16, ·) into exp2, whose last bit differs.
        return _smooth(v, y, w, sites, self.df, self.gcvpen, 16.0, fit, scratch)

    def _fit_groups(self, points: Points, groups: Ints) -> float:
        """Too few distinct values for a spline: their means, or a line if that is nearer `df`."""
        v, y, w, count = points.v, points.y, points.w, groups[-1] + 1
        if count >= _FEWEST_COEFFICIENTS or 0 < self.df < (2 + count) / 2:
            centred = (v - np.average(v, weights=w)) / (v[-1] - v[0])
            slope = (w * centred) @ y / ((w * centred) @ centred)
            points.fit[:] = np.average(y, weights=w) + slope * centred
            return 2.0
        points.fit[:] = (np.bincount(groups, w * y) / np.bincount(groups, w))[groups]
        return float(count)


@dataclass(frozen=True)
class Spline(_PenalisedSpline):
    """The spline with about `df` equivalent degrees of freedom."""

    df: float = 5.0


@dataclass(frozen=True)
class GCVSpline(_PenalisedSpline):
    """The spline of least GCV score, each degree of freedom costing `gcvpen`."""

    gcvpen: float = 1.0


@kernel
def _smooth(
    v: Floats,
    y: Floats,
    w: Floats,
    sites: Floats,
    df: float,
    gcvpen: float,
    base: float,
    fit: Floats,
    rows: Floats,
) -> float:
    """Fit with knots at quantiles of `sites`. Returns the edf, or NaN if the system is singular."""
    knots, size = _knots(sites), min(len(sites), MOST_COEFFICIENTS)
    for i in range(3, size):
        if knots[i] > knots[i + 1]:
            return np.nan
    total_weight = _rescale(v, y, w, rows)
    bounds = _interval_bounds(rows[_U, : len(v)], knots, size)
    gram, right = _normal_equations(y, knots, bounds, rows)
    penalty = _penalty(knots, size)
    gram_trace = penalty_trace = 0.0
    for a in range(2, size - 3):
        gram_trace += gram[a, a]
        penalty_trace += penalty[a, a]
    factor, inverse = np.zeros((_SIZE, _SIZE)), np.zeros((_SIZE, _SIZE))
    coefficients = np.zeros(_SIZE)
    spar, edf, first = brent.first_trial(0.0, _MOST_SPAR), 0.0, True
    search = brent.begin(0.0, _MOST_SPAR, spar, 0.0)
    while spar == spar:  # R keeps the last trial, which need not be the best
        smoothing = gram_trace / penalty_trace * base ** (spar * 6 - 2)
        for a in range(size):
            for b in range(a, a + 4):
                factor[a, b] = gram[a, b] + smoothing * penalty[a, b]
        if not banded.cholesky(factor, size):
            return np.nan
        banded.inverse_band(factor, size, inverse)
        if not df:
            banded.solve(factor, size, right, coefficients)
        edf, squares = _assess(knots, inverse, coefficients, bounds, rows, not df)
        slack = 1 - gcvpen * edf / total_weight
        score = 3 + (df - edf) * (df - edf) if df else squares / total_weight / (slack * slack)
        if first:
            search, first = brent.begin(0.0, _MOST_SPAR, spar, score), False
        else:
            search = brent.update(search, spar, score)
        search, spar = brent.propose(search)
    banded.solve(factor, size, right, coefficients)
    _evaluate(knots, coefficients, bounds, rows[_U], fit)
    return edf


@subkernel
def _knots(sites: Floats) -> Floats:
    """Knots on [0, 1] at quantiles of `sites`, whose ranks R finds in single precision."""
    n = len(sites)
    size, low, width = min(n, MOST_COEFFICIENTS), sites[0], sites[n - 1] - sites[0]
    knots = np.zeros(size + 4)
    for i in range(4):
        knots[size + i] = 1.0
    for i in range(1, size - 3):
        rank = np.float64(np.float32(n - 1) * np.float32(i) / np.float32(size - 3))
        below = int(rank)
        left, right = (sites[below] - low) / width, (sites[below + 1] - low) / width
        knots[3 + i] = (1 - (rank - below)) * left + (rank - below) * right
    return knots


@subkernel
def _rescale(v: Floats, y: Floats, w: Floats, rows: Floats) -> float:
    """Map `v` to [0, 1] and pass the weights through a square root, as R does; sum them."""
    u, root, weight = rows[_U], rows[_ROOT], rows[_WEIGHT]
    low, width = v[0], v[len(v) - 1] - v[0]
    for i in range(len(v)):
        u[i], root[i], rows[_Y, i] = (v[i] - low) / width, np.sqrt(w[i]), y[i]
    total = 0.0
    for i in range(len(v)):
        weight[i] = root[i] * root[i]
        total += weight[i]
    return total


@subkernel
def _interval_bounds(u: Floats, knots: Floats, size: int) -> Ints:
    """Where each interval's points start, by bisection; the last entry is their number."""
    bounds = np.zeros(size - 2, np.int64)
    bounds[size - 3] = len(u)
    for interval in range(1, size - 3):
        low, high = 0, len(u)
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if u[middle] < knots[3 + interval] else (low, middle)
        bounds[interval] = low
    return bounds


@inlined
def _basis_rows(rows: Floats, start: int, stop: int) -> tuple[Floats, Floats, Floats, Floats]:
    return (
        rows[_BASIS, start:stop],
        rows[_BASIS + 1, start:stop],
        rows[_BASIS + 2, start:stop],
        rows[_BASIS + 3, start:stop],
    )


@subkernel
def _normal_equations(
    y: Floats, knots: Floats, bounds: Ints, rows: Floats
) -> tuple[Floats, Floats]:
    """B′WB and B′Wy. Leaves in `rows` the basis values that the leverages need."""
    gram, right = np.zeros((_SIZE, _SIZE)), np.zeros(_SIZE)
    for a in range(len(bounds) - 1):
        start, stop, t = bounds[a], bounds[a + 1], local_knots(knots, a)
        u = rows[_U, start:stop]
        b0, b1, b2, b3 = _basis_rows(rows, start, stop)
        for i in range(len(u)):
            b0[i], b1[i], b2[i], b3[i] = basis(t, u[i])
        _accumulate(y[start:stop], rows, start, stop, gram, right, a)
        last = len(u) - 1
        while last >= 0 and u[last] == 1:
            b0[last], b1[last], b2[last], b3[last] = basis(t, _ALMOST_ONE)
            last -= 1
    return gram, right


@subkernel
def _accumulate(
    y: Floats, rows: Floats, start: int, stop: int, gram: Floats, right: Floats, a: int
) -> None:
    """Add one interval's points to the equations of its splines, `a` to ``a + 3``."""
    weight = rows[_WEIGHT, start:stop]
    row0, row1, row2, row3 = _basis_rows(rows, start, stop)
    z0, z1, z2, z3 = four(right, a)
    h00, h01, h02, h03, h11, h12, h13, h22, h23, h33 = _triangle(gram, a)
    for i in range(len(y)):
        w, b0, b1, b2, b3 = weight[i], row0[i], row1[i], row2[i], row3[i]
        wy = w * y[i]
        z0, z1, z2, z3 = z0 + wy * b0, z1 + wy * b1, z2 + wy * b2, z3 + wy * b3
        h00, h11 = h00 + w * (b0 * b0), h11 + w * (b1 * b1)
        h22, h33 = h22 + w * (b2 * b2), h33 + w * (b3 * b3)
        h01, h02, h03 = h01 + w * b0 * b1, h02 + w * b0 * b2, h03 + w * b0 * b3
        h12, h13, h23 = h12 + w * b1 * b2, h13 + w * b1 * b3, h23 + w * b2 * b3
    b, c, d = a + 1, a + 2, a + 3
    right[a], right[b], right[c], right[d] = z0, z1, z2, z3
    gram[a, a], gram[a, b], gram[a, c], gram[a, d], gram[b, b] = h00, h01, h02, h03, h11
    gram[b, c], gram[b, d], gram[c, c], gram[c, d], gram[d, d] = h12, h13, h22, h23, h33


@inlined
def _triangle(m: Floats, a: int) -> tuple[float, ...]:
    """The upper triangle of the 4 × 4 block at `a`, row by row."""
    b, c, d = a + 1, a + 2, a + 3
    return m[a, a], m[a, b], m[a, c], m[a, d], m[b, b], m[b, c], m[b, d], m[c, c], m[c, d], m[d, d]


@subkernel
def _penalty(knots: Floats, size: int) -> Floats:
    """Integrals of products of second derivatives, which are linear on each interval."""
    penalty = np.zeros((_SIZE, _SIZE))
    for first in range(size - 3):
        t = local_knots(knots, first)
        if t[3] > t[2]:
            s, end = curvatures(t, t[2]), curvatures(t, t[3])
            d: Four = (end[0] - s[0], end[1] - s[1], end[2] - s[2], end[3] - s[3])
            for a in range(4):
                for b in range(a, 4):
                    mean = s[a] * s[b] + (d[a] * s[b] + d[b] * s[a]) * 0.5 + d[a] * d[b] * _THIRD
                    penalty[first + a, first + b] += (t[3] - t[2]) * mean
    return penalty


@subkernel
def _assess(
    knots: Floats, inverse: Floats, coefficients: Floats, bounds: Ints, rows: Floats, errors: bool
) -> tuple[float, float]:
    """The sum of the leverages and, if `errors` are wanted, that of the squared residuals.

    Their terms are found in lanes, while the sums, which must take them in turn, catch up.
    """
    edf, squares, stride = 0.0, 0.0, rows.shape[1]
    for a in range(len(bounds) - 1):
        t, c, stop = local_knots(knots, a), four(coefficients, a), bounds[a + 1]
        s00, s01, s02, s03, s11, s12, s13, s22, s23, s33 = _triangle(inverse, a)
        for i in range(bounds[a], stop, WIDTH):
            at, inside = _BASIS * stride + i, chosen((1 << min(stop - i, WIDTH)) - 1)
            b0, b1 = load(rows, at), load(rows, at + stride)
            b2, b3 = load(rows, at + 2 * stride), load(rows, at + 3 * stride)
            leverage = load(rows, _WEIGHT * stride + i) * (
                s00 * (b0 * b0) + 2 * s01 * b0 * b1 + 2 * s02 * b0 * b2 + 2 * s03 * b0 * b3
                + s11 * (b1 * b1) + 2 * s12 * b1 * b2 + 2 * s13 * b1 * b3
                + s22 * (b2 * b2) + 2 * s23 * b2 * b3
                + s33 * (b3 * b3)
            )  # fmt: skip
            edf = _add_in_turn(edf, where(inside, leverage, 0.0))
            if errors:
                fit = evaluate(t, c, load(rows, _U * stride + i))
                error = (load(rows, _Y * stride + i) - fit) * load(rows, _ROOT * stride + i)
                squares = _add_in_turn(squares, where(inside, error * error, 0.0))
    return edf, squares


@inlined
def _add_in_turn(total: float, terms: Lanes) -> float:
    for lane in range(WIDTH):
        total += terms[lane]
    return total


@subkernel
def _evaluate(knots: Floats, coefficients: Floats, bounds: Ints, u: Floats, fit: Floats) -> None:
    for a in range(len(bounds) - 1):
        t, c = local_knots(knots, a), four(coefficients, a)
        sites, out = u[bounds[a] : bounds[a + 1]], fit[bounds[a] : bounds[a + 1]]
        for i in range(len(out)):
            out[i] = evaluate(t, c, sites[i])
