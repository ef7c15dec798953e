"""Averages of a fit, corrected for what its penalties shrank and its search dropped.

The residuals are regressed on the fit's own features, with their penalties, and without any on a
line in every predictor and a spline in those of interest. One scoring step in that larger model
gives the correction, and its sandwich the errors.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, helmert

from pypoly._core.types import Floats, Ints
from pypoly.pursuit.averages import Estimates, Setting, average, some_rows
from pypoly.pursuit.joint.inference.observed import Observed
from pypoly.pursuit.joint.inference.regressors import Scaling, bends_at, knots_of, least_ridge
from pypoly.pursuit.joint.inference.shapes import BENDS

_CELLS = 1 << 19  # features from which a gradient is averaged, if that is more than 1,000 rows
_RIDGE = 1e-9  # of its own information, so that a parameter that repeats others has a large error


class _Block(NamedTuple):
    """Parameters: response k's link moves with ``features[:, a] * shares[a, k]``."""

    features: Floats
    shares: Floats


class _Extras:
    """The columns that are added for some variables: their bends, and what predicts them."""

    def __init__(self, observed: Observed, variables: Sequence[Ints]) -> None:
        self.knots, self.fixed = {}, np.empty((len(observed.z), 0))
        for columns in variables:
            knots = ((j, knots_of(observed.z[:, j], BENDS)) for j in columns)
            self.knots.update([each for each in knots if len(each[1]) > 2][:1])
            chosen = observed.shapes.predicting(columns, np.concatenate(variables))[0]
            self.fixed = np.hstack([self.fixed, chosen])
        # A line for each level lets a surface twist, where the search saw no cause to.
        self.pairs = (
            []
            if len(variables) < 2
            else [(a, b) for a in variables[0][:8] for b in variables[1][:8]]
        )
        self.scaling = Scaling.of(self._raw(observed.z, slice(None)))

    def __call__(self, z: Floats, rows: Ints | slice) -> Floats:
        return self.scaling(self._raw(z, rows))

    def _raw(self, z: Floats, rows: Ints | slice) -> Floats:
        bends = [bends_at(z[:, j], knots) for j, knots in self.knots.items()]
        return np.column_stack(
            [self.fixed[rows], *bends, *(z[:, a] * z[:, b] for a, b in self.pairs)]
        )


class Debiaser:
    """The model that all variables share. Its responses are whitened and its rows weighted."""

    def __init__(self, observed: Observed) -> None:
        self.observed, posterior, full = observed, observed.posterior, observed.full
        (n, p), q = observed.z.shape, observed.eta.shape[1]
        self.root = np.sqrt(full.weight)[:, None]
        self.parts = (
            None if full.root.ndim == 1 else full.root * np.sqrt(observed.w)[:, None] / self.root
        )
        white = self._whitening()
        self.colouring = np.linalg.inv(white) * observed.unit
        self.basis = np.eye(q) if self.parts is None else helmert(q)
        self.own_shares = posterior.shares / observed.unit @ white
        self.base = self._features(observed.sample.x, observed.z)
        np.multiply(self.base.features, self.root, out=self.base.features)
        gram = self._cross(self.base, self.base)
        lines = np.full((p + 1) * len(self.basis), full.weight.sum() * least_ridge(n, p))
        lines[: len(self.basis)] = 0
        self.penalty = block_diag(
            posterior.penalty / max(posterior.dispersion, 1e-300), np.diag(lines)
        )
        self.penalty += np.diag(_RIDGE * gram.diagonal() + 1e-300)
        self.inverse = _inverse(gram + self.penalty)
        residual = full.score @ white / self.root
        self.pull = self._pull(self.base, residual)
        self.step = self.inverse @ self.pull
        self.residual = residual
        left = residual - self._change(self.base, self.step)
        overlap = (
            self.base.shares @ self.basis.T @ self.basis @ self.base.shares.T / len(self.basis)
        )
        self.left = left
        self.left_out = observed.dependence.left_out(
            left, self.base.features, self.inverse * overlap
        )
        self.rows = some_rows(n, max(_CELLS // len(gram), 1000))

    def estimate(
        self, variables: Sequence[Ints], averages: Iterable[Sequence[Setting]]
    ) -> Estimates:
        """Estimate some averages, with a spline in each variable, which is given as its columns."""
        observed, base, dependence = self.observed, self.base, self.observed.dependence
        extras, fitted, gradients = _Extras(observed, variables), [], []
        for settings in averages:
            fitted.append(average(observed.fit, settings, observed.w))
            gradients.append(sum(self._gradient(each.take(self.rows), extras) for each in settings))
        # The extras join by their Schur complement, so that the shared part is inverted once.
        more = self._free(extras(observed.z, slice(None)) * self.root)
        cross = self._cross(base, more)
        follow, ridge = self.inverse @ cross, _RIDGE * observed.full.weight.sum()
        inverse = _inverse(
            self._cross(more, more) - cross.T @ follow + ridge * np.eye(cross.shape[1])
        )
        lift = np.vstack([-follow, np.eye(len(inverse))])
        blocks = (base, slice(len(follow))), (more, slice(len(follow), None))

        def solve(right: Floats) -> Floats:
            solution = lift @ (inverse @ (lift.T @ right))
            solution[: len(follow)] += self.inverse @ right[: len(follow)]
            return solution

        def change(steps: Floats, along: Floats) -> Floats:
            """How one mix of the responses' weighted links moves with each column of `steps`."""
            return sum(b.features @ ((b.shares @ along)[:, None] * steps[at]) for b, at in blocks)

        step = solve(np.concatenate([self.pull, self._pull(more, self.residual)]))
        further = step - np.pad(self.step, (0, len(inverse)))
        residual = self.left_out - sum(self._change(b, further[at]) for b, at in blocks)
        residual = dependence.left_out(residual, change(lift, self.basis[0]), inverse)
        found = []
        for gradient in np.transpose(gradients, (1, 2, 0)):  # parameters × averages
            size = np.abs(gradient).max(axis=0) + 1e-300
            solution = solve(gradient / size)
            scores = squares = 0.0
            for along in self.basis:
                weights = change(solution, along)
                scores, squares = (
                    scores + weights * (residual @ along)[:, None],
                    squares + weights**2,
                )
            units, shared, own = dependence.units(scores), *(solution[at] for _, at in blocks)
            covariance = units.T @ units + shared.T @ self.penalty @ shared + ridge * own.T @ own
            variance = np.maximum(covariance.diagonal(), 1e-300)
            correlation = covariance / np.sqrt(variance) / np.sqrt(variance)[:, None]
            if observed.fit.family.bounded:  # a class with no events has no residuals either
                variance = np.maximum(variance, np.sum(solution * gradient / size, axis=0))
            error = np.sqrt(variance) * size
            found.append((step @ gradient, error, dependence.degrees(squares) * DF[0], correlation))
        correction, error, df, correlation = map(np.array, zip(*found, strict=True))
        return Estimates(np.array(fitted), correction.T, error.T, df.T, correlation)

    def _whitening(self) -> Floats:
        """The matrix that gives the responses' scores independent noise, of variance `weight`."""
        observed = self.observed
        spread, q = np.sqrt(observed.dispersion), observed.eta.shape[1]
        if len(spread) == 1:
            return np.eye(q) / spread
        scores = observed.full.score / spread
        values, vectors = np.linalg.eigh(scores.T @ scores / observed.full.weight.sum())
        return vectors / np.sqrt(np.maximum(values, 0.01)) @ vectors.T / spread[:, None]

    def _free(self, columns: Floats) -> _Block:
        """A coefficient of each column for each response."""
        shares = np.tile(self.basis, (columns.shape[1], 1))
        return _Block(np.repeat(columns, len(self.basis), axis=1), shares)

    def _features(self, x: Floats, z: Floats) -> _Block:
        lines = self._free(np.column_stack([np.ones(len(z)), z]))
        features = np.hstack([self.observed.posterior.features(x), lines.features])
        return _Block(features, np.vstack([self.own_shares, lines.shares]))

    def _cross(self, left: _Block, right: _Block) -> Floats:
        """The information that two blocks share."""
        if self.parts is None:
            return left.features.T @ right.features * (left.shares @ right.shares.T)
        return sum(
            (left.features * (part @ left.shares.T)).T @ (right.features * (part @ right.shares.T))
            for part in self.parts
        )

    @staticmethod
    def _pull(block: _Block, residual: Floats) -> Floats:
        return np.sum(block.features.T @ residual * block.shares, axis=1)

    @staticmethod
    def _change(block: _Block, step: Floats) -> Floats:
        return block.features @ (step[:, None] * block.shares)

    def _gradient(self, setting: Setting, extras: _Extras) -> Floats:
        """The derivatives of a setting's average, as responses × parameters."""
        observed, fit = self.observed, self.observed.fit
        z, w = observed.scaling(setting.x), observed.w[self.rows]
        eta = fit.predict(setting.x) + (0 if setting.offset is None else setting.offset[:, None])
        w = (w * setting.factor / w.sum())[:, None]
        gradients = []
        for features, shares in (self._features(setting.x, z), self._free(extras(z, self.rows))):
            shares = shares @ self.colouring
            if self.parts is None:
                gradients.append((w * fit.family.slope(eta)).T @ features * shares.T)
            else:
                mean = fit.family.mean(eta)
                gradients.append(
                    (w * mean).T @ features * shares.T
                    - (w * mean).T @ (features * (mean @ shares.T))
                )
        return np.hstack(gradients)


DF = [1.0]


def _inverse(matrix: Floats) -> Floats:
    scale = np.sqrt(np.abs(matrix.diagonal())) + 1e-150
    return np.linalg.inv(matrix / scale / scale[:, None]) / scale / scale[:, None]
