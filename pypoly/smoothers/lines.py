"""Running lines: at each sorted point, the least-squares line through a window around it."""

import numpy as np

from pypoly._core.jit import inlined, subkernel
from pypoly._core.lanes import Lanes, four, repeat, where
from pypoly._core.types import Floats
from pypoly.smoothers.sums import spread
from pypoly.smoothers.window import Triple, V, Window, first_window, slide, weight_at

_FLAT = float(np.float32(1e-3))  # a window narrower than this part of the spread has no slope

Run = tuple[int, float, Lanes]  # of tied points: its start, its weight, its weighted sum of fits


@subkernel
def three_series(
    v: Floats, w: Floats | None, series: Triple, half: int, period: float | None, fits: Triple
) -> None:
    """Smooth three series with one half-width."""
    flat, run = _FLAT * spread(v), (0, 0.0, repeat(0.0))
    window = first_window(v, w, series, half, period)
    for j in range(len(v)):
        window = _, means, sums = slide(window, v, w, series, half, period, j)
        slopes = sums / sums[V] if sums[V] > flat * flat else repeat(0.0)
        run = _record(run, v, w, j, slopes * (v[j] - means[V]) + means, fits)


@subkernel
def three_spans(
    v: Floats,
    w: Floats | None,
    y: Floats,
    halves: tuple[int, int, int],
    period: float | None,
    fits: Triple,
    errors: Triple,
) -> None:
    """Smooth one series with three half-widths, and find the absolute leave-one-out errors."""
    flat, run, error = _FLAT * spread(v), (0, 0.0, repeat(0.0)), repeat(0.0)
    series = y, y, y
    narrow = first_window(v, w, series, halves[0], period)
    middle = first_window(v, w, series, halves[1], period)
    wide = first_window(v, w, series, halves[2], period)
    for j in range(len(v)):
        narrow = slide(narrow, v, w, series, halves[0], period, j)
        middle = slide(middle, v, w, series, halves[1], period, j)
        wide = slide(wide, v, w, series, halves[2], period, j)
        total, mean_v, mean_y, variance, covariance = _side_by_side(narrow, middle, wide)
        offset, sloped = v[j] - mean_v, variance > flat * flat
        fit = where(sloped, covariance / variance, 0.0) * offset + mean_y
        leverage = where(total > 0.0, 1.0 / total, 0.0)
        leverage += where(sloped, offset * offset / variance, 0.0)
        slack = 1.0 - weight_at(w, j) * leverage
        error = where(slack > 0.0, abs(y[j] - fit) / slack, error)
        _put(errors, j, error)
        run = _record(run, v, w, j, fit, fits)


@inlined
def _side_by_side(a: Window, b: Window, c: Window) -> tuple[Lanes, Lanes, Lanes, Lanes, Lanes]:
    """The five numbers of three windows on one series, with a window in each lane."""
    return (
        four(a[0], b[0], c[0], c[0]),
        four(a[1][V], b[1][V], c[1][V], c[1][V]),
        four(a[1][0], b[1][1], c[1][2], c[1][V]),
        four(a[2][V], b[2][V], c[2][V], c[2][V]),
        four(a[2][0], b[2][1], c[2][2], c[2][V]),
    )


@inlined
def _record(run: Run, v: Floats, w: Floats | None, j: int, fit: Lanes, fits: Triple) -> Run:
    """Store the fit at `j`. Tied points wait for the last of them, and share their mean."""
    start, total, weighted = run
    weight = weight_at(w, j)
    if j + 1 < len(v) and v[np.uint64(j + 1)] == v[j]:
        return start, total + weight, weighted + weight * fit
    if j > start:
        fit = (weighted + weight * fit) / (total + weight)
        for i in range(start, j):
            _put(fits, i, fit)
    _put(fits, j, fit)
    return j + 1, 0.0, repeat(0.0)


@inlined
def _put(rows: Triple, j: int, values: Lanes) -> None:
    at = np.uint64(j)
    rows[0][at], rows[1][at], rows[2][at] = values[0], values[1], values[2]
