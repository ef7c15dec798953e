"""The changes of scores that a pattern absorbs, and so leave the fit as it is.

They decide whether X′X = I restricts the model or only normalises it, and which of the equivalent
solutions is reported. Rescaling a component, and so flipping its sign, is always among them.
"""

import functools
import itertools
import math
from dataclasses import dataclass

import numpy as np

from pypoly._core.types import Bools, Floats, Ints
from pypoly.components.least_squares.kernels import evaluate_terms
from pypoly.components.linalg import polar


@dataclass(frozen=True, eq=False)
class Symmetry:
    """What the terms with exponents `powers` absorb."""

    powers: Ints
    shifts: Bools  # [a]: a constant can be added to component a
    shears: Bools  # [b, a]: a multiple of component b can be added to component a

    @functools.cached_property
    def rotates(self) -> bool:
        """Whether every linear map is absorbed, so that X′X = I is a mere normalisation."""
        return bool(self.shears.all())

    def normalise(self, x: Floats) -> Floats | None:
        """Well-scaled scores with the same fit as `x`, or None if `x` is rank-deficient."""
        x = x - x.sum(axis=0) * (self.shifts / len(x))
        if self.rotates:
            return orthogonal(x)
        sizes = np.sqrt(np.einsum("ij,ij->j", x, x) / len(x))
        return x / sizes if (sizes > 0).all() and np.isfinite(sizes).all() else None

    def orthogonalise(self, x: Floats) -> Floats | None:
        """Scores with X′X = nI: with the same fit as `x` if shifts and shears can get there."""
        n, p = x.shape
        extended = np.column_stack([x, np.ones(n)])
        moments = extended.T @ extended / n
        free = np.vstack([self.shears & ~np.eye(p, dtype=bool), self.shifts])
        # Centred scores are a saddle for the shifts, so the second guess steps off it.
        values, vectors = np.linalg.eigh(np.eye(p) - moments[:p, :p])
        away = vectors[:, -1] * math.sqrt(2 * abs(values[-1])) * self.shifts
        for shift in np.zeros(p), away if away @ np.sum(x**3, axis=0) > 0 else -away:
            mapping = _decorrelate(moments, np.vstack([np.eye(p), shift]), free)
            if mapping is not None:
                x = extended @ mapping
                break
        return orthogonal(x / np.sqrt(np.mean(x * x, axis=0)))

    def straighten(self, x: Floats) -> Floats:
        """Take out of each component the monomials in the others that it could absorb.

        In x1 + x2 + x1^2, for one, any multiple of x1^2 can be added to x2.
        """
        x, terms = x.copy(), set(map(tuple, self.powers.tolist()))
        for a in range(x.shape[1]):
            lowered = self.powers[self.powers[:, a] > 0] - (np.arange(x.shape[1]) == a)
            absorbed = [
                not term[a] and terms.issuperset(map(tuple, (lowered + term).tolist()))
                for term in self.powers
            ]
            if (self.powers[absorbed].sum(axis=1) > 1).any():
                others = evaluate_terms(x, self.powers)[:, absorbed]
                x[:, a] -= others @ np.linalg.lstsq(others, x[:, a])[0]
        return x

    def decorrelation(self, x: Floats) -> Floats:
        """A linear map that the pattern absorbs, to scores as near to X′X = nI as it can."""
        moments = x.T @ x / len(x)
        moments += np.eye(len(moments)) * (1e-15 * moments.diagonal() + 1e-300)
        if self.rotates:
            values, vectors = np.linalg.eigh(moments)
            return vectors / np.sqrt(np.maximum(values, 1e-15 * values[-1])) @ vectors.T
        mapping, done = np.eye(len(moments)), np.zeros(len(moments), dtype=bool)
        for a in np.argsort(self.shears.sum(axis=0), kind="stable"):
            others = mapping[:, done & self.shears[:, a]]
            mapping[:, a] -= others @ np.linalg.solve(
                others.T @ moments @ others, moments[a] @ others
            )
            mapping[:, a] /= math.sqrt(mapping[:, a] @ moments @ mapping[:, a])
            done[a] = True
        return mapping

    @functools.cached_property
    def turning_groups(self) -> list[list[int]]:
        """The sets of components that can be rotated among themselves."""
        groups = {tuple(np.flatnonzero(row).tolist()) for row in self.shears & self.shears.T}
        return [list(group) for group in sorted(groups) if len(group) > 1]

    def orientation(self, x: Floats, coef: Floats) -> Floats:
        """The map that rotates, orders and flips components by their lowest powers' loadings."""
        lowest = self._lowest_terms()
        leading, turn = coef[lowest] / (np.abs(coef[lowest]).max() or 1.0), np.eye(len(lowest))
        alone = self.powers[lowest].sum(axis=1) == 1
        for group in self.turning_groups:
            if alone[group].all():
                turn[np.ix_(group, group)] = polar(leading[group]).left
        leading = turn.T @ leading
        signs = leading[np.arange(len(leading)), np.abs(leading).argmax(axis=1)]
        signs[~alone] = np.sum(x[:, ~alone] ** 3, axis=0)
        return (turn * np.where(signs < 0, -1.0, 1.0))[
            :, self._order(np.linalg.norm(leading, axis=1))
        ]

    def _lowest_terms(self) -> Ints:
        degrees = self.powers.sum(axis=1, keepdims=True)
        return np.where(self.powers > 0, degrees, np.iinfo(np.int64).max).argmin(axis=0)

    def _order(self, sizes: Floats) -> list[int]:
        """Sort by decreasing size those components that the pattern treats alike."""
        order = list(range(len(sizes)))
        terms = set(map(tuple, self.powers.tolist()))
        for a, b in itertools.combinations(range(len(sizes)), 2):
            if sizes[order[a]] < sizes[order[b]]:
                swapped = self.powers.copy()
                swapped[:, [a, b]] = swapped[:, [b, a]]
                if set(map(tuple, swapped.tolist())) == terms:
                    order[a], order[b] = order[b], order[a]
        return order


def symmetry_of(powers: Ints) -> Symmetry:
    """Find the moves under which each term becomes a combination of the terms."""
    p = powers.shape[1]
    terms = set(map(tuple, powers.tolist()))
    shifts, shears = np.empty(p, dtype=bool), np.empty((p, p), dtype=bool)
    for a in range(p):
        lowered = [_raised(term, a, -1) for term in terms if term[a]]
        shifts[a] = terms.issuperset(lowered)
        for b in range(p):
            shears[b, a] = terms.issuperset(_raised(term, b, 1) for term in lowered)
    return Symmetry(powers, shifts, shears)


def orthogonal(x: Floats) -> Floats | None:
    """The Procrustes map onto X′X = nI, or None if `x` is rank-deficient."""
    parts = polar(x)
    return parts.orthonormal * math.sqrt(len(x)) if parts.full_rank else None


def _raised(term: tuple[int, ...], component: int, by: int) -> tuple[int, ...]:
    return (*term[:component], term[component] + by, *term[component + 1 :])


def _decorrelate(moments: Floats, mapping: Floats, free: Bools) -> Floats | None:
    """Newton's method on the `free` entries of an affine map, to make its images orthogonal."""
    first, second = np.triu_indices(mapping.shape[1], 1)
    source, target = np.nonzero(free)
    for _ in range(30):
        pulled = moments @ mapping
        products = (mapping.T @ pulled)[first, second]
        if np.abs(products).max(initial=0.0) < 1e-14:
            return mapping
        slopes = (target == first[:, None]) * pulled[source, second[:, None]]
        slopes += (target == second[:, None]) * pulled[source, first[:, None]]
        mapping[source, target] -= np.linalg.lstsq(slopes, products, rcond=1e-8)[0]
        if np.abs(mapping).max() > 1e3:
            break
    return None
