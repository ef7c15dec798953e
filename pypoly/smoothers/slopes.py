"""The slope of a smooth, as difference quotients between pooled neighbours."""

import numpy as np

from pypoly._core.jit import inlined, subkernel
from pypoly._core.types import Floats
from pypoly.smoothers.sums import spread

_POOLING = float(np.float32(0.02))


@subkernel
def pooled_slopes(v: Floats, fit: Floats, w: Floats, scratch: Floats) -> None:
    """Write the slope at each sorted point to the first of five scratch rows."""
    slopes, stops, places, heights = scratch[0], scratch[1], scratch[2], scratch[3]
    blocks = _pool(v, fit, w, stops, places, heights, scratch[4])
    start = np.uint64(0)
    for block in range(blocks):
        left, right = max(block - 1, 0), min(block + 1, blocks - 1)
        slope = (heights[right] - heights[left]) / (places[right] - places[left])
        stop = np.uint64(stops[block])
        for j in range(start, stop):
            slopes[j] = slope if blocks > 1 else 0.0
        start = stop


@subkernel
def _pool(
    v: Floats,
    fit: Floats,
    w: Floats,
    stops: Floats,
    places: Floats,
    heights: Floats,
    masses: Floats,
) -> int:
    """Merge close neighbours into a stack of blocks, and count them.

    As in R, a merger weighs only the left block's first point and the right block's last.
    """
    n = len(v)
    reach = _POOLING * spread(v) * 2 if v[0] < v[n - 1] else 0.0
    blocks = start = 0
    while start < n:
        stop = _end_of_run(v, start)
        place, height, mass = v[start], fit[start], w[start]
        last_mass, waits = w[stop - 1], False
        if stop < n and v[stop] - place < reach:
            beyond = _end_of_run(v, stop)
            waits = beyond < n and v[beyond] - v[stop] < v[stop] - place  # closer pairs go first
            if not waits:
                stop = beyond
                place, height, mass = _merge(
                    place, height, mass, v[stop - 1], fit[stop - 1], w[stop - 1]
                )
                last_mass = mass
        while not waits and blocks > 0 and place - places[blocks - 1] < reach:
            blocks -= 1
            place, height, mass = _merge(
                places[blocks], heights[blocks], masses[blocks], place, height, last_mass
            )
            last_mass = mass
        stops[blocks], places[blocks], heights[blocks], masses[blocks] = stop, place, height, mass
        blocks, start = blocks + 1, stop
    return blocks


@inlined
def _end_of_run(v: Floats, start: int) -> int:
    stop = start + 1
    while stop < len(v) and v[stop] == v[start]:
        stop += 1
    return stop


@inlined
def _merge(
    v0: float, y0: float, w0: float, v1: float, y1: float, w1: float
) -> tuple[float, float, float]:
    mass = w0 + w1
    return (v0 * w0 + v1 * w1) / mass, (y0 * w0 + y1 * w1) / mass, mass
