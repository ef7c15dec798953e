"""A curve of a projection, whose direction may be fitted and whose shape may be given."""

from dataclasses import dataclass

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.io.schema import record
from pypoly.pursuit.joint import splines
from pypoly.pursuit.joint.terms.base import Piece, Sphere
from pypoly.pursuit.joint.terms.basis import Basis

# The order of the differences of B-spline coefficients that a shape constrains, and their sign.
SHAPES = {"increasing": (1, 1), "decreasing": (1, -1), "convex": (2, 1), "concave": (2, -1)}


@record("joint-smooth")
@dataclass(frozen=True, eq=False)
class Smooth(Piece):
    """``curve(direction @ z[columns]) * loading``.

    Its parameters are the curve's coefficients; the direction, unless it is the given `axis`; and
    the loading, if there are several responses.
    """

    columns: Ints
    basis: Basis
    axis: Floats | None
    shape: str | None = None

    @property
    def kind(self) -> str:
        return "ridge" if self.axis is None else "curve"

    @property
    def linear(self) -> int:
        return len(self.basis)

    @property
    def turning(self) -> slice:
        """Where the direction is among the parameters."""
        return slice(self.linear, self.linear + len(self.columns) * (self.axis is None))

    @property
    def direction(self) -> Floats:
        return self.theta[self.turning] if self.axis is None else self.axis

    @property
    def loading(self) -> Floats:
        return self._loading(self.theta)

    def project(self, z: Floats) -> Floats:
        return self.direction @ z[self.columns]

    def fill(self, z: Floats, theta: Floats, out: Floats) -> None:
        z, size, turning = z[self.columns], self.linear, self.turning
        direction = theta[turning] if self.axis is None else self.axis
        position, rate = self.basis.fill(np.dot(direction, z), out[:size])
        if self.axis is None:
            straight, coefficients = self.basis.split(theta[:size])
            slope = np.empty(len(rate))
            splines.evaluate(position, coefficients, position, slope)
            np.multiply(z, slope * rate + straight, out=out[turning])
        if turning.stop < len(theta):
            out[turning.stop :] = theta[:size] @ out[:size]

    def shares(self, theta: Floats) -> Floats:
        loading, end = self._loading(theta), self.turning.stop
        return np.vstack([np.tile(loading, (end, 1)), np.eye(len(theta) - end, len(loading))])

    def spheres(self, correlation: Floats) -> list[Sphere]:
        end, size = self.turning.stop, len(self.theta)
        both = (
            Sphere(self.turning, correlation[np.ix_(self.columns, self.columns)]),
            Sphere(slice(end, size), np.eye(size - end)),
        )
        return [sphere for sphere in both if sphere.place.start < sphere.place.stop]

    def inequalities(self) -> Floats | None:
        if self.shape is None:
            return None
        order, sign = SHAPES[self.shape]
        return sign * np.diff(self.basis.matrix, order, axis=0)

    def _loading(self, theta: Floats) -> Floats:
        loading = theta[self.turning.stop :]
        return loading if len(loading) else np.ones(1)
