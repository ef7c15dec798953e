"""The scikit-learn estimator over `polypca`, which `pypoly.sklearn` exports."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from pypoly._core.estimators import dense, named, seed_of
from pypoly._core.types import Floats
from pypoly.components.api import polypca
from pypoly.components.paper.patterns import full_polynomial


class PolynomialPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Polynomial component analysis.

    Parameters
    ----------
    n_components : int, default 1
        The number of scores for each row.
    degree : int, default 2
        The degree of the full polynomial in them.
    pattern : Pattern, str or sequence, optional
        Any other set of monomials, in place of `n_components` and `degree`.
    intercept, unique, scale, n_starts, ridge, n_jobs
        As in `pypoly.polypca`.
    random_state : int, default 0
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
        intercept: bool = True,
        unique: bool = False,
        scale: bool = False,
        n_starts: int | None = None,
        ridge: float = 0.0,
        n_jobs: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.n_components = n_components
        self.degree = degree
        self.pattern = pattern
        self.intercept = intercept
        self.unique = unique
        self.scale = scale
        self.n_starts = n_starts
        self.ridge = ridge
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the components of rows `X`; `y` is ignored."""
        X = validate_data(self, X, accept_sparse="csr", ensure_min_samples=2, ensure_min_features=2)
        options = self.get_params()
        full = options.pop("n_components"), options.pop("degree")
        if self.pattern is None:
            options["pattern"] = full_polynomial(*full)
        seed = seed_of(options.pop("random_state"))
        self.results_ = polypca(named(self, X), seed=seed, **options)
        self.components_ = np.asarray(self.results_.loadings).T
        self._n_features_out = self.results_.pattern.n_components
        return self

    def transform(self, X: Any) -> Floats:
        """Return the scores of the nearest point of the fitted surface to each row."""
        check_is_fitted(self)
        return self.results_.transform(self._rows(X))

    def inverse_transform(self, X: Any) -> Floats:
        """Return the points of the fitted surface at scores `X`."""
        check_is_fitted(self)
        return self.results_.inverse_transform(check_array(X))

    def score(self, X: Any, y: Any = None) -> float:
        """Return minus the mean squared error of reconstructing `X`, in the fit's units."""
        errors = self.inverse_transform(self.transform(X)) - self._rows(X)
        return -float(np.mean((errors / self.results_.scale) ** 2))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _rows(self, X: Any) -> Floats:
        return dense(validate_data(self, X, accept_sparse="csr", reset=False))
