"""What is worked out from a likelihood fit only when it is asked for."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pypoly._core.parallel import one_blas_thread
from pypoly._core.types import Floats
from pypoly.components import resampling
from pypoly.components.intake import counted
from pypoly.components.latent import LatentModel, task_of
from pypoly.components.likelihood import uncertainty
from pypoly.components.likelihood.prediction import score_moments
from pypoly.components.likelihood.priors import SurfaceTask
from pypoly.components.paper.patterns import Pattern, full_polynomial
from pypoly.data import ModelData
from pypoly.errors import DataError, UnavailableError

_SUMMARY_ROWS = 3000


@dataclass(frozen=True, eq=False)
class Inference:
    """A fit with its rows. Results are for components of variance 1, in the analysis's units."""

    latent: LatentModel
    data: ModelData
    means: Floats  # the rows' posterior means, before any turn
    scale: Floats
    ridge: float
    rotation: str | None

    @cached_property
    def task(self) -> SurfaceTask:
        cells = self.latent.cells(self.data.x, counted(self.data))
        return task_of(cells, self.latent.powers, self.latent.unique, self.ridge)

    @cached_property
    def llf(self) -> float:
        with one_blas_thread():
            return float(self.task.cells.weights @ self.latent.log_densities(self.data.x))

    @property
    def has_errors(self) -> bool:
        return self.latent.coef.size <= uncertainty.MAX_PARAMETERS

    @cached_property
    def errors(self) -> Floats:
        """The standard errors of the coefficients, q × m."""
        root = self.latent.basis.rewritten(self._root, self._turn)
        return np.linalg.norm(root, axis=0) * self.latent.units / self.scale

    @cached_property
    def score_errors(self) -> Floats:
        """The posterior deviation of each score, with what the loadings' errors add to it."""
        surface, cells = self.latent.surface, self.task.cells
        with one_blas_thread():
            covariances = score_moments(surface, cells)[1]
            if self.has_errors:
                covariances += uncertainty.score_covariances(surface, cells, self.means, self._root)
        return np.sqrt(np.abs(np.einsum("iab,ac,bc->ic", covariances, self._turn, self._turn)))

    def surface_errors(self, std_scores: Floats) -> Floats:
        """The standard errors of the surface at some scores, rows × m."""
        terms = self.latent.basis.at(std_scores @ np.linalg.inv(self._turn))
        covariances = self._root.transpose(2, 1, 0) @ self._root.transpose(2, 0, 1)
        variances = np.einsum("jia,ia->ij", terms @ covariances, terms)
        return np.sqrt(np.abs(variances)) * self.latent.units / self.scale

    def refits(self, n_boot: Any, seed: Any, n_jobs: Any, progress: Any) -> Floats:
        """The coefficients of refits to resampled rows, n_boot × q × m."""
        fitted = self.task, self.latent.surface
        start = *fitted, uncertainty.cautious_prior(*fitted, self.latent.precisions)
        draws = resampling.bootstrap(*start, self._conventional, n_boot, seed, n_jobs, progress)
        turned = self.latent.basis.rewritten(np.array(draws), self._turn)
        return turned * (self.latent.units / self.scale)

    @cached_property
    def against_linear(self) -> tuple[Floats, Floats, float] | None:
        """The held-out errors of the linear model and then of this one; None with too few rows.

        They are shares of the variance, in all and by variable, with the error of the difference.
        """
        cells, powers = self.task.cells, self.latent.powers
        cells = cells.take(np.random.default_rng(0).permutation(len(cells.y))[:_SUMMARY_ROWS])
        own = Pattern([[(a + 1, k) for a, k in enumerate(row) if k] for row in powers if row.any()])
        patterns = [full_polynomial(powers.shape[1], 1), own][: 2 - self.latent.basis.linear]
        task, folds = replace(self.task, cells=cells), min(5, len(cells.y))
        try:
            choice = resampling.cross_validate(task, self.ridge, patterns, folds, 0, None, None)
        except DataError:
            return None
        variances = cells.weights @ cells.y**2 / (cells.weights @ cells.seen)
        shares = choice._by_variable / np.where(variances > 0, variances, np.nan)
        return choice.table["mse"].to_numpy(), shares, float(choice.table["se"].max())

    @property
    def _turn(self) -> Floats:
        return self.latent.turn * math.sqrt(1 - 1 / self.task.cells.weights.sum())

    @cached_property
    def _root(self) -> Floats:
        if not self.has_errors:
            raise UnavailableError(
                f"standard errors take up to {uncertainty.MAX_PARAMETERS:,} loadings and "
                f"intercepts, and this fit has {self.latent.coef.size:,}; use bootstrap()"
            )
        surface, precisions = self.latent.surface, self.latent.precisions
        with one_blas_thread():
            root = uncertainty.covariance_root(self.task, surface, precisions, self.means)
            return uncertainty.held_to(self._conventional, surface, root)

    def _conventional(self, coef: Floats) -> Floats:
        return self.latent.conventional(coef, self.rotation, self.scale)
