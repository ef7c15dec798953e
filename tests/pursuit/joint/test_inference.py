"""Standard errors, intervals, and the reports and files that carry them."""

import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from pypoly import PypolyWarning, load, ppr
from pypoly.errors import ArgumentError, UnavailableError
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


def test_the_statistics_agree_with_each_other(ozone):
    covariance, bounds = ozone.cov_params(), ozone.conf_int(ozone.pvalues.iloc[0])
    np.testing.assert_allclose(np.sqrt(np.diag(covariance)), ozone.bse)
    np.testing.assert_allclose(covariance @ ozone.params, 0, atol=1e-12)
    assert bounds.iloc[0].abs().min() == pytest.approx(0, abs=1e-9)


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


def test_the_summary_has_statsmodels_table(ozone):
    lines = [line.split() for line in str(ozone.summary()).splitlines()]
    assert ["coef", "std", "err", "t", "P>|t|", "[0.025", "0.975]"] in lines
    wind = next(line[1:] for line in lines if line[:1] == ["Wind"])
    columns = [ozone.params, ozone.bse, ozone.tvalues, ozone.pvalues, ozone.conf_int()]
    expected = pd.concat(columns, axis=1).loc[("term 1", "Wind")]
    np.testing.assert_allclose(np.array(wind, float), expected, rtol=6e-3, atol=6e-4)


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
        dataclasses.replace(ozone.fit, terms=ozone.fit.terms * 2)
    with pytest.raises(ValueError, match="coefficient"):
        dataclasses.replace(posterior.unevenness, coefficients=np.zeros(20))


def test_an_average_predicts_but_refuses_to_infer(air, ozone, tmp_path):
    fit = ozone.update(average=3)
    for name in ("bse", "tvalues", "pvalues", "df_resid", "scale", "aic"):
        with pytest.raises(UnavailableError, match="averaged"):
            getattr(fit, name)
    for call in (fit.conf_int, fit.cov_params, fit.get_prediction, lambda: fit.plot("ridge")):
        with pytest.raises(UnavailableError, match="averaged"):
            call()
    assert [ax.get_ylabel() for ax in fit.plot().axes] == ["residual"]
    assert "Averaged fits" in str(fit.summary())
    fit.save(tmp_path / "fit")
    np.testing.assert_array_equal(load(tmp_path / "fit").predict(air), fit.predict(air))
    assert fit.update(average=None).bse.equals(ozone.bse)


def test_a_constant_response_has_nothing_to_infer():
    with pytest.warns(PypolyWarning, match="constant"):
        fit = ppr(np.arange(20.0).reshape(10, 2) ** 2, np.full(10, 0.1), method="joint")
    assert fit.nterms == 0
    np.testing.assert_array_equal(fit.fittedvalues, 0.1)
    assert "constant" in str(fit.summary())
    with pytest.raises(UnavailableError, match="constant"):
        fit.conf_int()
