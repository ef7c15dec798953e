"""The Gauss–Newton step: regress residuals on the predictors, each row scaled by its slope."""

import numpy as np

from pypoly._core.jit import inlined, subkernel
from pypoly._core.lanes import WIDTH, four, load, repeat, store
from pypoly._core.types import Floats
from pypoly.smoothers.sums import dot

_BLOCK = 64  # rows that are centred and multiplied while they sit in the nearest cache
_TILE = 4  # independent sums that run side by side


def regression_space(p: int) -> tuple[Floats, Floats]:
    """The `blocks` and `moments` that `regress` needs for p predictors."""
    padded = (p // WIDTH + 1) * WIDTH  # whole lanes, with room for the residual
    blocks = np.zeros((2, _BLOCK + 3, padded))  # a block twice over, and three vectors
    return blocks, np.empty((padded, padded))


@subkernel
def regress(
    columns: Floats,
    w: Floats,
    slopes: Floats,
    residual: Floats,
    blocks: Floats,
    moments: Floats,
    step: Floats,
) -> None:
    """Fill `moments` with covariances, those with the residual in row p, and solve for `step`."""
    p, spare = len(columns), blocks[0]
    total = _scaled_means(columns, w, slopes, spare[_BLOCK])
    _cross_products(columns, w, slopes, residual, spare[_BLOCK], spare, blocks[1], moments)
    for i in range(p):
        moments[p, i] /= total
        for j in range(i, p):
            moments[i, j] = moments[j, i] = moments[i, j] / total
    _conjugate_gradients(moments, step, spare[_BLOCK:])


@inlined
def _scaled_means(columns: Floats, w: Floats, slopes: Floats, means: Floats) -> float:
    """Weighted means of ``slopes * x``, four columns at a time. Returns the total weight."""
    total = 0.0
    for j in range(0, len(columns), _TILE):
        x0, x1, x2, x3 = _four_columns(columns, j, 0, len(w))
        total, sums = 0.0, repeat(0.0)
        for i in range(len(w)):
            total += w[i]
            sums += w[i] * slopes[i] * four(x0[i], x1[i], x2[i], x3[i])
        store(means, j, sums / total)
    return total


@inlined
def _four_columns(columns: Floats, j: int, start: int, stop: int) -> tuple[Floats, ...]:
    """Part of the columns from `j` on; the last stands in for any that do not exist."""
    last = len(columns) - 1
    return (
        columns[j, start:stop],
        columns[min(j + 1, last), start:stop],
        columns[min(j + 2, last), start:stop],
        columns[min(j + 3, last), start:stop],
    )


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
    for i in range(padded):
        for j in range(padded):
            moments[i, j] = 0.0
    for start in range(0, len(w), _BLOCK):
        stop = min(start + _BLOCK, len(w))
        weights, scales, targets = w[start:stop], slopes[start:stop], residual[start:stop]
        for j in range(0, p, _TILE):
            x0, x1, x2, x3 = _four_columns(columns, j, start, stop)
            mean = four(means[j], means[j + 1], means[j + 2], means[j + 3])
            for row in range(stop - start):
                centred = scales[row] * four(x0[row], x1[row], x2[row], x3[row]) - mean
                store(plain, row * padded + j, centred)
                store(weighted, row * padded + j, weights[row] * centred)
        for row in range(stop - start):
            weighted[row, p] = weights[row] * targets[row]
        for i in range(0, p + 1, _TILE):
            # The upper triangle is enough, but the residual's row is needed whole.
            for j in range(i // WIDTH * WIDTH if i + _TILE <= p else 0, p, WIDTH):
                _add_tile(weighted, plain, stop - start, moments, i, j)


@inlined
def _add_tile(weighted: Floats, plain: Floats, rows: int, moments: Floats, i: int, j: int) -> None:
    """Add a block's products to four rows and `WIDTH` columns, held in registers."""
    stride = len(moments)
    at = i * stride + j
    sum0, sum1 = load(moments, at), load(moments, at + stride)
    sum2, sum3 = load(moments, at + 2 * stride), load(moments, at + 3 * stride)
    for row in range(rows):
        left, right = weighted[row, i:], load(plain, row * stride + j)
        sum0 += left[0] * right
        sum1 += left[1] * right
        sum2 += left[2] * right
        sum3 += left[3] * right
    store(moments, at, sum0)
    store(moments, at + stride, sum1)
    store(moments, at + 2 * stride, sum2)
    store(moments, at + 3 * stride, sum3)


@inlined
def _conjugate_gradients(moments: Floats, solution: Floats, vectors: Floats) -> None:
    """Exactly p plain steps from 0, as in R: the rounding of a short run is part of its answer."""
    p = len(solution)
    gradient, search, image = vectors[0, :p], vectors[1, :p], vectors[2, :p]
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
            diagonal, row, weight = image[j], moments[j], search[j]
            for i in range(p):
                image[i] += row[i] * weight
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
