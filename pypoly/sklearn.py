"""scikit-learn estimators over `ppr` and `polypca`. They need the ``sklearn`` extra."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    MultiOutputMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from pypoly._core.types import Floats
from pypoly.components import full_polynomial, polypca
from pypoly.pursuit.api import ppr

__all__ = ["PolynomialPCA", "ProjectionPursuitRegressor"]


class ProjectionPursuitRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Projection pursuit regression.

    Parameters
    ----------
    nterms : int, optional
        Terms in the model. By default the stagewise method takes 2, and the joint method chooses.
    max_terms, method, ww, optlevel, sm_method, bass, span, df, gcvpen, average, n_jobs
        As in `pypoly.ppr`.
    random_state : int, default 0
        The joint method's ``seed``. The stagewise method is not random.

    Attributes
    ----------
    results_ : PPRResults
        The whole fit, with its summary and plots.
    components_ : ndarray of shape (nterms, n_features)
        The directions.
    """

    def __init__(
        self,
        nterms: int | None = None,
        *,
        max_terms: int | None = None,
        method: str = "stagewise",
        ww: Any = None,
        optlevel: int = 2,
        sm_method: str = "supsmu",
        bass: float = 0,
        span: float = 0,
        df: float = 5,
        gcvpen: float = 1,
        average: int | None = None,
        n_jobs: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.nterms = nterms
        self.max_terms = max_terms
        self.method = method
        self.ww = ww
        self.optlevel = optlevel
        self.sm_method = sm_method
        self.bass = bass
        self.span = span
        self.df = df
        self.gcvpen = gcvpen
        self.average = average
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model to rows `X` and one or several responses `y`."""
        X, y = validate_data(self, X, y, multi_output=True, y_numeric=True, ensure_min_samples=4)
        options = self.get_params()
        seed = options.pop("random_state")
        if self.method == "joint":
            options["seed"] = seed
        elif self.nterms is None:
            options["nterms"] = 1 if self.max_terms == 1 else 2
        weights = None if sample_weight is None else np.asarray(sample_weight)
        self.results_ = ppr(_named(self, X), y, weights=weights, **options)
        self.components_ = np.asarray(self.results_.alpha).T
        self._response_shape = y.shape[1:]
        return self

    def predict(self, X: Any) -> Floats:
        """Predict the responses of rows `X`."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False)
        return self.results_.predict(X).reshape(len(X), *self._response_shape)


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
        X = validate_data(self, X, ensure_min_samples=2, ensure_min_features=2)
        options = self.get_params()
        full = options.pop("n_components"), options.pop("degree")
        if self.pattern is None:
            options["pattern"] = full_polynomial(*full)
        seed = options.pop("random_state")
        self.results_ = polypca(_named(self, X), seed=0 if seed is None else seed, **options)
        self.components_ = np.asarray(self.results_.loadings).T
        self._n_features_out = self.results_.pattern.n_components
        return self

    def transform(self, X: Any) -> Floats:
        """Return the scores of the nearest point of the fitted surface to each row."""
        check_is_fitted(self)
        return self.results_.transform(validate_data(self, X, reset=False))

    def inverse_transform(self, X: Any) -> Floats:
        """Return the points of the fitted surface at scores `X`."""
        check_is_fitted(self)
        return self.results_.inverse_transform(check_array(X))

    def score(self, X: Any, y: Any = None) -> float:
        """Return minus the mean squared error of reconstructing `X`, in the fit's units."""
        errors = self.inverse_transform(self.transform(X)) - validate_data(self, X, reset=False)
        return -float(np.mean((errors / self.results_.scale) ** 2))


def _named(estimator: BaseEstimator, values: Floats) -> Any:
    """The validated rows, under their names if they had any, for the summary's sake."""
    names = getattr(estimator, "feature_names_in_", None)
    return values if names is None else pd.DataFrame(values, columns=names, copy=False)
