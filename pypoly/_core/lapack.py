"""SciPy's BLAS and LAPACK for kernels, on the upper triangles of C-ordered symmetric matrices.

Numba's own ``np.linalg`` has no Cholesky solve, Cholesky inverse or symmetric product.
"""

from typing import Any

import numpy as np
from llvmlite.binding import add_symbol
from numba import types
from numba.extending import get_cython_function_address

from pypoly._core.jit import subkernel
from pypoly._core.types import Floats


def _routine(library: str, name: str, arguments: int) -> Any:
    # Called by name rather than by address, so that the calling kernel can be cached.
    symbol = f"pypoly_{name}"
    add_symbol(symbol, get_cython_function_address(f"scipy.linalg.cython_{library}", name))
    return types.ExternalFunction(symbol, types.void(*[types.voidptr] * arguments))


_dsyrk = _routine("blas", "dsyrk", 10)
_dpotrf = _routine("lapack", "dpotrf", 5)
_dpotrs = _routine("lapack", "dpotrs", 8)
_dpotri = _routine("lapack", "dpotri", 5)

_LOWER = np.array([ord("L")], np.uint8)  # Fortran's lower triangle is C's upper one
_PLAIN = np.array([ord("N")], np.uint8)
_ONE = np.ones(1)


@subkernel
def _integer(value: int) -> Any:
    box = np.empty(1, np.int32)
    box[0] = value
    return box


@subkernel
def add_gram(total: Floats, block: Floats, rows: int) -> None:
    """Add ``block[:rows].T @ block[:rows]`` to `total`."""
    size, depth, one = _integer(len(total)).ctypes, _integer(rows).ctypes, _ONE.ctypes
    _dsyrk(
        _LOWER.ctypes, _PLAIN.ctypes, size, depth, one, block.ctypes, size, one, total.ctypes, size
    )


@subkernel
def factorise(matrix: Floats) -> float:
    """Overwrite a matrix with its Cholesky factor. Return its log determinant, or NaN."""
    size, status = _integer(len(matrix)).ctypes, _integer(len(matrix))
    _dpotrf(_LOWER.ctypes, size, matrix.ctypes, size, status.ctypes)
    log_determinant = 0.0 if status[0] == 0 else np.nan
    for i in range(len(matrix)):
        log_determinant += 2 * np.log(matrix[i, i])
    return log_determinant


@subkernel
def solve(factor: Floats, vector: Floats) -> None:
    """Overwrite a right-hand side with the solution, given the Cholesky factor."""
    size, status = _integer(len(factor)).ctypes, _integer(len(factor)).ctypes
    columns = _integer(vector.ndim).ctypes
    _dpotrs(_LOWER.ctypes, size, columns, factor.ctypes, size, vector.ctypes, size, status)


@subkernel
def invert(factor: Floats) -> None:
    """Overwrite a Cholesky factor with the inverse of the matrix that it came from."""
    size, status = _integer(len(factor)).ctypes, _integer(len(factor)).ctypes
    _dpotri(_LOWER.ctypes, size, factor.ctypes, size, status)
