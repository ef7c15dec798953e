"""What a fit keeps so that it can give standard errors, for any rows and after loading."""

from dataclasses import dataclass

import numpy as np

from pypoly._core.types import Floats
from pypoly.io.schema import record
from pypoly.pursuit.joint import ridges
from pypoly.pursuit.joint.noise import Unevenness
from pypoly.pursuit.terms import Fit


@record("joint-posterior")
@dataclass(frozen=True, eq=False)
class Posterior:
    """The model as it was fitted, with the covariance of its parameters.

    `working` predicts whitened responses from ``(x - centre) @ basis``, and its terms are the
    published ones, in their order and with their signs.
    """

    centre: Floats
    basis: Floats
    colouring: Floats  # takes whitened responses to the responses' own units
    working: Fit
    covariance: Floats  # in the order of `ridges.layout`
    edf: float  # of the whole model, for each response
    unevenness: Unevenness
    noise: Floats  # each response's standard deviation, at unit weight and unit unevenness

    def __post_init__(self) -> None:
        p, q, size = len(self.centre), len(self.working.yb), ridges.layout(self.working)[-1].stop
        found = self.basis.shape, self.colouring.shape, self.covariance.shape, self.noise.shape
        if found != ((p, len(self.working.terms[0].direction)), (q, q), (size, size), (q,)):
            raise ValueError("the covariance does not match the terms")
        self.noise_deviation(self.centre[None])  # fails if it names a feature that is not there

    def direction_root(self) -> Floats:
        """A matrix R such that R R′ is the covariance of all unit directions' entries.

        A root stays a number when predictors' units are so far apart that a variance would not.
        """
        places = ridges.layout(self.working)[1]
        together = slice(places[0].start, places[-1].stop)
        values, vectors = np.linalg.eigh(self.covariance[together, together])
        roots = np.split(vectors * np.sqrt(np.maximum(values, 0)), len(places))
        blocks = []
        for term, root in zip(self.working.terms, roots, strict=True):
            direction = self.basis @ term.direction
            length = np.hypot.reduce(direction, initial=0.0)
            unit, change = direction / length, self.basis / length @ root
            blocks.append(change - np.outer(unit, unit @ change))
        return np.vstack(blocks)

    def mean_error(self, x: Floats) -> Floats:
        """The standard error of the model at the rows of `x`, as rows × responses."""
        size = np.abs(self.colouring).max(axis=0)
        effects = ridges.effects(self.working) @ (self.colouring / np.where(size > 0, size, 1.0))
        variance = np.empty((len(x), len(size)))
        for part, block in ridges.features(self.working, self._standardise(x)):
            for k, effect in enumerate(effects.T):
                variance[part, k] = ridges.quadratic_forms(block * effect, self.covariance)
        return size * np.sqrt(np.maximum(variance, 0))

    def noise_deviation(self, x: Floats) -> Floats:
        """The standard deviation of an observation of unit weight, as rows × responses."""
        variance = self.unevenness.variance(self.working, self._standardise(x))
        return np.outer(np.sqrt(variance), self.noise)

    def curve_error(self, m: int, centred_basis: Floats) -> Floats:
        """The standard error of combinations of the spline coefficients of working term `m`."""
        place = ridges.layout(self.working)[0][m]
        variance = ridges.quadratic_forms(centred_basis, self.covariance[place, place])
        return np.sqrt(np.maximum(variance, 0))

    def _standardise(self, x: Floats) -> Floats:
        return (x - self.centre) @ self.basis


@record("joint-fit")
@dataclass(frozen=True)
class JointFit(Fit):
    """A fit by the joint method. An average, or a fit without terms, has no posterior."""

    posterior: Posterior | None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.posterior is None:
            return
        shapes = [
            (fit.yb.shape, [ridges.spline(term).coefficients.shape for term in fit.terms])
            for fit in (self, self.posterior.working)
        ]
        if shapes[0] != shapes[1] or self.terms[0].direction.shape != self.posterior.centre.shape:
            raise ValueError("the posterior does not match the terms")
