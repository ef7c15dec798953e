"""Data that a pattern fits perfectly, drawn as R draws them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pypoly._core import checks
from pypoly._core.types import Floats
from pypoly.components.least_squares.regression import surface
from pypoly.components.paper.patterns import (
    MAX_COMPONENTS,
    Pattern,
    PatternLike,
    as_pattern,
    exponents,
)
from pypoly.errors import ArgumentError
from pypoly.r.random import RStream

if TYPE_CHECKING:
    from pypoly.report.summary import Summary

MAX_CELLS = 100_000_000
MAX_LOADINGS = 1_000_000


@dataclass(frozen=True, eq=False, repr=False)
class InitialData:
    """What `make_initial` returns. The arrays have the names and shapes of the paper's list.

    Attributes
    ----------
    x : ndarray of shape (n, p)
        Orthonormal scores to start an optimiser from.
    px : ndarray of shape (n, p)
        The true scores.
    b : ndarray of shape (R + 1, m), or (R, m) without an intercept
        The true loadings, transposed, with the intercepts as the first row.
    y : ndarray of shape (n, m)
        The data, ``expand(px, pattern, intercept) @ b``.
    pattern : Pattern
    intercept : bool
    seed : int
    """

    x: Floats
    px: Floats
    b: Floats
    y: Floats
    pattern: Pattern
    intercept: bool
    seed: int

    def __repr__(self) -> str:
        (n, m), p = self.y.shape, self.px.shape[1]
        return f"<InitialData: x, px ({n} × {p}), b, y ({n} × {m}); pattern {self.pattern}>"

    def summary(self) -> "Summary":
        """Tabulate the true loadings and the variables.

        Returns
        -------
        statsmodels.iolib.summary.Summary
        """
        from pypoly.report.components import summarise_simulation

        return summarise_simulation(self.y, self.b, self.pattern.names, self.px.shape[1], self.seed)


def make_initial(
    n: int,
    m: int,
    p: int,
    pattern: PatternLike,
    seed: int = 12345,
    intercept: bool = True,
    random: bool = True,
    sample_kind: str = "rejection",
) -> InitialData:
    """Simulate data with a perfect fit, and a start: R's numbers for the same seed.

    The true scores are orthonormalised normal draws, and the loadings are a random permutation
    of 1, 2, 3, …. NumPy's own random state is left alone.

    Parameters
    ----------
    n, m, p : int
        The numbers of rows, variables and components. No matrix may pass 100 million cells, and
        there can be up to a million loadings.
    pattern : Pattern, str or sequence of array-like
        The monomials.
    seed : int, default 12345
        As in R's ``set.seed``.
    intercept : bool, default True
        Whether the variables have intercepts.
    random : bool, default True
        Whether the start is random. Otherwise it is the first `p` left singular vectors of the
        data, whose signs may differ from R's.
    sample_kind : {"rejection", "rounding"}, default "rejection"
        R's ``sample.kind``. Before version 3.6, and so in the paper, R used ``"rounding"``.

    Returns
    -------
    InitialData

    Examples
    --------
    >>> make_initial(100, 4, 1, "x1 + x1^2 + x1^3 + x1^4", seed=54321).b[0].tolist()
    [3.0, 1.0, 5.0, 11.0]
    """
    pattern, intercept = as_pattern(pattern), checks.flag("intercept", intercept)
    p = checks.integer("p", p, 1, MAX_COMPONENTS)
    powers = exponents(pattern, p, intercept)
    m = checks.integer("m", m, 1, MAX_LOADINGS // len(powers))
    n = checks.integer("n", n, p, MAX_CELLS // max(m, p, len(powers)))
    stream = RStream(seed, sample_kind)
    if not checks.flag("random", random) and m < p:
        raise ArgumentError(f"random=False needs at least p = {p} variables, but m is {m}")

    px = np.linalg.qr(stream.rnorm(n * p).reshape(p, n).T)[0]
    b = stream.sample(len(powers) * m).reshape(m, -1).T.astype(float)
    y = surface(px, b, powers)
    if random:
        x = np.linalg.qr(stream.rnorm(n * p).reshape(p, n).T)[0]
    else:
        x = np.linalg.svd(y, full_matrices=False)[0][:, :p].copy()
    return InitialData(x, px, b, y, pattern, intercept, int(seed))
