"""Averages of a fit, corrected for what its penalties shrank and its search dropped.

The residuals are regressed on the fit's own features, with their penalties, and with next to none
on a line in every predictor and a spline in those of interest. One scoring step in that larger
model gives the correction, and its sandwich the errors.
"""

from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np
from scipy.linalg import block_diag
from scipy.special import stdtrit

from pypoly._core.moments import some_rows
from pypoly._core.types import Floats, Ints
from pypoly.pursuit.averages import Estimates, Setting, average
from pypoly.pursuit.joint.inference.observed import Observed
from pypoly.pursuit.joint.inference.regressors import (
    Scaling,
    bends_at,
    inverse_of,
    knots_of,
)
from pypoly.pursuit.joint.inference.shapes import BENDS
from pypoly.pursuit.joint.inference.whitened import Parameters, Whitened
from pypoly.pursuit.joint.layout import added

_CELLS = 1 << 19  # features from which a gradient is averaged, if that is more than 1,000 rows
_CHUNK, _MOST_UNITS = 16, 20_000  # averages at a time, and the units that their correlation is from
_RIDGE = 1e-9  # of its own information, so that a parameter that repeats others has a large error
_STEEPNESS = 0.01  # the penalty on a bend's squared slope, relative to the information in its size
_LEAST_SHARE = 0.7  # of the error under independence, that a clustered one can be
_LEAST_DF = 5.0
_MOST_CROSSED = 8  # columns of each of two variables whose products are added
_LOOSENING = 0.4  # of the fit's penalties, which were chosen to predict and not to be unbiased


class _Extras:
    """What is added for some variables: their bends and products, and shapes that predict them."""

    def __init__(self, observed: Observed, variables: Sequence[Ints]) -> None:
        z = observed.z
        self.knots: dict[int, Floats] = {}
        self.fixed, bends = np.empty((len(z), 0)), 1 if observed.dependence.scarce(0) else BENDS
        for columns in variables:
            knots = ((j, knots_of(z[:, j], bends)) for j in columns)
            self.knots.update([each for each in knots if len(each[1]) > 2][:1])
            chosen = observed.shapes.predicting(columns, np.concatenate(variables))[0]
            self.fixed = np.hstack([self.fixed, chosen])
        # Among very many predictors the lines are penalised, and so these need their own.
        self.lines = [j for columns in variables for j in columns if observed.ridge]
        crossed = [columns[:_MOST_CROSSED] for columns in variables]
        self.pairs = list(product(*crossed)) if len(crossed) == 2 else []
        self.scaling = Scaling.of(self._raw(z, slice(None)))

    def __call__(self, z: Floats, rows: Ints | slice) -> Floats:
        return self.scaling(self._raw(z, rows))

    def steepness(self, z: Floats, weight: Floats) -> Floats:
        """The cross-products of the bends' slopes, beyond those of their straight parts.

        Where a skewed variable's values crowd, a bend is steep, and would swamp any average slope.
        """
        blocks = []
        for j, knots in self.knots.items():
            step = 1e-3 * np.diff(knots).min()
            below, at, above = (bends_at(z[:, j] + move, knots) for move in (-step, 0, step))
            slopes = (above - below) / (2 * step) - z[:, j] @ at / len(z)
            blocks.append(slopes.T @ (slopes * weight[:, None]))
        others = len(self.pairs) + len(self.lines) + self.fixed.shape[1]
        spread = self.scaling.spread
        return block_diag(*blocks, np.zeros((others, others))) / spread / spread[:, None]

    def _raw(self, z: Floats, rows: Ints | slice) -> Floats:
        bends = [bends_at(z[:, j], knots) for j, knots in self.knots.items()]
        products = [z[:, a] * z[:, b] for a, b in self.pairs]
        return np.column_stack([*bends, *products, z[:, self.lines], self.fixed[rows]])


class Debiaser:
    """The model that all variables share: the fit's features, and the lines."""

    def __init__(self, observed: Observed) -> None:
        self.observed, self.white = observed, Whitened(observed)
        posterior, white = observed.posterior, self.white
        self.block = self._shared(observed.sample.x, observed.z)
        np.multiply(self.block.features, white.root, out=self.block.features)
        gram = white.cross(self.block, self.block)
        own = _LOOSENING * posterior.penalty / max(posterior.dispersion, 1e-300)
        own += np.diag(_RIDGE * gram.diagonal()[: len(own)] + 1e-300)
        ridge = max(observed.ridge, _RIDGE) * observed.full.weight.sum()
        self.penalty = block_diag(own, ridge * np.eye(len(gram) - len(own)))
        self.inverse = inverse_of(gram + self.penalty)
        self.pull = self.block.pull(white.residual)
        self.step = self.inverse @ self.pull
        self.df = float(np.sum(self.inverse * gram))
        self.left = white.residual - white.explained(self.block, self.step)
        size, direction, root = white.polar(self.left)
        columns = root @ self.block.shares.T
        columns *= self.block.features
        self.left_out = direction * observed.dependence.left_out(size, columns, self.inverse)
        self._rows = some_rows(len(observed.z), max(_CELLS // len(gram), 1000))

    def estimate(
        self, variables: Sequence[Ints], averages: Iterable[Sequence[Setting]]
    ) -> Estimates:
        """Estimate some averages, with a spline in each variable, which is given as its columns."""
        observed, extras = self.observed, _Extras(self.observed, variables)
        fitted, gradients = [], []
        for settings in averages:
            fitted.append(average(observed.fit, settings, observed.w))
            few = (each.take(self._rows) for each in settings)
            gradients.append(added(self._gradient(each, extras) for each in few))
        larger = _Larger(self, extras)
        found = [larger.infer(gradient) for gradient in np.transpose(gradients, (1, 2, 0))]
        correction, error, df, correlation = map(np.array, zip(*found, strict=True))
        return Estimates(np.array(fitted), correction.T, error.T, df.T, correlation)

    def _shared(self, x: Floats, z: Floats) -> Parameters:
        posterior, lines = self.observed.posterior, self.white.free(np.c_[np.ones(len(z)), z])
        shares = np.vstack([posterior.shares @ self.white.matrix, lines.shares])
        return Parameters(np.hstack([posterior.features(x), lines.features]), shares)

    def _gradient(self, setting: Setting, extras: _Extras) -> Floats:
        """The derivatives of a setting's average, as responses × parameters."""
        fit, z, w = self.observed.fit, self.observed.scaling(setting.x), self.observed.w[self._rows]
        eta = fit.predict(setting.x) + (0 if setting.offset is None else setting.offset[:, None])
        softmax = fit.family.link_name == "softmax"
        slope = fit.family.mean(eta) if softmax else fit.family.slope(eta)
        weighted, gradients = w * setting.factor / w.sum() * slope.T, []
        for features, shares in self._shared(setting.x, z), self.white.free(extras(z, self._rows)):
            shares = shares @ self.white.colouring
            gradients.append(weighted @ features * shares.T)
            if softmax:
                gradients[-1] -= weighted @ (features * (slope @ shares.T))
        return np.hstack(gradients)


class _Larger:
    """The shared model with some extras, which join it by their Schur complement."""

    def __init__(self, shared: Debiaser, extras: _Extras) -> None:
        self.shared, observed, white = shared, shared.observed, shared.white
        weight = observed.full.weight
        own = white.free(extras(observed.z, slice(None)) * white.root)
        self.ridge = _RIDGE * weight.sum()
        steepness = extras.steepness(observed.z, weight)
        penalty = _STEEPNESS * np.kron(steepness, np.eye(len(white.basis)))
        cross = white.cross(shared.block, own)
        follow, identity = shared.inverse @ cross, np.eye(len(penalty))
        left = white.cross(own, own) - cross.T @ follow
        self.inverse = inverse_of(left + penalty + self.ridge * identity)
        self.lift = np.vstack([-follow, identity])
        self.blocks = (shared.block, slice(len(follow))), (own, slice(len(follow), None))
        self.step = self._solve(np.concatenate([shared.pull, own.pull(white.residual)]))
        further = self.step - np.pad(shared.step, (0, len(penalty)))
        explained = added(white.explained(block, further[at]) for block, at in self.blocks)
        self.df = (shared.df + np.sum(self.inverse * left)) / len(white.basis)
        self.squares = np.sum((shared.left - explained) ** 2) / len(white.basis)
        size, direction, root = white.polar(shared.left_out - explained)
        columns = added(root @ mix[:, None] * self._change(self.lift, mix) for mix in white.basis)
        self.left_out = direction * observed.dependence.left_out(size, columns, self.inverse)

    def infer(self, gradient: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The correction, error, degrees of freedom and correlation of parameters × averages."""
        size = np.abs(gradient).max(axis=0) + 1e-300
        solution = self._solve(gradient / size)
        chunks = np.array_split(solution, len(size) // _CHUNK + 1, axis=1)
        units, plain, df = map(np.hstack, zip(*map(self._sandwich, chunks), strict=True))
        shared, own = (solution[at] for _, at in self.blocks)
        # The penalties' part allows for the bias that is left.
        bias = shared.T @ self.shared.penalty @ shared + self.ridge * own.T @ own
        covariance = units.T @ units + bias
        error = np.sqrt(np.maximum(covariance.diagonal(), 1e-300))
        correlation = covariance / error / error[:, None]
        error, df = self._guarded(error, df, np.sqrt(plain + np.abs(bias.diagonal())))
        return self.step @ gradient, error * size, df, correlation

    def _guarded(self, error: Floats, df: Floats, plain: Floats) -> tuple[Floats, Floats]:
        """A sandwich's errors and df; or where it fails, the `plain` ones of the family."""
        observed = self.shared.observed
        dependence, left = observed.dependence, max(observed.dependence.size - self.df, 1)
        # The variance of independent classes is known, unless their weights are of a survey.
        counted = dependence.copies is not None or observed.w.min() == 1
        known = dependence.independent and counted and not observed.dispersed
        if known or dependence.scarce(self.df):
            scale = np.sqrt(self.squares / left) if left > 1 and observed.dispersed else 1.0
            return plain * scale, np.full(len(plain), left)
        if not dependence.independent:  # a cluster's own dummy leaves it no residual
            error = np.maximum(error, _LEAST_SHARE * plain)
        few = df < _LEAST_DF  # nor do the few rows of a rare level leave much
        error, df = (
            np.where(few, np.maximum(error, plain), error),
            np.maximum(df, min(_LEAST_DF, max(dependence.count - 1, 1))),
        )
        # Nor has a class with no events any.
        longer = plain * stdtrit(left, 0.975) > error * stdtrit(df, 0.975)
        fails = longer & observed.fit.family.bounded
        return np.where(fails, plain, error), np.where(fails, left, df)

    def _sandwich(self, solution: Floats) -> tuple[Floats, Floats, Floats]:
        """Some of the units' scores, scaled to stand for all; the family's variance; and df."""
        white, dependence = self.shared.white, self.shared.observed.dependence
        changes = [self._change(solution, mix) for mix in white.basis]
        pairs = zip(changes, white.basis @ self.left_out.T, strict=True)
        units = dependence.units(added(change * residual[:, None] for change, residual in pairs))
        some, squares = units[some_rows(len(units), _MOST_UNITS)], added(white.squares(changes))
        some *= np.linalg.norm(units, axis=0) / (np.linalg.norm(some, axis=0) + 1e-300)
        return some, squares.sum(axis=0), dependence.degrees(squares)

    def _solve(self, right: Floats) -> Floats:
        solution, shared = self.lift @ (self.inverse @ (self.lift.T @ right)), self.blocks[0][1]
        solution[shared] += self.shared.inverse @ right[shared]
        return solution

    def _change(self, steps: Floats, mix: Floats) -> Floats:
        return added(block.change(steps[at], mix) for block, at in self.blocks)
