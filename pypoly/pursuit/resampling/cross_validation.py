"""Prediction error by number of terms."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from pypoly._core import checks
from pypoly._core.moments import weighted_mean
from pypoly._core.parallel import run_jobs
from pypoly._core.types import Bools, Floats, Ints
from pypoly.errors import ArgumentError, DataError
from pypoly.pursuit.fitted import FittedModel
from pypoly.pursuit.joint.families import Family
from pypoly.pursuit.methods import FitPlan, deviances, take
from pypoly.pursuit.model import PPRModel
from pypoly.pursuit.options import MOST_TERMS
from pypoly.pursuit.resampling.units import counts, group_codes, label_codes, stretches

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_FOLDS = 1000  # of a table that has fewer rows
_SEARCH = "search"  # the label of ``nterms=None``


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation:
    """What ``cross_validate`` returns.

    Attributes
    ----------
    table : DataFrame
        By number of terms: ``mse``, the weighted mean squared error on held-out rows, and ``se``,
        its standard error across folds. A family other than the Gaussian has the mean ``deviance``
        in place of ``mse``. The row "search" is for ``nterms=None``.
    """

    table: pd.DataFrame

    @property
    def best(self) -> int | None:
        """The ``nterms`` with the least error."""
        size = self.table.iloc[:, 0].idxmin()
        return None if size == _SEARCH else int(size)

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
        quantity = "mean squared error" if "mse" in self.table else "mean deviance"
        pursuit_plots.held_out(ax, list(map(str, self.table.index)), error, se, quantity)
        return figure

    def __repr__(self) -> str:
        return f"{self.table}\nLeast error: nterms={self.best}"


class _Split(NamedTuple):
    """Positions among the training rows."""

    held_out: Ints
    fitted: Ints | None = None  # None for all that is not held out
    copies: Ints | None = None  # how many of each row's are held out; None for whole rows

    def held_weights(self, weights: Floats) -> Floats:
        return weights[self.held_out] if self.copies is None else self.copies.astype(float)

    def fitted_weights(self, weights: Floats) -> Floats:
        if self.fitted is not None:
            return weights * np.bincount(self.fitted, minlength=len(weights))
        return weights - np.bincount(self.held_out, self.held_weights(weights), len(weights))


def cross_validate(
    results: FittedModel,
    nterms: Any,
    folds: Any,
    groups: Any,
    seed: int,
    n_jobs: int | None,
    progress: bool | None,
) -> CrossValidation:
    """See `PPRResults.cross_validate`."""
    model, plan, family = results.model, results.model.plan, results._family
    if nterms is None and model.options.method == "joint" and model.options.nterms is None:
        nterms = [*range(max(results.max_terms, 3) + 1), None] if plan.free else [None]
    elif nterms is None:
        nterms = max(results.max_terms, 3) if plan.free else [0]
    sizes = _sizes(nterms, model.options.method)
    splits = _splits(model, folds, groups, checks.integer("seed", seed, 0))
    # R's method shares work between sizes; the joint method's are better spread over the workers.
    batches = [sizes] if model.options.method == "stagewise" else [[size] for size in sizes]
    jobs = [(split, batch) for split in splits for batch in batches]
    work = partial(_held_out_errors, plan, family)
    errors = run_jobs(work, jobs, label="cross-validation", n_jobs=n_jobs, progress=progress)
    by_fold = np.concatenate(list(errors)).reshape(len(splits), len(sizes))
    largest = plan.rows.w.max()
    weights = np.array([(split.held_weights(plan.rows.w) / largest).sum() for split in splits])
    mean = weighted_mean(by_fold, weights)
    parts = (by_fold - mean) * np.sqrt(weights / weights.sum() / (len(splits) - 1))[:, None]
    se = np.hypot.reduce(parts, axis=0)
    index = pd.Index([_SEARCH if size is None else size for size in sizes], name="nterms")
    table = {"mse" if family.name == "gaussian" else "deviance": mean, "se": se}
    return CrossValidation(pd.DataFrame(table, index))


def _held_out_errors(plan: FitPlan, family: Family, job: tuple[_Split, list[int | None]]) -> Floats:
    """The mean deviance of each size. One `family` judges them all, whatever each estimates."""
    split, sizes = job
    try:
        fits = plan.reweighted(split.fitted_weights(plan.rows.w)).refit(sizes)
    except DataError as error:
        raise DataError(f"without one of the folds, {error}") from None
    rows = replace(take(plan.rows, split.held_out), w=split.held_weights(plan.rows.w))
    errors = [deviances(family, rows, fit.mean(rows.x, rows.offset)) for fit in fits]
    return weighted_mean(np.transpose(errors), rows.w)


def _sizes(nterms: Any, method: str) -> list[int | None]:
    if isinstance(nterms, str) or not isinstance(nterms, Iterable):
        return list(range(1, checks.integer("nterms", nterms, 1, MOST_TERMS) + 1))
    joint = method == "joint"
    sizes = {
        None
        if joint and size is None
        else checks.integer("nterms", size, 0 if joint else 1, MOST_TERMS)
        for size in nterms
    }
    if not sizes:
        raise ArgumentError("nterms must name at least one size")
    return sorted(sizes, key=lambda size: np.inf if size is None else size)


def _splits(model: PPRModel, folds: Any, groups: Any, seed: int) -> list[_Split]:
    """The splits that `folds` stands for. They leave out the rows of no weight."""
    used, codes = np.flatnonzero(model.case_weights), group_codes(model, groups)
    if hasattr(folds, "get_n_splits"):
        classes = _classes(model, used)
        target = model.endog[used] if classes is None else classes
        pairs = folds.split(model.exog[used], target, codes)
        return _from_pairs(((used[a], used[b]) for a, b in pairs), model.case_weights > 0)
    folds = list(folds) if isinstance(folds, Iterator) else folds
    if isinstance(folds, list | tuple) and all(isinstance(pair, tuple) for pair in folds):
        return _from_pairs(folds, model.case_weights > 0)
    if np.iterable(folds):
        labels = label_codes("folds", folds, model)
    elif codes is None and model.cov_type == "HAC":
        labels = stretches(len(used), checks.integer("folds", folds, 2, len(used)))
    elif codes is None and (copies := counts(model)) is not None:
        most = max(len(used), min(int(copies.sum()), _MOST_FOLDS))
        return _of_copies(copies, checks.integer("folds", folds, 2, most), seed)
    else:
        units = np.arange(len(used)) if codes is None else codes
        order = np.random.default_rng(seed).permutation(units.max() + 1)
        if codes is None and (classes := _classes(model, used)) is not None:
            order = np.lexsort([order, classes]).argsort()  # deal each class out in turn
        name = "folds" if codes is None else f"folds, with {len(order)} groups,"
        labels = (order % checks.integer(name, folds, 2, len(order)))[units]
    return [_Split(used[labels == fold]) for fold in range(labels.max() + 1)]


def _of_copies(copies: Ints, folds: int, seed: int) -> list[_Split]:
    """Random folds of observations. To hold out a cell of a table would be to set it to 0."""
    splits, random = [], np.random.default_rng(seed)
    for left in range(folds, 0, -1):
        held = random.binomial(copies, 1 / left)
        copies = copies - held
        if held.any():
            splits.append(_Split(np.flatnonzero(held), None, held[held > 0]))
    return splits


def _from_pairs(pairs: Iterable[tuple[Any, ...]], used: Bools) -> list[_Split]:
    """The splits of a splitter: pairs of the positions to fit, and to hold out."""
    splits, positions = [], np.arange(len(used))
    for pair in pairs:
        try:
            parts = [positions[np.asarray(part)] for part in pair]
            fitted, held_out = (rows[used[rows]] for rows in parts)
        except (IndexError, ValueError):
            wanted = f"a pair of arrays of positions among the {len(used)} training rows"
            raise checks.invalid("a split", wanted, pair) from None
        # Leaving one out must not hold n² positions.
        is_rest = np.array_equal(np.sort(np.r_[fitted, held_out]), positions[used])
        splits.append(_Split(held_out, None if is_rest else fitted))
    if len(splits) < 2 or not all(len(split.held_out) for split in splits):
        raise ArgumentError("folds must make at least two splits, each with rows held out")
    return splits


def _classes(model: PPRModel, used: Ints) -> Ints | None:
    """Each row's commonest class, if the response is classes."""
    if not model.family.categorical:
        return None
    y = model.responses[used]
    return y.argmax(axis=1) if y.shape[1] > 1 else (y[:, 0] > 0.5).astype(int)
