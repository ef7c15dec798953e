"""Friedman's super smoother: running lines whose span is chosen locally by cross-validation.

Its eight smooths take two passes of three windows. The first pass smooths y at the three spans.
The second is a pipeline: one window smooths the three errors, the next follows it and smooths the
best span, and the last follows that and smooths the blend.

Tied points share their mean fit, which is known at the last of them and is read from there.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pypoly._core.jit import bound, inlined, inplace_kernel, subkernel
from pypoly._core.lanes import HAS_AVX512, Lanes, eight, four, repeat, zeros
from pypoly._core.types import Floats
from pypoly.smoothers.base import Points, Rows, Smoother
from pypoly.smoothers.sums import any_tie, spread
from pypoly.smoothers.window import (
    Point,
    Windows,
    either,
    enter,
    lines_at,
    share,
    slide,
    some_windows,
)

# R holds these constants in single precision.
TWEETER, MIDRANGE, WOOFER = (float(np.float32(span)) for span in (0.05, 0.2, 0.5))
_LEAST_RATIO = float(np.float32(1e-7))
_FLAT = float(np.float32(1e-3))  # a window narrower than this part of the spread has no slope
_LAG = 6  # a window follows this far behind, so that it does not wait for the division ahead
# A window moves this many steps before its lines are drawn, so that they need not wait for it.
# Each step is one more copy of the windows, and narrower registers have no room for two.
_AHEAD = 2 if HAS_AVX512 else 1

# Scratch rows. The tweeter's fit waits in the result, and the blend replaces the midrange's.
_MIDRANGE, _WOOFER, _TWEETER_ERROR, _MIDRANGE_ERROR, _LAST, _WOOFER_ERROR = 0, 1, 2, 3, 4, 6

# v, y, the result, scratch rows, each point's last tie (empty if none tie), and the best spans
Data = tuple[Floats, Floats, Floats, Floats, Rows, Floats]
Three = tuple[int, int, int]  # a number for each window


@dataclass(frozen=True)
class SuperSmoother(Smoother):
    """`span` fixes the window's share of the points, if positive; `bass` favours wide ones."""

    span: float = 0.0
    bass: float = 0.0
    period: float | None = None

    def bind(self, points: Points) -> Callable[[], float]:
        v, y, w, fit, scratch, integers = points
        weights = w if np.count_nonzero(w != 1) else None
        options = self.period, self.span, self.bass
        # The best spans overwrite the woofer's errors, from behind the window that reads them.
        behind = half_width(MIDRANGE, len(v)) + 1 if self.period is None else len(v)
        best = scratch.reshape(-1)[_WOOFER_ERROR * scratch.shape[1] - behind :]
        return bound(_smooth, v, y, weights, *options, fit, scratch, integers[_LAST], best, behind)


@subkernel
def half_width(span: float, n: int) -> int:
    """How many points a window reaches to either side."""
    return max(2, math.floor(0.5 * span * n + 0.5))


@inplace_kernel
def _smooth(
    v: Floats,
    y: Floats,
    w: Floats | None,
    period: float | None,
    span: float,
    bass: float,
    fit: Floats,
    rows: Floats,
    last: Rows,
    best: Floats,
    behind: int,
) -> float:
    ties, flat = _find_ties(v, last), _FLAT * spread(v)
    last = last[: len(v) if ties else 0]
    data = v, y, fit, rows, last, best
    narrow = half_width(span if span else TWEETER, len(v))
    middle = half_width(span if span else MIDRANGE, len(v))
    wide = half_width(span if span else WOOFER, len(v))
    _pass(data, w, period, (narrow, middle, wide), False, ties, flat * flat, bass)
    if not span:
        for i in range(behind):  # a window reads before it starts, and needs finite numbers
            best[i] = 0.0
        _pass(data, w, period, (middle, middle, narrow), True, ties, flat * flat, bass)
    for i in range(len(last)):
        fit[i] = fit[last[i]]
    return 0.0


@subkernel
def _find_ties(v: Floats, last: Rows) -> int:
    """If any points tie, note the last that ties with each. Returns how far off that is at most."""
    end, following, farthest = 0, np.inf, 0
    for i in range(len(v) - 1 if any_tie(v) else -1, -1, -1):
        value = v[np.uint64(i)]
        end = i if value < following else end
        last[np.uint64(i)], following, farthest = end, value, max(farthest, end - i)
    return farthest


@inlined
def _last_tie(last: Rows, i: np.uint64) -> np.uint64:
    return np.uint64(last[i]) if len(last) else i


@inlined
def _pass(
    data: Data,
    w: Floats | None,
    period: float | None,
    halves: Three,
    piped: bool,
    ties: int,
    flat: float,
    bass: float,
) -> None:
    """Take three windows over the points: side by side, or each behind the one that feeds it."""
    n, zero = len(data[0]), repeat(0.0)
    windows, run, error = (zero, zeros(), zeros()), (zero, zero, zeros()), zero
    waiting = windows  # as they were a step ago
    a = b = c = n  # the windows' positions; n or more for one that is not under way
    for stage in range(3 if piped else 1):
        new = stage == 0, stage == 1 or not piped, stage == 2 or not piped
        windows = _fill(windows, data, w, period, halves, piped, new)
        waiting = either(some_windows(*new), windows, waiting)
        a, b, c = 0 if new[0] else a, 0 if new[1] else b, 0 if new[2] else c
        steps = n
        if not new[2] and period is None:  # until the next window can fill, and never catch up
            half = halves[stage + 1]
            needed: Any = np.int64(_last_tie(data[4], np.uint64(min(2 * half, n - 1))))
            steps = min(max(half + ties, needed) + _LAG, n)
        while steps:
            count, at_a, old_a, new_a = _stretch(a, halves[0], n, period, steps)
            count, at_b, old_b, new_b = _stretch(b, halves[1], n, period, count)
            count, at_c, old_c, new_c = _stretch(c, halves[2], n, period, count)
            at, due = (at_a, at_b, at_c), (a < n, b < n, c < n)
            for step in range(count):
                placed, waiting = waiting if _AHEAD == 2 else windows, windows
                if new_a or new_b or new_c:
                    leaving = _point(data, w, period, piped, (old_a, old_b, old_c), step)
                    entering = _point(data, w, period, piped, (new_a, new_b, new_c), step)
                    moving = some_windows(new_a > 0, new_b > 0, new_c > 0)
                    windows = slide(windows, leaving, entering, moving, w)
                point = _point(data, w, None, False, at if piped else (a, a, a), step)
                fit, error = lines_at(placed if period is None else windows, point, flat, error)
                if ties:
                    run, fit = share(run, point, fit, some_windows(*due))
                if piped:
                    _hand_on(data, at, step, due, fit, bass)
                else:
                    _keep(data, np.uint64(a + step), fit, error)
            a, b, c, steps = a + count, b + count, c + count, steps - count


@inlined
def _fill(
    windows: Windows,
    data: Data,
    w: Floats | None,
    period: float | None,
    halves: Three,
    piped: bool,
    new: tuple[bool, bool, bool],
) -> Windows:
    """Enter the first points of the `new` windows."""
    a, b, c = halves
    first = (0, 0, 0) if period is None else (-a - 1, -b - 1, -c - 1)
    a, b, c = (2 * a + 1) * new[0], (2 * b + 1) * new[1], (2 * c + 1) * new[2]
    for i in range(min(max(max(a, b), c), len(data[0]))):
        point = _point(data, w, period, piped, first, i)
        windows = enter(windows, point, some_windows(i < a, i < b, i < c), w)
    return windows


@inlined
def _stretch(
    j: int, half: int, n: int, period: float | None, most: int
) -> tuple[int, int, int, int]:
    """For how many steps a window at `j` goes on as it does, and the first points that it needs.

    They are its centre and the points that leave and enter; 0 stands for any that it does not.
    """
    if j >= n:
        return most, 0, 0, 0
    to = j + _AHEAD if period is None else j  # a periodic window moves at once
    start, stop = (half + 1 - _AHEAD, n - half - _AHEAD) if period is None else (0, n)
    if start <= j < stop:  # nearer either end it stays
        return min(stop - j, most), j, to - half - 1, to + half
    return min((min(start, n) if j < start else n) - j, most), j, 0, 0


@inlined
def _point(
    data: Data, w: Floats | None, period: float | None, piped: bool, first: Three, step: int
) -> Point:
    """For each window, the point that is `step` past its `first`."""
    v, y, _, rows, last, best = data
    i, va, wa = _place(v, w, period, first[0] + step)
    j, vb, wb = _place(v, w, period, first[1] + step)
    k, vc, wc = _place(v, w, period, first[2] + step)
    if piped:
        e0, e1, e2 = rows[_TWEETER_ERROR, i], rows[_MIDRANGE_ERROR, i], rows[_WOOFER_ERROR, i]
        span, blend = best[_last_tie(last, j)], rows[_MIDRANGE, _last_tie(last, k)]
        values = eight(va, vb, vc, e0, e1, span, blend, e2)
    else:
        values = eight(va, vb, vc, va, y[i], y[j], y[k], y[i])
    return values, four(wa, wb, wc, wa)


@inlined
def _place(
    v: Floats, w: Floats | None, period: float | None, i: int
) -> tuple[np.uint64, float, float]:
    """A point's index, abscissa and weight. One past either end is borrowed from the other."""
    laps = 0 if period is None else (i >= len(v)) - (i < 0)
    at = np.uint64(i - laps * len(v))  # unsigned, so that numba does not test for a negative index
    return at, v[at] if period is None else v[at] + laps * period, 1.0 if w is None else w[at]


@inlined
def _keep(data: Data, j: np.uint64, fit: Lanes, error: Lanes) -> None:
    result, rows = data[2], data[3]
    result[j], rows[_TWEETER_ERROR, j] = fit[4], error[0]
    rows[_MIDRANGE, j], rows[_MIDRANGE_ERROR, j] = fit[5], error[1]
    rows[_WOOFER, j], rows[_WOOFER_ERROR, j] = fit[6], error[2]


@inlined
def _hand_on(
    data: Data, at: Three, step: int, due: tuple[bool, bool, bool], fit: Lanes, bass: float
) -> None:
    """Turn each window's fit into the series of the next."""
    result, rows, best = data[2], data[3], data[5]
    if due[0]:
        best[np.uint64(at[0] + step)] = _best_span(fit[3], fit[4], fit[7], bass)
    if due[1]:
        j = np.uint64(at[1] + step)
        rows[_MIDRANGE, j] = _blend(fit[5], result[j], rows[_MIDRANGE, j], rows[_WOOFER, j])
    if due[2]:
        result[np.uint64(at[2] + step)] = fit[6]


@inlined
def _best_span(least: float, middle: float, widest: float, bass: float) -> float:
    """The span of least error, moved towards the woofer by `bass`."""
    span = TWEETER
    if middle < least:
        least, span = middle, MIDRANGE
    if widest < least:
        least, span = widest, WOOFER
    if bass > 0 and 0 < least < widest:
        span += (WOOFER - span) * max(_LEAST_RATIO, least / widest) ** (10 - bass)
    return span


@inlined
def _blend(span: float, tweeter: float, midrange: float, woofer: float) -> float:
    """The fit interpolated between those of the two spans around `span`."""
    excess = min(max(span, TWEETER), WOOFER) - MIDRANGE
    wide = excess >= 0
    part = abs(excess) / (WOOFER - MIDRANGE if wide else MIDRANGE - TWEETER)
    return (1 - part) * midrange + part * (woofer if wide else tweeter)
