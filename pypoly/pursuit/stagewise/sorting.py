"""Putting rows in R's order of their projections.

Distinct values have one order, and a bucket sort finds it in linear time. The order of tied rows
changes the smoother's windows, so for them the exchanges of R's sort, Singleton's quicksort
(CACM algorithm 347), are made exactly. Both leave short ranges to one last, stable pass.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

from pypoly._core.jit import inlined, inplace_kernel, subkernel
from pypoly._core.lanes import WIDTH, bits_of, load, store, where, zeros
from pypoly._core.types import Floats
from pypoly.pursuit.projection import project_into
from pypoly.smoothers.base import OVERHANG, Points, Rows
from pypoly.smoothers.sums import any_tie

_NEAR = 10  # a range whose ends are no farther apart is short
_CACHED = 1 << 17  # more values than this are first split coarsely, to stay in the cache
_COARSE = 512
_ONE = np.uint32(1)
_signed: Any = np.int64


@subkernel
def sort_along(
    columns: Floats, direction: Floats, known: Rows, points: Points, order: Rows, tied: bool
) -> bool:
    """Sort the projections into ``points.v`` and their rows into `order`. Returns whether any tie.

    `known` is tried first: an order from `remember`, or nothing. `tied` says that ties are likely.
    """
    out, integers = points.v, points.integers
    n = len(out)
    v, rows = points.scratch[0, OVERHANG : OVERHANG + n], integers[1]
    for i in range(_NEAR):
        points.scratch[0, OVERHANG - 1 - i], points.scratch[0, OVERHANG + n + i] = -np.inf, np.inf
    while True:
        project_into(columns, direction, v)
        if len(known) and _recall(v, known, out, order):
            return tied
        for i in range(n):
            rows[i] = i
        if tied:
            _quicksort(v, rows, integers[2])
        if tied or _bucket_sort(v, rows, out, order, integers[3], integers[2]):
            found = _finish(v, rows, points.scratch[2], out, order)
            if tied or not found:
                return found
        tied = True


@subkernel
def remember(v: Floats, order: Rows, known: Rows) -> None:
    """Note an order: each row's number, doubled, plus 1 if it ties with the row before."""
    previous = -np.inf
    for i in range(len(v)):
        known[i], previous = 2 * order[i] + (v[i] == previous), v[i]


def rows_of(known: Rows) -> Rows:
    """The order that `remember` noted."""
    return known >> _ONE


def last_in_order(values: Floats) -> int:
    """Which of the largest values R's sort puts last."""
    if np.count_nonzero(values == values.max()) == 1:
        return int(values.argmax())
    points = Points.around(np.empty_like(values), values, values)
    order = np.empty(len(values), np.uint32)
    _sort_along(values[None], np.ones(1), order[:0], points, order, True)
    return int(order[-1])


_sort_along = inplace_kernel(sort_along)


@inlined
def _recall(v: Floats, known: Rows, out: Floats, order: Rows) -> bool:
    """Whether a known order holds, with the same ties. A sort would then make the same moves."""
    previous = -np.inf
    for i in range(len(v)):
        row = known[i] >> _ONE
        value = out[i] = v[row]
        if (value < previous) | ((value == previous) != (known[i] & _ONE)):
            return False
        order[i], previous = row, value
    return True


@inlined
def _finish(v: Floats, rows: Rows, moves: Floats, out: Floats, order: Rows) -> bool:
    """Sort the short ranges, stably and with no branch. Returns whether any values tie.

    A value moves up past each smaller one after it, and down past each larger one before it.
    """
    for i in range(0, len(v), WIDTH):
        values, ups, downs = load(v, i), zeros(), zeros()
        for k in range(1, _NEAR + 1):
            ups = where(values > load(v, i + k), ups + 1.0, ups)
            downs = where(load(v, i - k) > values, downs + 1.0, downs)
        store(moves, i, ups - downs)
    for i in range(len(v)):
        place = np.uint64(i + np.int64(moves[i]))
        out[place], order[place] = v[i], rows[i]
    return any_tie(out)


@inlined
def _bucket_sort(
    v: Floats, rows: Rows, spare: Floats, spare_rows: Rows, counts: Rows, stack: Rows
) -> bool:
    """Spread the values over even buckets, and crowded buckets again; fail if one cannot be."""
    stack[0], stack[1], top = 0, len(v), 2
    while top:
        top -= 2
        start, stop = stack[top], stack[top + 1]
        low = high = v[start]
        for i in range(start, stop):
            value = spare[i] = v[i]
            spare_rows[i] = rows[i]
            low, high = value if value < low else low, value if value > high else high
        buckets = _signed(stop - start) if stop - start <= _CACHED else _COARSE
        scale = (buckets - 1) / (high - low)
        if not 0 < scale < np.inf:
            return False
        for bucket in range(buckets):
            counts[bucket] = 0
        for i in range(start, stop):
            counts[np.uint32((spare[i] - low) * scale)] += 1
        place = _signed(start)
        for bucket in range(buckets):  # each count becomes the bucket's first place
            size, counts[bucket] = counts[bucket], place
            if size > _NEAR + 1:
                stack[top], stack[top + 1] = place, place + size
                top += 2
            place += size
        for i in range(start, stop):
            key = np.uint32((spare[i] - low) * scale)
            at = counts[key]
            v[at], rows[at], counts[key] = spare[i], spare_rows[i], at + 1
    return True


@inlined
def _quicksort(v: Floats, rows: Rows, stack: Rows) -> None:
    """Singleton's partitions. The leftmost range is split to the end, however short."""
    stack[0], stack[1], top = 0, len(v) - 1, 2
    while top:
        top -= 2
        first, last = _signed(stack[top]), _signed(stack[top + 1])
        while last - first > (_NEAR if first else 0):
            upper, lower = _partition(v, rows, first, last)
            stack[top], stack[top + 1] = lower, last
            top += 2 * (last - lower > _NEAR)
            last = upper


@inlined
def _partition(v: Floats, rows: Rows, first: int, last: int) -> tuple[int, int]:
    """Hoare's partition about the median of three. Returns where the two cursors end."""
    centre = (first + last) // 2
    _order_pair(v, rows, first, centre)
    _order_pair(v, rows, centre, last)
    _order_pair(v, rows, first, centre)
    pivot = v[np.uint64(centre)]
    # Each cursor's stops in a block are found at once, as bits, with no branch to mispredict.
    lows, low_block, highs, high_block = 0, first + 1 - OVERHANG, 0, last
    while True:
        while not lows:
            low_block += OVERHANG
            lows = _stops(v, low_block, pivot, 1.0)
        while not highs:
            high_block -= OVERHANG
            highs = _stops(v, high_block, pivot, -1.0)
        top = 63 - leading_zeros(highs)
        lower, upper = low_block + trailing_zeros(lows), high_block + top
        if lower == upper:
            return upper - 1, lower + 1
        if lower > upper:  # the last exchange left a stop for each cursor
            return max(upper, first), min(lower, last)
        _exchange(v, rows, np.uint32(lower), np.uint32(upper))
        lows, highs, first, last = lows & (lows - 1), highs ^ (1 << top), lower, upper


@inlined
def _stops(v: Floats, start: int, pivot: float, sign: float) -> int:
    """A bit for each value of a block that is at least the pivot; at most, if `sign` is -1."""
    passed = 0
    for k in range(0, OVERHANG, WIDTH):
        passed |= bits_of(sign * pivot > sign * load(v, start + k)) << k
    return passed ^ ((1 << OVERHANG) - 1)


@inlined
def _order_pair(v: Floats, rows: Rows, left: int, right: int) -> None:
    _exchange(v, rows, np.uint32(left), np.uint32(right if v[left] > v[right] else left))


@inlined
def _exchange(v: Floats, rows: Rows, i: np.uint32, j: np.uint32) -> None:
    v[i], v[j] = v[j], v[i]
    rows[i], rows[j] = rows[j], rows[i]
