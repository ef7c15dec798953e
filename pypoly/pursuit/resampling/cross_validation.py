"""Prediction error by number of terms."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pypoly._core import checks
from pypoly._core.parallel import run_jobs
from pypoly._core.types import Floats, Ints
from pypoly.errors import ArgumentError, DataError
from pypoly.pursuit.methods import fit_sample, make_sample
from pypoly.pursuit.model import PPRModel
from pypoly.pursuit.options import MOST_TERMS, Options

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation:
    """What ``cross_validate`` returns.

    Attributes
    ----------
    table : DataFrame
        By number of terms: ``mse``, the weighted mean squared error on held-out rows, and ``se``,
        its standard error across folds.
    """

    table: pd.DataFrame

    @property
    def best(self) -> int:
        """The number of terms with the least error."""
        return int(self.table["mse"].idxmin())

    def plot(self, *, ax: Any = None) -> Figure:
        """Draw the error, with its standard error, by number of terms.

        Parameters
        ----------
        ax : Axes, optional
            Where to draw.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from pypoly.report import grid, pursuit_plots

        figure, (ax,) = grid.panels(1, ax)
        error, se = self.table.to_numpy().T
        pursuit_plots.held_out(
            ax, list(map(str, self.table.index)), error, se, "mean squared error"
        )
        return figure

    def __repr__(self) -> str:
        return f"{self.table}\nLeast error: nterms={self.best}"


def cross_validate(
    model: PPRModel, nterms: Any, folds: Any, seed: int, n_jobs: int | None, progress: bool | None
) -> CrossValidation:
    """See `PPRResults.cross_validate`."""
    sizes = _sizes(nterms)
    weights = model.case_weights
    labels = _fold_labels(folds, model.data.index, weights > 0, checks.integer("seed", seed, 0))
    count = labels.max() + 1
    jobs = [(model.options.for_refit(size), fold) for size in sizes for fold in range(count)]
    work = partial(_held_out_residuals, model.exog, model.responses, weights, labels)
    shares = model.relative_weights
    fold_weights = np.array([shares[labels == fold].sum() for fold in range(count)])
    results = run_jobs(work, jobs, label="cross-validation", n_jobs=n_jobs, progress=progress)
    errors = [
        np.average(model.row_errors(residuals), weights=shares[labels == fold])
        for residuals, (_, fold) in zip(results, jobs, strict=True)
    ]
    by_fold = np.reshape(errors, (len(sizes), count))
    mse = np.average(by_fold, axis=1, weights=fold_weights)
    variance = np.average((by_fold - mse[:, None]) ** 2, axis=1, weights=fold_weights)
    table = {"mse": mse, "se": np.sqrt(variance / (count - 1))}
    return CrossValidation(pd.DataFrame(table, pd.Index(sizes, name="nterms")))


def _held_out_residuals(
    x: Floats, y: Floats, w: Floats, labels: Ints, job: tuple[Options, int]
) -> Floats:
    options, held_out = job[0], labels == job[1]
    try:
        sample = make_sample(x, y, np.where(held_out, 0.0, w), options)
    except DataError as error:
        raise DataError(f"without one of the folds, {error}") from None
    return y[held_out] - fit_sample(sample, options).predict(x[held_out])


def _sizes(nterms: Any) -> list[int]:
    if not isinstance(nterms, Iterable):
        return list(range(1, checks.integer("nterms", nterms, 1, MOST_TERMS) + 1))
    sizes = sorted({checks.integer("nterms", size, 1, MOST_TERMS) for size in nterms})
    if not sizes:
        raise ArgumentError("nterms must name at least one size")
    return sizes


def _fold_labels(folds: Any, index: pd.Index, used: Any, seed: int) -> Ints:
    """Each row's fold, counted from 0; -1 for a row of no weight."""
    labels, n = np.full(len(used), -1), int(used.sum())
    if np.ndim(folds) == 0:
        count = checks.integer("folds", folds, 2, n)
        labels[used] = np.random.default_rng(seed).permutation(n) % count
        return labels
    if isinstance(folds, pd.Series) and folds.index.is_unique:
        folds = folds.reindex(index)
    if np.shape(folds) != used.shape or pd.isna(np.asarray(folds)).any():
        raise ArgumentError(f"folds must have a label for each of the {len(used)} training rows")
    labels[used] = pd.factorize(np.asarray(folds)[used])[0]
    if labels.max() < 1:
        raise ArgumentError("folds must have at least two different labels")
    return labels
