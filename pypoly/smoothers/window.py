"""Three sliding windows in one vector: weighted means and sums of products, by R's updates.

Each update waits for the one before it, so other lanes cost little time. A window has an abscissa
and a series, and the first has two more series:

    v₀  v₁  v₂  series₀  |  series₀  series₁  series₂  series₀

The halves list the windows alike, so what belongs to a whole window takes only four lanes. One
that stays gets its points at weight 0, which masks nothing wider; all values must be finite.

`w` is None for unit weights; the code that is then needless is compiled out.
"""

import math

from pypoly._core.jit import inlined
from pypoly._core.lanes import HAS_FMA, Lanes, four, multiply_add, where
from pypoly._core.types import Floats

Windows = tuple[Lanes, Lanes, Lanes]  # total weight; means; Σ w·(v - its mean)·(lane - its mean)
Point = tuple[Lanes, Lanes]  # one for each window: its values, and its weight
Run = tuple[Lanes, Lanes, Lanes]  # of tied points so far: abscissa, weight, weighted sum of fits


@inlined
def some_windows(a: bool, b: bool, c: bool) -> Lanes:
    """The mask of the windows for which true is given."""
    return four(a * 1.0, b * 1.0, c * 1.0, a * 1.0) > 0.0


@inlined
def either(mask: Lanes, taken: Windows, otherwise: Windows) -> Windows:
    """Choose window by window."""
    (a, b, c), (d, e, f) = taken, otherwise
    return where(mask, a, d), where(mask, b, e), where(mask, c, f)


@inlined
def enter(windows: Windows, point: Point, moving: Lanes, w: Floats | None) -> Windows:
    """Add a point to each of the `moving` windows."""
    (total, means, sums), (values, weight) = windows, point
    grown = total + where(moving, weight, 0.0)
    means = _shift(means, total, weight, values, grown, moving & (grown > 0.0), w)
    offsets = values - means
    return grown, means, sums + _products(offsets, grown * weight, total, moving & (total > 0.0), w)


@inlined
def slide(windows: Windows, old: Point, new: Point, moving: Lanes, w: Floats | None) -> Windows:
    """Take a point from each of the `moving` windows, and add another."""
    (total, means, sums), (values, weight) = windows, old
    shrunk = total - where(moving, weight, 0.0)
    filled = moving & (shrunk > 0.0)  # rounding can empty a window of very unequal weights
    sums = sums - _products(values - means, total * weight, shrunk, filled, w)
    means = _shift(means, total, -1.0 * weight, values, shrunk, filled, w)
    grown, means, sums = enter((shrunk, means, sums), new, moving, w)
    # Show the compiler that unit weights keep one total, so that its reciprocals leave the loop.
    return total if w is None else grown, means, sums


@inlined
def lines_at(windows: Windows, point: Point, flat: float, error: Lanes) -> tuple[Lanes, Lanes]:
    """The least-squares lines at a point, and the upper half's absolute leave-one-out errors.

    Sums of squares up to `flat` give no slope. Where it has no error, a point repeats `error`.
    """
    (total, means, sums), (values, weight) = windows, point
    offset, variance = _abscissa(values - means), _abscissa(sums)
    variance = where(variance > flat, variance, math.inf)
    fit = sums / variance * offset + means
    slack = 1.0 - weight * (where(total > 0.0, 1.0 / total, 0.0) + offset * offset / variance)
    return fit, where(slack > 0.0, abs(_upper(values) - _upper(fit)) / slack, error)


@inlined
def share(run: Run, point: Point, fit: Lanes, due: Lanes) -> tuple[Run, Lanes]:
    """The mean fit of a point and those before it that tie with it, with no branch."""
    (previous, mass, moment), (values, weight) = run, point
    place = _abscissa(values)
    earlier = where(place > previous, 0.0, mass)
    tied, mass = earlier > 0.0, earlier + weight
    moment = where(tied, 1.0, 0.0) * moment
    mean = (moment + where(tied, weight, 1.0) * fit) / where(tied, mass, 1.0)
    return (place, where(due, mass, 0.0), moment + weight * fit), mean


@inlined
def _abscissa(lanes: Lanes) -> Lanes:
    return four(lanes[0], lanes[1], lanes[2], lanes[0])


@inlined
def _upper(lanes: Lanes) -> Lanes:
    return four(lanes[4], lanes[5], lanes[6], lanes[7])


@inlined
def _shift(
    means: Lanes, old: Lanes, weight: Lanes, values: Lanes, new: Lanes, on: Lanes, w: Floats | None
) -> Lanes:
    """``(old * means + weight * values) / new`` in the windows that are `on`."""
    total = where(on, old, 1.0) * means + where(on, weight, 0.0) * values
    return divide(total, where(on, new, 1.0), w)


@inlined
def _products(offsets: Lanes, weight: Lanes, total: Lanes, on: Lanes, w: Floats | None) -> Lanes:
    """What a point adds to the sums of the windows that are `on`."""
    return divide(where(on, weight, 0.0) * _abscissa(offsets), where(on, total, 1.0), w) * offsets


@inlined
def divide(values: Lanes, total: Lanes, w: Floats | None) -> Lanes:
    """``values / total``, correctly rounded; in half the time if the total is a count.

    A quotient by a whole number T lies at least 1/(2T) of an ulp from any rounding boundary. The
    product with a double-length reciprocal is within 2⁻⁵⁰ of an ulp of it, so both round alike.
    """
    if w is not None or not HAS_FMA:
        return values / total
    reciprocal = 1.0 / total
    remainder = multiply_add(reciprocal, -1.0 * total, 1.0) * reciprocal
    return multiply_add(values, reciprocal, values * remainder)
