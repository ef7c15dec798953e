"""Scores from linear algebra alone, exact when the data are exactly a full polynomial.

With a 1 prepended, such rows lie on a Veronese variety, which is cut out by quadrics. The affine
vector fields that keep those quadrics are the affine motions of the scores. The translations are
the motions on which the trace form vanishes, and the scores are the linear functions of the data
that every translation changes at a constant rate.
"""

import math

import numpy as np

from pypoly._core.types import Floats, Ints

_MOST_MONOMIALS = 35  # the work grows as the sixth power of their number


def applies(shape: tuple[int, ...], powers: Ints) -> bool:
    """Whether the terms are a full polynomial that data of this shape can pin down."""
    (n, m), (q, p), degree = shape, powers.shape, int(powers.sum(axis=1).max())
    return (
        degree > 1
        and q == math.comb(p + degree, p)
        and q - 1 <= min(m, _MOST_MONOMIALS)
        and n >= math.comb(2 * degree + p, p)
    )


def algebraic_scores(whitened: Floats, powers: Ints) -> Floats:
    """Scores, up to an affine map, from the leading principal components at unit variance."""
    (q, p), degree = powers.shape, int(powers.sum(axis=1).max())
    data = whitened[:, : q - 1]
    rows = np.column_stack([np.ones(len(data)), data])
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)  # or the tails would swamp the rest
    fields = _fields(_other_quadrics(rows, math.comb(2 * degree + p, p)), p * p + p)
    values, vectors = np.linalg.eigh(np.einsum("aij,bji->ab", fields, fields))
    translations = np.tensordot(vectors[:, np.argsort(np.abs(values))[:p]].T, fields, axes=1)
    return data @ np.linalg.svd(np.hstack(list(translations)), full_matrices=False)[0][:, -p:]


def _other_quadrics(rows: Floats, count: int) -> Floats:
    """Orthonormal symmetric matrices that complement the quadrics which vanish on `rows`."""
    q = rows.shape[1]
    first, second = np.triu_indices(q)
    weights = np.where(first == second, 1.0, math.sqrt(2))
    axes = np.linalg.svd(rows[:, first] * rows[:, second] * weights, full_matrices=False)[2]
    quadrics = np.empty((count, q, q))
    quadrics[:, first, second] = quadrics[:, second, first] = axes[:count] / weights
    return quadrics


def _fields(others: Floats, count: int) -> Floats:
    """The linear parts of the `count` affine fields A that best keep the span of `others`.

    They minimise the sum over C in `others` of the squared part of AC + CA′ outside that span.
    """
    q = others.shape[1]
    eye, flat = np.eye(q), others.reshape(len(others), -1)
    inside = (flat.T @ flat).reshape(q, q, q, q)
    symmetric = (np.einsum("ik,uv->iukv", eye, eye) + np.einsum("iv,uk->iukv", eye, eye)) / 2
    form = np.tensordot(symmetric - inside, inside, axes=([1, 3], [1, 3])).transpose(0, 2, 1, 3)
    vectors = np.linalg.eigh(form[1:, :, 1:, :].reshape(q * q - q, -1))[1][:, :count]
    return vectors.T.reshape(count, q - 1, q)[:, :, 1:]
