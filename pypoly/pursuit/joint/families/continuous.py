"""Families of measurements. A row's weight is its precision."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pypoly._core.types import Bools, Floats
from pypoly.io.schema import record
from pypoly.pursuit.joint.families.base import Family, Working, stats

_POSITIVE_LINKS = ("log", "identity", "sqrt", "inversepower", "inversesquared")
_DEGREES = np.array([2.5, 3, 4, 6, 10, 20, 60])  # of freedom, among which Student's t chooses


@record("family-gaussian")
@dataclass(frozen=True)
class Gaussian(Family):
    """Least squares."""

    name = "gaussian"
    links = ("identity", "log", "sqrt", "inversepower")
    scaled = True

    @property
    def several(self) -> bool:  # type: ignore[override]
        return self.link_name == "identity"

    def variance(self, mu: Floats) -> Floats:
        return np.ones_like(mu)

    def deviance(self, y: Floats, mu: Floats) -> Floats:
        return np.einsum("ij,ij->i", residual := y - mu, residual)

    def distribution(self, mu: Floats, w: Floats, scale: Any) -> Any:
        return stats().norm(mu, np.sqrt(scale / w[:, None]))


@record("family-student")
@dataclass(frozen=True)
class StudentT(Family):
    """Noise with heavy tails: `spread` times Student's t with `theta` degrees of freedom.

    Rows far out count for little, so the fit is the centre of the rest. A row's weight multiplies
    its log-likelihood. The deviance is in the response's squared units, like the Gaussian's.
    """

    theta: float = 4.0
    learns: bool = True
    spread: float = 1.0

    name = "student_t"
    links = ("identity",)
    scaled = True

    @property
    def parameters(self) -> dict[str, float]:
        return {"df": self.theta, "spread": self.spread}

    def variance(self, mu: Floats) -> Floats:
        return np.ones_like(mu)

    def deviance(self, y: Floats, mu: Floats) -> Floats:
        squares = ((y - mu)[:, 0] / self.spread) ** 2
        return (self.theta + 3) * self.spread**2 * np.log1p(squares / self.theta)

    def working(self, y: Floats, eta: Floats) -> Working:
        # Scaled so that the expected information is 1, as in least squares.
        pull = (self.theta + 3) / (self.theta + ((y - eta) / self.spread) ** 2)
        return Working(self.deviance(y, eta), pull * (y - eta), np.ones(len(y)))

    @property
    def dispersion(self) -> float:
        """The variance of the score, which the family itself determines."""
        return self.spread**2 * (self.theta + 3) / (self.theta + 1)

    def distribution(self, mu: Floats, w: Floats, scale: Any) -> Any:
        return stats().t(self.theta, mu, self.spread)

    def loglik(self, y: Floats, mu: Floats, w: Floats, scale: Any) -> float:
        return float(w @ self.distribution(mu, w, scale).logpdf(y)[:, 0])

    def refitted(self, y: Floats, mu: Floats, w: Floats, edf: float) -> tuple[Self, float]:
        from scipy.special import betaln

        squares, degrees, n = (y - mu)[:, 0] ** 2, _DEGREES[:, None], len(y)
        shares, kept = w / w.sum(), max(1 - edf / n, 0.5)
        variance = np.full(degrees.shape, min(self.spread**2, 2 * np.median(squares)) + 1e-18)
        for _ in range(8):  # EM, for all the degrees at once
            pull = (degrees + 1) / (degrees + squares / variance)
            variance = ((pull * squares) @ shares / (pull @ shares) / kept)[:, None] + 1e-18
        misfit = (degrees + 1) * np.log1p(squares / (kept * variance * degrees)) @ shares
        constant = (np.log(variance * degrees) + 2 * betaln(degrees / 2, 0.5))[:, 0]
        k = int(np.argmin(misfit + constant))
        family = replace(self, theta=float(_DEGREES[k]), spread=float(np.sqrt(variance[k, 0])))
        return family, n * float(constant[k])

    def in_units(self, unit: float) -> Self:
        return replace(self, spread=self.spread * unit)


@record("family-gamma")
@dataclass(frozen=True)
class Gamma(Family):
    """Positive values whose standard deviation grows with their mean."""

    name = "gamma"
    links = _POSITIVE_LINKS
    scaled = True

    def outside(self, y: Floats) -> tuple[Bools, str]:
        return y <= 0, "positive numbers"

    def variance(self, mu: Floats) -> Floats:
        return mu * mu

    def deviance(self, y: Floats, mu: Floats) -> Floats:
        return 2 * (y / mu - 1 - np.log(y / mu))[:, 0]

    def distribution(self, mu: Floats, w: Floats, scale: Any) -> Any:
        shape = w[:, None] / scale
        return stats().gamma(shape, scale=mu / shape)


@record("family-tweedie")
@dataclass(frozen=True)
class Tweedie(Family):
    """A variance of the mean to the power `theta`, above 1 and not 2. The inverse Gaussian's is 3.

    Other powers have no density in closed form: a gamma of the same mean and variance stands in
    for new rows, and the saddlepoint approximation for the likelihood.
    """

    theta: float = 3.0

    name = "tweedie"
    links = _POSITIVE_LINKS
    scaled = True

    @property
    def parameters(self) -> dict[str, float]:
        return {"power": self.theta}

    def outside(self, y: Floats) -> tuple[Bools, str]:
        return (y < 0, "no negative numbers") if self.theta < 2 else (y <= 0, "positive numbers")

    def variance(self, mu: Floats) -> Floats:
        return mu**self.theta

    def deviance(self, y: Floats, mu: Floats) -> Floats:
        one, two = 1 - self.theta, 2 - self.theta
        return 2 * (y**two / (one * two) - y * mu**one / one + mu**two / two)[:, 0]

    def distribution(self, mu: Floats, w: Floats, scale: Any) -> Any:
        shape = w[:, None] / scale
        if self.theta == 3:
            return stats().invgauss(mu / shape, scale=shape)
        shape = shape * mu ** (2 - self.theta)
        return stats().gamma(shape, scale=mu / shape)

    def loglik(self, y: Floats, mu: Floats, w: Floats, scale: Any) -> float:
        positive = y[:, 0] > 0  # at 0, the deviance alone gives the exact probability
        spread = 2 * np.pi * scale * self.variance(y[positive, 0]) / w[positive]
        return float(-(w @ self.deviance(y, mu) / scale + np.log(spread).sum()) / 2)
