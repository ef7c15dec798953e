import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from pypoly import PypolyError, ppr
from pypoly.sklearn import ProjectionPursuitClassifier, ProjectionPursuitRegressor
from reference_outputs.exchange import dataset

ESTIMATORS = [
    ProjectionPursuitRegressor(),
    ProjectionPursuitRegressor(method="joint", max_terms=1),
    ProjectionPursuitRegressor(family="poisson", max_terms=1),
    ProjectionPursuitClassifier(),
]


def exceptions(estimator):
    reason = "windows, knots and standard units count rows, whatever they weigh"
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@pytest.mark.filterwarnings("ignore::pypoly.PypolyWarning")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=exceptions)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_the_regressor_is_ppr(rock):
    x, y = rock[["area1", "peri1", "shape"]], np.log(rock["perm"])
    regressor = ProjectionPursuitRegressor(max_terms=5, bass=5).fit(x, y)
    fit = ppr(x, y, nterms=2, max_terms=5, bass=5)
    assert np.array_equal(regressor.predict(x), fit.fittedvalues)
    assert regressor.results_.alpha.equals(fit.alpha)


def test_a_grid_search_finds_the_number_of_terms(two_ridges):
    x, y, _ = two_ridges
    pipeline = make_pipeline(StandardScaler(), ProjectionPursuitRegressor(max_terms=3))
    search = GridSearchCV(pipeline, {"projectionpursuitregressor__nterms": [1, 2]}, cv=3).fit(x, y)
    assert search.best_params_ == {"projectionpursuitregressor__nterms": 2}
    assert search.best_score_ > 0.95


def test_a_grid_may_hold_arguments_that_some_settings_do_not_use(two_ridges):
    grid = {"sm_method": ["supsmu", "spline"], "df": [4, 8], "method": ["stagewise", "joint"]}
    search = GridSearchCV(ProjectionPursuitRegressor(1, n_jobs=1), grid, cv=2, error_score="raise")
    table = pd.DataFrame(search.fit(*two_ridges[:2]).cv_results_)
    scores = table.groupby(["param_method", "param_sm_method"])["mean_test_score"].nunique()
    assert list(scores) == [1, 1, 2, 1]
    with pytest.raises(PypolyError, match="family is not used"):
        ProjectionPursuitRegressor(method="stagewise", family="poisson").fit(*two_ridges[:2])


def test_scikit_learns_conventions_for_seeds_weights_and_sparse_rows(two_ridges):
    x, y, _ = two_ridges
    plain = ProjectionPursuitRegressor().fit(x, y).predict(x)
    other = ProjectionPursuitRegressor().fit(sparse.csc_matrix(x), y, sample_weight=1.0)
    assert np.array_equal(other.predict(sparse.csr_array(x)), plain)
    with pytest.raises(PypolyError, match="sample_weight contains NaN"):
        other.fit(x, y, sample_weight=np.r_[np.nan, np.ones(299)])
    with pytest.raises(PypolyError, match="limit is 2,000"):
        other.fit(sparse.eye(300, 10**9), y)
    seeded = ProjectionPursuitRegressor(1, method="joint", random_state=np.random.RandomState(5))
    assert seeded.fit(x, y).results_.model.options.seed == np.random.RandomState(5).randint(
        2**31 - 1
    )


def test_a_family_brings_the_joint_method_and_importances(two_ridges):
    x = two_ridges[0]
    counts = np.random.default_rng(0).poisson(np.exp(x[:, 1]))
    regressor = ProjectionPursuitRegressor(family="poisson").fit(x, counts)
    assert np.array_equal(
        regressor.predict(x), ppr(x, counts, method="joint", family="poisson").fittedvalues
    )
    np.testing.assert_allclose(regressor.feature_importances_, [0, 1, 0], atol=0.05)
    np.testing.assert_allclose(regressor.transform(x), x @ regressor.components_.T)


def test_the_classifier_is_ppr_and_may_keep_missing_values():
    iris = dataset("iris")
    x, y = iris.iloc[:, :4].copy(), iris["Species"].astype(str)
    x.iloc[::10, 0] = np.nan
    classifier = ProjectionPursuitClassifier(na_action="keep").fit(x, y)
    fit = ppr(x, y, method="joint", na_action="keep")
    np.testing.assert_array_equal(
        classifier.predict_proba(x), fit.fittedvalues[classifier.classes_]
    )
    assert classifier.score(x, y) > 0.95
    assert classifier.feature_importances_[2:].sum() > 0.7
