"""Where each term's parameters lie, and the Jacobian that the solver and the inference share."""

import functools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from pypoly._core.types import Floats
from pypoly.pursuit.joint.terms.base import Piece


class Layout:
    """The parameters of some terms, one term after another."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        self.pieces = tuple(pieces)
        ends = np.cumsum([len(piece.theta) for piece in pieces]).tolist()
        self.places = [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
        self.theta = np.concatenate([piece.theta for piece in pieces])
        self.size = ends[-1]
        self.is_linear = np.concatenate([np.arange(len(p.theta)) < p.linear for p in pieces])
        self.moving = [(piece, place) for piece, place in self if piece.moves]
        self.still = self.moving[0][1].start if self.moving else self.size
        self._shares = np.vstack([piece.shares(piece.theta) for piece in pieces])

    def __iter__(self) -> Iterator[tuple[Piece, slice]]:
        return zip(self.pieces, self.places, strict=True)

    def features(self, z: Floats, theta: Floats, earlier: Floats | None = None) -> Floats:
        """Parameters × rows; see `Piece`. `earlier` features of the same rows are overwritten."""
        out = np.empty((self.size, z.shape[1])) if earlier is None else earlier
        for piece, place in self if earlier is None else self.moving:
            piece.fill(z, theta[place], out[place])
        return out

    def shares(self, theta: Floats) -> Floats:
        """Parameters × responses; see `Piece`."""
        if self._shares.shape[1] == 1:
            return self._shares
        shares = self._shares.copy()
        for piece, place in self.moving:
            shares[place] = piece.shares(theta[place])
        return shares

    def link(self, features: Floats, theta: Floats, shares: Floats) -> Floats:
        """The sum of the terms, as rows × responses."""
        return features.T @ ((theta * self.is_linear)[:, None] * shares)


def gram(features: Floats, shares: Floats, root: Floats) -> Floats:
    """J′WJ, for the root of W that a family gives."""
    return added(part @ part.T * overlap for part, overlap in _parts(features, shares, root))


def leverage(features: Floats, shares: Floats, root: Floats, inverse: Floats) -> Floats:
    """Each row's share in its own fit, summed over the responses."""
    parts = _parts(features, shares, root)
    return added(np.einsum("ai,ai->i", inverse * overlap @ part, part) for part, overlap in parts)


def added(arrays: Iterable[Floats]) -> Floats:
    """The sum of some arrays, in their order."""
    return functools.reduce(np.add, arrays)


def _parts(features: Floats, shares: Floats, root: Floats) -> Iterator[tuple[Floats, Floats]]:
    if root.ndim == 1:
        yield features * root, shares @ shares.T
    else:
        for part in root:
            yield features * (shares @ part.T), np.ones(1)
