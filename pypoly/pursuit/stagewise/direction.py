"""The Gauss–Newton step: regress residuals on the predictors, each row scaled by its slope."""

import numpy as np

from pypoly._jit import inlined, inplace_kernel, subkernel
from pypoly._lanes import WIDTH, load, store
from pypoly._types import Floats

_BLOCK = 64  # rows that are centred and multiplied while they sit in the nearest cache
_TILE = 4  # independent sums that run side by side


class GaussNewton:
    """The regression's workspace, for predictors stored as contiguous `columns`."""

    def __init__(self, columns: Floats, w: Floats) -> None:
        self._columns, self._w = columns, w
        p = len(columns)
        padded = (p // WIDTH + 1) * WIDTH  # whole lanes, with room for the residual
        self._means = np.zeros(padded)
        self._plain = np.zeros((_BLOCK, padded))
        self._weighted = np.zeros((padded, _BLOCK))
        self._moments = np.empty((padded, padded))
        self._vectors = np.empty((3, p))

    def covariance(self, residual: Floats, slopes: Floats) -> Floats:
        """The covariances of ``slopes * x``; a further row holds those with `residual`."""
        columns, w, means, moments = self._columns, self._w, self._means, self._moments
        total = _scaled_means(columns, w, slopes, means)
        _cross_products(columns, w, slopes, residual, means, self._plain, self._weighted, moments)
        _normalise(moments, len(columns), total)
        return moments

    def solve(self, residual: Floats, slopes: Floats) -> Floats:
        """The regression's coefficients."""
        step = np.zeros(len(self._columns))
        _conjugate_gradients(self.covariance(residual, slopes), step, self._vectors)
        return step


@inplace_kernel
def _scaled_means(columns: Floats, w: Floats, slopes: Floats, means: Floats) -> float:
    """Weighted means of ``slopes * x``, four columns at a time. Returns the total weight."""
    last, total = len(columns) - 1, 0.0
    for j in range(0, len(columns), _TILE):
        x0, x1 = columns[j], columns[min(j + 1, last)]
        x2, x3 = columns[min(j + 2, last)], columns[min(j + 3, last)]
        total = sum0 = sum1 = sum2 = sum3 = 0.0
        for i in range(len(w)):
            scale = w[i] * slopes[i]
            total += w[i]
            sum0 += scale * x0[i]
            sum1 += scale * x1[i]
            sum2 += scale * x2[i]
            sum3 += scale * x3[i]
        means[j], means[j + 1] = sum0 / total, sum1 / total
        means[j + 2], means[j + 3] = sum2 / total, sum3 / total
    return total


@inplace_kernel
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
    """``moments = weighted @ plain`` over blocks of rows; every entry adds its rows in order."""
    p, padded = len(columns), len(moments)
    for i in range(padded):
        for j in range(padded):
            moments[i, j] = 0.0
    for start in range(0, len(w), _BLOCK):
        stop = min(start + _BLOCK, len(w))
        weights, scales, targets = w[start:stop], slopes[start:stop], residual[start:stop]
        for j in range(p):
            column, mean = columns[j, start:stop], means[j]
            for row in range(stop - start):
                centred = scales[row] * column[row] - mean
                plain[row, j], weighted[j, row] = centred, weights[row] * centred
        for row in range(stop - start):
            weighted[p, row] = weights[row] * targets[row]
        for i in range(0, p + 1, _TILE):
            # The upper triangle is enough, but the residual's row is needed whole.
            for j in range(i // WIDTH * WIDTH if i + _TILE <= p else 0, p, WIDTH):
                _add_tile(weighted, plain, stop - start, moments, i, j)


@inlined
def _add_tile(weighted: Floats, plain: Floats, rows: int, moments: Floats, i: int, j: int) -> None:
    """Add a block's products to four rows and `WIDTH` columns, held in registers."""
    stride = len(moments)
    at = i * stride + j
    left0, left1, left2, left3 = weighted[i], weighted[i + 1], weighted[i + 2], weighted[i + 3]
    sum0, sum1 = load(moments, at), load(moments, at + stride)
    sum2, sum3 = load(moments, at + 2 * stride), load(moments, at + 3 * stride)
    for row in range(rows):
        right = load(plain, row * stride + j)
        sum0 += left0[row] * right
        sum1 += left1[row] * right
        sum2 += left2[row] * right
        sum3 += left3[row] * right
    store(moments, at, sum0)
    store(moments, at + stride, sum1)
    store(moments, at + 2 * stride, sum2)
    store(moments, at + 3 * stride, sum3)


@inplace_kernel
def _normalise(moments: Floats, p: int, total: float) -> None:
    for i in range(p):
        moments[p, i] /= total
        for j in range(i, p):
            moments[i, j] = moments[j, i] = moments[i, j] / total


@inplace_kernel
def _conjugate_gradients(moments: Floats, solution: Floats, vectors: Floats) -> None:
    """Exactly p plain steps from 0, as in R: the rounding of a short run is part of its answer."""
    p = len(solution)
    gradient, search, image = vectors[0], vectors[1], vectors[2]
    for i in range(p):
        gradient[i], search[i] = -moments[p, i], 0.0
    norm, memory = _dot(gradient, gradient), 0.0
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
        length = norm / _dot(image, search)
        for i in range(p):
            solution[i] += length * search[i]
            gradient[i] += length * image[i]
        previous, norm = norm, _dot(gradient, gradient)
        memory = norm / previous


@inplace_kernel
def unit(direction: Floats, step: Floats, out: Floats) -> bool:
    """Scale ``direction + step`` to length 1. Returns whether that was possible."""
    for i in range(len(out)):
        out[i] = direction[i] + step[i]
    scale = 1 / np.sqrt(_dot(out, out))
    for i in range(len(out)):
        out[i] *= scale
    return 0 < scale < np.inf


@subkernel
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total
