"""Symmetric systems with three superdiagonals, held in the upper triangle of a square array."""

import numpy as np

from pypoly._core.jit import subkernel
from pypoly._core.types import Floats


@subkernel
def cholesky(matrix: Floats, size: int) -> bool:
    """Factor in place, column by column. Returns whether every pivot is positive."""
    for j in range(size):
        first, squares = max(j - 3, 0), 0.0
        for i in range(first, j):
            inner = 0.0
            for m in range(first, i):
                inner += matrix[m, i] * matrix[m, j]
            matrix[i, j] = (matrix[i, j] - inner) / matrix[i, i]
            squares += matrix[i, j] * matrix[i, j]
        if not matrix[j, j] - squares > 0:
            return False
        matrix[j, j] = np.sqrt(matrix[j, j] - squares)
    return True


@subkernel
def solve(factor: Floats, size: int, right: Floats, solution: Floats) -> None:
    """Forward substitution by rows, then back substitution by columns."""
    for j in range(size):
        inner = 0.0
        for m in range(max(j - 3, 0), j):
            inner += factor[m, j] * solution[m]
        solution[j] = (right[j] - inner) / factor[j, j]
    for j in range(size - 1, -1, -1):
        solution[j] /= factor[j, j]
        for m in range(max(j - 3, 0), j):
            solution[m] -= solution[j] * factor[m, j]


@subkernel
def inverse_band(factor: Floats, size: int, inverse: Floats) -> None:
    """The band of the inverse, from the last row up (Hutchinson and de Hoog, 1985).

    Both arrays must be 0 for three rows and columns past `size`.
    """
    for j in range(size - 1, -1, -1):
        g = 1 / factor[j, j]
        g1, g2, g3 = factor[j, j + 1] * g, factor[j, j + 2] * g, factor[j, j + 3] * g
        s11, s12, s13 = inverse[j + 1, j + 1], inverse[j + 1, j + 2], inverse[j + 1, j + 3]
        s22, s23, s33 = inverse[j + 2, j + 2], inverse[j + 2, j + 3], inverse[j + 3, j + 3]
        inverse[j, j + 1] = -(g3 * s13 + g2 * s12 + g1 * s11)
        inverse[j, j + 2] = -(g3 * s23 + g2 * s22 + g1 * s12)
        inverse[j, j + 3] = -(g3 * s33 + g2 * s23 + g1 * s13)
        inverse[j, j] = (
            g * g + g3 * g3 * s33 + 2 * g3 * g2 * s23 + 2 * g3 * g1 * s13
            + g2 * g2 * s22 + 2 * g2 * g1 * s12 + g1 * g1 * s11
        )  # fmt: skip
