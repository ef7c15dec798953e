"""Families of counts and classes. A row's weight multiplies its log-likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pypoly._core.types import Bools, Floats
from pypoly.errors import DataError
from pypoly.io.schema import record
from pypoly.pursuit.joint.families.base import Family, Working, log_ratio, stats

MOST_CLASSES = 30
_LOG_THETA = -7.0, 14.0  # at the upper end, the negative binomial is the Poisson


@record("family-poisson")
@dataclass(frozen=True)
class Poisson(Family):
    """Counts whose variance is their mean, or a multiple of it."""

    name = "poisson"
    links = ("log", "identity", "sqrt")

    def outside(self, y: Floats) -> tuple[Bools, str]:
        return y < 0, "counts, which are not negative"

    def variance(self, mu: Floats) -> Floats:
        return mu

    def deviance(self, y: Floats, mu: Floats) -> Floats:
        return 2 * (log_ratio(y, mu) - y + mu)[:, 0]

    def distribution(self, mu: Floats, w: Floats, scale: Any) -> Any:
        if scale <= 1:
            return stats().poisson(mu)
        return stats().nbinom(mu / (scale - 1), 1 / scale)  # of variance scale × mu

    def loglik(self, y: Floats, mu: Floats, w: Floats, scale: Any) -> float:
        from scipy.special import gammaln

        return float(w @ (y * np.log(mu) - mu - gammaln(y + 1))[:, 0])


@record("family-negative-binomial")
@dataclass(frozen=True)
class NegativeBinomial(Poisson):
    """Counts of variance ``mu + mu**2 / theta``."""

    theta: float = 1.0
    learns: bool = True

    name = "negative_binomial"

    @property
    def parameters(self) -> dict[str, float]:
        return {"theta": self.theta}

    def variance(self, mu: Floats) -> Floats:
        return mu + mu * mu / self.theta

    def deviance(self, y: Floats, mu: Floats) -> Floats:
        excess = (y + self.theta) * np.log((y + self.theta) / (mu + self.theta))
        return 2 * (log_ratio(y, mu) - excess)[:, 0]

    def distribution(self, mu: Floats, w: Floats, scale: Any) -> Any:
        return stats().nbinom(self.theta, self.theta / (self.theta + mu))

    def loglik(self, y: Floats, mu: Floats, w: Floats, scale: Any) -> float:
        from scipy.special import betaln

        theta = self.theta
        ways = -betaln(y + 1, theta) - np.log(y + theta)
        return float(
            w @ (ways + y * np.log(mu / (mu + theta)) - theta * np.log1p(mu / theta))[:, 0]
        )

    def refitted(self, y: Floats, mu: Floats, w: Floats, edf: float) -> tuple[Self, float]:
        from scipy.optimize import brentq
        from scipy.special import digamma

        counts, which = np.unique(y, return_inverse=True)
        seen = np.bincount(which.ravel(), w)

        def score(log_theta: float) -> float:
            theta = np.exp(log_theta)
            by_mean = (mu - y) / (mu + theta) - np.log1p(mu / theta)
            return float(seen @ (digamma(counts + theta) - digamma(theta)) + w @ by_mean[:, 0])

        low, high = _LOG_THETA
        root = high if score(high) >= 0 else low if score(low) <= 0 else brentq(score, low, high)
        family = replace(self, theta=float(np.exp(root)))
        return family, -2 * family.loglik(y, mu, w, 1.0) - float(w @ family.deviance(y, mu))


@record("family-binomial")
@dataclass(frozen=True)
class Binomial(Family):
    """The share of a row's trials that succeeded. Its weight is their number."""

    name = "binomial"
    links = ("logit", "probit", "cloglog", "loglog", "cauchy", "log", "identity")
    categorical = True

    def outside(self, y: Floats) -> tuple[Bools, str]:
        return (y < 0) | (y > 1), "0 or 1, a proportion, two levels or cbind(successes, failures)"

    def prepare(
        self, y: Floats, w: Floats | None, levels: Sequence[str], name: str
    ) -> tuple[Floats, Floats | None]:
        if len(levels) > 2:
            raise DataError(
                f"the response {name!r} has {len(levels)} levels, but {self} needs two; "
                'use family="multinomial"'
            )
        if y.shape[1] == 2:
            trials = _total(y, name)
            y, w = y[:, :1] / np.where(trials, trials, 1)[:, None], trials * (1 if w is None else w)
        return super().prepare(y, w, levels, name)

    def variance(self, mu: Floats) -> Floats:
        return mu * (1 - mu)

    def deviance(self, y: Floats, mu: Floats) -> Floats:
        return 2 * (log_ratio(y, mu) + log_ratio(1 - y, 1 - mu))[:, 0]

    def distribution(self, mu: Floats, w: Floats, scale: Any) -> Any:
        """That of the number of successes in `w` trials."""
        return stats().binom(np.maximum(np.rint(w), 1)[:, None], mu)

    def loglik(self, y: Floats, mu: Floats, w: Floats, scale: Any) -> float:
        return _counted(np.hstack([y, 1 - y]), np.hstack([mu, 1 - mu]), w)


@record("family-multinomial")
@dataclass(frozen=True)
class Multinomial(Family):
    """One of several classes: a column of shares for each. The linear predictors sum to 0."""

    name = "multinomial"
    links = ("softmax",)
    categorical = several = True

    def prepare(
        self, y: Floats, w: Floats | None, levels: Sequence[str], name: str
    ) -> tuple[Floats, Floats | None]:
        """Numbers in one column are labels, in increasing order; several columns are counts."""
        classes = np.arange(len(levels)) if len(levels) else np.unique(y)
        if not 2 <= (count := y.shape[1] if y.shape[1] > 1 else len(classes)) <= MOST_CLASSES:
            raise DataError(
                f"the response {name!r} has {count:,} classes, but {self} takes from 2 to "
                f"{MOST_CLASSES}"
            )
        if y.shape[1] == 1:
            return np.asfortranarray(y == classes, float), w
        trials = _total(y, name)
        return y / np.where(trials, trials, 1)[:, None], trials * (1 if w is None else w)

    def variance(self, mu: Floats) -> Floats:
        return mu * (1 - mu)

    def deviance(self, y: Floats, mu: Floats) -> Floats:
        return 2 * log_ratio(y, mu).sum(axis=1)

    def working(self, y: Floats, eta: Floats) -> Working:
        mu = self.mean(eta)
        root = np.sqrt(mu.T)[:, :, None] * (np.eye(mu.shape[1])[:, None] - mu)
        return Working(self.deviance(y, mu), y - mu, root)

    def distribution(self, mu: Floats, w: Floats, scale: Any) -> Any:
        """That of each class's count in `w` trials."""
        return stats().binom(np.maximum(np.rint(w), 1)[:, None], mu)

    def loglik(self, y: Floats, mu: Floats, w: Floats, scale: Any) -> float:
        return _counted(y, mu, w)


def _total(counts: Floats, name: str) -> Floats:
    if (counts < 0).any():
        raise DataError(f"the response {name!r} has the count {counts.min():g}, which is negative")
    return counts.sum(axis=1)


def _counted(shares: Floats, mu: Floats, trials: Floats) -> float:
    """The multinomial log-likelihood."""
    from scipy.special import gammaln

    counts = shares * trials[:, None]
    return float(gammaln(trials + 1).sum() + np.sum(counts * np.log(mu) - gammaln(counts + 1)))
