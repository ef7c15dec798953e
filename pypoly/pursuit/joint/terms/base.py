"""What every kind of term offers the solver: features, and a prior on their coefficients."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, NamedTuple, Self

import numpy as np

from pypoly._core.types import Floats, Ints

SEARCHED = -1  # the origin of a term that the formula did not fix


class Pool(IntEnum):
    """Which other penalties a penalty is drawn towards when it is estimated."""

    HELD = 0  # it is not estimated
    NONE = 1
    SLOPES = 2  # those of all straight lines
    CURVES = 3  # those of all curves of single predictors
    DIRECTION = 4  # those of the same direction


class Prior(NamedTuple):
    """Independent normal priors of precision ``weight @ roughness``, relative to the noise's.

    A parameter that no row of `roughness` touches is not penalised.
    """

    roughness: Floats  # penalties × parameters
    weight: Floats
    pool: Ints

    @classmethod
    def of(cls, roughness: Floats, weight: Any, pool: Pool) -> "Prior":
        count = len(roughness)
        return cls(roughness, np.broadcast_to(weight, count).astype(float), np.full(count, pool))

    @classmethod
    def flat(cls, size: int) -> "Prior":
        return cls.of(np.zeros((0, size)), 0.0, Pool.HELD)

    @classmethod
    def joined(cls, *priors: "Prior") -> "Prior":
        """The prior of blocks of parameters that follow each other."""
        roughness = np.zeros(np.sum([prior.roughness.shape for prior in priors], axis=0))
        top = left = 0
        for prior in priors:
            bottom, right = top + len(prior.roughness), left + prior.roughness.shape[1]
            roughness[top:bottom, left:right] = prior.roughness
            top, left = bottom, right
        weights, pools = [prior.weight for prior in priors], [prior.pool for prior in priors]
        return cls(roughness, np.concatenate(weights), np.concatenate(pools))

    def part(self, parameters: slice) -> "Prior":
        """The prior of some of the parameters."""
        touched = self.roughness[:, parameters].any(axis=1)
        return Prior(self.roughness[touched, parameters], self.weight[touched], self.pool[touched])


class Sphere(NamedTuple):
    """Parameters that are held at ``theta[place] @ metric @ theta[place] = 1``."""

    place: slice
    metric: Floats


@dataclass(frozen=True, eq=False)
class Piece:
    """A term of the working model, which is a function of standardised predictors `z`.

    `z` is predictors × rows. The derivative of response k at row i in parameter a is
    ``features[a, i] * shares[a, k]``. The term is linear in its first `linear` parameters.
    """

    theta: Floats
    prior: Prior | None = field(repr=False)  # None once the fit is over
    origin: int  # which fixed term of the formula it is, or `SEARCHED`

    @property
    def kind(self) -> str:
        raise NotImplementedError

    @property
    def linear(self) -> int:
        return len(self.theta)

    @property
    def weights(self) -> Floats:
        """Those of the prior's penalties."""
        assert self.prior is not None
        return self.prior.weight

    @property
    def moves(self) -> bool:
        """Whether the features depend on the parameters."""
        return self.linear < len(self.theta)

    def fill(self, z: Floats, theta: Floats, out: Floats) -> None:
        """Write the features at parameters `theta`."""
        raise NotImplementedError

    def shares(self, theta: Floats) -> Floats:
        """How each parameter is shared among the responses."""
        raise NotImplementedError

    def spheres(self, correlation: Floats) -> list[Sphere]:
        """The parameters whose length is fixed, given the correlation of the predictors."""
        return []

    def inequalities(self) -> Floats | None:
        """A matrix whose product with the linear parameters must not be negative."""
        return None

    def with_state(self, theta: Floats, weight: Floats) -> Self:
        """This term with other parameters and penalties."""
        assert self.prior is not None
        return replace(self, theta=theta, prior=self.prior._replace(weight=weight))
