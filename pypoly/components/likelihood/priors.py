"""The priors of a curved fit, and the EM step that estimates their size from the data.

The orthonormal loadings of each degree above 1 are normal, with a variance of their own. They are
integrated out variationally, so a degree that the data do not support shrinks to nothing. Unique
variances are drawn a little towards their mean, or a curve would follow one skewed variable.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pypoly._core.types import Floats
from pypoly.components.basis import PatternBasis
from pypoly.components.likelihood.posterior import (
    LEAST_NOISE,
    Cells,
    Expectations,
    Surface,
    copies,
    tail_term,
    trust_at,
)

_PRIOR_ROWS = 10.0  # the weight of the unique variances' prior
_FLAT = 1e-8  # the precision of intercepts and linear loadings: it only keeps systems solvable
_SHRUNK = 100.0  # times the number of rows: the precision at which a degree is gone
_SIZE_UPDATES = 4


@dataclass(frozen=True, eq=False)
class SurfaceTask:
    """The data, and the model to fit to them."""

    cells: Cells
    basis: PatternBasis
    unique: bool
    ridge: Floats  # q: the penalty on each term's squared loadings, per row
    least_noise: float = LEAST_NOISE

    @cached_property
    def counts(self) -> Floats:
        """How often each variable is observed."""
        return self.cells.weights @ self.cells.seen

    @property
    def prior_rows(self) -> float:
        return _PRIOR_ROWS if self.unique and not self.basis.linear else 0.0

    @cached_property
    def may_be_heavy(self) -> bool:
        """Not if many rows are the same: Student's t would fit those alone, with no noise."""
        totals = copies(self.cells.y, self.cells.weights)
        return not self.basis.linear and totals.max() < totals.sum() / 3

    def pooled(self, values: Floats) -> Floats:
        """Sums by variable as sums by noise variance, of which there may be just one."""
        return values if self.unique else values.sum(axis=0, keepdims=True)

    def penalised(self, gram: Floats) -> Floats:
        return gram + self.counts[:, None, None] * np.diag(self.ridge)


class SurfacePrior(NamedTuple):
    """The priors at their present size."""

    precisions: Floats  # q: those of the orthonormal loadings
    typical_noise: float = 0.0
    offset: float = 0.0  # the part of the bound that only the priors and the doubt enter

    def matrix(self, basis: PatternBasis) -> Floats:
        """The precision of a variable's coefficients."""
        return basis.hermite.T * self.precisions @ basis.hermite


def first_prior(basis: PatternBasis, precision: float = 10.0) -> SurfacePrior:
    return SurfacePrior(np.where(basis.degrees > 1, precision, _FLAT))


def residual_sums(
    coef: Floats, doubt: Floats, gram: Floats, cross: Floats, square: Floats
) -> Floats:
    """Each variable's expected sum of squared residuals."""
    second = coef.T[:, :, None] * coef.T[:, None] + doubt
    return np.maximum(square - 2 * (coef * cross).sum(axis=0) + (second * gram).sum(axis=(1, 2)), 0)


def em_step(
    task: SurfaceTask,
    surface: Surface,
    found: Expectations,
    prior: SurfacePrior,
    resize: bool,
    rough: bool,
) -> tuple[Surface, SurfacePrior, Floats]:
    """A better surface, the priors (with new sizes if `resize`), and the rows' trust."""
    basis, noise = task.basis, surface.noise
    back = np.linalg.inv(basis.hermite)
    change = _standardising(basis, found.latent, rough) @ back
    gram = change.T @ found.gram @ change + back.T @ task.penalised(np.zeros(1)) @ back
    cross, curved = change.T @ found.cross, np.flatnonzero(basis.degrees > 1)
    block, precisions = (slice(None), curved[:, None], curved), prior.precisions.copy()
    alike = basis.degrees[curved, None] == basis.degrees[curved]
    doubt = np.zeros_like(gram)
    for update in range(1 + _SIZE_UPDATES * resize, 0, -1):
        system = gram / noise[:, None, None] + np.diag(precisions)
        coef = np.linalg.solve(system, (cross / noise).T[:, :, None])[:, :, 0].T
        doubt[block] = np.linalg.inv(system[block])
        unsure = precisions[curved] * np.einsum("jaa->a", doubt[block])
        sizes = (coef[curved] ** 2).sum(axis=1)
        if update > 1:  # MacKay's rule: the number of well determined loadings over their size
            wanted = alike @ (len(noise) - unsure) / (alike @ sizes + 1e-300)
            precisions[curved] = np.clip(wanted, _FLAT, _SHRUNK * task.cells.weights.sum())
    log_volume = np.linalg.slogdet(doubt[block] * precisions[curved])[1].sum()
    offset = (len(noise) * len(curved) - unsure.sum() + log_volume) / 2

    sums = task.pooled(residual_sums(coef, doubt, gram, cross, found.square))
    counts, extra = task.pooled(task.counts), task.prior_rows
    typical = max(float(np.mean(sums / counts)), task.least_noise)
    noise = np.maximum((sums + extra * typical) / (counts + extra), 1.001 * task.least_noise)
    noise = np.broadcast_to(noise, len(gram)).copy()
    heavy, trust = _tails(task, found.distance)
    offset += extra * len(noise) * (math.log(typical) + 1) / 2 - heavy * _tail_price(task)
    better = Surface(basis, back @ coef, noise, back @ doubt @ back.T, heavy)
    return better, SurfacePrior(precisions, typical, offset), trust


def _standardising(basis: PatternBasis, latent: Floats, rough: bool) -> Floats:
    """The change of terms that gives the rows' scores mean 0 and variance 1, as far as it can.

    This expands EM's parameters: it moves at once along the directions in which EM is slowest.
    The prior is indifferent only to a common scale, so the rest is done only to a `rough` fit.
    """
    symmetry = basis.symmetry
    mean = latent[1 : len(basis.squares) + 1] * symmetry.shifts * rough
    covariance = latent[basis.squares] - np.outer(mean, mean)
    if not rough:
        covariance = np.eye(len(mean)) * covariance.diagonal().mean()
    elif not symmetry.rotates:
        covariance = np.diag(covariance.diagonal())
    values, vectors = np.linalg.eigh(covariance)
    mapping = vectors / np.sqrt(np.maximum(values, 1e-8)) @ vectors.T
    return basis.substitution(mapping, -mean @ mapping)


def _tails(task: SurfaceTask, distance: Floats) -> tuple[bool, Floats]:
    """Whether Student t noise is worth its price beside normal noise, and the rows' trust."""
    weights, counts, ones = task.cells.weights, task.cells.seen.sum(axis=1), np.ones(len(distance))
    total = weights @ counts
    normal = scale = weights @ distance / total
    if normal < 1e-2 or not task.may_be_heavy:  # the first is when the noise is at its floor
        return False, ones
    for _ in range(6):
        trust = trust_at(counts, distance / scale)
        scale = weights @ (trust * distance) / (weights * trust @ counts)
    trust = trust_at(counts, distance / scale)
    student = weights @ (tail_term(counts, trust) - trust * distance / scale / 2)
    gain = student + total * (1 + math.log(normal / scale)) / 2
    return (True, trust) if gain > _tail_price(task) else (False, ones)


def _tail_price(task: SurfaceTask) -> float:
    return math.log(task.cells.weights.sum()) / 2
