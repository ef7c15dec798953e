"""The Gauss–Newton step: regress residuals on the predictors, each row scaled by its slope."""

import numpy as np

from pypoly._core.jit import inlined, subkernel
from pypoly._core.lanes import WIDTH, Lanes, four, load, repeat, store, zeros
from pypoly._core.types import Floats
from pypoly.smoothers.sums import dot

_BLOCK = 64  # rows that are centred and multiplied while they sit in the nearest cache
_TILE = 4  # independent sums that run side by side


Space = tuple[Floats, Floats, Floats, Floats]


def regression_space(p: int) -> Space:
    """Room for a block of rows, plain and weighted; for the moments; and for three vectors."""
    padded = (p // WIDTH + 1) * WIDTH  # whole lanes, with room for the residual
    plain, weighted = np.zeros((2, _BLOCK + 1, padded))  # the last row is for the means
    return plain, weighted, np.empty((padded, padded)), np.empty((3, p))


@subkernel
def regress(
    columns: Floats, w: Floats, slopes: Floats, residual: Floats, space: Space, step: Floats
) -> None:
    """Solve for `step`, from covariances among the columns and, in row p, with the residual."""
    p, (plain, weighted, moments, vectors) = len(columns), space
    means, total = plain[_BLOCK], 0.0
    for j in range(0, p, _TILE):
        total, sums = 0.0, repeat(0.0)
        for i in range(len(w)):
            total += w[i]
            sums += w[i] * slopes[i] * _four_columns(columns, j, np.uint64(i))
        store(means, j, sums / total)
    _cross_products(columns, w, slopes, residual, means, plain, weighted, moments)
    for i in range(p):
        moments[p, i] /= total
        for j in range(i, p):
            moments[i, j] = moments[j, i] = moments[i, j] / total
    _conjugate_gradients(moments, step, vectors)


@inlined
def _four_columns(columns: Floats, j: int, i: np.uint64) -> Lanes:
    """A row's entries from column `j` on; the last stands in for any that do not exist."""
    last = len(columns) - 1
    b, c, d = min(j + 1, last), min(j + 2, last), min(j + 3, last)
    return four(columns[j, i], columns[b, i], columns[c, i], columns[d, i])


@inlined
def _cross_products(
    columns: Floats,
    w: Floats,
    slopes: Floats,
    residual: Floats,
    means: Floats,
    plain: Floats,
    weighted: Floats,
    moments: Floats,
) -> None:
    """``moments = weighted.T @ plain`` over blocks of rows; every entry adds its rows in order."""
    p, padded = len(columns), len(moments)
    for start in range(0, len(w), _BLOCK):
        rows = min(_BLOCK, len(w) - start)
        for j in range(0, p, _TILE):
            mean = four(means[j], means[j + 1], means[j + 2], means[j + 3])
            for row in range(rows):
                at = np.uint64(start + row)
                centred = slopes[at] * _four_columns(columns, j, at) - mean
                store(plain, row * padded + j, centred)
                store(weighted, row * padded + j, w[at] * centred)
        for row in range(rows):
            at = np.uint64(start + row)
            weighted[row, p] = w[at] * residual[at]
        for i in range(0, p + 1, _TILE):
            # The upper triangle is enough, but the residual's row is needed whole.
            for j in range(i // WIDTH * WIDTH if i + _TILE <= p else 0, p, WIDTH):
                _add_tile(weighted, plain, rows, moments, i, j, start > 0)


@inlined
def _add_tile(
    weighted: Floats, plain: Floats, rows: int, moments: Floats, i: int, j: int, begun: bool
) -> None:
    """Add a block's products to four rows and `WIDTH` columns, held in registers."""
    stride = len(moments)
    at = i * stride + j
    sum0 = sum1 = sum2 = sum3 = zeros()
    if begun:
        sum0, sum1 = load(moments, at), load(moments, at + stride)
        sum2, sum3 = load(moments, at + 2 * stride), load(moments, at + 3 * stride)
    for row in range(rows):
        right = load(plain, row * stride + j)
        sum0 += weighted[row, i] * right
        sum1 += weighted[row, i + 1] * right
        sum2 += weighted[row, i + 2] * right
        sum3 += weighted[row, i + 3] * right
    store(moments, at, sum0)
    store(moments, at + stride, sum1)
    store(moments, at + 2 * stride, sum2)
    store(moments, at + 3 * stride, sum3)


@inlined
def _conjugate_gradients(moments: Floats, solution: Floats, vectors: Floats) -> None:
    """Exactly p plain steps from 0, as in R: the rounding of a short run is part of its answer."""
    p = len(solution)
    gradient, search, image = vectors[0], vectors[1], vectors[2]
    for i in range(p):
        gradient[i], search[i], solution[i] = -moments[p, i], 0.0, 0.0
    norm, memory = dot(gradient, gradient), 0.0
    for _ in range(p):
        if norm == 0:
            return
        for i in range(p):
            search[i] = memory * search[i] - gradient[i]
            image[i] = moments[i, i] * search[i]  # the diagonal product comes first
        for j in range(p):
            diagonal, weight = image[j], search[j]
            for i in range(p):
                image[i] += moments[j, i] * weight
            image[j] = diagonal
        length = norm / dot(image, search)
        for i in range(p):
            solution[i] += length * search[i]
            gradient[i] += length * image[i]
        previous, norm = norm, dot(gradient, gradient)
        memory = norm / previous


@subkernel
def unit(direction: Floats, step: Floats, out: Floats) -> bool:
    """Scale ``direction + step`` to length 1. Returns whether that was possible."""
    for i in range(len(out)):
        out[i] = direction[i] + step[i]
    scale = 1 / np.sqrt(dot(out, out))
    for i in range(len(out)):
        out[i] *= scale
    return 0 < scale < np.inf
