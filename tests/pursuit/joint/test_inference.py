"""Standard errors, intervals, and the reports and files that carry them."""

import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from statsmodels.stats.sandwich_covariance import S_crosssection, S_hac_simple

from pypoly import load, ppr
from pypoly.errors import ArgumentError
from pypoly.pursuit.joint.inference.dependence import Dependence
from reference_outputs.exchange import dataset

DIRECTION = np.array([0.6, 0.0, -0.8])


def draw(random, n, noise=lambda x: 0.3):
    x = random.normal(size=(n, 3))
    truth = np.sin(1.5 * x @ DIRECTION) + x @ DIRECTION / 2
    return x, truth + noise(x) * random.normal(size=n), truth


def inside(frame, kind, values):
    return np.asarray((frame[f"{kind}_ci_lower"] <= values) & (values <= frame[f"{kind}_ci_upper"]))


@pytest.fixture(scope="module")
def air():
    return dataset("airquality")


@pytest.fixture(scope="module")
def ozone(air):
    return ppr("Ozone ~ Solar.R + Wind + Temp", air, method="joint", na_action="exclude")


@pytest.mark.parametrize(
    "noise", [lambda x: 0.3, lambda x: 0.3 * np.exp(x[:, 1] / 2)], ids=["even", "uneven"]
)
def test_intervals_cover(noise):
    random, hits = np.random.default_rng(0), []
    for _ in range(100):
        x, y, _ = draw(random, 200, noise)
        fit = ppr(x, y, method="joint", nterms=1, max_terms=1)
        new, observed, truth = draw(random, 200, noise)
        frame, bounds = fit.get_prediction(new).summary_frame(), fit.conf_int()
        grid = np.linspace(-1.5, 1.5, 20)
        curve = (
            np.sin(1.5 * grid) + grid / 2 - np.mean(np.sin(1.5 * x @ DIRECTION) + x @ DIRECTION / 2)
        )
        miss = np.abs(fit.ridge(1)(grid) - curve / fit.beta.item())
        covered = inside(frame, "obs", observed)
        hits.append(
            [
                np.mean((bounds["lower"] <= DIRECTION) & (bounds["upper"] >= DIRECTION)),
                np.mean(inside(frame, "mean", truth)),
                np.mean(miss <= fit._band(1, grid)),
                covered[new[:, 1] < 0].mean(),
                covered[new[:, 1] > 0].mean(),
            ]
        )
    np.testing.assert_allclose(np.mean(hits, axis=0), 0.95, atol=0.03)


def test_intervals_cover_for_correlated_responses():
    random, hits = np.random.default_rng(1), []
    mixing, loading = np.array([[0.3, 20.0], [0.0, 15.0]]), np.array([1.0, -40.0])
    for _ in range(80):
        (x, _, signal), (new, _, truth) = draw(random, 150), draw(random, 100)
        y = np.outer(signal, loading) + random.normal(size=(150, 2)) @ mixing
        fit = ppr(x, y, method="joint", nterms=1, max_terms=1)
        frame, truth = fit.get_prediction(new).summary_frame(), np.outer(truth, loading)
        observed = truth + random.normal(size=(100, 2)) @ mixing
        hits.append(
            [
                inside(frame[name], kind, values[:, k]).mean()
                for k, name in enumerate(fit.model.endog_names)
                for kind, values in [("mean", truth), ("obs", observed)]
            ]
        )
    np.testing.assert_allclose(np.mean(hits, axis=0), 0.95, atol=0.03)


def test_a_linear_truth_gives_nearly_what_weighted_least_squares_does():
    random = np.random.default_rng(2)
    x, weights = random.normal(size=(1000, 3)), random.uniform(1, 9, 1000)
    y = x @ DIRECTION + random.normal(size=1000) / np.sqrt(weights)
    fit = ppr(x, y, method="joint", weights=weights)
    linear = sm.WLS(y, sm.add_constant(x), weights).fit()
    assert fit.df_resid == pytest.approx(linear.df_resid, abs=1.5)
    assert fit.aic == pytest.approx(linear.aic, abs=3)
    assert fit.scale == pytest.approx(linear.scale, rel=0.005)
    assert fit.bse.iloc[1] == pytest.approx(linear.bse[2], rel=0.1)
    ours, theirs = fit.get_prediction().summary_frame(), linear.get_prediction().summary_frame()
    assert list(ours) == [*theirs, "extrapolated"]
    assert np.median(ours["mean_se"] / theirs["mean_se"]) == pytest.approx(1, abs=0.15)
    np.testing.assert_allclose(ours["obs_ci_upper"], theirs["obs_ci_upper"], atol=0.1)


def test_predictions_keep_labels_and_missing_rows(air, ozone):
    new = air.iloc[[0, 4, 6]].set_axis(list("abc"))
    prediction = ozone.get_prediction(new)
    frame = prediction.summary_frame()
    pd.testing.assert_series_equal(prediction.predicted_mean, ozone.predict(new))
    pd.testing.assert_series_equal(prediction.se_mean, frame["mean_se"], check_names=False)
    assert list(frame.index[frame.isna().any(axis=1)]) == ["b"]
    training = ozone.get_prediction().summary_frame()
    np.testing.assert_array_equal(training["mean"], ozone.fittedvalues)
    assert not training["extrapolated"].any()
    assert ozone.get_prediction(air.iloc[:0]).summary_frame().shape == (0, 7)


def test_rows_beyond_a_predictors_or_a_projections_range_are_marked():
    x, y, _ = draw(np.random.default_rng(3), 200)
    corner = [x[:, 0].max(), 0, x[:, 2].min()]
    new = np.array([[0, 0, 0], [0, 9, 0], corner])
    frame = ppr(x, y, method="joint").get_prediction(new).summary_frame()
    assert list(frame["extrapolated"]) == [False, True, True]


def test_a_heavier_row_has_a_narrower_prediction_interval(air, ozone):
    frame = ozone.get_prediction(air.iloc[[0, 0, 0]], weights=[0, 1, 1e12]).summary_frame()
    assert frame["obs_ci_upper"].iloc[0] == np.inf
    assert frame["obs_ci_upper"].iloc[1] > frame["mean_ci_upper"].iloc[1] + 5
    assert frame["obs_ci_upper"].iloc[2] == pytest.approx(frame["mean_ci_upper"].iloc[2])


def test_bad_levels_and_weights_are_refused(air, ozone):
    for alpha in (0, 1, 95, "0.05", np.nan):
        with pytest.raises(ArgumentError, match="alpha"):
            ozone.conf_int(alpha)
    for weights in (-1, [1, 2], np.nan):
        with pytest.raises(ArgumentError, match="weights"):
            ozone.get_prediction(air, weights=weights)


def test_the_plot_has_a_band_around_the_curve(ozone):
    x, y = ozone.plot().axes[0].collections[-1].get_paths()[0].vertices.T
    np.testing.assert_allclose(np.abs(y - ozone.ridge(1)(x)), ozone._band(1, x))


def test_saved_and_pickled_fits_infer_the_same_bits(air, ozone, tmp_path):
    ozone.save(tmp_path / "fit")
    expected = ozone.get_prediction(air).summary_frame()
    for copy in (load(tmp_path / "fit"), pickle.loads(pickle.dumps(ozone))):
        frame = copy.get_prediction(air).summary_frame()
        pd.testing.assert_frame_equal(frame, expected, check_exact=True)
        assert str(copy.summary()) == str(ozone.summary())


def test_records_refuse_parts_that_do_not_match(ozone):
    posterior = ozone.fit.posterior
    with pytest.raises(ValueError, match="covariance"):
        dataclasses.replace(posterior, covariance=posterior.covariance[1:, 1:])
    with pytest.raises(ValueError, match="posterior"):
        dataclasses.replace(
            ozone.fit, posterior=ppr(np.eye(5), np.arange(5.0), method="joint").fit.posterior
        )
    with pytest.raises(ValueError, match="coefficient"):
        dataclasses.replace(posterior.unevenness, coefficients=np.zeros(20))


def test_the_covariance_is_that_of_unit_directions(ozone):
    covariance = ozone.cov_params()
    np.testing.assert_allclose(np.sqrt(np.diag(covariance)), ozone.bse)
    np.testing.assert_allclose(covariance @ ozone.params, 0, atol=1e-12)


def test_the_mean_is_covered_where_the_search_took_a_weak_ridge_for_a_line():
    random, hits = np.random.default_rng(4), []
    while len(hits) < 15:
        x = random.normal(size=(100, 3))
        truth = np.tanh(2 * x @ DIRECTION)
        fit = ppr(x, truth + random.normal(size=100), method="joint")
        if fit.fit.kinds == ("linear",):
            hits.append(inside(fit.get_prediction().summary_frame(), "mean", truth).mean())
    assert np.mean(hits) > 0.89


def test_the_degrees_of_freedom_are_what_the_search_takes_from_the_noise():
    random, found = np.random.default_rng(5), []
    for _ in range(25):
        x, y, truth = draw(random, 200)
        fit = ppr(x, y, method="joint")
        found.append([(fit.fittedvalues - truth) @ (y - truth) / 0.3**2, 200 - fit.df_resid])
    assert np.mean(found, axis=0)[0] == pytest.approx(np.mean(found, axis=0)[1], abs=2.5)


DRAWS = {
    "gaussian": lambda random, mean: mean + random.normal(size=len(mean)),
    "student_t": lambda random, mean: mean + random.standard_t(3, len(mean)),
    "gamma": lambda random, mean: random.gamma(3, mean / 3),
    "poisson": lambda random, mean: random.poisson(10 * mean),
    "negative_binomial": lambda random, mean: random.poisson(random.gamma(3, 10 * mean / 3)),
    "binomial": lambda random, mean: random.binomial(200, mean / (1 + mean)) / 200,
}


@pytest.mark.parametrize("family", DRAWS)
def test_new_rows_are_covered_in_every_family(family):
    random = np.random.default_rng(6)
    x = random.normal(size=(5000, 2))
    y = DRAWS[family](random, np.exp(np.sin(x[:, 0]) + x[:, 1] / 3))
    options = {"weights": np.full(1000, 200)} if family == "binomial" else {}
    options |= {"average": 2} if family == "gaussian" else {}
    fit = ppr(x[:1000], y[:1000], method="joint", family=family, **options)
    frame = fit.get_prediction(x[1000:], weights=200 if family == "binomial" else 1).summary_frame(
        0.2
    )
    counts = family in ("poisson", "negative_binomial", "binomial")  # their limits are whole
    assert 0.77 < inside(frame, "obs", y[1000:]).mean() < (0.9 if counts else 0.83)
    assert (frame["obs_ci_lower"] >= 0).all() == (family not in ("gaussian", "student_t"))


def test_straight_terms_give_the_glms_limits_for_the_mean():
    random = np.random.default_rng(7)
    d = pd.DataFrame({"a": random.normal(size=2000)})
    d["y"] = random.binomial(1, 1 / (1 + np.exp(-d["a"])))
    theirs = sm.GLM(d["y"], sm.add_constant(d["a"]), sm.families.Binomial()).fit(cov_type="HC0")
    theirs = theirs.get_prediction().summary_frame()
    two = ppr("y ~ linear(a)", d, method="joint", family="binomial")
    classes = two.update(family="multinomial").get_prediction().summary_frame()["1"]
    for ours in two.get_prediction().summary_frame(), classes:
        np.testing.assert_allclose(ours[list(theirs)], theirs, rtol=0.01)


@pytest.mark.parametrize("cov_type", ["cluster", "HAC"])
def test_units_give_statsmodels_meat(cov_type):
    random = np.random.default_rng(8)
    scores, groups = random.normal(size=(50, 3)), random.integers(3, 9, 50)
    sums = Dependence.of(50, cov_type, groups, 4).sums(scores)
    expected = S_hac_simple(scores, 4) if cov_type == "HAC" else S_crosssection(scores, groups)
    np.testing.assert_allclose(sums.T @ sums, expected)


@pytest.mark.filterwarnings("ignore::pypoly.errors.PypolyWarning")
@pytest.mark.parametrize("family", ["binomial", "poisson", "negative_binomial"])
def test_no_events_give_about_the_exact_upper_limit(family):
    d = pd.DataFrame({"f": ["u"] * 32 + ["v"] * 32, "y": [0] * 32 + [0, 1] * 16})
    fits = [ppr("y ~ a", {"a": np.arange(32.0), "y": np.zeros(32)}, method="joint", family=family)]
    fits += [ppr("y ~ linear(f)", d, method="joint", family=family)] * (family != "binomial")
    for fit in fits:
        row = fit.get_prediction().summary_frame().iloc[0]
        assert 1 / 32 < row["mean_ci_upper"] < 10 / 32
        assert row["obs_ci_upper"] in (0, 1)
