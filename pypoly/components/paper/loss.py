"""The paper's loss function, and the two maps that it is made of."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from pypoly._core import checks
from pypoly._core.types import Floats, Ints
from pypoly.components.least_squares import kernels
from pypoly.components.least_squares.regression import (
    Regression,
    regress,
    score_gradient,
    surface,
    unit_coef,
)
from pypoly.components.least_squares.unique import best_uniqueness, misfit
from pypoly.components.linalg import Polar, polar, sum_of_squares
from pypoly.components.paper.patterns import Pattern, PatternLike, as_pattern, exponents
from pypoly.components.tables import LabelledCoef, check_rows
from pypoly.data import as_numbers, first_index
from pypoly.errors import DataError

if TYPE_CHECKING:
    from pypoly.report.summary import Summary


class _Evaluation(NamedTuple):
    """What computing a loss leaves behind. None of it is the caller's memory."""

    parts: Polar
    fit: Regression
    resid: Floats
    left: Floats  # the residuals, less any unique factors
    d: Floats | None
    pattern: Pattern
    powers: Ints
    is_vector: bool
    labels: tuple[pd.Index, pd.Index] | None


class Loss(float):
    """What `polyfit` returns: a float, which works out more only when it is asked.

    Attributes
    ----------
    scores : ndarray or DataFrame of shape (n, p)
        The Procrustes map of `x`, so that X′X = I.
    loadings : ndarray or DataFrame of shape (m, R)
        The best loadings for those scores.
    intercepts : ndarray or Series of shape (m,)
        Zeros if the model has none.
    uniquenesses : ndarray or Series of shape (m,)
        The variances of the unique parts; only with ``unique=True``.
    gradient : ndarray
        The derivative of the loss in `x`, a vector or a matrix as `x` was.
    """

    __slots__ = ("_at",)
    _at: _Evaluation

    @property
    def scores(self) -> Any:
        scores, labels = self._at.parts.orthonormal, self._at.labels
        if labels is None:
            return scores
        return pd.DataFrame(scores, labels[0], self._estimates().components)

    @property
    def loadings(self) -> Any:
        return self._estimates().loadings

    @property
    def intercepts(self) -> Any:
        return self._estimates().intercepts

    @property
    def uniquenesses(self) -> Any:
        return self._estimates().uniquenesses

    @property
    def gradient(self) -> Floats:
        at = self._at
        in_scores = score_gradient(at.fit, at.left, at.powers) * math.sqrt(len(at.left))
        gradient = at.parts.pull_back(in_scores)
        return gradient.ravel("F") if at.is_vector else gradient

    def summary(self) -> "Summary":
        """Tabulate the loadings and the fit of each variable, beside linear PCA's.

        Returns
        -------
        statsmodels.iolib.summary.Summary
        """
        fit, resid = self._at.fit, self._at.resid
        y = resid + surface(fit.x, fit.coef, self._at.powers)
        title = "Polynomial Components at Given Scores"
        return self._estimates().summary(title, y, resid, {"Loss": float(self)})

    def _estimates(self) -> LabelledCoef:
        at = self._at
        n, m = at.left.shape
        names = pd.Index([f"y{j + 1}" for j in range(m)]) if at.labels is None else at.labels[1]
        coef = unit_coef(at.fit.coef, at.powers, n)
        return LabelledCoef(at.pattern, at.powers, coef, at.d, n, names, at.labels is not None)


def polyfit(
    x: Any, y: Any, pattern: PatternLike, intercept: bool = True, unique: bool = False
) -> Loss:
    """The least squares loss of polynomial components at given scores.

    This is SSQ(Y − P(X)B′) at the best loadings B, where X is the Procrustes map of `x`. Any
    optimiser can therefore treat `x` as free. To fit the model, `polypca` is far faster.

    Parameters
    ----------
    x : array-like of shape (n, p) or (n * p,)
        Scores of full rank. A vector is read by columns, as in R. pandas rows are matched to
        those of `y` by their index.
    y : array-like of shape (n, m)
        The data, with no missing values.
    pattern : Pattern, str or sequence of array-like
        The monomials.
    intercept : bool, default True
        Whether each variable has an intercept.
    unique : bool, default False
        Whether to take out unique factors too: SSQ(Y − P(X)B′ − UD) at the best B, U and D.

    Returns
    -------
    Loss
        A float, with ``scores``, ``loadings``, ``gradient`` and ``summary()``.

    Examples
    --------
    >>> from pypoly import make_initial
    >>> ini = make_initial(100, 4, 1, "x1 + x1^2 + x1^3 + x1^4", seed=54321)
    >>> round(polyfit(ini.x, ini.y, ini.pattern), 6)
    531.233219
    """
    pattern = as_pattern(pattern)
    intercept, unique = checks.flag("intercept", intercept), checks.flag("unique", unique)
    data, z = _matrix(y, "y"), _finite(x, "x", first_index(y))
    (n, m), is_vector = data.shape, z.ndim == 1
    check_rows(n, m, len(pattern) + intercept, unique)
    z = as_scores(z, n, "x")
    powers = exponents(pattern, z.shape[1], intercept)
    parts = _full_rank(z, "x")
    fit = regress(parts.orthonormal * math.sqrt(n), data, powers)
    if fit is None:
        raise DataError(
            "the monomials of the scores are rank-deficient, so the loadings are not determined; "
            "the scores may take too few distinct values"
        )
    if not math.isfinite(fit.loss):
        raise DataError("the loss overflows; rescale y")
    resid = fit.residuals(data)
    d = best_uniqueness(resid) if unique else None
    left = resid if d is None else misfit(resid, d)[0]
    loss = Loss(fit.loss if d is None else sum_of_squares(left))
    labels = (y.index, y.columns) if isinstance(y, pd.DataFrame) else None
    loss._at = _Evaluation(parts, fit, resid, left, d, pattern, powers, is_vector, labels)
    return loss


def procrustes(z: Any) -> Any:
    """The nearest matrix with orthonormal columns: KL′, where z = KΛL′.

    Parameters
    ----------
    z : array-like of shape (n, p) or (n,)
        Of full column rank. A vector is one column.

    Returns
    -------
    ndarray or DataFrame of shape (n, p)

    Examples
    --------
    >>> procrustes([3, 4]).round(12).tolist()
    [[0.6], [0.8]]
    """
    nearest = _full_rank(_matrix(z, "z"), "z").orthonormal
    return pd.DataFrame(nearest, z.index, z.columns) if isinstance(z, pd.DataFrame) else nearest


def expand(x: Any, pattern: PatternLike, intercept: bool = False) -> Any:
    """The polynomial expansion P(X): each monomial of each row, with `x` taken as it is.

    Parameters
    ----------
    x : array-like of shape (n, p) or (n,)
        Scores. A vector is one component.
    pattern : Pattern, str or sequence of array-like
        The monomials.
    intercept : bool, default False
        Whether to put a column of ones first.

    Returns
    -------
    ndarray or DataFrame of shape (n, R), or (n, R + 1) with an intercept

    Examples
    --------
    >>> expand([[2, 3]], "x1 + x2 + x1^2*x2").tolist()
    [[2.0, 3.0, 12.0]]
    """
    pattern, scores = as_pattern(pattern), np.ascontiguousarray(_matrix(x, "x"))
    powers = exponents(pattern, scores.shape[1], checks.flag("intercept", intercept))
    terms = kernels.evaluate_terms(scores, powers)
    if not np.isfinite(terms).all():
        raise DataError("the monomials overflow; rescale x")
    if isinstance(x, pd.DataFrame | pd.Series):
        return pd.DataFrame(terms, x.index, ["Intercept"] * bool(intercept) + pattern.names)
    return terms


def as_scores(value: Any, n: int, name: str, index: pd.Index | None = None) -> Floats:
    """Finite scores for `n` rows, from a matrix or from R's column-major vector."""
    z = _finite(value, name, index)
    if z.ndim == 1 and len(z) % n == 0:
        return z.reshape(-1, n).T
    if z.ndim == 1 or len(z) != n:
        raise DataError(
            f"{name} must have {n:,} rows, as the data in use do, or be a vector of {n:,} values "
            f"for each component; its shape is {z.shape}"
        )
    return z


def _full_rank(z: Floats, name: str) -> Polar:
    parts = polar(z)
    if len(z) < z.shape[1] or not parts.full_rank:
        raise DataError(f"{name} is rank-deficient: its columns must be linearly independent")
    return parts


def _matrix(value: Any, name: str) -> Floats:
    values = _finite(value, name)
    return values if values.ndim == 2 else values[:, None]


def _finite(value: Any, name: str, index: pd.Index | None = None) -> Floats:
    values = as_numbers(value, name, index)
    if values.ndim not in (1, 2) or not values.size:
        raise DataError(f"{name} must be a matrix or a vector, not of shape {values.shape}")
    if not np.isfinite(values).all():
        raise DataError(f"{name} has missing or infinite values; every value must be finite")
    return values
