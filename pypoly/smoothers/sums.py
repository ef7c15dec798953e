"""Sums in R's order: one running total from the first row on. NumPy's are pairwise."""

from pypoly._core.jit import inplace_kernel, subkernel
from pypoly._core.types import Floats


@inplace_kernel
def weighted_mean(values: Floats, w: Floats) -> float:
    total = weight = 0.0
    for i in range(len(w)):
        total += w[i] * values[i]
        weight += w[i]
    return total / weight


@subkernel
def spread(v: Floats) -> float:
    """The interquartile range of a sorted sample that varies, widened until it is positive."""
    low, high = max(len(v) // 4 - 1, 0), max(3 * (len(v) // 4) - 1, 0)
    while v[high] <= v[low]:
        low, high = max(low - 1, 0), min(high + 1, len(v) - 1)
    return v[high] - v[low]
