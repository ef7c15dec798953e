"""Predicting one variable from the others' columns, and from the bends and products that help."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.special import chdtri

from pypoly._core.types import Bools, Floats, Ints
from pypoly.pursuit.joint.inference.dependence import Dependence
from pypoly.pursuit.joint.inference.regressors import Span, bends_of, orthonormal

BENDS = 3
_MOST_BENT, _MOST_MULTIPLIED = 24, 12  # of the columns; only those that matter can confound
_MOST_CHOSEN = 8
_FINALISTS = 3  # are judged by what they add to the span, and the rest only by themselves


class Shapes:
    """The bends and products of standardised columns `z`, for those in `ranked`, best first.

    If the columns are `wide`, too many for least squares, they too must be chosen.
    """

    def __init__(
        self, z: Floats, ranked: Sequence[int], w: Floats, dependence: Dependence, wide: bool
    ) -> None:
        self.z, self.w, self.dependence, self.wide = z, w, dependence, wide
        self._bends = {j: self._new(bends_of(z[:, j], BENDS), [j]) for j in ranked[:_MOST_BENT]}
        shapes = [((j, j), bends) for j, bends in self._bends.items()]
        for pair in combinations(ranked[:_MOST_MULTIPLIED], 2):
            shapes.append((pair, self._new(z[:, [pair[0]]] * z[:, [pair[1]]], pair)))
        shapes += [((j, j), z[:, [j]]) for j in range(z.shape[1]) if self.wide]
        self._parents = np.array([parents for parents, _ in shapes]).reshape(-1, 2)
        self._widths = np.array([shape.shape[1] for _, shape in shapes], int)
        self._owner = np.repeat(np.arange(len(shapes)), self._widths)
        self._columns = np.hstack([z[:, :0], *(shape for _, shape in shapes)])

    def bends(self, column: int) -> Floats:
        """The bends of a column: none if it has two values."""
        known = self._bends.get(column)
        return bends_of(self.z[:, column], BENDS) if known is None else known

    def given(self, columns: Ints) -> Floats:
        """What always predicts some columns: a constant, and the others unless they are `wide`."""
        if self.wide:
            return np.ones((len(self.z), 1))
        others = np.delete(self.z, columns[1:], axis=1)
        others[:, columns[0]] = 1.0
        return others

    def choose(self, targets: Floats, span: Span, barred: Ints) -> tuple[Floats, Span]:
        """The shapes of columns not `barred` that help `span` to predict; and the larger span."""
        chosen = np.empty((len(self.z), 0))
        allowed = ~np.isin(self._parents, barred).any(axis=1) & (self._widths > 0)
        for _ in range(min(_MOST_CHOSEN, int(self.dependence.count) // 10)):
            best = self._best(span, orthonormal(span.residual(targets), self.w), allowed)
            if best is None:
                break
            allowed[best], shape = False, self._columns[:, self._owner == best]
            chosen, span = np.hstack([chosen, shape]), span.extended(shape)
        return chosen, span

    def predicting(self, columns: Ints, barred: Ints) -> tuple[Floats, Span]:
        """`choose` for some of the columns, after what is `given`."""
        return self.choose(self.z[:, columns], Span(self.given(columns), self.w), barred)

    def _new(self, shape: Floats, parents: Sequence[int]) -> Floats:
        """What a shape adds to its parents, as uncorrelated columns of variance 1."""
        span = Span(np.column_stack([np.ones(len(shape)), self.z[:, list(parents)]]), self.w)
        return orthonormal(span.residual(shape), self.w) * np.sqrt(self.w.sum())

    def _best(self, span: Span, left: Floats, allowed: Bools) -> int | None:
        """The shape that explains most of `left`, if that is more than the best would by chance."""
        if not (left.size and allowed.any()):
            return None
        dependence, scores = self.dependence, left * self.w[:, None]
        noise = np.sum(dependence.singly(scores) ** 2) / self.w.sum() / left.shape[1]
        squares = np.sum((self._columns.T @ scores) ** 2, axis=1)
        rough = np.where(allowed, np.bincount(self._owner, squares, len(allowed)), -1)
        gains = {}
        for k in np.argsort(-rough)[: min(_FINALISTS, allowed.sum())]:
            shape = orthonormal(span.residual(self._columns[:, self._owner == k]), self.w)
            found = np.sum((shape.T @ scores) ** 2) / noise
            if shape.size and not dependence.independent:
                along = np.sum(shape @ (shape.T @ scores) * scores, axis=1, keepdims=True)
                along -= along.mean()
                found /= max(np.sum(dependence.units(along) ** 2) / (np.sum(along**2) + 1e-300), 1)
            gains[k] = found - chdtri(max(shape.shape[1], 1) * left.shape[1], 0.1 / allowed.sum())
        best = max(gains, key=gains.__getitem__)
        return best if gains[best] > 0 else None
