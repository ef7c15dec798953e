"""Linear models for a fit's residuals, with the rows weighted and the responses whitened."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import helmert

from pypoly._core.types import Floats
from pypoly.pursuit.joint.inference.observed import Observed
from pypoly.pursuit.joint.layout import added


class Parameters(NamedTuple):
    """A block of them: response k's link moves with ``features[:, a] * shares[a, k]``."""

    features: Floats
    shares: Floats

    def change(self, steps: Floats, mix: Floats) -> Floats:
        """How one mix of the responses' links moves with each column of `steps`."""
        return self.features @ ((self.shares @ mix)[:, None] * steps)

    def pull(self, residual: Floats) -> Floats:
        """The gradient of the log-likelihood."""
        return np.sum(self.features.T @ residual * self.shares, axis=1)


class Whitened:
    """The `residual` of a fit, of variance 1 if its rows' features are multiplied by `root`."""

    def __init__(self, observed: Observed) -> None:
        full, q = observed.full, observed.eta.shape[1]
        self.root, spread = np.sqrt(full.weight)[:, None], np.sqrt(observed.dispersion)
        matrix = np.eye(q) / spread
        if len(spread) > 1:
            scores = full.score / spread
            values, vectors = np.linalg.eigh(scores.T @ scores / full.weight.sum())
            matrix = matrix @ vectors / np.sqrt(np.maximum(values, 0.01)) @ vectors.T
        self.residual = full.score @ matrix / self.root
        self.matrix = matrix / observed.unit[:, None]  # from the link to the whitened one
        self.colouring = np.linalg.inv(matrix) * observed.unit  # and back
        self.basis, self._parts = np.eye(q), None  # the mixes of the responses that are free
        if full.root.ndim > 1:  # the classes' information has another form in each row
            self.basis = helmert(q)
            self._parts = full.root * np.sqrt(observed.w)[:, None] / self.root

    def free(self, columns: Floats) -> Parameters:
        """A coefficient of each column for each response."""
        shares = np.tile(self.basis, (columns.shape[1], 1))
        return Parameters(np.repeat(columns, len(self.basis), axis=1), shares)

    def cross(self, left: Parameters, right: Parameters) -> Floats:
        """The information that two blocks share."""
        if self._parts is None:
            return left.features.T @ right.features * (left.shares @ right.shares.T)
        return added(
            (left.features * (part @ left.shares.T)).T @ (right.features * (part @ right.shares.T))
            for part in self._parts
        )

    def explained(self, block: Parameters, step: Floats) -> Floats:
        """What a step takes from the residuals."""
        change = block.features @ (step[:, None] * block.shares)
        if self._parts is None:
            return change
        return np.einsum("cik,ci->ik", self._parts, np.einsum("cik,ik->ci", self._parts, change))

    def squares(self, changes: list[Floats]) -> Iterator[Floats]:
        """The parts of each row's information in some changes, given along each mix in `basis`."""
        if self._parts is None:
            return (change**2 for change in changes)
        return (np.einsum("il,lij->ij", part @ self.basis.T, changes) ** 2 for part in self._parts)

    def polar(self, residual: Floats) -> tuple[Floats, Floats, Floats]:
        """Each row's size and direction, and the root of its information in that direction.

        A row's leverage matters only in the direction of its residual.
        """
        size = np.linalg.norm(residual, axis=1, keepdims=True)
        direction = residual / np.where(size > 0, size, 1.0)
        if self._parts is None:
            return size, direction, direction
        roots = np.linalg.norm(np.einsum("cik,ik->ci", self._parts, direction), axis=0)
        return size, direction, direction * roots[:, None]
