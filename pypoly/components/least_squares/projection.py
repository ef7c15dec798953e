"""The nearest point of a fitted surface, for each row on its own.

A curved surface has several locally nearest points. A coarse search in each of several regions
of the scores gives origins, and Newton's method runs from the most promising of them.
"""

import functools

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.components.least_squares import kernels
from pypoly.components.least_squares.regression import span, surface

_CELLS = 16
_PER_CELL = 24
_CHUNK = 1024


def project(
    y: Floats,
    coef: Floats,
    powers: Ints,
    landmarks: Floats,
    tries: int,
    tolerance: float,
    current: Floats | None = None,
) -> Floats:
    """Scores for the rows of `y`, searched for in and around the scores `landmarks`.

    Newton's method runs from `tries` origins, until its step is below `tolerance`.
    A row stays near its `current` scores unless other ones are nearer.
    """
    coef, y = span(coef, y)
    candidates = _candidates(landmarks)
    points = surface(candidates, coef, powers)
    halves = np.einsum("ij,ij->i", points, points) / 2
    x = np.empty((len(y), landmarks.shape[1]))
    for first in range(0, len(y), _CHUNK):
        rows = slice(first, first + _CHUNK)
        closeness = y[rows].dot(points.T)
        closeness -= halves
        origins = candidates[_best_of_cells(closeness, tries)]
        if current is not None:
            origins = np.concatenate([current[rows, None], origins], axis=1)
        kernels.nearest(x[rows], y[rows], coef, powers, origins, tolerance)
    return x


def _best_of_cells(closeness: Floats, tries: int) -> Ints:
    """For each row, the closest candidate in each of its `tries` closest cells."""
    rows = np.arange(len(closeness))[:, None]
    best = closeness.reshape(-1, _CELLS, _PER_CELL).argmax(axis=2) + np.arange(_CELLS) * _PER_CELL
    return best[rows, np.argsort(-closeness[rows, best], axis=1)[:, :tries]]


def _candidates(landmarks: Floats) -> Floats:
    """Some landmarks, and even cover of a box around them all, sorted into compact cells."""
    n, p = landmarks.shape
    count = _CELLS * _PER_CELL
    chosen = landmarks[:: -(-n // (count // 2))]
    low, high = landmarks.min(axis=0), landmarks.max(axis=0)
    cover = low + (high - low) * (1.5 * _even_points(count - len(chosen), p) - 0.25)
    candidates = np.concatenate([chosen, cover])
    for level in range(_CELLS.bit_length() - 1):
        cells = candidates.reshape(2**level, -1, p)
        candidates = cells[np.arange(len(cells))[:, None], cells[:, :, level % p].argsort(axis=1)]
    return candidates.reshape(count, p)


@functools.lru_cache(maxsize=8)
def _even_points(count: int, p: int) -> Floats:
    """A Kronecker sequence in the unit cube, on the powers of the generalised golden ratio."""
    ratio = 2.0
    for _ in range(40):
        ratio = (1 + ratio) ** (1 / (p + 1))
    return np.mod(0.5 + np.outer(np.arange(count), ratio ** -np.arange(1.0, p + 1)), 1.0)
