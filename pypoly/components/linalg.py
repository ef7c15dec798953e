"""Small dense factorisations.

They go straight to LAPACK: at the paper's sizes NumPy's wrappers cost more than the arithmetic.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from pypoly._core.types import Floats

RANK_TOLERANCE = 1e-12


class Polar(NamedTuple):
    """The singular value decomposition Z = KΛL′, for the Procrustes map KL′ and its derivative."""

    left: Floats
    values: Floats
    right: Floats  # L′

    @property
    def full_rank(self) -> bool:
        return self.values[-1] > RANK_TOLERANCE * self.values[0]

    @property
    def orthonormal(self) -> Floats:
        return self.left.dot(self.right)

    def pull_back(self, gradient: Floats) -> Floats:
        """Turn a gradient in KL′ into the gradient in Z."""
        turned = gradient @ self.right.T
        inner = self.left.T @ turned
        skew = (inner - inner.T) / np.add.outer(self.values, self.values)
        return (self.left @ skew + (turned - self.left @ inner) / self.values) @ self.right


def polar(z: Floats) -> Polar:
    """Decompose a matrix. One that is not finite comes back with rank 0."""
    left, values, right, failed = lapack().dgesdd(z, full_matrices=False)
    return Polar(left, np.zeros_like(values) if failed else values, right)


def orthonormalise(columns: Floats) -> tuple[Floats, Floats] | None:
    """Q and T⁻¹ of the factorisation QT, or None if the columns are dependent. Overwrites them."""
    lengths = np.sqrt(np.einsum("ij,ij->j", columns, columns))
    packed, reflectors, _, _ = lapack().dgeqrf(columns, overwrite_a=True)
    if not (np.abs(packed.diagonal()) > RANK_TOLERANCE * lengths).all():
        return None
    inverse, _ = lapack().dtrtri(packed[: len(lengths)] * _upper(len(lengths)))
    return lapack().dorgqr(packed, reflectors, overwrite_a=True)[0], inverse


def solve_definite(matrix: Floats, right: Floats) -> Floats | None:
    """Solve a symmetric system, or return None if it is not positive definite."""
    _, solution, failed = lapack().dposv(matrix, right)
    return None if failed else solution


def sum_of_squares(values: Floats) -> float:
    """The sum of squares; infinite, without a warning, if it overflows."""
    flat = values.ravel("K")
    return float(np.vdot(flat, flat))


@functools.cache
def lapack() -> Any:
    """SciPy's LAPACK, which is slow to import."""
    from scipy.linalg import lapack

    return lapack


@functools.lru_cache(maxsize=8)
def _upper(size: int) -> Floats:
    return np.triu(np.ones((size, size)))
