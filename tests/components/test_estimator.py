import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from pypoly import polypca
from pypoly.components.estimator import PolynomialPCA


def drawn(bend, n=300):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, 1))
    return 0.7 * x + bend * x**2 * [1, -1, 0, 1, 0, -1] + 0.7 * rng.normal(size=(n, 6))


def exceptions(estimator):
    reason = "a search that stops at a tolerance does not repeat to 1e-7 on other rows"
    checks = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return dict.fromkeys(checks, reason)


@pytest.mark.filterwarnings("ignore::pypoly.PypolyWarning")
@parametrize_with_checks([PolynomialPCA(n_starts=1)], expected_failed_checks=exceptions)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("bend", "degree"), [(0, 1), (0.3, 2)])
def test_a_grid_search_finds_the_degree(bend, degree):
    search = GridSearchCV(PolynomialPCA(n_starts=2), {"degree": [1, 2, 4]}, cv=3).fit(drawn(bend))
    assert search.best_params_ == {"degree": degree}


def test_a_pipeline_finds_a_curve_without_noise():
    t = np.random.default_rng(0).uniform(-1, 1, 90)
    frame = pd.DataFrame({"a": t, "b": t**2, "c": t - t**2})
    pipeline = make_pipeline(StandardScaler(), PolynomialPCA()).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"polynomialpca__degree": [1, 2]}, cv=3).fit(frame)
    assert search.best_params_ == {"polynomialpca__degree": 2}
    assert abs(np.corrcoef(search.transform(frame)["polynomialpca0"], t)[0, 1]) == pytest.approx(1)


def test_the_score_is_the_mean_log_likelihood_even_with_gaps():
    y = drawn(0.3, 100)
    y[::3, 0] = np.nan
    estimator = PolynomialPCA(n_starts=2).fit(y)
    fit = polypca(y, "x1 + x1^2", n_starts=2, na_action="keep")
    assert estimator.score(y) == pytest.approx(fit.llf / 100)
    assert_array_equal(estimator.transform(y), fit.transform(y))


def test_scikit_learns_ways_of_passing_things():
    y = drawn(0.3, 60)
    plain = PolynomialPCA(n_starts=2).fit_transform(y)
    other = PolynomialPCA(n_starts=2, random_state=np.random.RandomState(1), n_jobs=2)
    assert_allclose(other.fit_transform(sparse.csr_array(y), sample_weight=1.0), plain, atol=1e-9)
    with pytest.raises(ValueError, match="NaN"):
        other.fit(y, sample_weight=np.r_[np.nan, np.ones(59)])


def test_a_grid_may_hold_arguments_that_one_setting_does_not_use():
    grid = {"n_components": [1, 2], "rotation": ["varimax"], "unique": [False, True]}
    estimator = PolynomialPCA(degree=1, method="least_squares", ridge=1e-4)
    search = GridSearchCV(estimator, grid, cv=2, error_score="raise").fit(drawn(0, 60))
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()
