"""Three sliding windows in one vector: weighted means and sums of products, by R's updates.

Each update waits for the one before it, so other lanes cost no time. The first window holds three
series, the others one each, and each ends with a lane for the abscissa:

    series  series  series  v  |  series  v  |  series  v

`w` is None for unit weights; the code that is then needless is compiled out.
"""

from pypoly._core.jit import inlined
from pypoly._core.lanes import HAS_FMA, Lanes, chosen, eight, multiply_add, where
from pypoly._core.types import Floats

Windows = tuple[Lanes, Lanes, Lanes]  # total weight; means; Σ w·(v - its mean)·(lane - its mean)
Point = tuple[Lanes, Lanes]  # one for each window: its values, and its weight
Run = tuple[Lanes, Lanes, Lanes]  # of tied points so far: abscissa, weight, weighted sum of fits


@inlined
def some_windows(a: bool, b: bool, c: bool) -> Lanes:
    """The mask of the windows for which true is given."""
    return chosen(a * 0x0F | b * 0x30 | c * 0xC0)


@inlined
def enter(windows: Windows, point: Point, moving: Lanes, w: Floats | None) -> Windows:
    """Add a point to each of the `moving` windows."""
    (total, means, sums), (values, weight) = windows, point
    grown = total + weight
    means = _shift(means, total, weight * values, grown, moving & (grown > 0.0), w)
    offsets = values - means
    added = sums + divide(grown * weight * _abscissa(offsets), total, w) * offsets
    return where(moving, grown, total), means, where(moving & (total > 0.0), added, sums)


@inlined
def slide(windows: Windows, old: Point, new: Point, moving: Lanes, w: Floats | None) -> Windows:
    """Take a point from each of the `moving` windows, and add another."""
    (total, means, sums), (values, weight) = windows, old
    shrunk, offsets = total - weight, values - means
    filled = moving & (shrunk > 0.0)  # rounding can empty a window of very unequal weights
    sums = where(
        filled, sums - divide(total * weight * _abscissa(offsets), shrunk, w) * offsets, sums
    )
    means = _shift(means, total, -1.0 * weight * values, shrunk, filled, w)
    grown, means, sums = enter((where(moving, shrunk, total), means, sums), new, moving, w)
    # Show the compiler that unit weights keep one total, so that its reciprocals leave the loop.
    return total if w is None else grown, means, sums


@inlined
def lines_at(windows: Windows, point: Point, flat: float, error: Lanes) -> tuple[Lanes, Lanes]:
    """The least-squares lines at a point, and its absolute leave-one-out errors.

    Sums of squares up to `flat` give no slope. Where it has no error, a point repeats `error`.
    """
    (total, means, sums), (values, weight) = windows, point
    offset, variance = _abscissa(values - means), _abscissa(sums)
    sloped = variance > flat
    fit = where(sloped, sums / variance, 0.0) * offset + means
    leverage = where(total > 0.0, 1.0 / total, 0.0) + where(sloped, offset * offset / variance, 0.0)
    slack = 1.0 - weight * leverage
    return fit, where(slack > 0.0, abs(values - fit) / slack, error)


@inlined
def share(run: Run, point: Point, fit: Lanes, due: Lanes) -> tuple[Run, Lanes]:
    """The mean fit of a point and those before it that tie with it, with no branch."""
    (previous, mass, moment), (values, weight) = run, point
    place = _abscissa(values)
    earlier = where(place > previous, 0.0, mass)
    mass, moment = earlier + weight, where(earlier > 0.0, moment, 0.0) + weight * fit
    return (place, where(due, mass, 0.0), moment), where(earlier > 0.0, moment / mass, fit)


@inlined
def _abscissa(lanes: Lanes) -> Lanes:
    """Each window's last lane, in all its lanes."""
    a, b, c = lanes[3], lanes[5], lanes[7]
    return eight(a, a, a, a, b, b, c, c)


@inlined
def _shift(
    means: Lanes, old: Lanes, change: Lanes, new: Lanes, mask: Lanes, w: Floats | None
) -> Lanes:
    """``(old * means + change) / new`` under `mask`, which is applied without delaying `means`."""
    total = where(mask, old, 1.0) * means + where(mask, change, 0.0)
    return divide(total, where(mask, new, 1.0), w)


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
