"""Terms that are linear in their parameters and in the predictors."""

from dataclasses import dataclass

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.io.schema import record
from pypoly.pursuit.joint.terms.base import Piece


@record("joint-level")
@dataclass(frozen=True, eq=False)
class Level(Piece):
    """Each response's intercept."""

    kind = "level"

    def fill(self, z: Floats, theta: Floats, out: Floats) -> None:
        out[:] = 1.0

    def shares(self, theta: Floats) -> Floats:
        return np.eye(len(theta))


@record("joint-straight")
@dataclass(frozen=True, eq=False)
class Straight(Piece):
    """``(theta @ z[columns]) * loading``."""

    columns: Ints
    loading: Floats

    kind = "linear"

    @property
    def direction(self) -> Floats:
        return self.theta

    def fill(self, z: Floats, theta: Floats, out: Floats) -> None:
        out[:] = z[self.columns]

    def shares(self, theta: Floats) -> Floats:
        return np.tile(self.loading, (len(theta), 1))
