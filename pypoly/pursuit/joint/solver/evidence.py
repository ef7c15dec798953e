"""Whether a larger model is better: marginal likelihood, discounted where few rows earn the gain.

Likelihood trusts every row to have the model's noise. Uneven noise, an outlier or clusters would
then buy terms. So a gain in fit is divided by how much noisier than that the rows behind it are,
judged by residuals from which each row, or group, has been left out.
"""

from functools import cached_property

import numpy as np

from pypoly._core.types import Floats
from pypoly.pursuit.joint import layout as jacobian
from pypoly.pursuit.joint.solver.newton import Model
from pypoly.pursuit.joint.terms.base import SEARCHED, Piece
from pypoly.pursuit.joint.terms.smooth import Smooth
from pypoly.pursuit.joint.tune import T

_MOST_LEVERAGE = 0.999


def cost(pieces: tuple[Piece, ...]) -> float:
    """What marginal likelihood omits: a term's penalties are fitted, and its start is chosen."""
    kinds = [piece.kind for piece in pieces if piece.origin == SEARCHED]
    return (
        T.ridge_cost * kinds.count("ridge")
        + T.curve_cost * kinds.count("curve")
        + T.any_curve * ("curve" in kinds)
        + T.linear_cost * ("linear" in kinds)
    )


class Judged:
    """A model, with what comparing it needs."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def gain(self, other: "Judged") -> float:
        """By how much this model is the better, in −2 log marginal likelihood."""
        ours, theirs = self.model, other.model
        if ours.family.learns:
            fit = theirs.misfit / theirs.dispersion - ours.misfit / ours.dispersion
            fit += theirs.constant - ours.constant
        else:
            closer = min(ours, theirs, key=lambda model: model.misfit)
            fit = theirs.misfit - ours.misfit
            if closer.dispersion != 1:  # it is estimated
                fit = closer.misfit / closer.dispersion * np.log(theirs.misfit / ours.misfit)
        price = ours.occam + cost(ours.pieces) - theirs.occam - cost(theirs.pieces)
        if fit * price > 0 and abs(fit) > abs(price):
            fit /= (self if fit > 0 else other).inflation(ours.state.link - theirs.state.link)
        return float(fit - price)

    def inflation(self, change: Floats) -> float:
        """The variance of the score along a change of the link, over what the model expects."""
        model, problem = self.model, self.model.problem
        if model.exact or not T.robust:
            return 1.0
        root = self._root
        found = np.sum(change * self._left_out, axis=1)
        expected = (
            root**2 * np.sum(change**2, 1)
            if root.ndim == 1
            else np.sum((root * change).sum(2) ** 2, 0)
        )
        if problem.groups is not None:
            found, expected = (np.bincount(problem.groups, part) for part in (found, expected))
        found = found**2 / model.dispersion
        if problem.copies and problem.groups is None:
            found /= problem.weight
        # One wild row must not cancel what the others gain, so their gain alone counts too.
        worst, total = found.argmax(), expected.sum() + 1e-300
        rest = total - expected[worst] + 1e-300
        without = max((found.sum() - found[worst]) / rest, 1.0) * total / rest
        return float(max(min(found.sum() / total, without if T.trim else np.inf), 1.0) ** T.robust)

    def weak(self, keep: int | None = None) -> list[Piece]:
        """The search's curves, or else its straight terms, that do not pay their way.

        They are taken out one at a time, of the normal approximation, since two may stand in for
        each other. Curves go on being taken out while there are more than `keep`.
        """
        model, found = self.model, []
        own = {
            piece: np.arange(place.start, place.start + piece.linear)[_slopes(piece) :]
            for piece, place in model.layout
            if piece.origin == SEARCHED and piece.kind in ("curve", "linear")
        }
        theta, inverse = model.layout.theta.copy(), model.inverse.copy()
        inflation = dict(zip(own, self._inflations(list(own.values())), strict=True))

        def worth(piece: Piece) -> float:
            at = own[piece]
            values, vectors = np.linalg.eigh(inverse[np.ix_(at, at)])
            values = np.maximum(values, 1e-14 * values[-1] + 1e-300)
            fit = np.sum((theta[at] @ vectors) ** 2 / values) / model.dispersion / inflation[piece]
            price = T.curve_cost if piece.kind == "curve" else T.linear_cost
            return fit + np.log(values).sum() + np.log(model.precision[at]).sum() - price

        for kind in ("curve", "linear"):
            left = [piece for piece in own if piece.kind == kind]
            while left:
                left.sort(key=worth)
                if worth(left[0]) > 0 and (kind == "linear" or keep is None or len(left) <= keep):
                    break
                found.append(left.pop(0))
                at = own[found[-1]]
                follow = _follow(inverse, at)
                theta, inverse = theta - follow @ theta[at], inverse - follow @ inverse[at]
            if found:
                break
        return found

    def _inflations(self, blocks: list[np.ndarray]) -> list[float]:
        """The inflation along what setting each block of parameters to 0 would change."""
        layout, inverse = self.model.layout, self.model.inverse
        shares = layout.shares(layout.theta)
        moves = np.hstack(
            [(_follow(inverse, at) @ layout.theta[at])[:, None] * shares for at in blocks]
        )
        changes = np.vstack(
            list(self.model.over_blocks(lambda _, features, __: features.T @ moves))
        )
        return [self.inflation(change) for change in np.hsplit(changes, len(blocks))]

    @cached_property
    def _root(self) -> Floats:
        roots = [self.model.root(sheet) for sheet in self.model.sheets]
        return np.concatenate(roots, axis=0 if roots[0].ndim == 1 else 1)

    @cached_property
    def _left_out(self) -> Floats:
        """The rows' scores, as they would be in fits without them."""
        leverage = np.minimum(leverages(self.model, self.model.inverse), _MOST_LEVERAGE)
        return self.model.state.score / (1 - leverage)[:, None]


def leverages(model: Model, inverse: Floats) -> Floats:
    """Each row's share in its own fit, or its group's in the group's mean if that is more."""
    problem, groups = model.problem, model.problem.groups
    shares = model.layout.shares(model.layout.theta)
    if model.family.name == "multinomial":  # what all classes share has no effect
        shares = shares - shares.mean(axis=1, keepdims=True)
    own, sums = [], np.zeros((0 if groups is None else groups.max() + 1, len(shares) + 1))

    def work(rows: slice, features: Floats, root: Floats) -> tuple[slice, Floats, Floats | None]:
        weight = root**2 if root.ndim == 1 else np.sum(root**2, axis=(0, 2)) / problem.responses
        weighted = None if groups is None else np.vstack([features * weight, weight]).T
        return rows, jacobian.leverage(features, shares, root, inverse), weighted

    for rows, leverage, weighted in model.over_blocks(work):
        own.append(leverage / (problem.weight[rows] if problem.copies else 1.0))
        if groups is not None:
            np.add.at(sums, groups[rows], weighted)
    if groups is None:
        return np.concatenate(own) / problem.responses
    shared = jacobian.leverage(sums.T[:-1], shares, (sums[:, -1] + 1e-300) ** -0.5, inverse)
    return np.maximum(np.concatenate(own), shared[groups]) / problem.responses


def _slopes(piece: Piece) -> int:
    return int(isinstance(piece, Smooth) and piece.basis.sloped)


def _follow(inverse: Floats, at: np.ndarray) -> Floats:
    """How all parameters respond to a change in some."""
    block = inverse[np.ix_(at, at)]
    return np.linalg.solve(
        block + np.diag(1e-12 * np.abs(block.diagonal()) + 1e-300), inverse[at]
    ).T
