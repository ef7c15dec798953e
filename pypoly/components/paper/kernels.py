"""The loss of a small problem in one call: an optimiser asks for it tens of thousands of times.

At the paper's sizes each call of NumPy or LAPACK costs more than all of this arithmetic.
"""

import numpy as np

from pypoly._core.jit import inlined, kernel
from pypoly._core.lanes import WIDTH, load, store
from pypoly._core.types import Floats, Ints

_SWEEPS = 30
_WELL_POSED = 1e-12  # the least ratio of squared lengths; below it LAPACK must judge the rank


@kernel
def quick_loss(z: Floats, y: Floats, powers: Ints) -> float:
    """The loss at scores `z` (p × n) for data `y` (m × n). Not finite if anything is amiss."""
    (q, p), (m, n) = powers.shape, y.shape
    terms = 2 * p  # the rows of `work`: z, its Procrustes map, the terms, and y; padded with zeros
    work, turn = np.zeros((terms + q + m, (n + WIDTH - 1) // WIDTH * WIDTH)), np.zeros((p, p))
    for a in range(p):
        turn[a, a] = 1.0
        for i in range(n):
            work[a, i] = z[a, i]
    _rotate_apart(work, turn)
    longest = 0.0
    for a in range(p):
        longest += _dot(work, a, a)
    for a in range(p):
        square = _dot(work, a, a)
        if not (square > _WELL_POSED * longest and square > 1e-200):
            return np.nan
        for b in range(p):
            _add(work, p + b, a, turn[a, b] * np.sqrt(n / square))
    for r in range(q):
        for i in range(n):
            work[terms + r, i] = 1.0
        for a in range(p):
            for _ in range(powers[r, a]):
                for i in range(n):
                    work[terms + r, i] *= work[p + a, i]
    for j in range(m):
        for i in range(n):
            work[terms + q + j, i] = y[j, i]
    return _left_over(work, terms, q)


@inlined
def _rotate_apart(work: Floats, turn: Floats) -> None:
    """Jacobi's one-sided SVD: rotate the first rows until they are orthogonal, and `turn` too."""
    for _ in range(_SWEEPS):
        settled = True
        for a in range(len(turn)):
            for b in range(a):
                one, other, cross = _dot(work, a, a), _dot(work, b, b), _dot(work, a, b)
                if abs(cross) > 1e-15 * np.sqrt(one) * np.sqrt(other):
                    settled, angle = False, np.arctan(2 * cross / (one - other)) / 2
                    _rotate(work, a, b, np.cos(angle), np.sin(angle))
                    _rotate(turn, a, b, np.cos(angle), np.sin(angle))
        if settled:
            break


@inlined
def _left_over(work: Floats, first: int, count: int) -> float:
    """Modified Gram–Schmidt: the sum of squares that `count` terms leave of the later rows."""
    total, lengths = 0.0, np.empty(count)
    for r in range(count):
        lengths[r] = _dot(work, first + r, first + r)
    for r in range(first, len(work)):
        square = _dot(work, r, r)
        if r >= first + count:
            total += square
        elif not square > _WELL_POSED * lengths[r - first]:
            return np.nan
        else:
            for later in range(r + 1, len(work)):
                _add(work, later, r, -_dot(work, later, r) / square)
    return total


@inlined
def _dot(work: Floats, a: int, b: int) -> float:
    size = work.shape[1]
    sums = load(work, a * size) * load(work, b * size)
    for i in range(WIDTH, size, WIDTH):
        sums += load(work, a * size + i) * load(work, b * size + i)
    total = 0.0
    for lane in range(WIDTH):
        total += sums[lane]
    return total


@inlined
def _add(work: Floats, target: int, source: int, multiple: float) -> None:
    size = work.shape[1]
    for i in range(0, size, WIDTH):
        added = load(work, source * size + i) * multiple
        store(work, target * size + i, load(work, target * size + i) + added)


@inlined
def _rotate(rows: Floats, a: int, b: int, cos: float, sin: float) -> None:
    for i in range(rows.shape[1]):
        one, other = rows[a, i], rows[b, i]
        rows[a, i], rows[b, i] = cos * one + sin * other, cos * other - sin * one
