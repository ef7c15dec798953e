"""The slope of a smooth, as difference quotients between pooled neighbours."""

import numpy as np

from pypoly._core.jit import inlined, subkernel
from pypoly._core.types import Floats
from pypoly.smoothers.base import Points, Rows
from pypoly.smoothers.sums import spread

_POOLING = float(np.float32(0.02))
_ONE = np.uint32(1)


@subkernel
def pooled_slopes(points: Points) -> None:
    """Write the slope of the fit at each point to the first scratch row."""
    scratch, n = points.scratch, len(points.v)
    stops, starts = points.integers[1, :n], points.integers[1, n:]
    slopes, places, heights = scratch[0], scratch[2], scratch[3]
    blocks = _pool(points.v, points.fit, points.w, starts, stops, places, heights, slopes)
    start = np.uint32(0)
    for block in range(blocks):
        left, right = max(block - 1, 0), min(block + 1, blocks - 1)
        slope = (heights[right] - heights[left]) / (places[right] - places[left])
        stop = stops[block]
        for j in range(start, stop):
            slopes[j] = slope if blocks > 1 else 0.0
        start = stop


@subkernel
def _pool(
    v: Floats,
    fit: Floats,
    w: Floats,
    starts: Rows,
    stops: Rows,
    places: Floats,
    heights: Floats,
    masses: Floats,
) -> int:
    """Merge close neighbours into a stack of blocks, and count them.

    As in R, a merger weighs only the left block's first point and the right block's last.
    """
    n = len(v)
    reach = _POOLING * spread(v) * 2 if v[0] < v[n - 1] else 0.0
    runs, previous = np.uint64(0), -np.inf
    for i in range(n):  # list the runs of ties first, with no branch to mispredict
        starts[runs] = i
        runs, previous = runs + np.uint64(v[i] > previous), v[i]
    starts[runs] = n
    blocks = run = 0
    while starts[run] < n:
        start, stop = starts[run], starts[run + 1]
        place, height, mass = v[start], fit[start], w[start]
        last_mass, waits, run = w[stop - _ONE], False, run + 1
        if stop < n and v[stop] - place < reach:
            beyond = starts[run + 1]
            waits = beyond < n and v[beyond] - v[stop] < v[stop] - place  # closer pairs go first
            if not waits:
                stop, last, run = beyond, beyond - _ONE, run + 1
                place, height, mass = _merge(place, height, mass, v[last], fit[last], w[last])
                last_mass = mass
        while not waits and blocks > 0 and place - places[blocks - 1] < reach:
            blocks -= 1
            place, height, mass = _merge(
                places[blocks], heights[blocks], masses[blocks], place, height, last_mass
            )
            last_mass = mass
        stops[blocks], places[blocks], heights[blocks], masses[blocks] = stop, place, height, mass
        blocks += 1
    return blocks


@inlined
def _merge(
    v0: float, y0: float, w0: float, v1: float, y1: float, w1: float
) -> tuple[float, float, float]:
    mass = w0 + w1
    return (v0 * w0 + v1 * w1) / mass, (y0 * w0 + y1 * w1) / mass, mass
