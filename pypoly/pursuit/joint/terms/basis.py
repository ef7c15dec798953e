"""The functions of which a curve is a combination, smoothest first."""

import functools
from dataclasses import dataclass

import numpy as np

from pypoly._core.types import Floats
from pypoly.io.schema import record
from pypoly.pursuit.joint import splines

_CENTRING_ROWS = 2000


@record("joint-basis")
@dataclass(frozen=True, eq=False)
class Basis:
    """Splines of a projection, after the projection itself if `sloped`."""

    breaks: Floats  # see `splines.place`
    matrix: Floats  # the B-spline coefficients of each function, in a column
    sloped: bool
    held: tuple[float, float] = (-np.inf, np.inf)  # beyond this the splines are flat

    @classmethod
    def centred(cls, points: Floats, breaks: Floats, matrix: Floats, sloped: bool) -> "Basis":
        """The basis whose splines have a mean near 0 over the points."""
        points = points[:: len(points) // _CENTRING_ROWS + 1]
        values = np.empty((matrix.shape[1], len(points)))
        matrix = np.array(matrix, order="C")
        splines.expand(splines.place(points, breaks, len(matrix))[0], matrix, values)
        return cls(breaks, matrix - values.mean(axis=1), sloped)

    def __len__(self) -> int:
        return self.sloped + self.matrix.shape[1]

    @property
    def even(self) -> bool:
        return len(self.breaks) == 2

    def fill(self, points: Floats, out: Floats) -> tuple[Floats, Floats]:
        """Write the functions at the points, one in each row. Return what `splines.place` does."""
        out[: self.sloped] = points
        inside = points if self.held[1] == np.inf else np.clip(points, *self.held)
        position, rate = splines.place(inside, self.breaks, len(self.matrix))
        splines.expand(position, self.matrix, out[self.sloped :])
        return position, rate if inside is points else rate * (inside == points)

    def features(self, points: Floats) -> Floats:
        """The functions at the points, one in each row."""
        out = np.empty((len(self), len(points)))
        self.fill(points, out)
        return out

    def split(self, coefficients: Floats) -> tuple[float, Floats]:
        """A combination's slope, and its B-spline coefficients."""
        return float(coefficients[: self.sloped].sum()), self.matrix @ coefficients[self.sloped :]


@functools.cache
def modes(size: int, order: int) -> tuple[Floats, Floats]:
    """Combinations of `size` B-splines, without the constant, that separate a penalty.

    The penalty is on differences of the given order. Also return each one's sums of squared first,
    second and third differences.
    """
    differences = [np.diff(np.eye(size), k, axis=0) for k in (1, 2, 3)]
    vectors = np.linalg.svd(differences[order - 1])[2][::-1].T.copy()
    vectors[:, :order] = np.linalg.qr(np.vander(np.arange(size), order, increasing=True))[0]
    vectors = np.sqrt(size) * (vectors * np.sign(vectors[-1]))[:, 1:]
    roughness = np.array([np.sum((matrix @ vectors) ** 2, axis=0) for matrix in differences])
    return vectors, np.where(roughness < 1e-20, 0.0, roughness)
