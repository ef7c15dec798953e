"""How the noise varies from row to row, for prediction intervals."""

from dataclasses import dataclass

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.io.schema import record

_MOST_FEATURES = 6
_FIRST_HURDLE = 3.0  # on top of the χ² that chance gives the best of the features
_REACH = 2.5  # standard deviations, beyond which the variance is held
_FLOOR = 0.05  # of the mean variance, so that no region can outweigh all the rest


@record("joint-noise")
@dataclass(frozen=True, eq=False)
class Unevenness:
    """The log standard deviation of the noise, as a linear function of a few features of a fit."""

    chosen: Ints
    coefficients: Floats  # the intercept comes first

    def __post_init__(self) -> None:
        if self.chosen.ndim != 1 or self.coefficients.shape != (len(self.chosen) + 1,):
            raise ValueError("the noise model needs a coefficient for each feature")

    def variance(self, signed: Floats) -> Floats:
        """The variance at rows of unit weight, relative to its mean over the training rows.

        `signed` has the rows' fitted values, projections and predictors, in standard units.
        """
        exponent = self.coefficients[0] + _features(signed)[:, self.chosen] @ self.coefficients[1:]
        return (np.exp(2 * exponent) + _FLOOR) / (1 + _FLOOR)


def fit_unevenness(signed: Floats, sizes: Floats) -> Unevenness:
    """Regress the sizes of the residuals on those features that pass a score test, if any."""
    features, sizes = _features(signed), sizes / (sizes.mean() or 1.0)
    chosen: list[int] = []
    design, coefficients = np.ones((len(sizes), 1)), np.zeros(1)
    while len(chosen) < min(_MOST_FEATURES, len(sizes) // 20):
        scores = _scores(features, design, sizes * np.exp(-design @ coefficients) - 1)
        if scores.max() < 2 * np.log(len(scores)) + (0 if chosen else _FIRST_HURDLE):
            break
        chosen.append(int(scores.argmax()))
        design = np.column_stack([design, features[:, chosen[-1]]])
        coefficients = _gamma_regression(design, sizes, np.append(coefficients, 0.0))
    coefficients[0] -= np.log(np.mean(np.exp(2 * design @ coefficients))) / 2
    return Unevenness(np.array(chosen, dtype=np.int64), coefficients)


def _features(signed: Floats) -> Floats:
    """The columns, and the distance of each from 0."""
    signed = signed.clip(-_REACH, _REACH)
    return np.hstack([signed, np.abs(signed)])


def _scores(features: Floats, design: Floats, residual: Floats) -> Floats:
    """The χ² for adding each feature. Its dispersion is estimated, since tails may be heavy."""
    basis = np.linalg.qr(design)[0]
    fresh = features - basis @ (basis.T @ features)
    information = np.einsum("ij,ij->j", fresh, fresh) + 1e-6 * len(fresh)
    return (residual @ fresh) ** 2 / (information * (residual.var() + 1e-12))


def _gamma_regression(design: Floats, sizes: Floats, coefficients: Floats) -> Floats:
    """Fisher scoring with a log link, for which the information matrix never changes."""
    solver = np.linalg.pinv(design)
    for _ in range(6):
        residual = sizes * np.exp(-design @ coefficients) - 1
        coefficients = coefficients + solver @ np.minimum(residual, 20)
    return coefficients
