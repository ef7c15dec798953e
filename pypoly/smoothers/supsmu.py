"""The super smoother as a public function."""

from typing import Any, NamedTuple

import numpy as np

from pypoly._core import checks
from pypoly._core.jit import kernel
from pypoly._core.types import Bools, Floats, Ints
from pypoly.data import as_numbers, first_index
from pypoly.errors import ArgumentError, DataError, warn
from pypoly.smoothers.base import Points
from pypoly.smoothers.scaling import FAR_BETTER, lifted_weights, tame_exponent, usable_weights
from pypoly.smoothers.supersmoother import WOOFER, SuperSmoother, half_width


class SmoothedPoints(NamedTuple):
    """What `supsmu` returns.

    Attributes
    ----------
    x : ndarray
        The distinct values of x, in increasing order.
    y : ndarray
        The smooth at each.
    """

    x: Floats
    y: Floats


def supsmu(
    x: Any,
    y: Any,
    wt: Any = None,
    span: float | str = "cv",
    periodic: bool = False,
    bass: float = 0,
) -> SmoothedPoints:
    """Smooth `y` against `x` with Friedman's super smoother, as R's ``supsmu`` does.

    Parameters
    ----------
    x, y : array-like
        The points. Series align by index. Rows that are not finite are dropped, with a warning.
    wt : array-like, optional
        Case weights. Rows of weight 0 are left out, and the smooth is interpolated there.
    span : "cv" or float, default "cv"
        The share of the points in each window, up to 1. "cv" or 0 chooses it locally.
    periodic : bool, default False
        Treat `x`, which must lie in [0, 1], as having period 1.
    bass : float, default 0
        From 0 to 10; larger values give smoother curves.

    Returns
    -------
    SmoothedPoints
        With fields ``x`` (distinct and increasing) and ``y``.

    Examples
    --------
    >>> supsmu([1, 2, 3, 4, 5], [1, 4, 2, 5, 3], span=1).y
    array([2. , 2.5, 3. , 3.5, 4. ])
    """
    if isinstance(span, str) and span != "cv":
        raise checks.invalid("span", '"cv" or a number from 0 to 1', span)
    smoother = SuperSmoother(
        span=0.0 if isinstance(span, str) else checks.number("span", span, 0, 1),
        bass=checks.number("bass", bass, 0, 10),
        period=1.0 if checks.flag("periodic", periodic) else None,
    )
    v, y, w = _finite_rows(x, y, wt)
    order = v.argsort()
    sites = v[order]
    distinct = np.empty(len(v), bool)  # marks the first of each run of equal x
    distinct[0] = True
    np.not_equal(sites[1:], sites[:-1], distinct[1:])
    tied = np.count_nonzero(distinct) < len(v)
    if tied:  # rows tied in y too differ only in weight
        _break_ties(order, distinct, y.argsort(kind=None if w is None else "stable"))
    if w is None:
        fit = _smooth(smoother, sites, y[order], np.ones(len(v)))
    else:
        used = order[w[order] > 0]
        fit = _weighted_smooth(smoother, v[used], y[used], usable_weights(w[used]))
        if len(used) < len(v):
            fit = np.interp(sites, v[used], fit, period=smoother.period)
    kept = distinct if tied else slice(None)
    return SmoothedPoints(sites[kept], fit[kept])


@kernel
def _break_ties(order: Ints, distinct: Bools, by_y: Ints) -> None:
    """Rewrite `order` so that, as in R, each run of equal x is in order of y."""
    run_of_row, free = np.empty_like(order), np.empty_like(order)
    run = 0
    for place, row in enumerate(order):
        run = place if distinct[place] else run
        run_of_row[row], free[place] = run, place
    for row in by_y:
        order[free[run_of_row[row]]] = row
        free[run_of_row[row]] += 1


def _finite_rows(x: Any, y: Any, wt: Any) -> tuple[Floats, Floats, Floats | None]:
    given = {"x": x, "y": y} | ({} if wt is None else {"wt": wt})
    index = first_index(x, y, wt)
    columns = [_column(item, name, index) for name, item in given.items()]
    for name, column in zip(given, columns, strict=True):
        if len(column) != len(columns[0]):
            raise DataError(f"x has {len(columns[0])} values but {name} has {len(column)}")
    finite = np.isfinite(columns[0])
    for column in columns[1:]:
        finite &= np.isfinite(column)
    dropped = len(finite) - np.count_nonzero(finite)
    if dropped == len(finite):
        raise DataError("no row has a finite x, y and weight")
    if dropped:
        warn(f"{dropped} rows with missing or infinite values were dropped")
        columns = [column[finite] for column in columns]
    if wt is not None and not (columns[2].min() >= 0 and columns[2].max() > 0):
        raise ArgumentError("wt must not be negative, nor all 0")
    return columns[0], columns[1], None if wt is None else columns[2]


def _column(values: Any, name: str, index: Any) -> Floats:
    column = as_numbers(values, name, index)
    if column.ndim > 1 and column.size != len(column):
        raise DataError(f"{name} must be one column, but has shape {column.shape}")
    return column.reshape(-1)


def _weighted_smooth(smoother: SuperSmoother, v: Floats, y: Floats, w: Floats) -> Floats:
    """R's smooth, unless the weights are so small that larger ones give a far better one."""
    fit, lifted = _smooth(smoother, v, y, w), lifted_weights(w)
    if lifted is None:
        return fit
    other, size = _smooth(smoother, v, y, lifted), np.abs(y).max() or 1.0
    squares = ((y - np.array([fit, other])) / size) ** 2 @ w
    return other if squares[1] < FAR_BETTER * squares[0] else fit


def _smooth(smoother: SuperSmoother, v: Floats, y: Floats, w: Floats) -> Floats:
    if smoother.period is not None:
        if v[0] < 0 or v[-1] > 1:
            raise DataError("x must lie between 0 and 1 when periodic=True")
        window = 2 * half_width(smoother.span or WOOFER, len(v)) + 1
        if window > len(v):
            raise DataError(f"a periodic window of {window} points is longer than the data")
    elif shift := tame_exponent(max(-v[0], v[-1])):
        v = np.ldexp(v, shift)
    shift = tame_exponent(abs(y[np.abs(y).argmax()]))
    points = Points.around(v, np.ldexp(y, shift) if shift else y, w)
    if v[0] < v[-1]:
        smoother.bind(points)()
    else:
        points.fit_mean()
    return np.ldexp(points.fit, -shift) if shift else points.fit
