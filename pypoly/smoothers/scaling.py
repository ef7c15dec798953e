"""Rescaling by powers of two, which is exact, where R's arithmetic would break down."""

import math

import numpy as np

from pypoly._core.types import Floats

_TAME = 100  # the fourth power of 2**±100 is still far from overflow


def tame_exponent(magnitude: float) -> int:
    """The power of two that brings an extreme magnitude to about 1; 0 for any other."""
    exponent = math.frexp(magnitude)[1]
    return -exponent if abs(exponent) > _TAME else 0


def usable_weights(w: Floats) -> Floats:
    """Positive weights, brought to a mean in [1, 2) if it is under 1/8 or enormous.

    The smoothers compare weighted sums with fixed thresholds, and GCV takes the total weight
    for the sample size, so small weights would ruin the fit.
    """
    if shift := tame_exponent(w.max()):
        w = np.ldexp(w, shift)
    mean = float(w.mean())
    return np.ldexp(w, 1 - math.frexp(mean)[1]) if shift or mean < 1 / 8 else w
