"""Each row's posterior: its mass, and the moments of the monomials under it.

A wide posterior, of any shape, is summed on a lattice that all rows share. One that is narrower
than the mesh gets nodes of its own at each of its modes. A linear pattern has a closed form.
"""

import functools
import itertools
import math

import numpy as np

from pypoly._core.lanes import WIDTH
from pypoly._core.types import Floats, Ints
from pypoly.components.basis import PatternBasis
from pypoly.components.likelihood import kernels

# By the number of components: the lattice's mesh and radius.
_LATTICES = {
    1: (0.07, 7.0), 2: (0.36, 5.2), 3: (0.75, 4.2), 4: (1.1, 3.8),
    5: (1.4, 3.8), 6: (1.6, 3.7), 7: (1.8, 3.7), 8: (2.0, 3.9),
}  # fmt: skip
_HERMITE_NODES = {1: 8, 2: 5, 3: 4, 4: 3}  # along each axis
MAX_COMPONENTS = max(_LATTICES)


def integrate(basis: PatternBasis, coefs: Floats, bars: Floats) -> tuple[Floats, Floats]:
    """log E exp(polynomial) under N(0, I), and the moments, for each row of `coefs` (n × S).

    `bars` are heights of the log posterior below which a row's mode is unlikely to be its best.
    """
    coefs[:, basis.squares.diagonal()] -= 0.5
    if basis.linear:
        return _gaussian(basis, coefs)
    rule, table = _rule(basis)
    heights = coefs @ table
    tops = heights.argmax(axis=1)
    log_mass, moments, wide = (
        np.empty(len(coefs)),
        np.zeros(coefs.shape),
        np.empty(len(coefs), bool),
    )
    kernels.integrate(coefs, heights, tops, bars, rule, log_mass, moments, wide)
    if wide.any():
        peaks, heights = heights[wide, tops[wide]], heights[wide]
        heights -= peaks[:, None]
        sums = np.exp(np.maximum(heights, -100, out=heights), out=heights) @ table.T
        cell = (rule.mesh / math.sqrt(2 * math.pi)) ** len(rule.nodes)
        log_mass[wide], moments[wide] = peaks + np.log(sums[:, 0] * cell), sums / sums[:, :1]
    return log_mass, moments


def _gaussian(basis: PatternBasis, coefs: Floats) -> tuple[Floats, Floats]:
    p = len(basis.squares)
    slopes, bends = coefs[:, 1 : p + 1], coefs[:, p + 1 :]
    alike = (bends == bends[0]).all()  # as when no cell is missing
    precision = -coefs[: 1 if alike else None, basis.squares] * (1 + np.eye(p))
    covariance = np.linalg.inv(precision)
    means = (covariance @ slopes[:, :, None])[:, :, 0]
    moments = np.ones(coefs.shape)
    moments[:, 1 : p + 1] = means
    moments[:, basis.squares] = covariance + means[:, :, None] * means[:, None]
    spread = np.einsum("ia,ia->i", slopes, means) - np.linalg.slogdet(precision)[1]
    return coefs[:, 0] + spread / 2, moments


@functools.lru_cache(maxsize=16)
def _rule(basis: PatternBasis) -> tuple[kernels.Rule, Floats]:
    """The kernel's tables, and the S × G monomials of the lattice."""
    p = basis.powers.shape[1]
    mesh, radius = _LATTICES[p]
    steps, neighbours = _lattice(p, radius / mesh)
    lattice = steps.astype(float) * mesh
    table = np.ascontiguousarray((lattice ** basis.monomials[:, None]).prod(axis=2))
    reach = (radius - 2) ** 2
    return kernels.Rule(lattice, neighbours, mesh, reach, *_cubature(p), *_tables(basis)), table


def _lattice(p: int, radius: float) -> tuple[Ints, Ints]:
    """The integer points in a ball, and their neighbours."""
    side = range(-int(radius), int(radius) + 1)
    points = [row for row in itertools.product(side, repeat=p) if math.hypot(*row) <= radius]
    places = {point: place for place, point in enumerate(points)}
    moves = np.vstack([np.eye(p, dtype=int), -np.eye(p, dtype=int)])
    moved = (np.array(points)[:, None] + moves).tolist()
    neighbours = [[places.get(tuple(to), place) for to in row] for place, row in enumerate(moved)]
    return np.array(points), np.array(neighbours)


def _cubature(p: int) -> tuple[Floats, Floats]:
    """A rule for N(0, I) of degree 5 or more: Gauss–Hermite, or Stroud's on 2p + 2ᵖ nodes."""
    if p in _HERMITE_NODES:
        line, shares = np.polynomial.hermite_e.hermegauss(_HERMITE_NODES[p])
        picks = np.array(list(itertools.product(range(len(line)), repeat=p)))
        nodes, weights = line[picks], shares[picks].prod(axis=1)
    else:
        axes = np.vstack([np.eye(p), -np.eye(p)]) * math.sqrt((p + 2) / 2)
        corners = np.array(list(itertools.product([-1, 1], repeat=p))) * math.sqrt(1 + 4 / (p - 2))
        nodes = np.vstack([axes, corners])
        weights = np.repeat([4, (p - 2) ** 2 / 2**p], [2 * p, 2**p])
    return np.pad(nodes, [(0, -len(nodes) % WIDTH), (0, 0)]).T.copy(), weights / weights.sum()


def _tables(basis: PatternBasis) -> tuple[Ints, Ints]:
    """How to build the monomials, and the sums that make a polynomial's first two derivatives."""
    p, monomials = basis.powers.shape[1], basis.monomials
    eye = np.eye(p, dtype=np.int64)
    last = monomials.argmax(axis=1)
    parents = np.column_stack([basis.places(np.maximum(monomials - eye[last], 0)), last])
    slots = [(0, ()), *((1 + a, (a,)) for a in range(p))]
    slots += [(1 + p + a * p + b, (a, b)) for a in range(p) for b in range(a + 1)]
    rows = []
    for slot, components in slots:
        factors, left = np.ones(len(monomials), np.int64), monomials
        for a in components:
            factors, left = factors * left[:, a], left - eye[a]
        used = np.flatnonzero(factors)
        rows += [np.column_stack([0 * used + slot, used, basis.places(left[used]), factors[used]])]
    return parents, np.vstack(rows)
