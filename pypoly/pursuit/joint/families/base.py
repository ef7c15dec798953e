"""What the solver and the inference need to know of a response's distribution."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from pypoly._core.types import Bools, Floats
from pypoly.errors import DataError
from pypoly.pursuit.joint.families.links import LINKS


class Working(NamedTuple):
    """The likelihood of rows of unit weight, to second order in the linear predictor."""

    deviance: Floats  # rows
    score: Floats  # rows × responses: minus half the deviance's gradient
    root: Floats  # of the information: by row, or parts × rows × responses if it is a matrix


@dataclass(frozen=True)
class Family:
    """A distribution and a link. `y`, `mu` and `eta` are rows × responses; `w` is by row."""

    link_name: str
    theta: float = 0.0  # the parameter of the distribution's shape, if it has one
    learns: bool = False  # whether a fit estimates `theta`

    name: ClassVar[str]
    links: ClassVar[tuple[str, ...]]  # those that it takes, the default first
    scaled: ClassVar[bool] = False  # whether the likelihood has a dispersion
    categorical: ClassVar[bool] = False  # whether the means are probabilities
    several: ClassVar[bool] = False  # whether it fits several responses

    def __post_init__(self) -> None:
        if self.link_name not in self.links:
            raise ValueError(f"the {self.name} family has no link {self.link_name!r}")

    @property
    def bounded(self) -> bool:
        """Whether the response cannot be negative."""
        return self.categorical or self.outside(np.zeros(0)) is not None

    @property
    def has_units(self) -> bool:
        """Whether the fit follows any change of the response's origin and unit."""
        return self.link_name == "identity" and not self.bounded

    @property
    def parameters(self) -> dict[str, float]:
        """The distribution's own parameters, by the names that a reader knows."""
        return {}

    @property
    def dispersion(self) -> float:
        """That which the family itself implies, when none is estimated."""
        return 1.0

    def link(self, mu: Floats) -> Floats:
        """The linear predictor of a mean."""
        return LINKS[self.link_name].link(mu)

    def mean(self, eta: Floats) -> Floats:
        """The mean at a linear predictor."""
        mu = LINKS[self.link_name].mean(eta)
        if self.link_name in ("log", "identity") and self.categorical:
            return np.clip(mu, 1e-10, 1 - 1e-10)
        return np.maximum(mu, 1e-100) if self.link_name == "identity" and self.bounded else mu

    def slope(self, eta: Floats) -> Floats:
        """The derivative of `mean`."""
        return LINKS[self.link_name].slope(eta)

    def variance(self, mu: Floats) -> Floats:
        """The variance of a row of unit weight, over the dispersion."""
        raise NotImplementedError

    def deviance(self, y: Floats, mu: Floats) -> Floats:
        """Each row's deviance, at unit weight."""
        raise NotImplementedError

    def distribution(self, mu: Floats, w: Floats, scale: Any) -> Any:
        """SciPy's distribution of new rows, shaped like `mu`. `scale` is the dispersion."""
        raise NotImplementedError

    def loglik(self, y: Floats, mu: Floats, w: Floats, scale: Any) -> float:
        """The log-likelihood of rows with positive weights."""
        return float(self.distribution(mu, w, scale).logpdf(y).sum())

    def outside(self, y: Floats) -> tuple[Bools, str] | None:
        """The values that the family cannot give, and what it can; None if it gives any."""
        return None

    def prepare(
        self, y: Floats, w: Floats | None, levels: Sequence[str], name: str
    ) -> tuple[Floats, Floats | None]:
        """The response called `name` and its weights, as they are fitted.

        If it has `levels`, `y` holds their codes.
        """
        if len(levels) and not self.categorical and list(levels) != ["FALSE", "TRUE"]:
            raise DataError(f"the response {name!r} is categories, but {self} needs numbers")
        if y.shape[1] > 1 and not self.several:
            raise DataError(f"{self} takes one response, but {name!r} has {y.shape[1]} columns")
        self._check_range(y, name)
        return y, w

    def working(self, y: Floats, eta: Floats) -> Working:
        """Fisher scoring's view of the rows."""
        mu, slope = self.mean(eta), self.slope(eta)
        ratio = slope / self.variance(mu)
        return Working(self.deviance(y, mu), (y - mu) * ratio, np.sqrt(slope * ratio)[:, 0])

    def refitted(self, y: Floats, mu: Floats, w: Floats, edf: float) -> tuple[Self, float]:
        """The family with `theta` estimated at these means, and −2 log-likelihood less deviance.

        The latter matters only as far as it changes with `theta`.
        """
        return self, 0.0

    def in_units(self, unit: float) -> Self:
        """The family of a response that is `unit` times as large."""
        return self

    def __str__(self) -> str:
        return f"family={self.name!r}"

    def _check_range(self, y: Floats, name: str) -> None:
        if (found := self.outside(y)) and found[0].any():
            raise DataError(
                f"the response {name!r} has the value {y[found[0]][0]:g}, but {self} needs "
                + found[1]
            )


def stats() -> Any:
    """``scipy.stats``, which is slow to import."""
    import scipy.stats

    return scipy.stats


def log_ratio(y: Floats, mu: Floats) -> Floats:
    """``y * log(y / mu)``, which is 0 where `y` is."""
    return y * np.log(np.where(y > 0, y, mu) / mu)
