"""Sorting projections into R's order.

Distinct values have one order, and a bucket sort finds it in linear time. The order of tied rows
changes the smoother's windows, so for them the exchanges of R's sort, Singleton's quicksort
(CACM algorithm 347), are made exactly.
"""

import numpy as np
from numpy.typing import NDArray

from pypoly._jit import inlined, inplace_kernel, subkernel
from pypoly._types import Floats

Rows = NDArray[np.uint32]  # unsigned, so that numba does not test for a negative index

_SHORT = 24  # insertion finishes a bucket up to this size
_CACHED = 1 << 17  # more values than this are first split coarsely, to stay in the cache
_COARSE = 512


class Sorter:
    """Sorts one set of rows again and again. `scratch` has four rows, longer than the data."""

    def __init__(self, n: int, scratch: Floats) -> None:
        self.order = np.empty(n, np.uint32)
        self._spare = scratch[0]
        self._integers = tuple(row.view(np.uint32) for row in scratch[1:4])
        self._tied = False  # rows that tied once mostly tie again

    def sort(self, values: Floats, out: Floats) -> None:
        """Sort finite `values` into `out`, and their row numbers into `order`."""
        if self._tied or not _bucket_sort(values, out, self.order, self._spare, *self._integers):
            self._tied = not _quicksort(values, out, self.order, *self._integers)


@inplace_kernel
def _bucket_sort(
    values: Floats, v: Floats, order: Rows, spare: Floats, counts: Rows, rows: Rows, stack: Rows
) -> bool:
    """Spread the values over even buckets, and crowded buckets again. Gives up at a tie."""
    _start(values, v, order)
    stack[0], stack[1], top = 0, len(v), 2
    while top:
        top -= 2
        start, stop = stack[top], stack[top + 1]
        buckets = _distribute(v[start:stop], order[start:stop], spare, counts, rows)
        if buckets == 0:
            return False
        first = start
        for bucket in range(buckets):
            last = start + counts[bucket]
            if last - first > _SHORT:
                stack[top], stack[top + 1] = first, last
                top += 2
            first = last
    return _insertion_sort(v, order)


@subkernel
def _distribute(v: Floats, order: Rows, spare: Floats, counts: Rows, rows: Rows) -> int:
    """Count-sort by bucket, leaving each one's end in `counts`. Returns how many, or 0."""
    n = len(v)
    low = high = v[0]
    for i in range(n):
        spare[i], rows[i] = v[i], order[i]
        low, high = min(low, v[i]), max(high, v[i])
    buckets = 2 * n if n <= _CACHED else _COARSE
    scale = (buckets - 1) / (high - low)
    if not 0 < scale < np.inf:
        return 0
    for bucket in range(buckets):
        counts[bucket] = 0
    for i in range(n):
        counts[np.uint32((spare[i] - low) * scale)] += 1
    place = 0
    for bucket in range(buckets):
        counts[bucket], place = place, place + counts[bucket]
    for i in range(n):
        key = np.uint32((spare[i] - low) * scale)
        at = counts[key]
        v[at], order[at], counts[key] = spare[i], rows[i], at + 1
    return buckets


@inplace_kernel
def _quicksort(
    values: Floats, v: Floats, order: Rows, lows: Rows, highs: Rows, stack: Rows
) -> bool:
    """Singleton's quicksort from data order. Returns whether the values are distinct."""
    _start(values, v, order)
    stack[0], stack[1], top = 0, len(v) - 1, 2
    while top:
        top -= 2
        first, last = np.int64(stack[top]), np.int64(stack[top + 1])
        while last - first > (10 if first else 0):  # the leftmost range is split to the end
            upper, lower = _partition(v, order, first, last, lows, highs)
            if last - lower > 10:
                stack[top], stack[top + 1] = lower, last
                top += 2
            last = upper
    # No value crosses from one short range to the next, so one stable pass finishes them all.
    return _insertion_sort(v, order)


@inlined
def _partition(
    v: Floats, order: Rows, first: int, last: int, lows: Rows, highs: Rows
) -> tuple[int, int]:
    """Hoare's partition about the median of three. Returns where the two cursors end."""
    centre = (first + last) // 2
    _order_pair(v, order, first, centre)
    _order_pair(v, order, centre, last)
    _order_pair(v, order, first, centre)
    pivot = v[centre]
    # Listing where each cursor would stop, then exchanging pairs, has no branch to mispredict.
    rising = falling = np.uint64(0)
    for step in range(last - first):
        up, down = np.uint64(first + 1 + step), np.uint64(last - 1 - step)
        lows[rising], highs[falling] = up, down
        rising += np.uint64(v[up] >= pivot)
        falling += np.uint64(v[down] <= pivot)
    pairs = 0
    while lows[pairs] < highs[pairs]:
        _exchange(v, order, lows[pairs], highs[pairs])
        pairs += 1
    lower, upper = np.int64(lows[pairs]), np.int64(highs[pairs])
    if lower == upper:
        return upper - 1, lower + 1
    if pairs:  # the last exchange left a stop for each cursor
        return max(upper, np.int64(lows[pairs - 1])), min(lower, np.int64(highs[pairs - 1]))
    return upper, lower


@inlined
def _order_pair(v: Floats, order: Rows, left: int, right: int) -> None:
    _exchange(v, order, np.uint32(left), np.uint32(right if v[left] > v[right] else left))


@inlined
def _exchange(v: Floats, order: Rows, i: np.uint32, j: np.uint32) -> None:
    v[i], v[j] = v[j], v[i]
    order[i], order[j] = order[j], order[i]


@subkernel
def _start(values: Floats, v: Floats, order: Rows) -> None:
    for i in range(len(v)):
        v[i], order[i] = values[i], i


@subkernel
def _insertion_sort(v: Floats, order: Rows) -> bool:
    """Finish a nearly sorted array, stably. Returns whether the values are distinct."""
    one = np.uint64(1)
    for i in range(1, len(v)):
        at = np.uint64(i)
        value, row = v[at], order[at]
        while at and v[at - one] > value:
            v[at], order[at] = v[at - one], order[at - one]
            at -= one
        v[at], order[at] = value, row
    ties = 0
    for i in range(len(v) - 1):
        ties += v[i] == v[i + 1]
    return ties == 0
