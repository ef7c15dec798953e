"""A quick test of whether data may be free of noise, when least squares is the likelihood's limit.

If the rows are polynomials in p scores, so are the products of their values. Those of a high
enough degree outnumber the monomials that they are made of, and so are linearly dependent.
"""

import functools
import itertools
import math

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.components.basis import PatternBasis, basis_of
from pypoly.components.likelihood.posterior import Surface, copies
from pypoly.components.linalg import polar

_MOST_PRODUCTS = 250
_QUICK_UNKNOWNS = 150  # when the test cannot tell, least squares is tried only if it is quick
_ROWS = 400
_NO_NOISE = 1e-3
_DEPENDENT = 1e-7


def may_be_exact(y: Floats, basis: PatternBasis) -> bool:
    """Whether to look for a perfect fit. One to very few rows would mean nothing."""
    (n, m), q = y.shape, len(basis.powers)
    rows = y[:: -(-n // max(_ROWS, 2 * q))]
    left, values, _ = polar(rows - rows.mean(axis=0))
    rank = int(np.count_nonzero(values > _DEPENDENT * values[0]))
    if rank > np.count_nonzero(basis.degrees):
        return False
    if basis.linear or is_saturated(y, basis):
        return basis.linear
    products, most = _products(basis, rank)
    if products is None or len(rows) <= most:
        return min(m, q) * q <= _QUICK_UNKNOWNS
    terms = products.at(left[:, :rank] * math.sqrt(len(rows)))
    values = polar(terms / np.linalg.norm(terms, axis=1, keepdims=True)).values
    return bool(values[most] < _DEPENDENT * values[0])


def is_saturated(y: Floats, basis: PatternBasis) -> bool:
    """Whether least squares has no fewer unknowns than the distinct rows of `y` have cells."""
    n, m, (q, p) = len(copies(y, np.ones(len(y)))), y.shape[1], basis.powers.shape
    return (n - q) * m <= (n - p - 1) * p


def interpolates(y: Floats, surface: Surface) -> bool:
    """Whether a fit has next to no noise only because it has so many unknowns."""
    return bool(surface.noise.max() < _NO_NOISE) and is_saturated(y, surface.basis)


@functools.lru_cache(maxsize=32)
def _products(basis: PatternBasis, m: int) -> tuple[PatternBasis | None, int]:
    """The fewest products of `m` variables that must be dependent, and a bound on their rank."""
    terms = np.vstack([0 * basis.powers[0], basis.powers])
    made: Ints = terms[:1]
    for degree in itertools.count(1):
        made = np.unique((made[:, None] + terms).reshape(-1, terms.shape[1]), axis=0)
        if math.comb(m + degree, m) > _MOST_PRODUCTS or len(made) > _MOST_PRODUCTS:
            break
        if math.comb(m + degree, m) > len(made):
            picks = itertools.combinations_with_replacement(range(m + 1), degree)
            powers = [np.bincount(pick, minlength=m + 1)[1:] for pick in picks]
            return basis_of(np.array(powers)), len(made)
    return None, 0
