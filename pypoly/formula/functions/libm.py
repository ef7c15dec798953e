"""Elementwise functions with the C library's bits, as R has them.

NumPy's vectorised versions differ in the last bit on some values, and a search as local as
ppr's can turn that into another fit. Compiled scalar loops call the C library itself.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from pypoly._core.jit import kernel
from pypoly._core.types import Floats


def apply(name: str, x: Floats) -> Floats:
    """The C function `name` of each element."""
    result = np.array(x, order="F")
    _loop(name)(result.reshape(-1, order="F"))
    return result


def power(x: Floats, y: Floats) -> Floats:
    """R's ``x^y``."""
    if y.size == 1 and y.item() == 2:
        return x * x
    shape = np.broadcast_shapes(x.shape, y.shape)
    result = np.array(np.broadcast_to(x, shape), order="F")
    exponents = (y if y.size == 1 else np.broadcast_to(y, shape)).flatten("F")
    _raise_in_place(result.reshape(-1, order="F"), exponents)
    return result


@functools.cache
def _loop(name: str) -> Callable[[Floats], None]:
    function = getattr(math, name)

    def in_place(values: Floats) -> None:
        for i in range(len(values)):
            values[i] = function(values[i])

    in_place.__qualname__ = f"{name}_in_place"  # names its own cache file
    return kernel(in_place)


@kernel
def _raise_in_place(bases: Floats, exponents: Floats) -> None:
    for i in range(len(bases)):
        x, y = bases[i] + 0.0, exponents[i if len(exponents) > 1 else 0]  # R has no -0 here
        if y == 2:
            bases[i] = x * x
        elif x < 0 and (abs(y) == math.inf or y != np.floor(y)):
            bases[i] = math.nan
        else:
            bases[i] = math.pow(x, y)
