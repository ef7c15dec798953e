"""The scikit-learn estimator over `polypca`, which `pypoly.sklearn` exports."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from pypoly._core.estimators import dense, named, row_weights, seed_of
from pypoly._core.parallel import one_blas_thread
from pypoly._core.types import Floats
from pypoly.components.api import polypca
from pypoly.components.paper.patterns import as_pattern, exponents, full_polynomial
from pypoly.components.rotation import ROTATIONS, allows_rotation


class PolynomialPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Polynomial component analysis. By likelihood, NaN is a missing cell.

    Parameters
    ----------
    n_components : int, default 1
        The number of scores for each row.
    degree : int, default 2
        The degree of the full polynomial in them.
    pattern : Pattern, str or sequence, optional
        Any other set of monomials, in place of `n_components` and `degree`.
    method, intercept, unique, scale, rotation, n_starts, ridge, n_jobs
        As in `pypoly.polypca`. So that a grid can hold them all, `rotation` is ignored where the
        pattern allows none, and `ridge` by least squares with `unique`.
    random_state : int, RandomState or None, default 0
        The ``seed`` of the starts.

    Attributes
    ----------
    results_ : PolyPCAResults
        The whole fit, with its summary and plots.
    components_ : ndarray of shape (n_monomials, n_features)
        The loadings.
    """

    def __init__(
        self,
        n_components: int = 1,
        *,
        degree: int = 2,
        pattern: Any = None,
        method: str = "likelihood",
        intercept: bool = True,
        unique: bool = False,
        scale: bool = False,
        rotation: str | None = None,
        n_starts: int | None = None,
        ridge: float = 0.0,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.degree = degree
        self.pattern = pattern
        self.method = method
        self.intercept = intercept
        self.unique = unique
        self.scale = scale
        self.rotation = rotation
        self.n_starts = n_starts
        self.ridge = ridge
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the components of rows `X`; `y` is ignored."""
        X = self._rows(X, reset=True, ensure_min_samples=2, ensure_min_features=2)
        options = self.get_params()
        full = options.pop("n_components"), options.pop("degree")
        pattern = full_polynomial(*full) if self.pattern is None else as_pattern(self.pattern)
        options |= {"pattern": pattern, "seed": seed_of(options.pop("random_state"))}
        powers = exponents(pattern, pattern.n_components, True)
        if self.rotation in ROTATIONS and not allows_rotation(powers):
            options["rotation"] = None
        if self.method != "least_squares":
            options["na_action"] = "keep"
        elif self.unique:
            options["ridge"] = 0.0
        weights = row_weights(sample_weight, len(X))
        self.results_ = polypca(named(self, X), weights=weights, **options)
        self.components_ = np.asarray(self.results_.loadings).T
        self._n_features_out = pattern.n_components
        return self

    def transform(self, X: Any) -> Floats:
        """Return the scores of rows `X`."""
        check_is_fitted(self)
        return self.results_.transform(self._rows(X))

    def inverse_transform(self, X: Any) -> Floats:
        """Return the points of the fitted surface at scores `X`."""
        check_is_fitted(self)
        return self.results_.inverse_transform(check_array(X))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the mean log-likelihood of rows `X`.

        Least squares has none. Its score is minus the mean squared error of reconstructing `X`, in
        the fit's units, which always favours a longer curve.
        """
        check_is_fitted(self)
        rows, fit = self._rows(X), self.results_
        if fit.latent is None:
            errors = fit.inverse_transform(fit.transform(rows)) - rows
            scores = -np.mean((errors / fit.scale) ** 2, axis=1)
        else:
            with one_blas_thread():
                scores = fit.latent.log_densities(rows)
        return float(np.average(scores, weights=row_weights(sample_weight, len(rows))))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.method != "least_squares"
        return tags

    def _rows(self, X: Any, reset: bool = False, **demands: int) -> Floats:
        finite = self.method == "least_squares" or "allow-nan"
        options = {"accept_sparse": "csr", "dtype": float, "ensure_all_finite": finite, **demands}
        return dense(validate_data(self, X, reset=reset, **options))
