"""Rows projected on a direction."""

import numpy as np

from pypoly._core.jit import inplace_kernel, subkernel
from pypoly._core.types import Floats

_BLOCK = 1024  # rows whose running sums stay in the nearest cache


def as_columns(x: Floats) -> Floats:
    """Rows × predictors in the one layout that the kernels are compiled for; a view if possible."""
    columns = np.ascontiguousarray(x.T)
    return columns if columns.flags.writeable else columns.copy()


@subkernel
def project_into(columns: Floats, direction: Floats, out: Floats) -> None:
    """``out = direction @ columns``, each row summed from its first predictor on, as in R."""
    for start in range(0, len(out), _BLOCK):
        rows = range(np.uint64(start), np.uint64(min(start + _BLOCK, len(out))))
        for j in range(len(direction)):
            weight = direction[j]
            for i in rows:
                out[i] = (out[i] if j else 0.0) + weight * columns[j, i]


project = inplace_kernel(project_into)
