"""Sums in R's order: one running total from the first row on. NumPy's are pairwise."""

import numpy as np

from pypoly._core.jit import subkernel
from pypoly._core.types import Floats


def total(values: Floats) -> float:
    """The sum of an array, which is overwritten."""
    return float(np.add.accumulate(values, out=values)[-1])


@subkernel
def dot(left: Floats, right: Floats) -> float:
    running = 0.0
    for i in range(len(left)):
        running += left[i] * right[i]
    return running


@subkernel
def any_tie(v: Floats) -> bool:
    """Whether a sorted sample repeats a value."""
    tied = False
    for i in range(len(v) - 1):
        tied |= v[i] == v[i + 1]
    return tied


@subkernel
def spread(v: Floats) -> float:
    """The interquartile range of a sorted sample that varies, widened until it is positive."""
    low, high = max(len(v) // 4 - 1, 0), max(3 * (len(v) // 4) - 1, 0)
    while v[high] <= v[low]:
        low, high = max(low - 1, 0), min(high + 1, len(v) - 1)
    return v[high] - v[low]
