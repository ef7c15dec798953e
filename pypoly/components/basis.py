"""The algebra of a pattern's terms: their products, derivatives and changes of variable."""

import functools
import itertools
from dataclasses import dataclass

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.components.least_squares.kernels import evaluate_terms
from pypoly.components.symmetry import Symmetry, symmetry_of


@dataclass(frozen=True, eq=False)
class PatternBasis:
    """The q terms in p components with the exponents `powers`.

    A squared distance to the surface is a polynomial in the scores. Its terms, with all that
    divide them, are the S `monomials`.
    """

    powers: Ints

    @functools.cached_property
    def degrees(self) -> Ints:
        return self.powers.sum(axis=1)

    @property
    def linear(self) -> bool:
        return bool(self.degrees.max() == 1)

    @functools.cached_property
    def symmetry(self) -> Symmetry:
        return symmetry_of(self.powers)

    @functools.cached_property
    def has_mirror(self) -> bool:
        """Whether changing the signs of some components changes no term."""
        flips = np.array(list(itertools.product([0, 1], repeat=self.powers.shape[1])))[1:]
        return bool((flips @ self.powers.T % 2 == 0).all(axis=1).any())

    @functools.cached_property
    def monomials(self) -> Ints:
        """S × p exponents by degree: first 1, and then x1 to xp."""
        eye = np.eye(self.powers.shape[1], dtype=np.int64)
        found: set[tuple[int, ...]] = set()
        fresh = {*_tuples(self.powers[:, None] + self.powers), *_tuples(eye[:, None] + eye)}
        while fresh:
            found |= fresh
            fresh = {_lowered(row, a) for row in fresh for a, k in enumerate(row) if k} - found
        return np.array(sorted(found, key=lambda row: (sum(row), row[::-1])))

    def places(self, exponents: Ints) -> Ints:
        """Where exponents, along the last axis, are among the monomials."""
        return np.reshape([self._places[row] for row in _tuples(exponents)], exponents.shape[:-1])

    @functools.cached_property
    def terms(self) -> Ints:
        """The places of the q terms."""
        return self.places(self.powers)

    @functools.cached_property
    def products(self) -> Ints:
        """The places of the q × q products of two terms."""
        return self.places(self.powers[:, None] + self.powers)

    @functools.cached_property
    def squares(self) -> Ints:
        """The places of the p × p products of two components."""
        eye = np.eye(self.powers.shape[1], dtype=np.int64)
        return self.places(eye[:, None] + eye)

    def collect(self, forms: Floats) -> Floats:
        """Quadratic forms in the terms (m × q × q) as coefficients of the monomials (m × S)."""
        count, size = len(forms), len(self.monomials)
        slots = size * np.arange(count)[:, None] + self.products.ravel()
        sums = np.bincount(slots.ravel(), forms.ravel(), count * size)
        return np.asarray(sums, float).reshape(count, size)

    @functools.cached_property
    def hermite(self) -> Floats:
        """The map from coefficients of the terms to those of orthonormal polynomials.

        Under N(0, I) each is orthogonal to the terms of lower degree, as Hermite's are.
        """
        moments = np.zeros(2 * self.powers.max() + 1)
        moments[::2] = np.cumprod([1.0, *range(1, len(moments) - 1, 2)])
        order = np.argsort(self.degrees, kind="stable")
        gram = moments[self.powers[order, None] + self.powers[order]].prod(axis=2)
        back = order.argsort()
        return np.linalg.cholesky(gram).T[np.ix_(back, back)]

    def at(self, x: Floats) -> Floats:
        """The n × q terms of the scores."""
        return evaluate_terms(np.ascontiguousarray(x), self.powers)

    def slopes(self, x: Floats) -> Floats:
        """Their n × p × q derivatives."""
        x, eye = np.ascontiguousarray(x), np.eye(x.shape[1], dtype=np.int64)
        parts = [
            evaluate_terms(x, _frozen(np.maximum(self.powers - unit, 0))) * (self.powers @ unit)
            for unit in eye
        ]
        return np.stack(parts, axis=1)

    def substitution(self, mapping: Floats, shift: Floats | float = 0.0) -> Floats:
        """A with terms(x @ mapping + shift) = terms(x) @ A, for a map that the pattern absorbs."""
        if not np.any(shift) and np.count_nonzero(mapping) == np.count_nonzero(mapping.diagonal()):
            return np.diag((mapping.diagonal() ** self.powers).prod(axis=1))
        points, inverse = self._probes
        return inverse @ self.at(points @ mapping + shift)

    @functools.cached_property
    def motions(self) -> tuple[Floats, Floats]:
        """The small changes x ← x + (x, 1) @ M that the pattern absorbs: each M, and its effect.

        The effect is the derivative of the `substitution`.
        """
        (points, inverse), p = self._probes, len(self.squares)
        sources, targets = np.nonzero(np.vstack([self.symmetry.shears, self.symmetry.shifts]))
        moves = np.zeros((len(sources), p + 1, p))
        moves[np.arange(len(sources)), sources, targets] = 1.0
        extended = np.column_stack([points, np.ones(len(points))])
        changes = self.slopes(points)[:, targets] * extended[:, sources, None]
        return moves, inverse @ changes.transpose(1, 0, 2)

    def rewritten(self, coef: Floats, mapping: Floats) -> Floats:
        """The coefficients of the same surface in the scores ``x @ mapping``."""
        return self.substitution(np.asarray(np.linalg.inv(mapping), float)) @ coef

    @functools.cached_property
    def _places(self) -> dict[tuple[int, ...], int]:
        return dict(zip(_tuples(self.monomials), itertools.count()))

    @functools.cached_property
    def _probes(self) -> tuple[Floats, Floats]:
        q, p = self.powers.shape
        points = 1.5 * np.cos(np.random.default_rng(0).uniform(0, np.pi, (4 * q + 8, p)))
        return points, np.asarray(np.linalg.pinv(self.at(points)), float)


def basis_of(powers: Ints) -> PatternBasis:
    """The basis with these exponents, whose tables are worked out once."""
    return _cached(tuple(_tuples(powers)))


def _lowered(exponents: tuple[int, ...], a: int) -> tuple[int, ...]:
    """The monomial divided by component `a`."""
    return (*exponents[:a], exponents[a] - 1, *exponents[a + 1 :])


@functools.lru_cache(maxsize=32)
def _cached(rows: tuple[tuple[int, ...], ...]) -> PatternBasis:
    return PatternBasis(_frozen(np.array(rows)))


def _frozen(powers: Ints) -> Ints:
    """Kernels are compiled for read-only exponents; writable ones would compile them again."""
    powers.flags.writeable = False
    return powers


def _tuples(exponents: Ints) -> list[tuple[int, ...]]:
    return list(map(tuple, exponents.reshape(-1, exponents.shape[-1]).tolist()))
