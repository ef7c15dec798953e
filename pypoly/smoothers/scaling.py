"""Rescaling by powers of two, which is exact, where R's arithmetic would break down."""

import math

import numpy as np

from pypoly._core.types import Floats

_TAME = 100  # the fourth power of 2**±100 is still far from overflow
FAR_BETTER = 0.5  # a rescaled fit replaces R's if it leaves less than this part of its squares


def tame_exponent(magnitude: float) -> int:
    """The power of two that brings an extreme magnitude to about 1; 0 for any other."""
    exponent = math.frexp(magnitude)[1]
    return -exponent if abs(exponent) > _TAME else 0


def usable_weights(w: Floats) -> Floats:
    """Positive weights as they are, unless their sums could overflow or underflow."""
    shift = tame_exponent(w.max())
    return _about_one(np.ldexp(w, shift)) if shift else w


def lifted_weights(w: Floats) -> Floats | None:
    """Usable weights brought to a mean in [1, 2), if theirs is under 1/8.

    The smoothers compare weighted sums with fixed thresholds, and GCV takes the total weight
    for the sample size, so small weights can ruin a fit.
    """
    return _about_one(w) if w.sum() < len(w) / 8 else None


def _about_one(w: Floats) -> Floats:
    return np.ldexp(w, 1 - math.frexp(w.mean())[1])
