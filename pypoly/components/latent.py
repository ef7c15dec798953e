"""What a likelihood fit keeps, and the way between the data's units and the model's."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pypoly._core.types import Floats, Ints
from pypoly.components import rotation
from pypoly.components.basis import PatternBasis, basis_of
from pypoly.components.least_squares.solver import ridge_weights
from pypoly.components.likelihood.posterior import TAIL_DF, Cells, Surface, expect
from pypoly.components.likelihood.priors import SurfaceTask
from pypoly.errors import DataError
from pypoly.io.schema import record


@record("components.latent")
@dataclass(frozen=True, eq=False)
class LatentModel:
    """The fitted surface for standard normal scores, and data = origin + units * y.

    It is kept as it was fitted, since the lattice is not the same once it is turned.
    """

    powers: Ints
    coef: Floats
    noise: Floats
    doubt: Floats
    heavy: bool
    exact: bool  # whether this is the perfect least-squares fit
    unique: bool
    precisions: Floats  # of the prior, by term
    origin: Floats
    units: Floats
    turn: Floats  # p × p: to the reported components
    to_scores: Floats  # p × p: from posterior means to scores with a mean square of 1

    def __post_init__(self) -> None:
        (q, p), m = self.powers.shape, len(self.noise)
        shapes = [
            (self.coef, (q, m)), (self.noise, (m,)), (self.doubt, (m, q, q)), (self.origin, (m,)),
            (self.precisions, (q,)), (self.units, (m,)), (self.turn, (p, p)),
            (self.to_scores, (p, p)),
        ]  # fmt: skip
        if not all(part.shape == shape and np.isfinite(part).all() for part, shape in shapes):
            raise DataError("the parts of this polynomial component model do not fit together")

    @property
    def basis(self) -> PatternBasis:
        return basis_of(self.powers)

    @cached_property
    def surface(self) -> Surface:
        return Surface(self.basis, self.coef, self.noise, self.doubt, self.heavy).floored()

    @property
    def variances(self) -> Floats:
        """Those of the noise, in the model's units."""
        return self.noise * (TAIL_DF / (TAIL_DF - 2) if self.heavy else 1.0)

    @property
    def n_parameters(self) -> int:
        """The free ones: rotations that the pattern absorbs are not counted."""
        turns = sum(math.comb(len(group), 2) for group in self.basis.symmetry.turning_groups)
        return self.coef.size + (len(self.noise) if self.unique else 1) + self.heavy - turns

    def cells(self, data: Floats, weights: Floats | None = None) -> Cells:
        """Rows in the model's units."""
        with np.errstate(over="ignore"):
            return Cells.of((data - self.origin) / self.units, weights)

    def log_densities(self, data: Floats) -> Floats:
        """Each row's log-likelihood, in the data's units."""
        cells = self.cells(data)
        return expect(self.surface.certain(), cells).loglik - cells.seen @ np.log(self.units)

    def conventional(self, coef: Floats, name: str | None, scale: Floats) -> Floats:
        """A refit's coefficients, turned so that `turn` takes them to the reported components."""
        sizes = self.units / scale
        turn = rotation.matched(self.basis, coef * sizes, name, self.turn, self.coef * sizes)
        return self.basis.rewritten(coef, turn @ np.linalg.inv(self.turn))


def task_of(cells: Cells, powers: Ints, unique: bool, ridge: float) -> SurfaceTask:
    """The fit of the terms `powers` to `cells`."""
    penalty = ridge * ridge_weights(powers) if ridge else np.zeros(len(powers))
    return SurfaceTask(cells, basis_of(powers), unique, penalty)
