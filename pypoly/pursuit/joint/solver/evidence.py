"""Whether a larger model is better: by marginal likelihood, and by more than chance.

Likelihood trusts every row to have the model's noise. Uneven noise, an outlier or clusters would
then buy terms. So a gain in fit must also stand when it is divided by how much noisier than that
the rows behind it are, judged by residuals from which each row, or group, has been left out.
"""

from functools import cached_property

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.pursuit.joint import layout as jacobian
from pypoly.pursuit.joint.solver.model import VOUCHED, Model
from pypoly.pursuit.joint.terms.base import Piece
from pypoly.pursuit.joint.terms.smooth import Smooth

# What marginal likelihood omits: a term's penalties are fitted, and its start is chosen. They
# also say that a reader would rather have one term than several.
RIDGE_COST, _CURVE_COST, _SLOPES_COST = 5.0, 1.0, 3.5
_BENDING_COST, _SEVERAL_COST = 2.5, 2.5  # once each: for having curves, and more than one term
_CHANCE = 3.0  # what a degree of freedom that was searched for gains on noise
_FEW_ROWS, _FAIR_SHARE = 2, 16.0  # the rows that gain most count for at most so much χ² each
_MOST_LEVERAGE = 0.999


class Judged:
    """A model, with what comparing it needs."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def gain(self, other: "Judged") -> float:
        """By how much this model is the better, on the scale of −2 log marginal likelihood."""
        ours, theirs = self.model, other.model
        if (fit := _gain_in_fit(ours, theirs)) < 0:
            return -other.gain(self)
        surcharge, occam = _cost(ours) - _cost(theirs), ours.occam - theirs.occam
        if not 0 < occam + surcharge < fit:
            return fit - occam - surcharge
        fit = _gain_in_fit(ours, theirs, self._windfall(other))
        inflation = self._inflation(ours.state.link - theirs.state.link)
        return _earned(fit, inflation, occam, ours.edf - theirs.edf) - surcharge

    def weak(self, keep: int | None) -> list[Piece]:
        """The search's curves, or else its straight terms, that do not pay their way.

        They are taken out of the normal approximation one at a time, since two may stand in for
        each other. Curves go on being taken out while there are more than `keep`.
        """
        model = self.model
        found: list[Piece] = []
        own = {
            piece: np.arange(place.start, place.start + piece.linear)[_slopes(piece) :]
            for piece, place in model.layout
            if piece in model.searched("curve", "linear")
        }
        theta, inverse = model.layout.theta, model.inverse
        inflation = dict(zip(own, self._inflations(list(own.values())), strict=True))

        def worth(piece: Piece) -> float:
            at, precision = own[piece], model.precision[own[piece]]
            values, vectors = np.linalg.eigh(inverse[np.ix_(at, at)])
            values = np.maximum(values, 1e-14 * values[-1] + 1e-300)
            fit = np.sum((theta[at] @ vectors) ** 2 / values) / model.dispersion
            occam = -np.log(values).sum() - np.log(precision).sum()
            edf = len(at) - float(precision @ inverse[at, at])
            earned = _earned(fit, inflation[piece], occam, edf)
            return earned - (_CURVE_COST if piece.kind == "curve" else _SLOPES_COST)

        for kind in ("curve", "linear"):
            left = [] if found else model.searched(kind)
            while left:
                left.sort(key=worth)
                if worth(left[0]) > 0 and (kind == "linear" or keep is None or len(left) <= keep):
                    break
                found.append(left.pop(0))
                follow = _follow(inverse, at := own[found[-1]])
                theta, inverse = theta - follow @ theta[at], inverse - follow @ inverse[at]
        return found

    def _windfall(self, other: "Judged") -> float:
        """The deviance that this model gains from a few rows, beyond a fair share for each."""
        gains = other._deletions - self._deletions
        few = np.partition(gains, -_FEW_ROWS)[-_FEW_ROWS:] if len(gains) > 4 * _FEW_ROWS else 0.0
        return float(np.maximum(few - _FAIR_SHARE * self.model.dispersion, 0).sum())

    def _inflations(self, blocks: list[Ints]) -> list[float]:
        """The inflation along what setting each block of parameters to 0 would change."""
        if not blocks:
            return []
        model, theta = self.model, self.model.layout.theta
        shares = model.layout.shares(theta)
        moves = np.vstack([shares.T * (_follow(model.inverse, at) @ theta[at]) for at in blocks])
        changes = np.hstack(list(model.over_blocks(lambda _, features, __: moves @ features)))
        return [self._inflation(change.T) for change in np.split(changes, len(blocks))]

    def _inflation(self, change: Floats) -> float:
        """The variance of the score along a change of the link, over what the model expects."""
        model, problem, root = self.model, self.model.problem, self.model.root
        if model.exact:
            return 1.0
        found = np.einsum("ik,ik->i", change, self._left_out)
        moved = change.T * root if root.ndim == 1 else np.einsum("rik,ik->ri", root, change)
        expected = np.einsum("ri,ri->i", moved, moved)
        foreseen = expected @ self._excess / (expected.sum() + 1e-100)
        if problem.groups is None:  # a row that is left out is noisier by nature
            expected /= np.maximum(self._slack, 0.4)
        else:
            found, expected = (np.bincount(problem.groups, part) for part in (found, expected))
        found = found**2 / model.dispersion
        if problem.copies and problem.groups is None:
            found /= problem.weight
        # One wild row must not cancel what the others gain, so their gain alone counts too.
        worst, total = found.argmax(), expected.sum() + 1e-100
        rest = max(total - expected[worst], 1e-100)
        without = max((found.sum() - found[worst]) / rest, 1.0) * total / rest
        return float(max(min(found.sum() / total, without), foreseen, 1.0))

    @cached_property
    def _left_out(self) -> Floats:
        """The rows' scores, as they would be in fits without them."""
        return self.model.state.score / self._slack[:, None]

    @cached_property
    def _excess(self) -> Floats:
        """How much noisier than the model says each row is foreseen to be.

        Overdispersion tends to grow with the count, and its few large residuals can be fitted away.
        """
        model = self.model
        if model.family.scaled or model.dispersion <= 1 or model.root.ndim > 1:
            return np.zeros(len(self._slack))
        counts = model.root**2 / (model.problem.weight if model.problem.copies else 1.0)
        return (1 + (model.dispersion - 1) * counts / counts.mean()) / model.dispersion

    @cached_property
    def _deletions(self) -> Floats:
        """The fall in deviance if each row were left out."""
        model, problem = self.model, self.model.problem
        deviance = model.family.working(problem.y, model.state.link).deviance
        return deviance * (1.0 if problem.copies else problem.weight) / self._slack

    @cached_property
    def _slack(self) -> Floats:
        return 1 - np.minimum(leverages(self.model, self.model.inverse), _MOST_LEVERAGE)


def best(models: list[Judged]) -> Judged:
    """The winner, when each model in turn challenges the best of the simpler ones."""
    winner, *rest = sorted(models, key=lambda judged: judged.model.edf)
    for challenger in rest:
        if challenger.gain(winner) > 0:
            winner = challenger
    return winner


def leverages(model: Model, inverse: Floats) -> Floats:
    """Each row's share in its own fit, or its group's in the group's mean if that is more."""
    problem, groups = model.problem, model.problem.groups
    shares = model.layout.shares(model.layout.theta)
    if model.family.name == "multinomial":  # what all classes share has no effect
        shares = shares - shares.mean(axis=1, keepdims=True)
    own, sums = [], np.zeros((0 if groups is None else groups.max() + 1, len(shares) + 1))

    def work(rows: slice, features: Floats, root: Floats) -> tuple[slice, Floats, Floats]:
        weight = root**2 if root.ndim == 1 else np.sum(root**2, axis=(0, 2)) / problem.responses
        weighted = weight if groups is None else np.vstack([features * weight, weight]).T
        return rows, jacobian.leverage(features, shares, root, inverse), weighted

    for rows, leverage, weighted in model.over_blocks(work):
        own.append(leverage / (problem.weight[rows] if problem.copies else 1.0))
        if groups is not None:
            np.add.at(sums, groups[rows], weighted)
    if groups is None:
        return np.concatenate(own) / problem.responses
    shared = jacobian.leverage(sums.T[:-1], shares, (sums[:, -1] + 1e-300) ** -0.5, inverse)
    return np.maximum(np.concatenate(own), shared[groups]) / problem.responses


def _gain_in_fit(ours: Model, theirs: Model, windfall: float = 0.0) -> float:
    """The fall in −2 log penalised likelihood from their model to ours, less some deviance."""
    if ours.family.learns:
        return theirs.criterion - ours.criterion - windfall / theirs.dispersion
    closer = min(ours, theirs, key=lambda model: model.misfit)
    start = max(theirs.misfit - windfall, closer.misfit)
    if closer.dispersion == 1:
        return start - ours.misfit
    prior = 0.0 if ours.family.scaled else VOUCHED
    ratio = np.log(start + prior) - np.log(ours.misfit + prior)
    return (closer.misfit + prior) / closer.dispersion * float(ratio)


def _cost(model: Model) -> float:
    kinds = [piece.kind for piece in model.searched()]
    return (
        RIDGE_COST * kinds.count("ridge")
        + _CURVE_COST * kinds.count("curve")
        + _SLOPES_COST * ("linear" in kinds or "curve" in kinds)
        + _BENDING_COST * ("curve" in kinds)
        + _SEVERAL_COST * (len(kinds) > max(kinds.count("linear"), 1))
    )


def _earned(fit: float, inflation: float, occam: float, edf: float) -> float:
    """The gain in marginal likelihood; or in the deflated fit, beyond chance, if that is less."""
    return float(min(fit - occam, fit / inflation - min(occam, _CHANCE * max(edf, 1.0))))


def _slopes(piece: Piece) -> int:
    return int(isinstance(piece, Smooth) and piece.basis.sloped)


def _follow(inverse: Floats, at: Ints) -> Floats:
    """How all parameters respond to a change in some."""
    block = inverse[np.ix_(at, at)]
    block += np.diag(1e-12 * np.abs(block.diagonal()) + 1e-300)
    return np.asarray(np.linalg.solve(block, inverse[at]).T, float)
